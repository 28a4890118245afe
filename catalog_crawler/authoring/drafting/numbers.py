"""The numeric type of a column, if its values leave no doubt how to read them."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import polars as pl

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.labels import UNIT, names_identifier, unit_in
from catalog_crawler.checking.numbers import NumberReader

_PARTS = r"^[-+−–(]?\s*(?P<sign>[A-Z]{0,2}\p{Sc})?\s*[-+−]?(?P<digits>[0-9.,'’ \u00a0\u202f]*[0-9])(?P<power>[eE][-+]?[0-9]+)?[-)]?(?P<unit>\s*[^0-9\s.,)-][^\s]{0,11})?$"  # noqa: E501
_CURRENCIES = {"£": "GBP", "€": "EUR", "₹": "INR", "₩": "KRW", "₽": "RUB", "US$": "USD"}
_COUNTS = re.compile(r"(?:^|_)(?:count|quantity|qty|number|size|population|weight|length|area|age)(?:_|$)")
_CHANGES = re.compile(r"change|chg|delta|diff|growth|balance|var|adj|(?:^|_)net(?:_|$)")
_MONEY = re.compile(r"(?:^|_)(?:price|cost|fee|fare|amount|balance|preis|prix|precio|preco)s?(?:_|$)")
_NUMBERED = re.compile(r"(?:^|_)(?:version|section|chapter|clause|paragraph)$")
_KNOWN_RANGES = {r"lat|latitude": [-90, 90], r"lon|lng|longitude": [-180, 360], r"year": [1000, 2200]}
_MOST_WHOLE_DIGITS = 15
_MOST_EXACT_DECIMALS = 8
# So many values show that a column has no more decimals than they do.
_ENOUGH_VALUES = 20


@dataclass
class Figures:
    """A column that reads as numbers, with one decimal mark or with either."""

    label: str
    texts: pl.Series
    digits: pl.Series
    unit: str | None
    readings: dict[str, pl.Series]

    @property
    def shown_mark(self) -> str | None:
        return next(iter(self.readings)) if len(self.readings) == 1 else None

    @property
    def doubtful(self) -> str | None:
        """A value that the two marks read differently."""
        marked = self.texts.filter(self.digits.str.contains("[.,]"))
        return marked[0] if len(self.readings) > 1 and len(marked) else None

    @property
    def is_guess(self) -> bool:
        """Whether only custom says that its commas group thousands: 1,859 throughout may be the price of fuel."""
        has_commas = self.doubtful is not None and "," in self.doubtful
        return has_commas and not (self._has(r"^[1-9][0-9]{2}$") or self._is_english_money)

    def mark_in(self, convention: str | None, delimiter: str | None) -> str | None:
        """`convention` is the mark of the file's other columns. None if nothing settles it."""
        if self.shown_mark or not self.doubtful:
            return self.shown_mark or convention or "."
        if convention == ",":
            return convention
        if "," in self.doubtful:
            # Who writes 850 beside 1,201 would have written 850,000 if that were a decimal comma.
            is_grouped = delimiter != ";" and not self.is_guess
            return "." if convention or delimiter == "," or is_grouped or self._is_english_money else None
        is_price = self.texts.str.contains(r"\p{Sc}").any() and not self.texts.str.contains("£").any()
        has_wholes = self._has(r"^[1-9][0-9]{0,2}$")
        # A price of 1.299 beside one of 899, or 1.200 beside a number that is not padded so.
        if has_wholes and (is_price or (not convention and self._has(r"\.[0-9]{2}0$"))):
            return None
        is_customary = delimiter == "," and (not is_price or self._is_english_money)
        return "." if convention or is_customary or self.texts.str.contains("£").any() else None

    @property
    def _is_english_money(self) -> bool:
        return self.texts.str.contains(r"£|(?:^|[^R])\$").any()

    def _has(self, pattern: str) -> bool:
        return self.digits.str.contains(pattern).any()

    def keys(self, mark: str) -> dict[str, Any]:
        values, unit = self.readings[mark].cast(pl.Float64), self.unit or unit_in(self.label)
        largest = Decimal(str(values.abs().max()))
        whole = max(largest.adjusted() + 1, 1)
        scale = self._scale(mark, whole, is_zero=not largest)
        kind = "float" if scale is None else f"decimal({max(whole + 3, 8) + scale},{scale})" if scale else "int"
        bounds = self._range(values, whole) if largest and whole < _MOST_WHOLE_DIGITS else None
        return {"type": kind, **({"unit": unit} if unit else {}), **({"range": bounds} if bounds else {})}

    def _scale(self, mark: str, whole: int, *, is_zero: bool) -> int | None:
        """How many decimals the next file may have, or None if the sample does not show."""
        lengths = self.digits.str.extract(rf"{re.escape(mark)}([0-9]+)$").str.len_bytes().fill_null(0)
        scale, name = int(str(lengths.max())), name_of(self.label)
        if scale > _MOST_EXACT_DECIMALS or self.texts.str.contains("[0-9][eE][-+]?[0-9]").any():
            return None
        is_shown = (lengths == scale).sum() >= _ENOUGH_VALUES
        is_money = bool(_MONEY.search(name)) or self.texts.str.contains(r"\p{Sc}").any()
        if is_money and scale <= 2 and not _COUNTS.search(name):
            return 0 if is_shown and not scale else 2
        if is_zero and not scale and not _COUNTS.search(name):
            return None
        # Where zeros at the end are left out, a few values may not have shown the longest fraction.
        is_open = lengths.n_unique() > 1 and not is_shown and whole + scale <= _MOST_WHOLE_DIGITS
        return None if is_open else scale

    def _range(self, values: pl.Series, whole: int) -> list[int]:
        """At least a hundred times the sample's greatest: it is there to catch another column or unit."""
        name = name_of(self.label)
        for pattern, bounds in _KNOWN_RANGES.items():
            if re.fullmatch(pattern, name) and values.is_between(bounds[0], bounds[1]).all():
                return list(bounds)
        high = 10 ** (whole + 2)
        return [0 if _COUNTS.search(name) and not _CHANGES.search(name) and (values >= 0).all() else -high, high]


def figures_in(label: str, texts: pl.Series, *, is_declared: bool = False) -> Figures | None:
    """`texts` are distinct and not null. Codes that look like numbers are none, unless `is_declared` a number."""
    parts = texts.str.extract_groups(_PARTS).struct.unnest()
    digits = parts["digits"]
    if digits.has_nulls() or (not is_declared and _are_codes(label, texts, digits)):
        return None
    signs, units = (parts[part].drop_nulls().unique().to_list() for part in ("sign", "unit"))
    written = {text.strip() for text in (*signs, *units)}
    if len(written) > 1 or (units and not _is_unit(units, is_everywhere=not parts["unit"].has_nulls())):
        return None
    unit = next(iter(written), None)
    unit = _CURRENCIES.get(unit or "", unit)
    parsed = {mark: NumberReader(label, unit=unit, declared_mark=mark).read(texts) for mark in ".,"}
    readings = {mark: one.values for mark, one in parsed.items() if not one.faults and not one.values.has_nulls()}
    if signs and (stated := unit_in(label)) and "/" in stated:
        unit = None
    return Figures(label, texts, digits, unit, readings) if readings else None


def _are_codes(label: str, texts: pl.Series, digits: pl.Series) -> bool:
    if digits.str.contains(rf"^0[0-9]|^[0-9]{{{_MOST_WHOLE_DIGITS + 1}}}").any():
        return True
    is_phone = texts.str.contains(r"^\+[0-9 ]{10,}$").all()
    # A note's mark, "(1)", or a batch such as 12E3.
    is_marked = texts.str.contains(r"^\([0-9]+\)$").all() or texts.str.contains("^[0-9]+[eE][0-9]+$").any()
    is_marked |= bool(_NUMBERED.search(name_of(label))) and digits.str.contains(".", literal=True).any()
    return is_phone or is_marked or (names_identifier(label) and not texts.str.contains(r"\p{Sc}").any())


def _is_unit(written: list[str], *, is_everywhere: bool) -> bool:
    """A bare letter after some values only, as in 12A or 3m, is a part of a name or a multiplier."""
    unit = written[0].strip()
    is_sign = unit in ("%", "€", "£", "$")
    return is_sign or (is_everywhere and bool(UNIT.fullmatch(unit)) and (len(unit) > 1 or unit not in written))

"""Numbers as people write them, read exactly."""

import decimal
import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from catalog_crawler.checking import currencies
from catalog_crawler.checking.columns import (
    Parsed,
    Undecided,
    map_distinct,
    null_where,
    scalar_dtype,
    with_ascii_digits,
)
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.types import FieldType

_EXACT = decimal.Context(prec=1000)
_ROUNDINGS = {"half_even": decimal.ROUND_HALF_EVEN, "half_up": decimal.ROUND_HALF_UP, "down": decimal.ROUND_DOWN}
_GAPS = "[ \u00a0\u202f\u2009'’]"
_PERCENT = ("%", "percent", "pct")
# Such as 1,201 or 1.201: a thousand and something, or one and a bit.
_TWO_READINGS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# A column in which at least this share of the values shows the other mark is no evidence for either.
_MIXED = 0.2


def _spelled_with(mark: str) -> str:
    point, group = re.escape(mark), re.escape("," if mark == "." else ".")
    thousands = rf"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})+|(?:{_GAPS}[0-9]{{3}})+)"
    lakhs = rf"[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    return rf"^[-+]?(?:(?:[0-9]+|{thousands}|{lakhs})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?$"


_SPELLINGS = {mark: _spelled_with(mark) for mark in ".,"}


def _as_bare_integers(text: pl.Series) -> pl.Series | None:
    """Polars takes nothing but digits after a sign, and those read the same under either decimal mark."""
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == text.null_count() else None


@dataclass
class NumberReader:
    """Reads one column over a whole run, and remembers which decimal mark its values have shown."""

    name: str
    # None reads any number, at the scale that it needs.
    kind: FieldType | None = None
    unit: str | None = None
    declared_mark: str | None = None
    rounding: str | None = None
    _votes: Counter[str] = field(default_factory=Counter)
    _assumed: str | None = None

    @property
    def mark(self) -> str | None:
        return self.declared_mark or next((mark for mark, votes in self._votes.most_common(1) if votes), None)

    def read(self, text: pl.Series, *, delimiter: str | None = None, can_wait: bool = False) -> Parsed:
        if self.kind and self.kind.kind == "int" and (whole := _as_bare_integers(text)) is not None:
            return Parsed(whole)
        if self.kind and (points := self._points_if_plain(text, delimiter)) is not None:
            self._votes["."] += points
            parsed = Parsed(text)
        else:
            parsed = self._normalise(text, delimiter, can_wait)
            self._fit_digits(parsed)
        plain = parsed.values
        parsed.values = plain.cast(self._dtype(plain), strict=False)
        if parsed.values.dtype == pl.Float64:
            parsed.values = null_where(parsed.values, parsed.values.is_infinite())
        parsed.reject_unread(plain, f"is too large for {self.kind or 'a number'}")
        return parsed

    @property
    def _scale(self) -> int | None:
        return self.kind.scale if self.kind and self.kind.kind != "float" else None

    def _points_if_plain(self, text: pl.Series, delimiter: str | None) -> int | None:
        """How many values have a decimal point, or None unless all can be cast as they stand."""
        scale = self._scale
        if self.mark == "," or (delimiter == ";" and self.mark is None and (scale is None or scale >= 3)):
            return None
        rest = text if scale == 0 else text.filter(~text.str.contains(rf"^-?[0-9]+\.[0-9]{{1,{scale or 300}}}$"))
        return text.count() - rest.count() if rest.is_empty() or rest.str.contains(r"^-?[0-9]+$").all() else None

    def _normalise(self, text: pl.Series, delimiter: str | None, can_wait: bool) -> Parsed:
        bare = self._without_units(with_ascii_digits(text))
        readable = {mark: bare.str.contains(pattern) for mark, pattern in _SPELLINGS.items()}
        only_point, only_comma = readable["."] & ~readable[","], readable[","] & ~readable["."]
        votes = self._votes + Counter({".": int(only_point.sum()), ",": int(only_comma.sum())})
        doubtful = bare.str.contains(_TWO_READINGS)
        mark = self.declared_mark or next((mark for mark, _ in votes.most_common(1)), None)
        if mark is None and doubtful.any():
            mark = self._assumed = self._assumed or self._assume(text, bare.filter(doubtful), delimiter, can_wait)
        if mark and self._assumed and mark != self._assumed:
            raise self._undecidable("its first values")
        self._votes, mark = votes, mark or "."
        separator = "," if mark == "." else "."
        plain = bare.str.replace_all(rf"[{separator}]|{_GAPS}", "")
        parsed = Parsed(null_where(plain.str.replace(",", ".") if mark == "," else plain, ~readable[mark]))
        if not self.declared_mark and votes[separator] >= _MIXED * votes.total() > 0:
            parsed.reject(doubtful, "has two readings, and the column has both decimal marks; set decimal_mark")
        other_unit = f"is in another currency than the unit, {self.unit}" if self.unit else "is in cents; set unit"
        parsed.reject(currencies.in_other_currency(text, self.unit), other_unit)
        parsed.reject(~readable[mark] & text.str.ends_with("%"), 'is a percentage; set unit: "%"')
        parsed.reject(~readable[mark] & (readable["."] | readable[","]), f"does not fit decimal_mark {quoted(mark)}")
        parsed.reject_unread(text, "is not a number; if it means no value, list it under null_values")
        return parsed

    def _without_units(self, text: pl.Series) -> pl.Series:
        units = [currencies.SIGN]
        if self.unit:
            units.append("%" if self.unit.lower() in _PERCENT else pl.escape_regex(self.unit))
        unit = "|".join(units)
        bare = text.str.replace(rf"^([-+−–(]?)\s*(?:{unit})\s*", "$1").str.replace(rf"\s*(?:{unit})(\)?)$", "$1")
        if bare.str.contains(r"^[(−–]|-$|^[-+]\s").any():
            # Accountants' negatives: (12.50), 12.50- and typographic minus signs.
            bare = bare.str.replace(r"^\(([^()]*)\)$|^[-−–]\s*(.*)$|^([0-9].*)-$", "-$1$2$3")
        return bare

    def _assume(self, text: pl.Series, doubtful: pl.Series, delimiter: str | None, can_wait: bool) -> str:
        """The mark where no value shows it: the type decides, else the convention of the file."""
        signs = set(doubtful.str.extract(r"([.,])").unique())
        only_thousands = self._scale == 0 and not doubtful.str.ends_with("000").all()
        all_alike = len(doubtful) == text.count()
        if delimiter == ";":
            if only_thousands and len(signs) == 1:
                return "," if signs == {"."} else "."
        elif signs == {","}:
            # 1,659 throughout a column that can hold 1.659, as fuel prices are written, is no evidence of thousands.
            both_fit = self._scale is None or self._scale >= 3
            if delimiter == "," or not (both_fit and all_alike) or text.str.contains("[$£]").any():
                return "."
        elif signs == {"."} and not self._may_be_thousands(doubtful, all_alike, delimiter):
            return "."
        if can_wait:
            raise Undecided
        raise self._undecidable(quoted(doubtful[0]))

    def _may_be_thousands(self, doubtful: pl.Series, all_alike: bool, delimiter: str | None) -> bool:
        """Whether 2.500 would pass for 2.5 in a type with fewer decimals, though its neighbours are not padded so."""
        if self._scale is None or self._scale >= 3 or (self._scale and delimiter == ","):
            return False
        fits = doubtful.str.ends_with("0" * (3 - self._scale))
        # Whole numbers beside it, such as 850, would have been written 850.000.
        return bool(fits.any()) and not (all_alike and (self._scale > 0 or fits.all()))

    def _undecidable(self, example: str) -> Held:
        return Held(
            f"{self.name}: {example} can be read with a decimal mark or a thousands separator, and the column does "
            f'not show which. Set decimal_mark: "." or decimal_mark: "," on the field.'
        )

    def _fit_digits(self, parsed: Parsed) -> None:
        """Polars rounds silently when it casts, so surplus digits are found in the text first."""
        if self.kind and self._scale is None:
            return
        plain = parsed.values
        if (scientific := plain.str.contains("[eE]")).any():
            spelled = map_distinct(null_where(plain, ~scientific), lambda t: f"{Decimal(t):f}", pl.String())
            plain = spelled.fill_null(plain)
        plain = plain.str.replace(r"^([-+]?)\.", "${1}0.").str.replace(r"(\.[0-9]*[1-9])0+$|\.0*$", "$1")
        scale = self._scale
        if scale is not None and (surplus := plain.str.contains(rf"\.[0-9]{{{scale + 1}}}")).any():
            if self.rounding:
                plain = map_distinct(null_where(plain, ~surplus), self._round, pl.String()).fill_null(plain)
            else:
                advice = "widen the type, or set round or decimal_mark"
                parsed.reject(surplus, f"has more decimals than {self.kind} holds; {advice}")
                plain = null_where(plain, surplus)
        parsed.values = plain

    def _round(self, text: str) -> str | None:
        assert self.rounding and self._scale is not None
        try:
            return f"{Decimal(text).quantize(Decimal(1).scaleb(-self._scale), _ROUNDINGS[self.rounding], _EXACT):f}"
        except decimal.InvalidOperation:
            return text

    def _dtype(self, plain: pl.Series) -> pl.DataType:
        if self.kind:
            return scalar_dtype(self.kind)
        digits = plain.str.extract(r"\.([0-9]+)").str.len_bytes().max()
        return pl.Decimal(38, min(int(str(digits or 0)), 38))

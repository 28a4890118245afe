"""The date or timestamp type of a column, and what has to be asked before it can have one."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.labels import names_time, names_utc
from catalog_crawler.authoring.writing import inline
from catalog_crawler.checking.times import TimeParts, TimeReader
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.field import SOURCE_LOCAL, ContractField

_EPOCHS = {"epoch_seconds": r"^1[0-9]{9}(?:\.[0-9]+)?$", "epoch_millis": r"^1[0-9]{12}$"}
_NUMERIC_DAY = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1([0-9]{4}|[0-9]{2})(?![0-9.])")
_FAR_YEAR = r"^[0-9]+[-/.][0-9]+[-/.](?:[45][0-9]|6[0-8])\b"
_CLOCKS = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %I:%M %p",
    " %I:%M:%S %p",
    " %H:%M:%S%.f",
    ", %H:%M",
    " %H:%M %z",
    " %H:%M:%S %z",
)
_LOCALES = ("de", "es", "fr", "it", "nl", "pt")
_FEWEST_UNLABELLED_DAYS = 5


@dataclass
class Timing:
    """With a question, the column stays text."""

    keys: dict[str, Any]
    question: str | None = None
    lacks_zone: bool = False


def timing_of(label: str, texts: pl.Series, zone: str | None) -> Timing | None:
    """`texts` are distinct and not null. `zone` is the entry's, if the user gave one."""
    for spelling, pattern in _EPOCHS.items():
        if names_time(label) and texts.str.contains(pattern).all():
            return Timing({"type": "timestamp", "format": spelling})
    if names_time(label) and texts.str.contains(r"^[34][0-9]{4}(?:\.[0-9]+)?$").all():
        advice = "It stays text until you write {type: date, format: excel_serial}, or a number type."
        return Timing({"type": "string"}, f"Is {quoted(texts[0])} a spreadsheet's count of days? {advice}")
    if not texts.str.contains(r"[0-9].{4}|.{4}[0-9]").all() or texts.str.contains(r"^-?[0-9]*[.,][0-9]+$|.{50}").any():
        return None
    if texts.str.contains("^[0-9]+$").all():
        is_likely = names_time(label) or len(texts) >= _FEWEST_UNLABELLED_DAYS
        if not (is_likely and texts.str.contains("^(?:19|20)[0-9]{6}(?:[0-9]{4}|[0-9]{6})?$").all()):
            return None
    fitting = _spellings(label, texts)
    if not fitting:
        return None
    keys, is_local = fitting[0]
    if is_local and (names_utc(label) or zone):
        keys, is_local = keys | {"tz": "UTC" if names_utc(label) else SOURCE_LOCAL}, False
    doubts, answer = [], keys | ({"tz": "ZONE"} if is_local else {})
    if len(fitting) > 1:
        others = " or ".join(inline(other["format"]) for other, _ in fitting[1:])
        doubts.append(f"Which is the day in {quoted(texts[0])}? The format could also be {others}.")
    elif "%y" in keys.get("format", "")[2:] and (late := texts.filter(texts.str.contains(_FAR_YEAR)).first()):
        doubts.append(f"Which century is {quoted(late)} in? A year of two digits up to 68 is read as 20xx.")
    if is_local:
        doubts.append(f"In which time zone is {quoted(texts[0])}?")
    if not doubts:
        return Timing(keys)
    advice = f"It stays text until you write {inline(answer)}{', or propose it with --timezone' * is_local}."
    return Timing({"type": "string"}, " ".join([*doubts, advice]), lacks_zone=is_local)


def _spellings(label: str, texts: pl.Series) -> list[tuple[dict[str, Any], bool]]:
    """Every way to read all the values, each with whether it needs a zone."""
    if not (day := _NUMERIC_DAY.match(texts[0])):
        has_name = re.search(r"[0-9]\W+(?:de )?[^\W\d_]{3,}\W+(?:de )?[0-9]{2}", texts[0])
        options: list[dict[str, str]] = [{}, *({"locale": locale} for locale in _LOCALES if has_name)]
        return next(([found] for keys in options if (found := _reading(texts, keys))), [])
    is_short = len(day[2]) == 2
    # 1.2.10 is more often a version.
    if is_short and day[1] == "." and not names_time(label):
        return []
    orders = ["%d %m %y", "%m %d %y", "%y %m %d"] if is_short else ["%d %m %Y", "%m %d %Y"]
    # The order is written down even where this sample shows it, since the next file may not.
    if day[1] == ".":
        # With dots the day comes first, unless it is the last number that moves, as in 26.03.01 and 26.03.02.
        first, last = (texts.str.extract(pattern).n_unique() for pattern in (r"^(\d+)", r"^\d+\.\d+\.(\d+)"))
        orders = [orders[0], *orders[2:] * (first < last)]
    formats = [order.replace(" ", day[1]) for order in orders]
    readings: dict[str, tuple[dict[str, Any], bool]] = {}
    for start, clock in product(formats, _CLOCKS if ":" in texts[0] else [""]):
        if start not in readings and (reading := _reading(texts, {"format": start + clock})):
            readings[start] = reading
    return list(readings.values())


def _reading(texts: pl.Series, keys: dict[str, str]) -> tuple[dict[str, Any], bool] | None:
    has_clock = bool(re.search("%[HI]", keys.get("format", "")))
    for kind, zone in (("timestamp", None), ("date", None), ("timestamp", "UTC")):
        if kind == "date" and has_clock and texts.str.contains(r" (?:0?0:00(?::00)?|12:00(?::00)? AM)$").not_().any():
            continue
        reader = TimeReader(ContractField.model_validate({"name": "time", "type": kind, **keys}), zone)
        try:
            if kind == "date":
                parsed = reader.read_dates(texts, can_wait=False)
            else:
                parsed = reader.read_timestamps(texts, TimeParts(), can_wait=False)
        except Held:
            continue
        if not parsed.faults and not parsed.values.has_nulls():
            return {"type": kind, **keys}, zone is not None
    return None

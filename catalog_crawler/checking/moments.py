"""Written times to wall-clock values and offsets. What they mean in a zone is the business of `times`."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

import polars as pl

from catalog_crawler.checking.columns import (
    DURATION,
    NAIVE,
    Parsed,
    map_distinct,
    null_where,
    nulls,
    per_run,
    with_ascii_digits,
)
from catalog_crawler.checking.dates import DayReader, parse_clock, parse_zone_suffix, with_english_names
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.field import ContractField

_DAY = r"[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_CLOCK = r"(?:[01][0-9]|2[0-3]):[0-9]{2}:[0-5][0-9]"
_BELIEVABLE = (datetime(1000, 1, 1), datetime(9999, 1, 1))
_PLAIN_FORMATS = {
    f"^{_DAY} {_CLOCK}$": "%Y-%m-%d %H:%M:%S",
    f"^{_DAY}T{_CLOCK}$": "%Y-%m-%dT%H:%M:%S",
    f"^{_DAY}$": "%Y-%m-%d",
}
_PARTS = (
    r"^(?P<day>.+?)(?:(?:T|,?\s+(?:at\s+)?)"
    r"(?P<clock>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?:\s*[AaPp]\.?[Mm]\b\.?)?|[0-9]{1,2}\s*[AaPp][Mm]\b)"
    r"\s*(?P<zone>\S+)?)?$"
)
_COMPACT = r"^([0-9]{8})T?([0-9]{2})([0-9]{2})([0-9]{2})?(Z|[-+][0-9]{4})?$"
_HOUR_ONLY = rf"^({_DAY}T[0-9]{{2}})(Z|[-+][0-9:]+)?$"
_PERIOD = r"\s[0-9]{1,2}:[0-9]{2}\s*-[0-9]{1,2}:[0-9]{2}$"
EPOCH_MICROSECONDS = {"epoch_seconds": 1_000_000, "%s": 1_000_000, "epoch_millis": 1000}


@dataclass
class Moments(Parsed):
    """`values` are wall-clock times. `offsets` says, where the text did, how far that clock is from UTC."""

    offsets: pl.Series | None = None


class MomentReader:
    def __init__(self, field: ContractField, zone: str | None) -> None:
        self._field, self._zone = field, zone
        self._days = DayReader(field.name)

    def read(self, text: pl.Series, *, can_wait: bool) -> Moments:
        field = self._field
        text = with_english_names(text, field.locale) if field.locale else text
        if field.format is None:
            moments = self._read_freely(text, can_wait)
        elif field.format in EPOCH_MICROSECONDS:
            moments = Moments(_from_epoch(text, EPOCH_MICROSECONDS[field.format]))
            moments.offsets = pl.repeat(timedelta(), len(text), dtype=DURATION, eager=True)
            if field.format == "epoch_millis" and text.str.contains(r"^[0-9]{10}(?:\.|$)").all():
                moments.reject(text.is_not_null(), "looks like seconds; set format: epoch_seconds")
        else:
            moments = self._read_with_format(text, field.format)
        if (is_far := ~moments.values.is_between(*_BELIEVABLE, closed="left")).any():
            moments.reject(is_far, "is outside the years 1000 to 9998; if it means no value, list it under null_values")
            moments.values = null_where(moments.values, is_far)
        advice = f'does not fit format "{field.format}"' if field.format else "is not a known date or time; set format"
        moments.reject_unread(text, advice)
        return moments

    def _read_freely(self, text: pl.Series, can_wait: bool) -> Moments:
        if (plain := per_run(text, _if_all_plain)).count():
            return Moments(plain)
        spelled_out = with_ascii_digits(text).str.replace(_COMPACT, "$1 $2:$3:$4$5")
        # A compact time with no seconds is left with a colon too many.
        spelled_out = spelled_out.str.replace(r":(Z|[-+][0-9]{4})?$", "$1").str.replace(_HOUR_ONLY, "$1:00$2")
        parts = spelled_out.str.extract_groups(_PARTS).struct.unnest()
        days = self._days.read(parts["day"], can_wait=can_wait).cast(NAIVE)
        clocks = map_distinct(parts["clock"].fill_null("0"), parse_clock, DURATION)
        moments = self._with_offsets(days + clocks, parts["zone"])
        if moments.offsets is not None and _are_periods(text, clocks, moments.offsets):
            advice = 'keep the start with regex, or for an offset set a format that ends in "%z"'
            moments.reject(text.str.contains(_PERIOD), f"looks like a period, not a time with an offset; {advice}")
        return moments

    def _read_with_format(self, text: pl.Series, spelling: str) -> Moments:
        if spelling == "excel_serial":
            moments = Moments(map_distinct(text, _from_excel_serial, NAIVE))
        else:
            body, suffix = self._split_off_zone(text, spelling)
            moments = self._with_offsets(self._strptime(body, re.sub(r"\s*%[:#]*[zZ]$", "", spelling)), suffix)
        # Spreadsheets give their date cells as ISO 8601, whatever format the text cells beside them have.
        iso = null_where(text, moments.values.is_not_null() | ~text.str.contains(f"^{_DAY}(?:$|[T ])"))
        if iso.count() and not re.match(r"%Y-%d", spelling):
            others = self._read_freely(iso, can_wait=False)
            offsets = [found for found in (others.offsets, moments.offsets) if found is not None]
            moments.values = moments.values.fill_null(others.values)
            moments.offsets = pl.select(pl.coalesce(offsets)).to_series() if offsets else None
            moments.faults += others.faults
        return moments

    def _split_off_zone(self, text: pl.Series, spelling: str) -> tuple[pl.Series, pl.Series]:
        suffixes = [pl.escape_regex(name) for name in self._field.zones]
        if re.search(r"%[:#]*[zZ]$", spelling):
            suffixes.append(r"(?:UTC|GMT)?[-+][0-9]{1,2}(?::?[0-9]{2})?|[A-Z]{1,5}")
        elif spelling.endswith(("Z", "UTC", "GMT", "+00:00", "+0000")):
            # Written out in the format, it still says UTC.
            return text, pl.repeat("Z", len(text), eager=True)
        if not suffixes:
            return text, nulls(pl.String(), len(text))
        parts = text.str.extract_groups(rf"^(?P<body>.*?)\s*(?P<zone>{'|'.join(suffixes)})?$").struct.unnest()
        return parts["body"], parts["zone"]

    def _strptime(self, text: pl.Series, spelling: str) -> pl.Series:
        # Python's %f is the digits after a point; in Polars it would count nanoseconds. %B reads short names too.
        spelling = spelling.replace(".%f", "%.f").replace("%b", "%B").replace("%a", "%A")
        if re.search(r"%-?[HI]", spelling) and not re.search(r"%-?M", spelling):
            text, spelling = text + " 00", spelling + " %M"
        if packed := re.match(r"(?:%[Yymd]){3}", spelling):
            # 2026111 is in January or in November.
            text = null_where(text, ~text.str.contains(f"^[0-9]{{{8 if '%Y' in packed[0] else 6}}}"))
        if re.fullmatch(r"%[Yy][^%]+%-?m[^%]*|%-?m[^%]+%[Yy]", spelling):
            # With no day, Polars reads only months of two digits.
            text, spelling = text + " 01", spelling + " %d"
        try:
            values = text.str.to_datetime(spelling, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise Held(f'{self._field.name}: format "{self._field.format}" cannot be used: {cause}') from None
        if values.dtype != NAIVE:
            raise Held(f"{self._field.name}: an offset must come last in format. Move it with regex or SQL.")
        if values.null_count() > text.null_count():
            midnight = text.str.replace(r"(^|[ T]|[0-9]{8})24((?::?00){0,2}(?: 00)?(?:$|[ ,]))", "${1}00$2")
            next_day = midnight.str.to_datetime(spelling, time_unit="us", strict=False) + timedelta(days=1)
            values = values.fill_null(next_day)
        return values

    def _with_offsets(self, values: pl.Series, suffix: pl.Series) -> Moments:
        moments = Moments(values)
        if suffix.count():
            zones = self._field.zones
            moments.offsets = map_distinct(suffix, lambda name: parse_zone_suffix(name, zones, self._zone), DURATION)
            unknown = moments.offsets.is_null() & suffix.is_not_null() & values.is_not_null()
            moments.reject(unknown, "ends in an unknown time zone; give its offset under zones")
            moments.values = null_where(values, unknown)
        return moments


def _if_all_plain(text: pl.Series) -> pl.Series:
    """The times if all have the same plain spelling, else nulls."""
    sample = str(text.drop_nulls().first())
    for pattern, spelling in _PLAIN_FORMATS.items():
        if re.match(pattern, sample) and text.str.contains(pattern).all():
            return text.str.to_datetime(spelling, time_unit="us", strict=False)
    return nulls(NAIVE, len(text))


def _are_periods(text: pl.Series, clocks: pl.Series, offsets: pl.Series) -> bool:
    """Whether each `10:00-11:00` ends soon after it starts. A true offset stays put while the clock moves."""
    like_period = text.str.contains(_PERIOD) & offsets.is_not_null()
    if not like_period.any():
        return False
    minutes = (offsets.abs() - clocks).filter(like_period).dt.total_minutes() % (24 * 60)
    ends_move = offsets.filter(like_period).n_unique() > 2
    return ends_move or bool(minutes.is_between(1, 60).all())


def _from_epoch(text: pl.Series, microseconds: int) -> pl.Series:
    # Twelve digits of seconds would be far past the year 9999: most likely milliseconds.
    digits = 11 if microseconds > 1000 else 14
    plain = null_where(text, ~text.str.contains(rf"^-?[0-9]{{1,{digits}}}(?:\.[0-9]+)?$"))
    return (plain.cast(pl.Decimal(38, 6)) * microseconds).cast(pl.Int64).cast(NAIVE)


def _from_excel_serial(text: str) -> datetime | None:
    # Below 61, Excel counts a 29 February 1900 that never was.
    if not re.fullmatch(r"[0-9]{1,6}(?:[.,][0-9]+)?", text) or (days := Decimal(text.replace(",", "."))) < 61:
        return None
    return datetime(1899, 12, 30) + timedelta(milliseconds=round(days * 86_400_000))

"""Dates and timestamps: put together from their parts, and placed in their zone."""

import re
from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from catalog_crawler.checking.columns import (
    DURATION,
    TIMESTAMP,
    Parsed,
    Undecided,
    map_distinct,
    null_where,
    nulls,
    per_run,
)
from catalog_crawler.checking.dates import ClockReader
from catalog_crawler.checking.moments import EPOCH_MICROSECONDS, MomentReader, Moments
from catalog_crawler.checking.repeated_hour import settle_by_order
from catalog_crawler.spec.base import parse_duration, parse_offset
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.field import ContractField, Interval

_NUMBERED_HOURS = "If the hours are counted through 23- and 25-hour days, use interval instead; else check tz."
_LONGEST_DAY = timedelta(hours=25)
_LONGEST_OFFSET = timedelta(days=365 * 200)


@dataclass
class TimeParts:
    """The columns beside a timestamp's own text, under the keys that name them."""

    columns: dict[str, pl.Series] = field(default_factory=dict)
    series: pl.DataFrame | None = None


class TimeReader:
    def __init__(self, spec: ContractField, zone: str | None) -> None:
        self._field, self._zone = spec, zone
        self._moments, self._clocks = MomentReader(spec, zone), ClockReader()
        self._counts_across_days = False

    def read_dates(self, text: pl.Series, *, can_wait: bool) -> Parsed:
        moments = self._moments.read(text, can_wait=can_wait)
        if self._zone and self._field.format in EPOCH_MICROSECONDS:
            moments.values = self._to_local(moments.values)
        if self._field.format is None:
            advice = "has a time of day; use a timestamp, or set format to drop it"
            moments.reject(moments.values != moments.values.dt.truncate("1d"), advice)
        return Parsed(moments.values.dt.date(), moments.faults)

    def read_timestamps(self, text: pl.Series, parts: TimeParts, *, can_wait: bool) -> Parsed:
        spec = self._field
        moments = self._moments.read(text, can_wait=can_wait)
        if spec.round:
            moments.values = moments.values.dt.truncate("1s") if spec.round == "down" else moments.values.dt.round("1s")
        if spec.clock or spec.hour_ending:
            self._add_clock(moments, parts.columns["clock" if spec.clock else "hour_ending"])
        parsed = self._to_utc(moments, text, parts, can_wait)
        if spec.interval:
            starts = parsed.values
            self._add_intervals(parsed, spec.interval, parts)
            if self._zone and moments.offsets is None and _may_count_through_a_day(spec, spec.interval, text):
                self._keep_within_days(parsed, starts, moments.values, can_wait)
        if spec.shift:
            parsed.values = parsed.values + parse_duration(spec.shift)
        if spec.interval or spec.shift:
            parsed.reject(~parsed.values.dt.year().is_between(1000, 9999), "is moved beyond the calendar")
        return parsed

    def _add_clock(self, moments: Moments, text: pl.Series) -> None:
        clocks, days = self._clocks.read(text), moments.values
        if self._field.hour_ending:
            if text.str.contains(r"^25(?::00)*$").any():
                raise Held(f"{self._field.name}: the file has an hour 25, which no clock shows. {_NUMBERED_HOURS}")
            # An hour ending 0 may be the last of this day or of the one before.
            clocks = null_where(clocks - timedelta(hours=1), clocks < timedelta(hours=1))
        wrong = "has a time of day that cannot be read: " + text.fill_null("(empty)")
        moments.reject(clocks.is_null() & days.is_not_null(), wrong)
        moments.reject(days != days.dt.truncate("1d"), "has a time of day of its own; keep only the date with regex")
        moments.values = days + clocks

    def _to_utc(self, moments: Moments, text: pl.Series, parts: TimeParts, can_wait: bool) -> Parsed:
        local, stated = moments.values, None
        if moments.offsets is not None:
            stated = (local - moments.offsets).dt.replace_time_zone("UTC")
            local = null_where(local, moments.offsets.is_not_null())
        if not local.count():
            return Parsed(nulls(TIMESTAMP, len(text)) if stated is None else stated, moments.faults)
        parsed = Parsed(local, moments.faults)
        if self._zone is None:
            example = quoted(text.filter(local.is_not_null())[0])
            raise Held(f"{self._field.name}: {example} does not say its time zone. Set tz on the field, such as UTC.")
        if (offset := parse_offset(self._zone)) is not None:
            placed = (local - offset).dt.replace_time_zone("UTC")
        else:
            placed = self._placed(local, "null")
            if placed.null_count() > local.null_count():
                placed = placed.fill_null(self._across_clock_changes(local, parsed, parts, can_wait))
        parsed.values = placed if stated is None else placed.fill_null(stated)
        return parsed

    def _across_clock_changes(self, local: pl.Series, parsed: Parsed, parts: TimeParts, can_wait: bool) -> pl.Series:
        spec = self._field
        first, second = self._placed(local, "earliest"), self._placed(local, "latest")
        skipped, twice = first.is_null() & local.is_not_null(), first != second
        if spec.hour_ending and skipped.any():
            hour = local.filter(skipped)[0]
            raise Held(f"{spec.name}: the hour from {hour} does not exist in {self._zone}. {_NUMBERED_HOURS}")
        parsed.reject(skipped, f"does not exist in {self._zone}, where clocks go forward then; check tz")
        if spec.second_hour_when:
            return second.zip_with((parts.columns["second_hour_when"] == "true").fill_null(False), first)
        if spec.repeated_hour != "row_order" or not twice.any():
            return second if spec.repeated_hour == "second" else first
        series = parts.series.hash_rows() if parts.series is not None and parts.series.width else None
        settled = settle_by_order(first, second, series)
        unsettled = twice & settled.is_null()
        if can_wait and (unsettled.any() or twice[-1]):
            raise Undecided
        advice = "set series, repeated_hour or second_hour_when"
        parsed.reject(unsettled, f"occurs twice in {self._zone}, and the row order does not show which; {advice}")
        return settled

    def _placed(self, local: pl.Series, ambiguous: str) -> pl.Series:
        def place(times: pl.Series) -> pl.Series:
            zoned = times.dt.replace_time_zone(self._zone, ambiguous=pl.Series([ambiguous]), non_existent="null")
            return zoned.dt.convert_time_zone("UTC")

        try:
            return per_run(local, place)
        except pl.exceptions.ComputeError:
            raise Held(
                f'{self._field.name}: tz "{self._zone}" cannot be applied. Use a name like Asia/Tokyo.'
            ) from None

    def _to_local(self, instants: pl.Series) -> pl.Series:
        assert self._zone
        if (offset := parse_offset(self._zone)) is not None:
            return instants + offset
        return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(self._zone).dt.replace_time_zone(None)

    def _add_intervals(self, parsed: Parsed, interval: Interval, parts: TimeParts) -> None:
        text = parts.columns["interval.number"]
        lengths = parts.columns.get("interval.length_column", pl.Series([interval.length], dtype=pl.String))
        steps = text.str.strip_suffix(".0").cast(pl.Int32, strict=False).cast(pl.Int64) - interval.first
        microseconds = map_distinct(lengths, _length, DURATION).cast(pl.Int64)
        too_far = steps.cast(pl.Float64) * microseconds > _LONGEST_OFFSET / timedelta(microseconds=1)
        elapsed = (null_where(steps, (steps < 0) | too_far) * microseconds).cast(DURATION)
        parsed.reject(steps < 0, f"has an interval number below {interval.first}; set first to the lowest: " + text)
        wrong = "has an interval number or length that cannot be read: " + text.fill_null("(empty)")
        parsed.reject(elapsed.is_null() & parsed.values.is_not_null(), wrong)
        parsed.values = parsed.values + elapsed

    def _keep_within_days(self, parsed: Parsed, starts: pl.Series, days: pl.Series, can_wait: bool) -> None:
        """Numbers that stop within the longest day count through a day. A series that runs on is left alone."""
        elapsed = parsed.values - starts
        self._counts_across_days |= bool((elapsed >= _LONGEST_DAY).any())
        if self._counts_across_days or not elapsed.count():
            return
        beyond = self._to_local(parsed.values).dt.date() > days.dt.date()
        if not beyond.any():
            return
        if can_wait:
            raise Undecided
        if (on_short_day := beyond & (elapsed < timedelta(days=1))).any():
            raise Held(
                f"{self._field.name}: {days.filter(on_short_day)[0]:%Y-%m-%d} has 23 hours in {self._zone}, but its "
                "intervals go on for 24. If they follow the clock, use hour_ending or clock; if the last are "
                "padding, filter them out; else check tz."
            )
        parsed.reject(beyond, "has an interval number past the end of that day; for a series, add 00:00 to its start")


def _may_count_through_a_day(spec: ContractField, interval: Interval, text: pl.Series) -> bool:
    """A start with a time of day, a step from the file and an index from 0 are all signs of a series."""
    length = _length(interval.length) if interval.length else None
    if interval.first != 1 or length is None or length > timedelta(hours=1):
        return False
    has_clock = spec.clock or spec.hour_ending or re.search("%-?[HIRT]", spec.format or "")
    return not has_clock and not text.str.contains(":|[0-9]T[0-9]|[0-9]{12}").any()


def _length(text: str) -> timedelta | None:
    try:
        return length if timedelta() < (length := parse_duration(text)) < _LONGEST_OFFSET else None
    except ValueError:
        return None

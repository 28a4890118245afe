"""The publisher's calendar: its periods, when each is released, and windows of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from catalog_crawler.spec.base import parse_duration
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.placeholders import Period

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(days=7)}
# A Monday, so that weeks start on one.
_ANCHOR = datetime(2001, 1, 1)
_DAY = timedelta(days=1)
_YEARS = range(1800, 2201)
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def period_length(unit: str) -> timedelta | None:
    """None for those that are counted in months."""
    if unit in _MONTHS or unit in _LENGTHS:
        return _LENGTHS.get(unit)
    if re.fullmatch(r"[1-9]\d{0,3} ?(?:m|min|h)", unit) and not _DAY % (length := parse_duration(unit)):
        return length
    raise ValueError(f"{quoted(unit)} is not a period. Use hour, day, week, month, quarter, year, or 15m and the like.")


def parse_release(text: str) -> tuple[bool, timedelta]:
    """Whether it counts from the period's end, and by how much."""
    if not (match := re.fullmatch(r"(start|end)(?:([+-])((?:\d{1,3}[dhm])+))?", text.replace(" ", ""))):
        raise ValueError(f"{quoted(text)} is not a release time. Write it like end, end+6h, end+14d8h or start-11h.")
    delay = sum(map(parse_duration, re.findall(r"\d+[dhm]", match[3] or "")), timedelta())
    return match[1] == "end", -delay if match[2] == "-" else delay


def parse_span(text: str) -> tuple[datetime, datetime]:
    """The first and the last moment of a year, month, day or instant. Without an offset, they have no zone."""
    try:
        if months := {4: 12, 7: 1}.get(len(text)):
            first = datetime.fromisoformat(f"{text}-01-01"[:10])
            last = _months_later(first, months) - timedelta(seconds=1)
        else:
            first = datetime.fromisoformat(text)
            last = first + _DAY - timedelta(seconds=1) if len(text) <= 10 else first
        if first.year in _YEARS:
            return first, last
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{quoted(text)} is not a date. Write it like 2026, 2026-07, 2026-07-01 or 2026-07-01T06:00.")


@dataclass(frozen=True)
class Calendar:
    """Periods follow the wall clock: an hour that occurs twice is one period, and one that is skipped is none."""

    unit: str
    zone: tzinfo
    release: str = "start"
    since: str | None = None
    weekdays: tuple[str, ...] = ()

    def released_at(self, period: Period) -> datetime:
        from_end, delay = parse_release(self.release)
        # In a repeated hour, the later reading: an embargo is never broken early.
        moment = (period.end if from_end else period.start) + delay
        return max(moment.replace(fold=fold).astimezone(UTC) for fold in (0, 1))

    def between(self, first: datetime, last: datetime) -> Iterator[Period]:
        start, last = self._floor(max(self._on_the_wall(first), self._earliest)), self._on_the_wall(last)
        while start <= last:
            yield from self._period_at(start)
            start = self._step(start, 1)

    def released(self, now: datetime) -> Iterator[Period]:
        """Newest first."""
        start = self._step(self._floor(self._on_the_wall(now) - parse_release(self.release)[1]), 1)
        while start >= self._floor(self._earliest):
            yield from (period for period in self._period_at(start) if self.released_at(period) <= now)
            start = self._step(start, -1)

    def within(self, window: str) -> Iterator[Period]:
        """The periods that `FROM/TO` touches, both ends included."""
        start, _, end = window.partition("/")
        try:
            first, last = parse_span(start.strip())[0], parse_span((end or start).strip())[1]
        except ValueError as error:
            raise InvalidRequest(f"The window {quoted(window)} should be FROM/TO, but {error}") from None
        if self._on_the_wall(first) > self._on_the_wall(last):
            raise InvalidRequest(f"The window {window} ends before it starts. Write it as FROM/TO.")
        return self.between(first, last)

    @property
    def has_clock(self) -> bool:
        return (period_length(self.unit) or _DAY) < _DAY

    @property
    def _earliest(self) -> datetime:
        return self._on_the_wall(parse_span(self.since)[0]) if self.since else datetime(_YEARS.start, 1, 1)

    def _period_at(self, start: datetime) -> list[Period]:
        period = Period(start.replace(tzinfo=self.zone), self._step(start, 1).replace(tzinfo=self.zone), self.has_clock)
        is_skipped = not any(map(self._exists, (period.start, period.end - timedelta(seconds=1))))
        if is_skipped or (self.weekdays and WEEKDAYS[start.weekday()] not in self.weekdays):
            return []
        return [period]

    def _exists(self, moment: datetime) -> bool:
        return self._on_the_wall(moment.astimezone(UTC)) == moment.replace(tzinfo=None)

    def _on_the_wall(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=None, fold=0) if moment.tzinfo else moment

    def _floor(self, moment: datetime) -> datetime:
        if length := period_length(self.unit):
            return moment - (moment - _ANCHOR) % length
        return datetime(moment.year, moment.month - (moment.month - 1) % _MONTHS[self.unit], 1)

    def _step(self, start: datetime, count: int) -> datetime:
        length = period_length(self.unit)
        return start + count * length if length else _months_later(start, count * _MONTHS[self.unit])


def _months_later(start: datetime, months: int) -> datetime:
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return start.replace(year=year, month=month + 1)

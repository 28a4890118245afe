"""The slots of a schedule. Moments are seconds since the epoch."""

import hashlib
import math
import re
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING

from catalog_crawler.spec.base import parse_zone, seconds_in
from catalog_crawler.spec.errors import quoted

if TYPE_CHECKING:
    from catalog_crawler.spec.cron import Cron
    from catalog_crawler.spec.entry import Entry

_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400, "year": 365 * 86_400}
_LONGEST_RATE = 10 * _UNITS["year"]
_MOST_COUNTED = 10_000
_EXAMPLES = "Write it like rate(5 minutes), cron(0 6 * * MON-FRI) or cron(0 6 ? * MON-FRI *)."


@dataclass(frozen=True)
class Timetable:
    # Seconds between slots, or a cron expression.
    rule: "int | Cron"
    zone: tzinfo = UTC
    # This source's share of the jitter. Every slot is so much later.
    offset: float = 0

    @classmethod
    def of(cls, name: str, when: str, timezone: str | None = None, jitter: str | None = None) -> "Timetable":
        rule = parse_rule(when)
        spread = seconds_in(jitter) if jitter else rule if isinstance(rule, int) else 0
        share = int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32
        # In eighths of a second, which floats add exactly.
        return cls(rule, parse_zone(timezone) if timezone else UTC, int(share * spread * 8) / 8)

    def after(self, moment: float) -> float | None:
        """The first slot that is later than the moment. None where the schedule's years are over."""
        if isinstance(self.rule, int):
            return (math.floor((moment - self.offset) / self.rule) + 1) * self.rule + self.offset
        found = self.rule.after(moment - self.offset, self.zone)
        return None if found is None else found + self.offset

    def before(self, moment: float) -> float | None:
        """The last slot that is not later than the moment."""
        if isinstance(self.rule, int):
            return math.floor((moment - self.offset) / self.rule) * self.rule + self.offset
        # Found with `after` alone, so that the two agree when the clocks change.
        span = 60.0
        while not self._has_slot(moment - span, moment):
            if span > moment:
                return None
            span *= 4
        early, late = moment - span, moment
        while late - early > 30:
            middle = (early + late) / 2
            early, late = (middle, late) if self._has_slot(middle, moment) else (early, middle)
        return self.after(early)

    def gap(self, moment: float) -> float | None:
        """Seconds from the slot before the moment to the slot after it."""
        previous, following = self.before(moment), self.after(moment)
        return None if previous is None or following is None else following - previous

    def count(self, start: float, end: float) -> int:
        """The slots after `start`, up to and with `end`. Those of cron are counted up to 10,000."""
        if isinstance(self.rule, int):
            return max(0, round(((self.before(end) or 0) - (self.before(start) or 0)) / self.rule))
        last = self.before(end) if self._has_slot(start, end) else None
        return 0 if last is None else _count(self.rule, self.zone, start - self.offset, last - self.offset)

    def _has_slot(self, start: float, end: float) -> bool:
        return (slot := self.after(start)) is not None and slot <= end


@lru_cache(maxsize=256)
def _count(cron: "Cron", zone: tzinfo, start: float, end: float) -> int:
    """After downtime, many sources ask the same."""
    count = 0
    while count < _MOST_COUNTED and (slot := cron.after(start, zone)) is not None and slot <= end:
        count, start = count + 1, slot
    return count


def timetable_of(entry: "Entry") -> Timetable | None:
    if (schedule := entry.schedule) is None:
        return None
    return Timetable.of(entry.name, schedule.when, schedule.timezone or entry.timezone, schedule.jitter)


@lru_cache(maxsize=4096)
def parse_rule(when: str) -> "int | Cron":
    text = when.strip()
    if rate := re.fullmatch(r"rate\s*\(\s*([0-9]{1,9})\s*([a-z]+?)s?\s*\)", text, re.IGNORECASE):
        if (unit := rate[2].lower()) not in _UNITS:
            monthly = " For every month, write cron(0 6 1 * *)." if unit == "month" else ""
            raise ValueError(f"a rate is in seconds, minutes, hours, days, weeks or years.{monthly}")
        if not 0 < (seconds := int(rate[1]) * _UNITS[unit]) <= _LONGEST_RATE:
            raise ValueError("a rate is from 1 second to 10 years.")
        return seconds
    wrapped = re.fullmatch(r"cron\s*\((.*)\)", text, re.IGNORECASE)
    if len(text) > 500 or not (wrapped or re.match(r"[0-9*]\S*(\s+\S+){3}|@(hour|dai|week|month|year)ly$", text)):
        raise ValueError(f"{quoted(when)} is not a schedule. {_EXAMPLES}")
    from catalog_crawler.spec.cron import parse_cron

    try:
        return parse_cron(wrapped[1].strip() if wrapped else text)
    except ValueError as error:
        raise ValueError(f"{quoted(when)} is not a schedule: {error}") from None

"""Every approved source with its limits and its standing, in a few queries and without validating its entry."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any

from catalog_crawler.spec.base import parse_duration, seconds_in
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.monitoring import Monitors
from catalog_crawler.spec.timetable import Timetable
from catalog_crawler.storage import schedules
from catalog_crawler.storage.overview import Overview, Standing
from catalog_crawler.storage.versions import Retirement
from catalog_crawler.storage.workspace import Workspace

_LEAST_GRACE, _MOST_GRACE = 600, 6 * 3600
_LONGEST_RUN = 12 * 3600
_FROZEN_SLOTS = 10
# Markets and offices stand still for a long weekend.
_LEAST_FROZEN = timedelta(days=4)
_NO_LIMITS = Monitors.model_construct()


@dataclass(frozen=True)
class Outline:
    """The few keys of an entry that are needed for all sources at once."""

    owner: str
    description: str | None
    pattern: str | None
    schema_ref: str
    entitlement: str | None
    cadence: str | None
    zone: str | None
    timetable: Timetable | None
    limits: Monitors

    @classmethod
    def of(cls, entry: dict[str, Any]) -> "Outline":
        schedule = entry.get("schedule") or {}
        schedule = {"when": schedule} if isinstance(schedule, str) else schedule
        when, zone = schedule.get("when"), schedule.get("timezone") or entry.get("timezone")
        timetable = Timetable.of(entry["name"], when, zone, schedule.get("jitter")) if when else None
        limits = Monitors.model_validate(entry["monitors"]) if entry.get("monitors") else _NO_LIMITS
        about = entry["owner"], entry.get("description"), entry.get("pattern"), entry.get("schema_ref", DOCUMENT)
        return cls(*about, entry.get("entitlement"), when, zone, timetable, limits)

    def slot_after(self, moment: float) -> float | None:
        if self.timetable is None or isinstance(self.timetable.rule, int):
            return self.timetable.after(moment) if self.timetable else None
        offset = self.timetable.offset
        slot = _cron_after(self.cadence, self.zone, (moment - offset) // 60 * 60)
        return None if slot is None else slot + offset

    @property
    def gaps(self) -> tuple[float, ...]:
        """Seconds between some coming slots."""
        return _gaps(self.cadence, self.zone) if self.cadence else ()


# By checksum, which stands for all that an outline is made of.
_OUTLINES: dict[str, Outline] = {}


@dataclass(frozen=True)
class Enrolled:
    name: str
    version: int
    checksum: str
    approved_at: str
    outline: Outline
    standing: Standing
    schedule: schedules.Standing | None
    retirement: Retirement | None

    @property
    def is_resting(self) -> bool:
        return bool(self.retirement or (self.schedule and self.schedule.paused_at))

    @property
    def expected_since(self) -> str:
        """Its last good run, or the moment from which one could be expected, whichever is later."""
        good = self.standing.good
        if self.outline.limits.stale_after:
            return max(good or self.approved_at, self.schedule.since if self.schedule else "")
        return max(good, self.schedule.since if self.schedule else self.approved_at)

    def stale_at(self, since: str) -> float | None:
        outline, start = self.outline, datetime.fromisoformat(since).timestamp()
        if self.is_resting or "stale" in outline.limits.ignore:
            return None
        if limit := outline.limits.stale_after:
            return start + seconds_in(limit)
        if (slot := outline.slot_after(start)) is None:
            return None
        return slot + min(max(2 * min(outline.gaps, default=_MOST_GRACE), _LEAST_GRACE), _MOST_GRACE)

    def is_stale(self, now: float) -> bool:
        """By default, neither a run that is under way nor one that is already reported makes it so."""
        began = self.standing.running
        is_under_way = bool(began) and now - datetime.fromisoformat(began).timestamp() < _LONGEST_RUN
        if not self.outline.limits.stale_after and (is_under_way or self.standing.trouble):
            return False
        return (deadline := self.stale_at(self.expected_since)) is not None and now > deadline

    @property
    def frozen_after(self) -> timedelta | None:
        limits = self.outline.limits
        if self.is_resting or "frozen" in limits.ignore:
            return None
        if limits.frozen_after:
            return parse_duration(limits.frozen_after)
        return max(timedelta(seconds=sum(gaps)), _LEAST_FROZEN) if (gaps := self.outline.gaps) else None


def roster(workspace: Workspace, names: Sequence[str] | None = None) -> list[Enrolled]:
    database = workspace.ledger.database
    overview, wanted = Overview(database), None if names is None else set(names)
    approved = [each for each in overview.approved(names) if wanted is None or each.name in wanted]
    if unread := [each.name for each in approved if each.checksum not in _OUTLINES]:
        for checksum, definition in overview.definitions(unread).items():
            _OUTLINES[checksum] = Outline.of(json.loads(definition)["entry"])
        if any(each.checksum not in _OUTLINES for each in approved):
            # One was approved anew between the two queries.
            return roster(workspace, names)
    only = names[0] if names and len(names) == 1 else None
    timings, retired = schedules.Schedules(database).all(only), workspace.ledger.versions.retired(only)
    return [
        Enrolled(
            a.name,
            a.number,
            a.checksum,
            a.approved_at,
            _OUTLINES[a.checksum],
            a.standing,
            timings.get(a.name),
            retired.get(a.name),
        )
        for a in approved
    ]


@lru_cache(maxsize=2**16)
def _cron_after(when: str, zone: str | None, minute: float) -> float | None:
    return Timetable.of("", when, zone).after(minute)


@lru_cache(maxsize=4096)
def _gaps(when: str, zone: str | None) -> tuple[float, ...]:
    timetable, slots = Timetable.of("", when, zone), [time.time()]
    while len(slots) <= _FROZEN_SLOTS + 1 and (slot := timetable.after(slots[-1])) is not None:
        slots.append(slot)
    return tuple(later - earlier for earlier, later in pairwise(slots[1:]))

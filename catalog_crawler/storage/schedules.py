"""Each source's next slot. Queuing a slot and moving past it are one transaction, so no slot is queued twice."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from catalog_crawler.spec.timetable import Timetable
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, moment, run_queue, schedules
from catalog_crawler.storage.queue import enqueue, new_run
from catalog_crawler.storage.tables import runs
from catalog_crawler.storage.versions import Version

BATCH = 500
_PLANNING_SECONDS = 1
_S, _Q = schedules.c, run_queue.c
# The version of a source that is retired.
_NONE = 0


@dataclass(frozen=True)
class Standing:
    source: str
    schedule: str | None
    next_slot: str | None
    # Since when its slots have been run: the last change of its schedule, or its last resume.
    since: str
    paused_at: str | None
    paused_by: str | None
    pause_reason: str | None
    # Whether its runs get a process of their own.
    alone: bool


class Schedules:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, source: str | None = None) -> dict[str, Standing]:
        """A source is here once a scheduler has seen it, or it was triggered or paused."""
        query = select(schedules).where(_S.version != _NONE, *([_S.source == source] if source else []))
        with self._database.reading() as connection:
            return {row.source: _standing(row) for row in connection.execute(query)}

    def versions(self) -> dict[str, int]:
        with self._database.reading() as connection:
            rows = connection.execute(select(_S.source, _S.version).where(_S.version != _NONE))
            return {row.source: row.version for row in rows}

    def follow(self, versions: Sequence[Version]) -> None:
        described = [(version.name, _described(version)) for version in versions]
        with self._database.writing(durable=False) as connection:
            now = clock(connection)
            known = select(schedules).where(_S.source.in_([name for name, _ in described]))
            before = {row.source: row for row in connection.execute(known)}
            for name, news in described:
                was = before.get(name)
                if was is None or was.timing != news["timing"]:
                    is_paused = was is not None and was.paused_at is not None
                    first = None if is_paused else _first_slot(connection, name, news["timing"], now)
                    news |= {"next_slot": first, "since": now}
                if was is None:
                    connection.execute(insert(schedules), news | {"source": name, "alone": False})
                else:
                    connection.execute(update(schedules).where(_S.source == name), news)

    def drop(self, sources: Sequence[str]) -> None:
        with self._database.writing(durable=False) as connection:
            gone = {"version": _NONE, "timing": None, "next_slot": None}
            connection.execute(update(schedules).where(_S.source.in_(sources)), gone)

    def pause(self, source: str, by: str, reason: str | None) -> None:
        with self._database.writing() as connection:
            paused = {"paused_at": clock(connection), "paused_by": by, "pause_reason": reason, "next_slot": None}
            running = update(schedules).where(_S.source == source, _S.paused_at.is_(None))
            if connection.execute(running, paused).rowcount:
                audit.record(connection, by, "pause", source, reason=reason)

    def resume(self, source: str, by: str) -> None:
        with self._database.writing() as connection:
            row = connection.execute(select(schedules).where(_S.source == source)).one()
            if row.paused_at is None:
                return
            now = clock(connection)
            following = Timetable.of(source, **row.timing).after(now) if row.timing else None
            resumed = dict.fromkeys(("paused_at", "paused_by", "pause_reason")) | {"next_slot": following, "since": now}
            connection.execute(update(schedules).where(_S.source == source), resumed)
            held_up = _Q.source == source, _Q.stage == Stage.WAITING, _Q.ready_at < now
            connection.execute(update(run_queue).where(*held_up), {"ready_at": now})
            audit.record(connection, by, "resume", source)

    def seconds_to_next_slot(self) -> float | None:
        soonest = select(_S.next_slot).where(_S.next_slot.is_not(None)).order_by(_S.next_slot).limit(1)
        with self._database.reading() as connection:
            slot = connection.scalar(soonest)
            return None if slot is None else slot - clock(connection)

    def queue_due(self) -> bool:
        """Whether more may be due. The slots are worked out first, so that no other writer waits for that."""
        with self._database.reading() as connection:
            now = clock(connection)
            due = connection.execute(select(schedules).where(_S.next_slot <= now).order_by(_S.next_slot).limit(BATCH))
            rows, stretches, give_up = due.all(), {}, time.monotonic() + _PLANNING_SECONDS
        for row in rows:
            stretches[row.source] = _Stretch.of(row, now)
            if time.monotonic() > give_up:
                break
        if stretches:
            with self._database.writing(durable=False) as connection:
                _queue(connection, stretches, now)
        return len(rows) == BATCH or len(stretches) < len(rows)


@dataclass(frozen=True)
class _Stretch:
    """The slots of a source that are due: the first, and how many later ones there are up to the last."""

    timing: dict[str, Any]
    first: float
    later: int
    last: float
    following: float | None

    @classmethod
    def of(cls, row: Any, now: float) -> "_Stretch":
        timetable, first = Timetable.of(row.source, **row.timing), row.next_slot
        covered = first
        if isinstance(timetable.rule, int) and timetable.before(first) != first:
            # A new source's first run is off the timetable, and stands for a slot that follows it closely.
            covered += timetable.rule / 2
        later = timetable.count(covered, now)
        last = timetable.before(now) if later else first
        return cls(row.timing, first, later, last or first, timetable.after(max(now, covered)))


def _queue(connection: Connection, stretches: dict[str, _Stretch], now: float) -> None:
    """Slots join the source's newest scheduled run if that still waits, so the slots of one run follow each other."""
    other = run_queue.alias("other").c
    has_later = select(other.run_id).where(other.source == _Q.source, other.slot > _Q.slot).exists()
    joinable = _Q.source.in_([*stretches]), _Q.stage == Stage.WAITING, _Q.slot.is_not(None), ~has_later
    waiting = {row.source: row.run_id for row in connection.execute(select(_Q.source, _Q.run_id).where(*joinable))}
    entries, moved = [], []
    for row in connection.execute(select(schedules).where(_S.source.in_([*stretches]))).all():
        due = stretches[row.source]
        if (row.next_slot, row.timing) != (due.first, due.timing):
            # Another scheduler was quicker, or the source was changed.
            continue
        moved.append({"name": row.source, "next_slot": due.following})
        if run_id := waiting.get(row.source):
            joined = update(run_queue).where(_Q.run_id == run_id)
            connection.execute(joined.values(missed=_Q.missed + due.later + 1, last_slot=due.last))
        else:
            own = {"cause": "schedule", "asked_by": audit.SYSTEM, "due_at": due.first, "slot": due.first}
            record = new_run(row.source, row.version, row.schema_ref, now)
            entries.append((record, own | {"last_slot": due.last, "missed": due.later}))
    enqueue(connection, entries)
    if moved:
        connection.execute(update(schedules).where(_S.source == bindparam("name")), moved)


def _described(version: Version) -> dict[str, Any]:
    entry = version.source.entry
    timing = None
    if schedule := entry.schedule:
        timing = {"when": schedule.when, "timezone": schedule.timezone or entry.timezone, "jitter": schedule.jitter}
    host = re.search(r"//(?:[^/?#]*@)?([^/?#]*)", entry.transport.address)
    site = host[1].lower() if host else version.name
    return {"version": version.number, "schema_ref": version.schema_ref, "site": site, "timing": timing}


def _first_slot(connection: Connection, source: str, timing: dict[str, Any] | None, now: float) -> float | None:
    """A rate starts at once, unless the source has run within its period."""
    if timing is None:
        return None
    timetable = Timetable.of(source, **timing)
    if isinstance(timetable.rule, int):
        newest = select(runs.c.started_at).where(runs.c.source == source).order_by(runs.c.run_id.desc()).limit(1)
        if (connection.scalar(newest) or "") < moment(now - timetable.rule):
            return now
    return timetable.after(now)


def _standing(row: Any) -> Standing:
    following, paused = (None if seconds is None else moment(seconds) for seconds in (row.next_slot, row.paused_at))
    when = row.timing["when"] if row.timing else None
    return Standing(row.source, when, following, moment(row.since), paused, row.paused_by, row.pause_reason, row.alone)

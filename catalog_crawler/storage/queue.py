"""Runs that wait for a worker, and those that have failed too often. Each has its run record from the start."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update
from uuid_utils import uuid7

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, moment, run_queue, schedules
from catalog_crawler.storage.runs import RunRecord, State, columns_of
from catalog_crawler.storage.tables import runs
from catalog_crawler.storage.versions import Version

_HOUR = 3600
_KEPT_SECONDS = 24 * _HOUR
LATENESS_SECONDS = 900
_Q = run_queue.c


class TooManyTriggers(InvalidRequest):
    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class DeadLetter:
    run_id: str
    source: str
    cause: str
    window: str | None
    attempts: int
    died_at: str
    diagnosis: str | None
    # Earlier dead letters of the same source and window, for which this one stands.
    repeats: int


@dataclass(frozen=True)
class Load:
    # All that wait, and those of them that could start now.
    queued: int
    ready: int
    running: int
    dead_letters: int
    longest_wait_seconds: float
    # Over the last quarter of an hour. Lateness is from a slot to the start of its first attempt.
    lateness_p95_seconds: float | None
    missed_slots: int


def new_run(source: str, version: int, schema_ref: str, now: float, trace_id: str | None = None) -> RunRecord:
    record = RunRecord(str(uuid7()), source, version, schema_ref, State.QUEUED, moment(now), moment(now))
    record.trace_id = trace_id or secrets.token_hex(16)
    return record


def enqueue(connection: Connection, entries: Sequence[tuple[RunRecord, dict[str, Any]]]) -> None:
    """Each record comes with its `cause`, `asked_by` and `due_at`, and maybe its slots."""
    blank = {"stage": Stage.WAITING, "slot": None, "last_slot": None, "missed": 0, "failures": 0, "repeats": 0}
    rows = [
        blank | {"run_id": r.run_id, "source": r.source, "window": r.window, "alone": False, "ready_at": own["due_at"]}
        | own
        for r, own in entries
    ]  # fmt: skip
    if rows:
        connection.execute(insert(runs), [columns_of(record) for record, _ in entries])
        connection.execute(insert(run_queue), rows)


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        version: Version,
        windows: Sequence[str | None],
        cause: str,
        by: str,
        trace_id: str | None = None,
        most_per_hour: int | None = None,
    ) -> list[RunRecord]:
        """One request, which is one run for each window. A backfill leaves out those that are queued already."""
        name = version.name
        with self._database.writing() as connection:
            now = clock(connection)
            if most_per_hour is not None:
                _require_allowance(connection, name, by, now, most_per_hour)
            if cause == "backfill":
                is_open = _Q.source == name, _Q.stage.in_((Stage.WAITING, Stage.LEASED))
                queued = set(connection.scalars(select(_Q.window).where(*is_open)))
                windows = [window for window in windows if window not in queued]
            records = [new_run(name, version.number, version.schema_ref, now, trace_id) for _ in windows]
            for record, window in zip(records, windows, strict=True):
                record.window = window
            enqueue(connection, [(record, {"cause": cause, "asked_by": by, "due_at": now}) for record in records])
            if records:
                audit.record(connection, by, cause, name, run_id=records[0].run_id, runs=len(records))
        return records

    def load(self) -> Load:
        is_open = _Q.stage.in_((Stage.WAITING, Stage.LEASED, Stage.DEAD))
        paused = select(schedules.c.source).where(schedules.c.paused_at.is_not(None))
        busy = select(_Q.source).where(_Q.stage == Stage.LEASED).correlate(None)
        with self._database.reading() as connection:
            now = clock(connection)
            stages = connection.execute(select(_Q.stage, func.count()).where(is_open).group_by(_Q.stage))
            counts = {row[0]: row[1] for row in stages}
            can_start = _Q.stage == Stage.WAITING, _Q.ready_at <= now, _Q.source.not_in(paused), _Q.source.not_in(busy)
            ready, oldest = connection.execute(select(func.count(), func.min(_Q.ready_at)).where(*can_start)).one()
            lately = _Q.began_at > now - LATENESS_SECONDS, _Q.slot.is_not(None)
            begun, missed = connection.execute(select(func.count(), func.sum(_Q.missed)).where(*lately)).one()
            lateness = _Q.began_at - _Q.due_at
            p95 = connection.scalar(
                select(lateness).where(*lately).order_by(lateness.desc()).offset(begun // 20).limit(1)
            )
        waiting, running, dead = (counts.get(stage, 0) for stage in (Stage.WAITING, Stage.LEASED, Stage.DEAD))
        return Load(waiting, ready, running, dead, now - oldest if ready else 0.0, p95, int(missed or 0))

    def dead_letters(self, source: str | None = None) -> list[DeadLetter]:
        query = select(run_queue, runs.c.attempt, runs.c.diagnosis).outerjoin(runs, runs.c.run_id == _Q.run_id)
        query = query.where(_Q.stage == Stage.DEAD, *([_Q.source == source] if source else []))
        with self._database.reading() as connection:
            return [
                DeadLetter(
                    r.run_id, r.source, r.cause, r.window, r.attempt or 0, moment(r.ended_at), r.diagnosis, r.repeats
                )
                for r in connection.execute(query.order_by(_Q.ended_at.desc()))
            ]

    def retry(self, letter: DeadLetter, by: str) -> None:
        with self._database.writing() as connection:
            fresh = {"stage": Stage.WAITING, "failures": 0, "repeats": 0, "ready_at": clock(connection)}
            self._close(connection, letter, by, "retry", fresh | {"ended_at": None})
            queued = {"state": State.QUEUED, "finished_at": None}
            if not connection.execute(update(runs).where(runs.c.run_id == letter.run_id), queued).rowcount:
                raise InvalidRequest(f"Run {letter.run_id} was pruned. Dismiss it, and trigger {letter.source}.")

    def dismiss(self, letter: DeadLetter, by: str) -> None:
        with self._database.writing() as connection:
            self._close(connection, letter, by, "dismiss", {"stage": Stage.DONE})

    def forget_the_done(self) -> None:
        """Their run records stay."""
        with self._database.writing(durable=False) as connection:
            long_ago = clock(connection) - _KEPT_SECONDS
            connection.execute(
                delete(run_queue).where(_Q.stage == Stage.DONE, _Q.ready_at < long_ago, _Q.ended_at < long_ago)
            )

    def _close(self, connection: Connection, letter: DeadLetter, by: str, verb: str, change: dict[str, Any]) -> None:
        still_dead = update(run_queue).where(_Q.run_id == letter.run_id, _Q.stage == Stage.DEAD)
        if not connection.execute(still_dead, change).rowcount:
            raise InvalidRequest(f"Run {letter.run_id} is no dead letter any more. See `catalog-crawler dlq list`.")
        audit.record(connection, by, f"dlq_{verb}", letter.source, run_id=letter.run_id)


def _require_allowance(connection: Connection, source: str, by: str, now: float, most: int) -> None:
    own = _Q.source == source, _Q.slot.is_(None), _Q.asked_by == by, _Q.due_at > now - _HOUR
    asked = connection.scalars(select(_Q.due_at).where(*own).distinct().order_by(_Q.due_at.desc())).all()
    if len(asked) >= most:
        wait = asked[most - 1] + _HOUR - now if most else _HOUR
        limit = f"fleet.triggers_per_hour allows {by} {most} an hour"
        raise TooManyTriggers(f"{source} was not triggered: {limit}. Try again in {wait:.0f} s.", wait)

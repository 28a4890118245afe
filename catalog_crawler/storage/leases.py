"""A worker's right to a queued run. Whatever an attempt writes to the ledger is written only while its lease holds."""

import secrets
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, update

from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.fleet import Fleet
from catalog_crawler.spec.wording import counted
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, moment, readable, run_queue, schedules
from catalog_crawler.storage.runs import RunRecord, State, write_finish, write_record
from catalog_crawler.storage.tables import approvals, runs
from catalog_crawler.storage.versions import retirements

# So many runs of one site may be under way in a worker. More would only wait for its budget, in others' places.
MOST_OF_A_SITE = 48
_Q, _S = run_queue.c, schedules.c
_OTHER = run_queue.alias("other").c
_SOLITARY = _Q.alone | _S.alone
_IN_QUEUE = select(_Q.run_id, _Q.source, _S.site).join(schedules, _S.source == _Q.source)
_APPROVED = select(approvals.c.number).where(approvals.c.source == _Q.source).order_by(approvals.c.id.desc()).limit(1)
# All that an attempt must know to begin, for a whole batch at once.
_CLAIMED = (
    select(run_queue, _S.site, _SOLITARY.label("needs_solitude"), runs.c.attempt, runs.c.trace_id)
    .add_columns(_APPROVED.scalar_subquery().label("version"), retirements.c.retired_at)
    .join(schedules, _S.source == _Q.source)
    .join(runs, runs.c.run_id == _Q.run_id)
    .outerjoin(retirements, retirements.c.source == _Q.source)
    .where(_Q.run_id.in_(bindparam("ids", expanding=True)))
    .order_by(_Q.ready_at, _Q.run_id)
)
_IS_BUSY = select(_OTHER.run_id).where(_OTHER.source == _Q.source, _OTHER.stage == Stage.LEASED).exists()
_CAN_START = (_Q.stage == Stage.WAITING, _Q.ready_at <= bindparam("now"), _S.paused_at.is_(None), ~_IS_BUSY)
_IS_HELD = _Q.run_id == bindparam("id"), _Q.token == bindparam("held")
_HELD, _CHANGE = select(_Q.run_id).where(*_IS_HELD), update(run_queue).where(*_IS_HELD)
_FREED = {"token": None, "lease_until": None}


class LeaseLost(CatalogCrawlerError):
    def __init__(self) -> None:
        super().__init__("This attempt lost its lease, and publishes nothing. Another takes its place.")


@dataclass
class Lease:
    database: Database
    rules: Fleet
    token: str
    # The run's row in the queue, which only the holder changes, with the state of its record and its source.
    claimed: Row[Any]
    claimed_at: float
    _made_at: float = field(default_factory=time.monotonic)
    # Set when its worker is told to stop, which is no fault of the run's.
    is_interrupted: bool = False
    is_settled: bool = False

    @property
    def run_id(self) -> str:
        return str(self.claimed.run_id)

    @property
    def source(self) -> str:
        return str(self.claimed.source)

    def verify(self) -> None:
        with self.database.reading() as connection:
            self.require(connection)

    def require(self, connection: Connection) -> None:
        """A lease that has expired holds until it is taken over, so no clock decides who may publish."""
        if connection.execute(_HELD, {"id": self.run_id, "held": self.token}).first() is None:
            raise LeaseLost

    def record(self) -> RunRecord:
        with self.database.reading() as connection:
            stored = connection.execute(select(runs).where(runs.c.run_id == self.run_id)).mappings().one()
            self.require(connection)
        return RunRecord.from_dict(dict(stored))

    def is_behind(self, sources: Collection[str]) -> bool:
        """Whether one of these has a run that was due no later than this one, and is about to end or to start."""
        is_open = _Q.stage.in_((Stage.WAITING, Stage.LEASED)), _Q.failures == 0, _S.paused_at.is_(None)
        is_ahead = _Q.source.in_(sources), _Q.cause != "backfill", _Q.due_at <= self.claimed.due_at + 1
        with self.database.reading() as connection:
            return connection.execute(_IN_QUEUE.where(*is_open, *is_ahead).limit(1)).first() is not None

    def next_attempt(self, record: RunRecord) -> None:
        """Makes a new record the queued run's."""
        record.run_id, record.trace_id = self.run_id, self.claimed.trace_id
        record.attempt = self.claimed.attempt + (self.claimed.began_at is not None)

    def begin(self, record: RunRecord) -> None:
        with self._writing(durable=True) as connection:
            self._change(connection, {"began_at": self.claimed.began_at or self._now()})
            write_record(connection, record)

    def put_back(self, wait: float = 0) -> None:
        """For a run that has not begun."""
        with self._writing(durable=False) as connection:
            later = {"ready_at": self._now() + wait} if wait else {}
            self._change(connection, {"stage": Stage.WAITING} | _FREED | later)
        self.is_settled = True

    def finish(
        self, record: RunRecord, *, not_before: float | None = None, is_final: bool = False, has_crashed: bool = False
    ) -> None:
        """A failed attempt with more to come leaves the record `queued`. Any other state is a verdict."""
        with self._writing(durable=False) as connection:
            row, now = self.claimed, self._now()
            change = {"stage": Stage.DONE, "ended_at": now}
            if record.state == State.FAILED and not is_final:
                change = self._after_failure(connection, record, row, now, not_before or 0, has_crashed)
            elif record.state != State.FAILED:
                self._note_solitude(connection, record.bytes > self.rules.alone_above_mb * 2**20)
            if row.missed and record.state != State.QUEUED:
                record.diagnosis = " ".join(filter(None, [record.diagnosis, _standing_in(row)]))
                stretch = {"slots": row.missed, "first": moment(row.slot), "last": moment(row.last_slot)}
                audit.record(connection, audit.SYSTEM, "slots_missed", self.source, run_id=self.run_id, **stretch)
            self._change(connection, _FREED | change)
            write_finish(connection, record)
        self.is_settled = True

    def _writing(self, *, durable: bool) -> AbstractContextManager[Connection]:
        """Other sources write meanwhile. Claims and takeovers have no scope, and so exclude this."""
        return self.database.writing(durable=durable, scope=f"lease:{self.source}")

    def _change(self, connection: Connection, change: Mapping[str, Any]) -> None:
        """Without the lease, the whole transaction is undone."""
        if not connection.execute(_CHANGE, {"id": self.run_id, "held": self.token, **change}).rowcount:
            raise LeaseLost

    def _now(self) -> float:
        """On the ledger's clock, without asking it."""
        return self.claimed_at + time.monotonic() - self._made_at

    def _after_failure(
        self, connection: Connection, record: RunRecord, row: Row[Any], now: float, not_before: float, has_crashed: bool
    ) -> dict[str, Any]:
        # Of the runs in a process that died, none can be blamed until it has had a process to itself.
        is_blamed = not self.is_interrupted and (self.claimed.needs_solitude or not has_crashed)
        failures = row.failures + is_blamed
        change = {"failures": failures, "alone": row.alone or has_crashed}
        if has_crashed and is_blamed:
            self._note_solitude(connection, True)
        if is_blamed and failures >= self.rules.attempts:
            record.diagnosis = (
                f"{record.diagnosis} It has failed {counted(failures, 'time')}, and is a dead letter: "
                f"`catalog-crawler dlq retry {self.run_id}` tries again."
            )
            return change | {"stage": Stage.DEAD, "ended_at": now, "repeats": self._fold(connection, row)}
        ready_at = max(not_before, now + (self.rules.wait_after(failures) if is_blamed else 0))
        record.state, record.finished_at = State.QUEUED, None
        record.diagnosis = f"Attempt {record.attempt} failed; the next is due {readable(ready_at)}. {record.diagnosis}"
        return change | {"stage": Stage.WAITING, "ready_at": ready_at}

    def _fold(self, connection: Connection, row: Row[Any]) -> int:
        """A source keeps one dead letter for each window, the newest, since a retry of any would fetch the same."""
        earlier = _Q.source == self.source, _Q.stage == Stage.DEAD, _Q.window == row.window
        repeats = connection.scalar(select(func.sum(_Q.repeats + 1)).where(*earlier))
        connection.execute(update(run_queue).where(*earlier), {"stage": Stage.DONE})
        return int(repeats or 0)

    def _note_solitude(self, connection: Connection, is_needed: bool) -> None:
        if is_needed or self.claimed.needs_solitude:
            connection.execute(update(schedules).where(_S.source == self.source), {"alone": is_needed})


class Fenced(Database):
    """The ledger as an attempt writes to it."""

    def __init__(self, lease: Lease) -> None:
        vars(self).update(vars(lease.database))
        self._lease = lease

    @contextmanager
    def writing(self, *, durable: bool = True, scope: str | None = None) -> Iterator[Connection]:
        with self._lease.database.writing(durable=durable, scope=scope) as connection:
            self._lease.require(connection)
            yield connection


class Leases:
    def __init__(self, database: Database, rules: Fleet) -> None:
        self._database, self._rules = database, rules

    def waits(self) -> dict[bool, float]:
        """How long the oldest run that could start has waited: of those that must be alone, and of the others."""
        solitary = _SOLITARY.label("needs_solitude")
        query = select(solitary, func.min(_Q.ready_at)).join(schedules, _S.source == _Q.source).where(*_CAN_START)
        with self._database.reading() as connection:
            now = clock(connection)
            return {bool(alone): now - at for alone, at in connection.execute(query.group_by(solitary), {"now": now})}

    def claim(self, worker: str, most: int, *, alone: bool = False, sites: Mapping[str, int] = {}) -> list[Lease]:
        """At most one run of a source is leased at a time. `sites` counts the worker's runs that are under way."""
        under_way = Counter(sites)
        full = [site for site, count in sites.items() if count >= MOST_OF_A_SITE]
        query = _IN_QUEUE.where(*_CAN_START, _SOLITARY if alone else ~_SOLITARY, _S.site.not_in(full))
        with self._database.reading() as connection:
            if connection.execute(query.limit(1), {"now": clock(connection)}).first() is None:
                return []
        chosen: dict[str, str] = {}
        with self._database.writing(durable=False) as connection:
            now = clock(connection)
            in_turn = query.order_by(_Q.cause == "backfill", _Q.ready_at, _Q.run_id).limit(most)
            for row in connection.execute(in_turn, {"now": now}).all():
                if row.source not in chosen and under_way[row.site] < MOST_OF_A_SITE:
                    chosen[row.source] = row.run_id
                    under_way[row.site] += 1
            return self._grant(connection, list(chosen.values()), worker, now)

    def renew(self, leases: Collection[Lease]) -> set[str]:
        """Returns the ids of the runs whose leases were lost."""
        if not (ids := {lease.run_id for lease in leases}):
            return set()
        own = update(run_queue).where(_Q.run_id.in_(ids), _Q.token.in_({lease.token for lease in leases}))
        with self._database.writing(durable=False) as connection:
            news = {"lease_until": self._until(clock(connection))}
            return ids - set(connection.scalars(own.returning(_Q.run_id), news))

    def take_expired(self, source: str | None = None) -> list[Lease]:
        return self._take(_Q.lease_until < bindparam("now"), *([_Q.source == source] if source else []))

    def take_from(self, workers: Collection[str]) -> list[Lease]:
        """For jobs that are known to have ended."""
        return self._take(_Q.worker.in_(workers)) if workers else []

    def _take(self, *conditions: ColumnElement[bool]) -> list[Lease]:
        """From here on the former holder fails its checks. If the taker dies too, the lease expires again."""
        query = select(_Q.run_id).where(_Q.stage == Stage.LEASED, *conditions).limit(500)
        with self._database.reading() as connection:
            if connection.execute(query, {"now": clock(connection)}).first() is None:
                return []
        with self._database.writing() as connection:
            now = clock(connection)
            return self._grant(connection, list(connection.scalars(query, {"now": now})), None, now)

    def _grant(self, connection: Connection, ids: list[str], worker: str | None, now: float) -> list[Lease]:
        token = secrets.token_hex(8)
        held = {"stage": Stage.LEASED, "worker": worker, "token": token, "lease_until": self._until(now)}
        connection.execute(update(run_queue).where(_Q.run_id.in_(ids)), held)
        rows = connection.execute(_CLAIMED, {"ids": ids})
        return [Lease(self._database, self._rules, token, row, now) for row in rows]

    def _until(self, now: float) -> float:
        return now + seconds_in(self._rules.lease)


def is_leased(database: Database, run_id: str) -> bool:
    with database.reading() as connection:
        return bool(connection.scalar(select(_Q.stage).where(_Q.run_id == run_id)) == Stage.LEASED)


def _standing_in(row: Row[Any]) -> str:
    missed = "1 slot was" if row.missed == 1 else f"{row.missed:,} slots were"
    return f"{missed} missed: this run stands for all from {readable(row.slot)} to {readable(row.last_slot)}."

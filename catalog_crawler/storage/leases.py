"""A worker's right to a queued run. Whatever an attempt writes to the ledger is written only while its lease holds."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, update

from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.fleet import Fleet, seconds
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, moment, readable, run_queue, schedules
from catalog_crawler.storage.runs import RunRecord, State, columns_of, write_finish
from catalog_crawler.storage.tables import runs

# So many runs of one site may be under way in a worker. More would only wait for its budget, in others' places.
MOST_OF_A_SITE = 48
_Q, _S = run_queue.c, schedules.c
_OTHER = run_queue.alias("other").c
_ROWS = select(run_queue, _S.site, _S.version, (_Q.alone | _S.alone).label("needs_solitude")).join(
    schedules, _S.source == _Q.source
)
_IS_BUSY = select(_OTHER.run_id).where(_OTHER.source == _Q.source, _OTHER.stage == Stage.LEASED).exists()
_CAN_START = (_Q.stage == Stage.WAITING, _Q.ready_at <= bindparam("now"), _S.paused_at.is_(None), ~_IS_BUSY)
_HELD = select(run_queue).where(_Q.run_id == bindparam("id"), _Q.token == bindparam("held"))
_CHANGE = update(run_queue).where(_Q.run_id == bindparam("id"))
_FREED = {"token": None, "lease_until": None}


class LeaseLost(CatalogCrawlerError):
    def __init__(self) -> None:
        super().__init__("This attempt lost its lease, and publishes nothing. Another takes its place.")


@dataclass
class Lease:
    database: Database
    rules: Fleet
    token: str
    # The run's row in the queue when it was claimed, with its source's site and version.
    claimed: Row[Any]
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

    def require(self, connection: Connection) -> Row[Any]:
        """A lease that has expired holds until it is taken over, so no clock decides who may publish."""
        if (row := connection.execute(_HELD, {"id": self.run_id, "held": self.token}).first()) is None:
            raise LeaseLost
        return row

    def record(self) -> RunRecord:
        with self.database.reading() as connection:
            stored = connection.execute(select(runs).where(runs.c.run_id == self.run_id)).mappings().one()
            self.require(connection)
        return RunRecord.from_dict(dict(stored))

    def begin(self, record: RunRecord) -> None:
        with self.database.writing() as connection:
            if self.require(connection).began_at is None:
                connection.execute(_CHANGE, {"id": self.run_id, "began_at": clock(connection)})
            connection.execute(update(runs).where(runs.c.run_id == self.run_id), columns_of(record))

    def next_attempt(self, record: RunRecord) -> None:
        """Makes a new record the queued run's."""
        queued = select(runs.c.attempt, runs.c.trace_id).where(runs.c.run_id == self.run_id)
        with self.database.reading() as connection:
            attempt, record.trace_id = connection.execute(queued).one()
        record.run_id, record.attempt = self.run_id, attempt + (self.claimed.began_at is not None)

    def put_back(self, wait: float = 0) -> None:
        """For a run that has not begun."""
        with self.database.writing(durable=False) as connection:
            self.require(connection)
            later = {"ready_at": clock(connection) + wait} if wait else {}
            connection.execute(_CHANGE, {"id": self.run_id, "stage": Stage.WAITING} | _FREED | later)
        self.is_settled = True

    def finish(
        self, record: RunRecord, *, not_before: float | None = None, is_final: bool = False, has_crashed: bool = False
    ) -> None:
        """A failed attempt with more to come leaves the record `queued`. Any other state is a verdict."""
        with self.database.writing(durable=False) as connection:
            row, now = self.require(connection), clock(connection)
            change = {"stage": Stage.DONE, "ended_at": now}
            if record.state == State.FAILED and not is_final:
                change = self._after_failure(connection, record, row, now, not_before or 0, has_crashed)
            elif record.state != State.FAILED:
                self._note_solitude(connection, record.bytes > self.rules.alone_above_mb * 2**20)
            if row.missed and record.state != State.QUEUED:
                record.diagnosis = " ".join(filter(None, [record.diagnosis, _standing_in(row)]))
                stretch = {"slots": row.missed, "first": moment(row.slot), "last": moment(row.last_slot)}
                audit.record(connection, audit.SYSTEM, "slots_missed", self.source, run_id=self.run_id, **stretch)
            connection.execute(_CHANGE, {"id": self.run_id} | _FREED | change)
            write_finish(connection, record)
        self.is_settled = True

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
                f"{record.diagnosis} It has failed {failures} time{'s' * (failures > 1)}, and is a dead letter: "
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
        # No scope, since a lease is taken over outside it.
        with self._lease.database.writing(durable=durable) as connection:
            self._lease.require(connection)
            yield connection


class Leases:
    def __init__(self, database: Database, rules: Fleet) -> None:
        self._database, self._rules = database, rules

    def waits(self) -> dict[bool, float]:
        """How long the oldest run that could start has waited: of those that must be alone, and of the others."""
        solitary = (_Q.alone | _S.alone).label("needs_solitude")
        query = select(solitary, func.min(_Q.ready_at)).join(schedules, _S.source == _Q.source).where(*_CAN_START)
        with self._database.reading() as connection:
            now = clock(connection)
            return {bool(alone): now - at for alone, at in connection.execute(query.group_by(solitary), {"now": now})}

    def claim(self, worker: str, most: int, *, alone: bool = False, sites: Mapping[str, int] = {}) -> list[Lease]:
        """At most one run of a source is leased at a time. `sites` counts the worker's runs that are under way."""
        solitary, under_way = _Q.alone | _S.alone, Counter(sites)
        full = [site for site, count in sites.items() if count >= MOST_OF_A_SITE]
        query = _ROWS.where(*_CAN_START, solitary if alone else ~solitary, _S.site.not_in(full))
        with self._database.reading() as connection:
            if connection.execute(query.limit(1), {"now": clock(connection)}).first() is None:
                return []
        chosen: dict[str, Row[Any]] = {}
        token = secrets.token_hex(8)
        with self._database.writing(durable=False) as connection:
            now = clock(connection)
            in_turn = query.order_by(_Q.cause == "backfill", _Q.ready_at, _Q.run_id).limit(most)
            for row in connection.execute(in_turn, {"now": now}).all():
                if row.source not in chosen and under_way[row.site] < MOST_OF_A_SITE:
                    chosen[row.source] = row
                    under_way[row.site] += 1
            held = {"stage": Stage.LEASED, "worker": worker, "token": token, "lease_until": self._until(now)}
            connection.execute(update(run_queue).where(_Q.run_id.in_([row.run_id for row in chosen.values()])), held)
        return [Lease(self._database, self._rules, token, row) for row in chosen.values()]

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
        query, token = _ROWS.where(_Q.stage == Stage.LEASED, *conditions).limit(500), secrets.token_hex(8)
        with self._database.reading() as connection:
            if connection.execute(query, {"now": clock(connection)}).first() is None:
                return []
        with self._database.writing() as connection:
            now = clock(connection)
            rows = connection.execute(query, {"now": now}).all()
            taken = {"worker": None, "token": token, "lease_until": self._until(now)}
            connection.execute(update(run_queue).where(_Q.run_id.in_([row.run_id for row in rows])), taken)
        return [Lease(self._database, self._rules, token, row) for row in rows]

    def _until(self, now: float) -> float:
        return now + seconds(self._rules.lease)


def is_leased(database: Database, run_id: str) -> bool:
    with database.reading() as connection:
        return connection.scalar(select(_Q.stage).where(_Q.run_id == run_id)) == Stage.LEASED


def _standing_in(row: Row[Any]) -> str:
    missed = "1 slot was" if row.missed == 1 else f"{row.missed:,} slots were"
    return f"{missed} missed: this run stands for all from {readable(row.slot)} to {readable(row.last_slot)}."

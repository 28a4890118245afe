"""Run records and their events."""

from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, insert, select, update

from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.spec.wording import counted
from catalog_crawler.storage import audit
from catalog_crawler.storage.batches import batched
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.tables import events, runs


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PUBLISHED = "published"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    QUARANTINED = "quarantined"
    SUPERSEDED = "superseded"


# The states of a run whose rows have been published.
VISIBLE = (State.PUBLISHED, State.SUPERSEDED)

# Those that every run makes are built once, since building a statement takes longer than running it.
_OF_SOURCE = select(runs).where(runs.c.source == bindparam("source"))
_IN_STATE = _OF_SOURCE.where(runs.c.state.in_(bindparam("states", expanding=True)))
_IN_STATE = _IN_STATE.order_by(runs.c.collected_at, runs.c.run_id)
_COLLECTIONS = _OF_SOURCE.where(runs.c.accepted_from.is_(None)).limit(1)
_IS_EARLIER = runs.c.collected_at < bindparam("before")
_LAST_FETCHED = _COLLECTIONS.where(runs.c.state.in_((State.PUBLISHED, State.UNCHANGED, State.QUARANTINED)), _IS_EARLIER)
_LAST_FETCHED = _LAST_FETCHED.order_by(runs.c.run_id.desc())
_STATE = select(runs.c.state).where(runs.c.run_id == bindparam("id"))
_REWRITE = update(runs).where(runs.c.run_id == bindparam("id"))

EXIT_CODES = {State.PUBLISHED: 0, State.UNCHANGED: 0, State.QUARANTINED: 3}


@dataclass(frozen=True)
class Event:
    kind: str
    field: str
    response: str
    detail: str
    artifact: str = MAIN


@dataclass
class RunRecord:
    run_id: str
    source: str
    version: int
    schema_ref: str
    state: State
    started_at: str
    # When the bytes were fetched. A reprocessed run keeps its original's, and so its place in a series.
    collected_at: str
    finished_at: str | None = None
    # The rows of the main artifact, and the rejected rows of all.
    records: int = 0
    quarantined: int = 0
    bytes: int = 0
    files: int = 0
    diagnosis: str | None = None
    # The periods that were asked for, as FROM/TO, if not those that were due.
    window: str | None = None
    # The value of each declared parameter, and the distribution and version of each hook.
    arguments: dict[str, str] = field(default_factory=dict)
    hooks: dict[str, str] = field(default_factory=dict)
    # The route that it ended on, and the requests that it sent on paid ones.
    route: str | None = None
    paid_requests: int = 0
    fingerprint: str | None = None
    same_as: str | None = None
    replaces: str | None = None
    # The run whose records, accepted in a review, this one publishes. It adds to that run, and is no collection.
    accepted_from: str | None = None
    attempt: int = 1
    trace_id: str | None = None
    # What a person made of a held run: released or rejected.
    decision: str | None = None
    decided_by: str | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    profile: dict[str, Any] | None = None
    # For each artifact besides main: its schema_ref, records, quarantined, provenance and profile.
    artifacts: dict[str, dict[str, Any]] = field(default_factory=dict)
    drift_events: list[Event] = field(default_factory=list)
    # Each verdict as a `Testimony`, the gravest first, if a witness was asked.
    witness: list[dict[str, Any]] | None = None
    # The SHA-256 of each file that it published, by its name in the run's folder.
    parts: dict[str, str] | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "RunRecord":
        record = cls(**stored)
        record.state = State(stored["state"])
        record.drift_events = [Event(**event) for event in stored.get("drift_events", ())]
        return record

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.state, 1)

    def of(self, artifact: str) -> "RunRecord | None":
        """The record as it would be if that artifact were the run's only one. A working one has no schema_ref."""
        if artifact == MAIN:
            return self
        return replace(self, **self.artifacts[artifact]) if artifact in self.artifacts else None

    def by_artifact(self) -> "dict[str, RunRecord]":
        return {MAIN: self} | {name: replace(self, **own) for name, own in self.artifacts.items()}

    def summary(self) -> dict[str, Any]:
        """What programs are shown; the fingerprint, the profile and the parts are the engine's own."""
        shown = {key: value for key, value in asdict(self).items() if key not in ("fingerprint", "profile", "parts")}
        for own in shown["artifacts"].values():
            del own["profile"]
        return shown

    def __str__(self) -> str:
        rejected = f", {self.quarantined:,} quarantined" if self.quarantined else ""
        others = "".join(f", {a['records']:,} of {name}" for name, a in self.artifacts.items() if a["schema_ref"])
        rows = f"{counted(self.records, 'row')}{others}{rejected}" + (f". {self.diagnosis}" if self.diagnosis else "")
        outcome = rows if self.state == State.PUBLISHED else self.diagnosis
        return f"{self.source}: {self.state} (run {self.run_id})" + (f": {outcome}" if outcome else "")


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, record: RunRecord, *, again: bool = False) -> None:
        # Durable, since recovery finds a committed folder through this row.
        with self._database.writing() as connection:
            if again:
                connection.execute(update(runs).where(runs.c.run_id == record.run_id), {"state": State.RUNNING})
            else:
                connection.execute(insert(runs), columns_of(record))

    def reject(self, record: RunRecord, by: str) -> None:
        with self._database.writing() as connection:
            decision = {"decision": "rejected", "decided_by": by}
            connection.execute(update(runs).where(runs.c.run_id == record.run_id), decision)
            audit.record(connection, by, "run_rejected", record.source, run_id=record.run_id, version=record.version)

    def finish(self, record: RunRecord) -> None:
        """A process that lost its lock comes too late: another has recorded the run's end, which stands."""
        with self._database.writing(durable=False) as connection:
            if not self._database.is_shared or connection.scalar(_STATE, {"id": record.run_id}) == State.RUNNING:
                write_finish(connection, record)

    def newest(self, source: str | None, limit: int) -> list[RunRecord]:
        query = select(runs).order_by(runs.c.run_id.desc()).limit(limit)
        return self._fetch(query.where(runs.c.source == source) if source else query, with_events=True)

    def matching(self, part_of_id: str) -> list[RunRecord]:
        """Runs by their whole id, or by its start or end."""
        column = runs.c.run_id
        partly = column.startswith(part_of_id, autoescape=True) | column.endswith(part_of_id, autoescape=True)
        condition = column == part_of_id if len(part_of_id) == 36 else partly
        return self._fetch(select(runs).where(condition).limit(2), with_events=True)

    def state_of(self, run_id: str) -> str | None:
        with self._database.reading() as connection:
            return connection.execute(_STATE, {"id": run_id}).scalar()

    def in_state(self, source: str, *states: State) -> list[RunRecord]:
        """In the order of collection."""
        return self._fetch(_IN_STATE, source=source, states=states)

    def last_published(
        self, source: str, *, schema_ref: str | None = None, before: str | None = None, with_rows: bool = False
    ) -> RunRecord | None:
        query = _last_published(bool(schema_ref), bool(before), with_rows)
        return next(iter(self._fetch(query, source=source, schema_ref=schema_ref, before=before)), None)

    def last_fetched(self, source: str, *, before: str) -> RunRecord | None:
        """The last run that got all its bytes, whatever became of them."""
        return next(iter(self._fetch(_LAST_FETCHED, source=source, before=before)), None)

    def _fetch(self, query: "Select[*tuple[Any, ...]]", *, with_events: bool = False, **values: Any) -> list[RunRecord]:
        with self._database.reading() as connection:
            rows = connection.execute(query, values).mappings()
            found = {row["run_id"]: RunRecord.from_dict(dict(row)) for row in rows}
            ids = list(found) if with_events else []
            for batch in batched(ids):
                of_runs = select(events).where(events.c.run_id.in_(batch)).order_by(events.c.id)
                for row in connection.execute(of_runs):
                    event = Event(row.kind, row.field, row.response, row.detail, row.artifact)
                    found[row.run_id].drift_events.append(event)
        return list(found.values())


@cache
def _last_published(of_contract: bool, is_earlier: bool, with_rows: bool) -> "Select[*tuple[Any, ...]]":
    conditions: list[ColumnElement[bool]] = [runs.c.state == State.PUBLISHED]
    conditions += [runs.c.schema_ref == bindparam("schema_ref")] if of_contract else []
    conditions += [_IS_EARLIER] if is_earlier else []
    conditions += [runs.c.records > 0] if with_rows else []
    return _COLLECTIONS.where(*conditions).order_by(runs.c.collected_at.desc(), runs.c.run_id.desc())


def write_record(connection: Connection, record: RunRecord) -> None:
    connection.execute(_REWRITE, columns_of(record) | {"id": record.run_id})


def columns_of(record: RunRecord) -> dict[str, Any]:
    return {column.name: getattr(record, column.name) for column in runs.columns}


def write_finish(connection: Connection, record: RunRecord) -> None:
    write_record(connection, record)
    if record.drift_events:
        # A run that is released or retried has the events of before.
        kinds = select(events.c.kind, events.c.field, events.c.artifact).where(events.c.run_id == record.run_id)
        told = set(connection.execute(kinds).all())
        if untold := [e for e in record.drift_events if (e.kind, e.field, e.artifact) not in told]:
            connection.execute(insert(events), [asdict(e) | {"run_id": record.run_id} for e in untold])
    if record.replaces and record.state == State.PUBLISHED:
        accepted = (runs.c.accepted_from == record.replaces) & (runs.c.state == State.PUBLISHED)
        replaced = (runs.c.source == record.source) & ((runs.c.run_id == record.replaces) | accepted)
        connection.execute(update(runs).where(replaced), {"state": State.SUPERSEDED})
    detail = {"run_id": record.run_id, "version": record.version, "records": record.records}
    actor, action = record.decided_by or audit.SYSTEM, f"run_{record.decision or record.state}"
    # An attempt that failed is not the run's end.
    action = "attempt_failed" if record.state == State.QUEUED else action
    detail |= {"attempt": record.attempt, "diagnosis": record.diagnosis} if record.state == State.QUEUED else {}
    audit.record(connection, actor, action, record.source, **detail, replaces=record.replaces)

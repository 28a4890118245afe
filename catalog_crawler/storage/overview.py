"""Every source's standing at once. Each figure is one look into an index, however many runs there are."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, ScalarSelect, Select, String, bindparam, func, select

from catalog_crawler.storage.batches import MOST_PARAMETERS
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import approvals, audit, runs, versions

_NEWEST_APPROVALS = select(func.max(approvals.c.id)).group_by(approvals.c.source)
_past = runs.alias("past")


def _latest(column: str, source: ColumnElement[str], state: State, *, first: bool = False) -> ScalarSelect[Any]:
    own = _past.c
    query = select(own[column]).where(own.source == source, own.state == state.value, own.accepted_from.is_(None))
    return query.order_by(own.collected_at if first else own.collected_at.desc()).limit(1).scalar_subquery()


def _moments(source: ColumnElement[str]) -> list[ScalarSelect[Any]]:
    states = (State.PUBLISHED, State.UNCHANGED, State.FAILED, State.QUARANTINED, State.RUNNING)
    return [
        *(_latest("collected_at", source, state) for state in states),
        _latest("collected_at", source, State.PUBLISHED, first=True),
    ]


class Standing(NamedTuple):
    """When the latest run in each state was collected, or "". A rebuilt run counts for when its bytes came."""

    published: str = ""
    unchanged: str = ""
    failed: str = ""
    held: str = ""
    running: str = ""
    first_published: str = ""

    @property
    def good(self) -> str:
        return max(self.published, self.unchanged)

    @property
    def trouble(self) -> State | None:
        """The state of the run that decides, unless it is a good one."""
        if max(self.failed, self.held) <= self.good:
            return None
        return State.QUARANTINED if self.held >= self.failed else State.FAILED

    def agrees_with(self, other: "Standing") -> bool:
        """Whether no run has ended between the two."""
        return self._replace(running="") == other._replace(running="")


class Approved(NamedTuple):
    name: str
    number: int
    checksum: str
    approved_at: str
    standing: Standing


class Brief(NamedTuple):
    run_id: str
    state: str
    collected_at: str
    started_at: str
    finished_at: str | None
    records: int
    quarantined: int
    diagnosis: str | None


class Counts(NamedTuple):
    run_id: str
    collected_at: str
    schema_ref: str
    window: str | None
    arguments: dict[str, str]
    records: int
    provenance: dict[str, Any]
    artifacts: dict[str, Any]


_COUNTS = (
    select(*(runs.c[name] for name in Counts._fields))
    .where(runs.c.source == bindparam("source"), runs.c.state == State.PUBLISHED.value)
    .where(runs.c.collected_at < bindparam("before"), runs.c.accepted_from.is_(None))
    .order_by(runs.c.collected_at.desc())
    .limit(bindparam("most"))
)


@cache
def _standing_query() -> "Select[*tuple[Any, ...]]":
    return select(*_moments(bindparam("source", type_=String)))


def standing_of(connection: Connection, source: str) -> Standing:
    return Standing(*(moment or "" for moment in connection.execute(_standing_query(), {"source": source}).one()))


class Overview:
    def __init__(self, database: Database) -> None:
        self._database = database

    def approved(self, names: Sequence[str] | None = None) -> list[Approved]:
        own = approvals.c
        query = select(own.source, own.number, versions.c.checksum, own.approved_at, *_moments(own.source))
        query = query.join(versions, (versions.c.source == own.source) & (versions.c.number == own.number))
        with self._database.reading() as connection:
            rows = connection.execute(query.where(_is_current(names)).order_by(own.source)).all()
        return [Approved(row[0], row[1], row[2], row[3], Standing(*[at or "" for at in row[4:]])) for row in rows]

    def definitions(self, names: Sequence[str]) -> dict[str, str]:
        """Those of these sources' current versions, by checksum."""
        own = approvals.c
        query = select(versions.c.checksum, versions.c.definition).select_from(approvals)
        query = query.join(versions, (versions.c.source == own.source) & (versions.c.number == own.number))
        with self._database.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query.where(_is_current(names)))}

    def last_runs(self, names: Sequence[str] | None, state: State | None = None) -> dict[str, Brief]:
        source = approvals.c.source
        newest = select(_past.c.run_id).where(_past.c.source == source, _past.c.accepted_from.is_(None))
        newest = newest.where(_past.c.state != State.QUEUED.value).order_by(_past.c.run_id.desc()).limit(1)
        ids = select(_latest("run_id", source, state) if state else newest.scalar_subquery()).select_from(approvals)
        query = select(runs.c.source, *(runs.c[name] for name in Brief._fields))
        with self._database.reading() as connection:
            rows = connection.execute(query.where(runs.c.run_id.in_(ids.where(_is_current(names))))).all()
        return {row[0]: Brief(*row[1:]) for row in rows}

    def running_sources(self) -> set[str]:
        names = select(approvals.c.source).distinct().subquery().c.source
        is_running = select(runs.c.run_id).where(runs.c.source == names, runs.c.state == State.RUNNING.value).exists()
        with self._database.reading() as connection:
            return set(connection.scalars(select(names).where(is_running)))

    def counts_before(self, source: str, before: str, most: int) -> list[Counts]:
        """Of published runs, newest first."""
        with self._database.reading() as connection:
            rows = connection.execute(_COUNTS, {"source": source, "before": before, "most": most})
            return [Counts(*row) for row in rows]

    def published_back_to(self, source: str, schema_ref: str, moment: str) -> list[tuple[str, str]]:
        """The id and time of the runs with rows since then, and of the last one before. Newest first."""
        own = runs.c
        query = select(own.run_id, own.collected_at).where(own.source == source, own.state == State.PUBLISHED.value)
        query = query.where(own.schema_ref == schema_ref, own.records > 0, own.accepted_from.is_(None))
        query = query.order_by(own.collected_at.desc())
        parts = query.where(own.collected_at >= moment), query.where(own.collected_at < moment).limit(1)
        with self._database.reading() as connection:
            return [(row[0], row[1]) for part in parts for row in connection.execute(part)]

    def states_since(self, moment: datetime) -> dict[str, int]:
        """A run's id begins with its time, so this is a range of the primary key."""
        digits = f"{int(moment.timestamp() * 1000):012x}"
        query = select(runs.c.state, func.count()).where(runs.c.run_id >= f"{digits[:8]}-{digits[8:]}")
        with self._database.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query.group_by(runs.c.state))}

    def audit_end(self) -> int:
        """Read while nobody writes, so that no line with a lower number is still to come."""
        with self._database.writing(durable=False) as connection:
            return connection.scalar(select(func.max(audit.c.id))) or 0

    def audit_between(self, after: int, last: int, most: int) -> list[tuple[int, str, str | None]]:
        """Each line's number, action and run."""
        query = select(audit.c.id, audit.c.action, audit.c.detail).where(audit.c.id > after, audit.c.id <= last)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(audit.c.id).limit(most))
            return [(row.id, row.action, row.detail.get("run_id")) for row in rows]


def _is_current(names: Sequence[str] | None) -> ColumnElement[bool]:
    """For many names it gives all, since a statement takes only so many parameters."""
    is_few = names is not None and len(names) <= MOST_PARAMETERS
    return approvals.c.id.in_(
        _NEWEST_APPROVALS.where(approvals.c.source.in_(names or ())) if is_few else _NEWEST_APPROVALS
    )

"""Incidents: what is wrong with a source, from when it is seen until it is over."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import JSON, Column, Connection, Index, Integer, String, Table, Text, bindparam, func, select, update

from catalog_crawler.storage import outbox
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import metadata

FORMAT_VERSION = 1

incidents = Table(
    "incidents",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("owner", String, nullable=False),
    Column("subjects", JSON, nullable=False),
    Column("diagnosis", Text, nullable=False),
    Column("next_step", Text, nullable=False),
    Column("run_id", String),
    Column("since", String, nullable=False),
    Column("opened_at", String, nullable=False),
    Column("closed_at", String),
    Column("resolution", Text),
    Index("ix_incidents_source", "source", "closed_at"),
    Index("ix_incidents_closed", "closed_at"),
)
_OPEN = select(incidents).where(incidents.c.closed_at.is_(None)).order_by(incidents.c.id)
_OPEN_OF_SOURCE = _OPEN.where(incidents.c.source == bindparam("source"))


@dataclass(frozen=True)
class Incident:
    id: int
    source: str
    kind: str
    owner: str
    # What it is about, such as fields. It is over when none of them is in trouble.
    subjects: list[str]
    diagnosis: str
    next_step: str
    run_id: str | None
    # When the trouble began, as far as is known.
    since: str
    opened_at: str
    closed_at: str | None = None
    resolution: str | None = None


class Incidents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(self, source: str | None = None) -> list[Incident]:
        with self._database.reading() as connection:
            return _open(connection, source)

    def newest(self, source: str | None, limit: int, *, open_only: bool) -> list[Incident]:
        query = select(incidents).order_by(incidents.c.id.desc()).limit(limit)
        query = query.where(incidents.c.source == source) if source else query
        query = query.where(incidents.c.closed_at.is_(None)) if open_only else query
        with self._database.reading() as connection:
            return [Incident(*row) for row in connection.execute(query)]

    def last_open(self, kind: str) -> dict[str, str]:
        """By source, until when it last had an incident of this kind."""
        until = func.max(func.coalesce(incidents.c.closed_at, now()))
        query = select(incidents.c.source, until).where(incidents.c.kind == kind).group_by(incidents.c.source)
        with self._database.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}

    @contextmanager
    def changing(self) -> Iterator["Changes"]:
        """One transaction, so that of two nodes which see the same trouble only the first tells of it."""
        with self._database.writing() as connection:
            yield Changes(connection)


class Changes:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def open(self, source: str) -> list[Incident]:
        return _open(self.connection, source)

    def closed_since(self, source: str, kind: str, moment: str) -> list[Incident]:
        own = incidents.c
        query = select(incidents).where(own.source == source, own.kind == kind, own.closed_at >= moment)
        return [Incident(*row) for row in self.connection.execute(query)]

    def add(self, incident: Incident) -> Incident:
        line = {key: value for key, value in asdict(incident).items() if key != "id"}
        added = self.connection.execute(incidents.insert().returning(incidents.c.id), line)
        return replace(incident, id=added.scalar_one())

    def amend(self, incident: Incident, **values: Any) -> Incident:
        self.connection.execute(update(incidents).where(incidents.c.id == incident.id), values)
        return replace(incident, **values)

    def alert(self, incident: Incident, event: str, owner: str, channels: Sequence[str]) -> None:
        content = {"format_version": FORMAT_VERSION, "event": event, "at": now(), "incident": asdict(incident)}
        for channel in channels:
            outbox.post(self.connection, f"incident:{incident.id}", event, owner, channel, content)


def _open(connection: Connection, source: str | None) -> list[Incident]:
    rows = connection.execute(_OPEN_OF_SOURCE, {"source": source}) if source else connection.execute(_OPEN)
    return [Incident(*row) for row in rows]

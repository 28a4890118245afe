"""What the watcher remembers: when each source's data last moved, and how far it has read the ledger."""

from dataclasses import asdict, dataclass

from sqlalchemy import Column, Double, Integer, String, Table, select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.tables import metadata

pulses = Table(
    "pulses",
    metadata,
    Column("source", String, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("seen_at", String, nullable=False),
    Column("values_digest", String),
    Column("values_since", String, nullable=False),
    Column("newest_time", String),
    Column("time_since", String, nullable=False),
)

watch_marks = Table(
    "watch_marks", metadata, Column("name", String, primary_key=True), Column("position", Double, nullable=False)
)


@dataclass(frozen=True)
class Pulse:
    source: str
    version: int
    # When the last published run that it covers was collected.
    seen_at: str
    # Each is None where the source has no such thing to watch.
    values_digest: str | None
    values_since: str
    newest_time: str | None
    time_since: str


class Pulses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Pulse]:
        with self._database.reading() as connection:
            return {row.source: Pulse(*row) for row in connection.execute(select(pulses))}

    def keep(self, pulse: Pulse) -> None:
        with self._database.writing(durable=False) as connection:
            connection.execute(pulses.delete().where(pulses.c.source == pulse.source))
            connection.execute(pulses.insert(), asdict(pulse))


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, float]:
        with self._database.reading() as connection:
            return {row.name: row.position for row in connection.execute(select(watch_marks))}

    def move(self, **positions: float) -> None:
        with self._database.writing(durable=False) as connection:
            connection.execute(watch_marks.delete().where(watch_marks.c.name.in_(positions)))
            connection.execute(watch_marks.insert(), [{"name": n, "position": at} for n, at in positions.items()])

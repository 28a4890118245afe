"""Which runs the search index holds. A run counts as indexed only once its row here says so."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Column, ColumnElement, Integer, String, Table, Text, delete, exists, insert, select, update

from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import expiries, metadata, runs

indexed_runs = Table(
    "indexed_runs",
    metadata,
    Column("run_id", String, primary_key=True),
    Column("recipe", String, primary_key=True),
    Column("source", String, nullable=False, index=True),
    Column("tried_at", String, nullable=False),
    Column("indexed_at", String),
    Column("chunks", Integer, nullable=False),
    Column("embedded", Integer, nullable=False),
    Column("error", Text),
)


@dataclass(frozen=True)
class RunIndexing:
    run_id: str
    # A digest of the settings that cut its rows into chunks.
    recipe: str
    source: str
    tried_at: str
    indexed_at: str | None = None
    chunks: int = 0
    # How many of the chunks had a text that the index did not know.
    embedded: int = 0
    error: str | None = None

    @property
    def batch(self) -> str:
        return batch_name(self.run_id, self.recipe)


def batch_name(run_id: str, recipe: str) -> str:
    """What the index files a run's chunks under."""
    return f"{run_id}/{recipe}"


@dataclass(frozen=True)
class Publication:
    run_id: str
    collected_at: str
    published_at: str
    accepted_from: str | None


class Indexing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def known(self, source: str | None = None) -> dict[str, RunIndexing]:
        """By their batch."""
        query = select(indexed_runs).where(*([indexed_runs.c.source == source] if source else []))
        with self._database.reading() as connection:
            return {found.batch: found for found in (RunIndexing(*row) for row in connection.execute(query))}

    def publications(self, source: str) -> list[Publication]:
        """In the order of collection, less those whose rows retention has removed."""
        query = select(runs.c.run_id, runs.c.collected_at, runs.c.finished_at, runs.c.accepted_from)
        query = query.where(runs.c.source == source, runs.c.state == State.PUBLISHED)
        query = query.where(~exists().where(expiries.c.run_id == runs.c.run_id, expiries.c.zone == "curated"))
        with self._database.reading() as connection:
            return [Publication(*row) for row in connection.execute(query.order_by(runs.c.collected_at, runs.c.run_id))]

    def begin(self, run_id: str, recipe: str, source: str, error: str | None = None) -> RunIndexing:
        """Before any chunk is written, so that none is ever left behind unknown."""
        attempt = RunIndexing(run_id, recipe, source, now(), error=error)
        with self._database.writing(durable=False) as connection:
            pending = *_same(attempt), indexed_runs.c.indexed_at.is_(None)
            connection.execute(delete(indexed_runs).where(*pending))
            if connection.execute(select(indexed_runs.c.run_id).where(*_same(attempt))).first() is None:
                connection.execute(insert(indexed_runs), asdict(attempt))
        return attempt

    def finish(self, attempt: RunIndexing, chunks: int, embedded: int) -> RunIndexing:
        """It counts for nothing if the index was emptied meanwhile, or another node has begun the same run."""
        done = replace(attempt, indexed_at=now(), chunks=chunks, embedded=embedded)
        with self._database.writing(durable=False) as connection:
            own = *_same(attempt), indexed_runs.c.tried_at == attempt.tried_at
            connection.execute(update(indexed_runs).where(*own), asdict(done))
        return done

    def forget(self, gone: Iterable[RunIndexing]) -> None:
        with self._database.writing() as connection:
            for found in gone:
                connection.execute(delete(indexed_runs).where(*_same(found)))

    def forget_all(self) -> None:
        with self._database.writing() as connection:
            connection.execute(delete(indexed_runs))


def _same(found: RunIndexing) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    return indexed_runs.c.run_id == found.run_id, indexed_runs.c.recipe == found.recipe

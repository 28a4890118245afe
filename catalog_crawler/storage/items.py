"""The files and periods that incremental sources have collected. A row counts only while its run is published."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sqlalchemy import Select, delete, func, insert, select, update

from catalog_crawler.storage.batches import batched
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.tables import items, runs

_LONGEST_KEY = 500
_VALIDATORS = ("etag", "last-modified", "date")


@dataclass(frozen=True)
class Seen:
    run_id: str
    digest: str
    stamp: str | None
    headers: dict[str, str]


def digest_of(files: Iterable[RawFile]) -> str:
    """Of one item, which is a file or the pages of one list."""
    return hashlib.sha256(" ".join(file.sha256 for file in files).encode()).hexdigest()


class Items:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, run: RunRecord, landed: Sequence[RawFile]) -> None:
        """Before the commit, so that no kill can leave a published run without them."""
        rows: dict[str, dict[str, Any]]
        rows = {file.item: _row(run, [file]) | {"digest": None, "files": []} for file in landed if file.is_missing}
        data = sorted((file for file in landed if file.is_data), key=lambda file: file.item)
        rows |= {item: _row(run, list(files)) for item, files in groupby(data, lambda file: file.item)}
        with self._database.writing(scope=f"items:{run.source}") as connection:
            connection.execute(delete(items).where(items.c.run_id == run.run_id))
            if rows:
                connection.execute(insert(items), list(rows.values()))

    def latest(self, source: str, wanted: Sequence[str]) -> dict[str, Seen]:
        query = _published(source, items.c.item, items.c.run_id, items.c.digest, items.c.stamp, items.c.headers)
        query = query.where(items.c.digest.is_not(None)).order_by(runs.c.collected_at, runs.c.run_id)
        keys = list(named := {_key(item): item for item in wanted})
        with self._database.reading() as connection:
            found = (row for batch in batched(keys) for row in connection.execute(query.where(items.c.item.in_(batch))))
            return {named[key]: Seen(*rest) for key, *rest in found}

    def restamp(self, seen: Seen, file: RawFile) -> None:
        """The bytes are those that were published, under a new date, and need not be fetched again."""
        with self._database.writing(durable=False, scope=f"restamp:{seen.run_id}") as connection:
            row = (items.c.run_id == seen.run_id) & (items.c.item == _key(file.item))
            connection.execute(update(items).where(row), {"stamp": file.stamp, "headers": _validators(file)})

    def last_scheduled_period(self, source: str) -> str | None:
        """Windows do not count: a backfill of an old year is no reason to catch up from there."""
        query = _published(source, func.max(items.c.period)).where(runs.c.window.is_(None), items.c.digest.is_not(None))
        with self._database.reading() as connection:
            return connection.execute(query).scalar()

    def periods(self, source: str, first: str = "") -> dict[str, tuple[str, bool]]:
        """For each period with a file: the last run that collected in it, and whether that missed nothing."""
        counts = func.count(items.c.digest), func.count()
        query = _published(source, items.c.period, items.c.run_id, *counts).where(items.c.period >= first)
        query = query.group_by(items.c.period, items.c.run_id, runs.c.collected_at).order_by(runs.c.collected_at)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return {period: (run_id, found == asked) for period, run_id, found, asked in rows if found}

    def first_periods(self, source: str) -> dict[str, str]:
        query = select(items.c.run_id, func.min(items.c.period)).where(items.c.source == source)
        with self._database.reading() as connection:
            return {run_id: first for run_id, first in connection.execute(query.group_by(items.c.run_id)) if first}

    def revised(self, source: str, among: Sequence[RunRecord]) -> list[tuple[str, str]]:
        """The run and the name of each raw file that a later one of these runs has collected anew."""
        rank = {run.run_id: (run.collected_at, run.run_id) for run in among}
        collected = items.c.source == source, items.c.digest.is_not(None)
        repeated = select(items.c.item).where(*collected).group_by(items.c.item).having(func.count() > 1)
        query = select(items.c.item, items.c.run_id, items.c.files).where(*collected, items.c.item.in_(repeated))
        with self._database.reading() as connection:
            rows = sorted(
                (row for row in connection.execute(query) if row.run_id in rank), key=lambda r: rank[r.run_id]
            )
        last = {row.item: row.run_id for row in rows}
        return [(row.run_id, name) for row in rows if row.run_id != last[row.item] for name in row.files]


def _published(source: str, *columns: Any) -> "Select[*tuple[Any, ...]]":
    joined = items.join(runs, runs.c.run_id == items.c.run_id)
    return select(*columns).select_from(joined).where(items.c.source == source, runs.c.state == State.PUBLISHED)


def _key(item: str) -> str:
    """PostgreSQL can store no NUL, and index no long text."""
    if len(item) <= _LONGEST_KEY and "\0" not in item:
        return item
    return f"sha256:{hashlib.sha256(item.encode()).hexdigest()}"


def _row(run: RunRecord, files: list[RawFile]) -> dict[str, Any]:
    first = files[0]
    about = {"run_id": run.run_id, "source": run.source, "item": _key(first.item), "period": first.period}
    version = {"digest": digest_of(files), "stamp": first.stamp, "headers": _validators(first)}
    return about | version | {"files": [file.path.name for file in files]}


def _validators(file: RawFile) -> dict[str, str]:
    return {name: file.headers[name] for name in _VALIDATORS if name in file.headers and not file.was_redirected}

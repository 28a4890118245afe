"""What `verify` and `restore` ask of the ledger, and the few corrections that they make to it."""

import hashlib

from sqlalchemy import delete, exists, func, select, update

from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, members, run_queue
from catalog_crawler.storage.reviews import reviews
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.tables import items, runs, versions

_BULKY = ("provenance", "profile", "witness", "arguments", "hooks")


def damage_in(database: Database) -> list[str]:
    """SQLite's own word on its file. A server looks after its own."""
    if database.is_shared:
        return []
    with database.reading() as connection:
        said = [line for (line,) in connection.exec_driver_sql("PRAGMA integrity_check(3)") if line != "ok"]
        dangling = {(row[0], row[2]) for row in connection.exec_driver_sql("PRAGMA foreign_key_check")}
    return said + [f"rows of {table} refer to {other} that are gone" for table, other in sorted(dangling)]


def versions_of(database: Database, source: str) -> dict[int, bool]:
    """For each number, whether the definition still has the checksum with which it was approved."""
    query = select(versions.c.number, versions.c.definition, versions.c.checksum).where(versions.c.source == source)
    with database.reading() as connection:
        rows = connection.execute(query)
        return {number: hashlib.sha256(text.encode()).hexdigest() == checksum for number, text, checksum in rows}


def runs_of(database: Database, source: str) -> dict[str, RunRecord]:
    """By id, the oldest first. Without the unchanged ones, which have no files, and without what is bulky."""
    query = select(*(column for column in runs.c if column.name not in _BULKY)).order_by(runs.c.run_id)
    with database.reading() as connection:
        rows = connection.execute(query.where(runs.c.source == source, runs.c.state != State.UNCHANGED)).mappings()
        return {row["run_id"]: RunRecord.from_dict(dict(row)) for row in rows}


def has_a_worker(database: Database, source: str) -> bool:
    """Whether a run of it is under way on a lease that has not expired."""
    query = select(runs.c.run_id).join(run_queue, run_queue.c.run_id == runs.c.run_id)
    query = query.where(runs.c.source == source, runs.c.state == State.RUNNING, run_queue.c.stage == Stage.LEASED)
    with database.reading() as connection:
        return connection.scalar(query.where(run_queue.c.lease_until >= clock(connection))) is not None


def accepted_in(database: Database, source: str) -> dict[str, int]:
    """How many records of the review queue each linked run is to publish."""
    query = select(reviews.c.published_in, func.count()).where(reviews.c.source == source)
    with database.reading() as connection:
        return {run_id: n for run_id, n in connection.execute(query.group_by(reviews.c.published_in)) if run_id}


def has_reviews(database: Database, run_id: str) -> bool:
    with database.reading() as connection:
        return bool(connection.scalar(select(exists().where(reviews.c.run_id == run_id))))


def runs_with_items(database: Database, source: str) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(select(items.c.run_id).where(items.c.source == source).distinct()))


def supersede(database: Database, run_id: str) -> None:
    with database.writing() as connection:
        connection.execute(update(runs).where(runs.c.run_id == run_id), {"state": State.SUPERSEDED})


def take_from_queue(database: Database, run_id: str) -> None:
    with database.writing() as connection:
        done = {"stage": Stage.DONE, "ended_at": clock(connection), "token": None, "lease_until": None}
        connection.execute(update(run_queue).where(run_queue.c.run_id == run_id), done)


def note_restore(database: Database, by: str, backed_up_at: str) -> None:
    """No process of the original works on the copy, so none is waited for."""
    with database.writing() as connection:
        connection.execute(delete(members))
        connection.execute(update(run_queue).where(run_queue.c.stage == Stage.LEASED), {"lease_until": 0})
        audit.record(connection, by, "restore", "workspace", backed_up_at=backed_up_at)

"""What the watcher needs to know of the queue."""

from typing import NamedTuple

from sqlalchemy import select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, moment, run_queue
from catalog_crawler.storage.queue import LATENESS_SECONDS

_Q = run_queue.c


class Skipped(NamedTuple):
    slots: int
    since: str


def skipped_lately(database: Database) -> dict[str, Skipped]:
    """By source. Slots that passed while a failed attempt waited for the next one do not count."""
    skips = select(_Q.run_id, _Q.source, _Q.missed, _Q.due_at).where(_Q.missed > 0, _Q.failures == 0)
    with database.reading() as connection:
        begun = skips.where(_Q.began_at > clock(connection) - LATENESS_SECONDS)
        rows = connection.execute(begun.union(skips.where(_Q.stage == Stage.WAITING))).all()
    found: dict[str, Skipped] = {}
    for row in sorted(rows, key=lambda row: row.due_at):
        before = found.get(row.source, Skipped(0, moment(row.due_at)))
        found[row.source] = Skipped(before.slots + row.missed, before.since)
    return found


def leased_sources(database: Database) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(select(_Q.source).where(_Q.stage == Stage.LEASED)))

"""What the watcher needs to know of the queue."""

from typing import NamedTuple

from sqlalchemy import select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import Stage, clock, moment, run_queue, schedules
from catalog_crawler.storage.queue import LATENESS_SECONDS

_Q, _S = run_queue.c, schedules.c
_START_SECONDS = 60


class Skipped(NamedTuple):
    slots: int
    since: str


def skipped_lately(database: Database) -> dict[str, Skipped]:
    """By source. Slots that passed while a failed attempt waited, or a new source's worker started, do not count."""
    is_first = select(_S.source).where(_S.source == _Q.source, _S.since == _Q.slot).exists()
    is_start = is_first & (_Q.last_slot - _Q.slot < _START_SECONDS)
    skips = select(_Q.run_id, _Q.source, _Q.missed, _Q.due_at).where(_Q.missed > 0, _Q.failures == 0, ~is_start)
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

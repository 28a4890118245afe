"""What waits for a person, over the whole fleet, in one query for each kind."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, Select, select

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.drafts import draft_patches
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import approvals, repairs, runs


def held_runs(database: Database) -> "Sequence[Row[*tuple[Any, ...]]]":
    """Undecided, newest first. A later good run settles one, unless it was for periods of its own."""
    own, later = runs.c, runs.alias("later").c
    good = select(later.run_id).where(later.source == own.source, later.accepted_from.is_(None))
    good = good.where(later.state.in_((State.PUBLISHED, State.UNCHANGED)), later.collected_at >= own.collected_at)
    settled = good.where(own.window.is_(None) | (later.window == own.window) | (later.collected_at == own.collected_at))
    query = select(own.run_id, own.source, own.window, own.collected_at, own.diagnosis)
    # By source, so that the index serves.
    query = query.where(own.source.in_(select(approvals.c.source)))
    query = query.where(own.state == State.QUARANTINED, own.decision.is_(None), ~settled.exists())
    return _all(database, query.order_by(own.run_id.desc()))


def undecided_repairs(database: Database) -> list[tuple[int, str]]:
    query = select(repairs.c.id, repairs.c.source).where(repairs.c.state.in_(("pending", "verified")))
    return [(row[0], row[1]) for row in _all(database, query)]


def drafts_with_patches(database: Database) -> set[int]:
    return {row[0] for row in _all(database, select(draft_patches.c.draft).where(draft_patches.c.state == "waiting"))}


def _all(database: Database, query: "Select[*tuple[Any, ...]]") -> "Sequence[Row[*tuple[Any, ...]]]":
    with database.reading() as connection:
        return connection.execute(query).all()

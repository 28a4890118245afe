"""What retention may take from the ledger, and which runs' files are old enough to go."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, delete, exists, func, select, true

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.schema import all_tables
from catalog_crawler.storage.tables import (
    baselines,
    events,
    expiries,
    items,
    model_answers,
    model_calls,
    repair_uses,
    runs,
    versions,
)

# Of each source and state, however old: the next run, the monitors and `runs` look at them.
NEWEST_KEPT = 20
# Other writers wait for no more than so many rows.
_BATCH = 500
# These rows are parts of a run's record. Any other row that names a run keeps it.
_PARTS = (events, items, baselines, repair_uses, expiries)
_PLACE = ("run_id", "source", "version", "schema_ref", "state", "started_at", "collected_at")


def sources(database: Database) -> list[str]:
    with database.reading() as connection:
        return list(connection.scalars(select(versions.c.source).distinct().order_by(versions.c.source)))


def prune_runs(
    database: Database, source: str, state: State, before: str, *, waits_for: set[str], dry_run: bool
) -> int:
    """A failed run's record is the way to its files, so it stays for its data, and for the zones in `waits_for`."""
    own = (runs.c.source == source) & (runs.c.state == state)
    with database.reading() as connection:
        newest = select(runs.c.collected_at).where(own).order_by(runs.c.collected_at.desc())
        if (oldest_kept := connection.scalar(newest.offset(NEWEST_KEPT - 1).limit(1))) is None:
            return 0
        # A mailbox's max_age counts from the first run.
        first = connection.scalar(select(func.min(runs.c.run_id)).where(runs.c.source == source))
    old = own & (runs.c.collected_at < min(before, oldest_kept)) & runs.c.witness.is_(None)
    if state == State.FAILED:
        old &= (runs.c.files == 0) | _has_lost("raw")
        for zone in waits_for:
            old &= _has_lost(zone)
    pruned, after = 0, first
    while True:
        query = select(runs.c.run_id).where(old, runs.c.run_id > after).order_by(runs.c.run_id).limit(_BATCH)
        with database.reading() as connection:
            if not (batch := list(connection.scalars(query))):
                return pruned
        with database.reading() if dry_run else database.writing() as connection:
            # Asked again, since a dead letter may have been retried meanwhile.
            spent = set(connection.scalars(select(runs.c.run_id).where(own, runs.c.run_id.in_(batch))))
            spent -= _named_elsewhere(connection, batch)
            for table in () if dry_run else (*_PARTS, runs):
                connection.execute(delete(table).where(table.c.run_id.in_(spent)))
        pruned, after = pruned + len(spent), batch[-1]


def prune_model_calls(database: Database, before: str, *, dry_run: bool) -> int:
    old = model_calls.c.at < before
    with database.reading() as connection:
        count: int = connection.execute(select(func.count()).where(old)).scalar_one()
    for _ in () if dry_run else range(0, count, _BATCH):
        with database.writing() as connection:
            batch = connection.execute(select(model_calls.c.id, model_calls.c.question).where(old).limit(_BATCH)).all()
            connection.execute(delete(model_calls).where(model_calls.c.id.in_([row.id for row in batch])))
            was_asked = model_answers.c.question.in_({row.question for row in batch})
            is_asked = exists().where(model_calls.c.question == model_answers.c.question)
            connection.execute(delete(model_answers).where(was_asked, ~is_asked))
    return count


def due_in(database: Database, source: str, rule: str, before: str) -> Iterator[RunRecord]:
    """The runs whose files a rule (raw, curated, superseded or quarantine) would take, oldest first."""
    closed: ColumnElement[bool] = runs.c.state.in_((State.PUBLISHED, State.SUPERSEDED, State.FAILED))
    # A held run waits for its release until a person rejects it.
    closed |= (runs.c.state == State.QUARANTINED) & runs.c.decision.is_not(None)
    state = {"curated": runs.c.state == State.PUBLISHED, "superseded": runs.c.state == State.SUPERSEDED}
    columns = (runs.c[name] for name in (*_PLACE, "attempt", "accepted_from"))
    query = select(*columns).where(runs.c.source == source, closed, state.get(rule, true()))
    query = query.where(runs.c.collected_at < before, ~_has_lost(zone_of(rule))).order_by(runs.c.collected_at)
    with database.reading() as connection:
        found, kept = connection.execute(query).mappings().all(), _needed(connection, source)
        if rule == "superseded":
            lately = runs.c.source == source, runs.c.finished_at >= before, runs.c.replaces.is_not(None)
            kept |= set(connection.scalars(select(runs.c.replaces).where(*lately)))
    return (RunRecord.from_dict(dict(row)) for row in found if not {row["run_id"], row["accepted_from"]} & kept)


def zone_of(rule: str) -> str:
    return "curated" if rule == "superseded" else rule


def _needed(connection: Connection, source: str) -> set[str]:
    """The latest published run of each contract, the latest with rows, and those that a person has yet to see to."""
    from catalog_crawler.storage.fleet_tables import Stage, run_queue
    from catalog_crawler.storage.reviews import reviews

    published = select(runs.c.run_id).where(
        runs.c.source == source, runs.c.state == State.PUBLISHED, runs.c.accepted_from.is_(None)
    )
    latest = published.order_by(runs.c.collected_at.desc(), runs.c.run_id.desc()).limit(1)
    refs = connection.scalars(select(versions.c.schema_ref).where(versions.c.source == source).distinct()).all()
    # An acceptance that was cut short has published nothing, so its records still wait.
    linked = runs.alias("linked").c
    cut_short = select(linked.run_id).where(linked.source == source, linked.state.in_((State.RUNNING, State.FAILED)))
    is_undecided = reviews.c.decision.is_(None) | reviews.c.published_in.in_(cut_short)
    queries = [
        *(latest.where(runs.c.schema_ref == ref) for ref in refs),
        latest.where(runs.c.records > 0),
        published.join(reviews, reviews.c.run_id == runs.c.run_id).where(is_undecided).distinct(),
        select(run_queue.c.run_id).where(run_queue.c.source == source, run_queue.c.stage != Stage.DONE),
    ]
    return {run_id for query in queries for run_id in connection.scalars(query)}


def _has_lost(zone: str) -> ColumnElement[bool]:
    return exists().where(expiries.c.run_id == runs.c.run_id, expiries.c.zone == zone, expiries.c.at != "")


def _named_elsewhere(connection: Connection, run_ids: list[str]) -> set[str]:
    return {
        found for column in _references() for found in connection.scalars(select(column).where(column.in_(run_ids)))
    }


@cache
def _references() -> list[Column[Any]]:
    others = (table for table in all_tables() if table not in (*_PARTS, runs, model_calls))
    columns = (column for table in others for column in table.columns)
    return [c for c in columns if c.name in ("run_id", "published_in") or c.references(runs.c.run_id)]

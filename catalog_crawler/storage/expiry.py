"""Which runs have lost files to retention, as opposed to an accident."""

import logging
from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.batches import batched
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.tables import expiries, runs

logger = logging.getLogger(__name__)


def expired(database: Database, source: str) -> dict[str, set[str]]:
    """For each such run, the zones. `curated` stands for its published rows, also if they were superseded."""
    query = select(expiries.c.run_id, expiries.c.zone).join(runs).where(runs.c.source == source)
    zones: dict[str, set[str]] = {}
    with database.reading() as connection:
        for run_id, zone in connection.execute(query):
            zones.setdefault(run_id, set()).add(zone)
    return zones


def expired_among(database: Database, chosen: Sequence[RunRecord], zone: str) -> set[str]:
    """The ids of those that have lost that zone. It does not depend on how long their source's history is."""
    of_zone = select(expiries.c.run_id).where(expiries.c.zone == zone)
    with database.reading() as connection:
        batches = batched([run.run_id for run in chosen])
        return {run_id for ids in batches for run_id in connection.scalars(of_zone.where(expiries.c.run_id.in_(ids)))}


def note_expiry(database: Database, run_id: str, zone: str, *, is_done: bool) -> None:
    """It is noted before the files go, so that readers stop asking for them, and has a time once they are gone."""
    with database.writing(scope=f"expiry:{run_id}") as connection:
        connection.execute(delete(expiries).where(expiries.c.run_id == run_id, expiries.c.zone == zone))
        connection.execute(insert(expiries), {"run_id": run_id, "zone": zone, "at": now() if is_done else ""})


def without_expired(database: Database, chosen: list[RunRecord], *, is_series: bool) -> list[RunRecord]:
    """A series goes on without the runs whose rows were removed. One run that was asked for cannot."""
    gone = expired_among(database, chosen, "curated")
    if gone and not is_series:
        raise InvalidRequest(f"The rows of run {min(gone)} were removed by retention.zones in policy.yaml.")
    if gone:
        logger.warning("Runs of %s whose rows retention has removed are left out: %d.", chosen[0].source, len(gone))
    return [run for run in chosen if run.run_id not in gone]

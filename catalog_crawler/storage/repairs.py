"""What healing remembers between runs: baselines, repairs, and which runs relied on which."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, delete, insert, select, update

from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.runs import VISIBLE, State
from catalog_crawler.storage.tables import baselines, repair_uses, repairs, runs

_PUBLISHED_BASELINES = (
    select(baselines)
    .join(runs)
    .where(runs.c.state.in_(VISIBLE))
    .order_by(runs.c.collected_at.desc(), runs.c.run_id.desc())
    .limit(1)
)


@dataclass(frozen=True)
class StoredRepair:
    id: int
    source: str
    artifact: str
    basis: str
    state: str
    found_in: str
    found_at: str
    decided_by: str | None
    content: dict[str, Any]


class Baselines:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, source: str, artifact: str = MAIN) -> dict[str, Any] | None:
        with self._database.reading() as connection:
            row = connection.execute(_PUBLISHED_BASELINES.where(_of(source, artifact))).first()
        return row.content if row else None

    def stage(self, source: str, artifact: str, run_id: str, content: dict[str, Any]) -> None:
        """It counts once its run is published, so a kill at any moment leaves either it or the one before."""
        with self._database.writing(durable=False, scope=f"baselines:{source}") as connection:
            current = connection.execute(_PUBLISHED_BASELINES.where(_of(source, artifact))).first()
            spent = baselines.c.run_id != current.run_id if current else baselines.c.source == source
            connection.execute(delete(baselines).where(_of(source, artifact), spent))
            line = {"run_id": run_id, "source": source, "artifact": artifact, "content": content}
            connection.execute(insert(baselines), line)

    def forget_values(self, source: str, artifact: str) -> None:
        with self._database.writing() as connection:
            for row in connection.execute(select(baselines).where(_of(source, artifact))).all():
                forgotten = {"content": row.content | {"known": {}}}
                connection.execute(
                    update(baselines).where(_of(source, artifact), baselines.c.run_id == row.run_id), forgotten
                )


def _of(source: str, artifact: str) -> ColumnElement[bool]:
    return (baselines.c.source == source) & (baselines.c.artifact == artifact)


class Repairs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def newest(self, source: str | None = None, *, number: int | None = None) -> list[StoredRepair]:
        conditions = [repairs.c.source == source] if source else []
        conditions += [repairs.c.id == number] if number is not None else []
        with self._database.reading() as connection:
            rows = connection.execute(select(repairs).where(*conditions).order_by(repairs.c.id.desc()))
            return [StoredRepair(**row) for row in rows.mappings()]

    def add(self, source: str, artifact: str, basis: str, state: str, run_id: str, content: dict[str, Any]) -> int:
        line = {
            "source": source,
            "artifact": artifact,
            "basis": basis,
            "state": state,
            "found_in": run_id,
            "found_at": now(),
        }
        with self._database.writing() as connection:
            number: int = connection.execute(
                insert(repairs).returning(repairs.c.id), line | {"content": content}
            ).scalar_one()
            audit.record(connection, audit.SYSTEM, f"repair_{state}", source, repair=number, run_id=run_id)
        return number

    def note_use(self, number: int, run_id: str, content: dict[str, Any]) -> None:
        """The content comes along, since known values may have proven a new wording of a label."""
        with self._database.writing(durable=False) as connection:
            use = (repair_uses.c.repair_id == number) & (repair_uses.c.run_id == run_id)
            connection.execute(delete(repair_uses).where(use))
            connection.execute(insert(repair_uses), {"repair_id": number, "run_id": run_id})
            connection.execute(update(repairs).where(repairs.c.id == number), {"content": content})

    def decide(self, repair: StoredRepair, state: str, by: str) -> None:
        with self._database.writing() as connection:
            connection.execute(update(repairs).where(repairs.c.id == repair.id), {"state": state, "decided_by": by})
            audit.record(connection, by, f"repair_{state}", repair.source, repair=repair.id)

    def decisions(self, source: str) -> list[str]:
        query = select(repairs.c.id, repairs.c.state).where(repairs.c.source == source, repairs.c.decided_by != "")
        with self._database.reading() as connection:
            return [f"{number} {state}" for number, state in connection.execute(query.order_by(repairs.c.id))]

    def published_with(self, number: int) -> list[str]:
        query = select(runs.c.run_id).join(repair_uses).where(repair_uses.c.repair_id == number)
        with self._database.reading() as connection:
            return list(connection.scalars(query.where(runs.c.state == State.PUBLISHED).order_by(runs.c.run_id)))

    def unconfirmed_lately(self, source: str, basis: str, last_runs: int) -> int:
        published = select(runs.c.run_id).where(runs.c.source == source, runs.c.state == State.PUBLISHED)
        recent = published.order_by(runs.c.collected_at.desc()).limit(last_runs)
        query = select(repairs.c.id).where(repairs.c.basis == basis, repairs.c.state == "verified")
        with self._database.reading() as connection:
            return len(connection.execute(query.where(repairs.c.found_in.in_(recent))).all())

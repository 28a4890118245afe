"""Records that wait for a person, and what became of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from catalog_crawler.storage import audit
from catalog_crawler.storage.batches import batched
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State
from catalog_crawler.storage.tables import metadata, runs

WAITING = "waiting"

reviews = sa.Table(
    "reviews",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.String, nullable=False, index=True),
    sa.Column("run_id", sa.String, sa.ForeignKey("runs.run_id"), nullable=False, index=True),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("artifact", sa.String, nullable=False),
    sa.Column("confidence", sa.Double, nullable=False),
    *(sa.Column(name, sa.JSON, nullable=False) for name in ("record", "origin", "doubts")),
    *(sa.Column(name, sa.String) for name in ("decision", "decided_by", "decided_at")),
    sa.Column("corrections", sa.JSON(none_as_null=True)),
    sa.Column("published_in", sa.String, index=True),
)

_linked = runs.alias("linked")
# An acceptance counts once its run is published, so a kill in between leaves the record waiting.
_STATE = sa.case(
    ((reviews.c.decision == "rejected") | _linked.c.state.in_(VISIBLE), reviews.c.decision),
    (runs.c.state == State.SUPERSEDED, "superseded"),
    else_=WAITING,
)
_OF_PUBLISHED_RUNS = reviews.join(
    runs, (runs.c.run_id == reviews.c.run_id) & (runs.c.attempt == reviews.c.attempt) & runs.c.state.in_(VISIBLE)
).outerjoin(_linked, _linked.c.run_id == reviews.c.published_in)


@dataclass(frozen=True)
class Review:
    id: int
    source: str
    run_id: str
    artifact: str
    confidence: float
    # As it was read. A correction never changes it.
    record: dict[str, Any]
    # Its lineage columns.
    origin: dict[str, Any]
    doubts: list[dict[str, Any]]
    decided_by: str | None
    decided_at: str | None
    corrections: dict[str, Any] | None
    published_in: str | None
    # waiting, accepted, corrected or rejected; or superseded, if its run was replaced while it waited.
    state: str


_FOUND = sa.select(
    *(column for column in reviews.c if column.name not in ("attempt", "decision")), _STATE.label("state")
)


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, run: RunRecord, waiting: Sequence[dict[str, Any]]) -> None:
        """Before the commit. They count only if this attempt is published."""
        about = {"source": run.source, "run_id": run.run_id, "attempt": run.attempt}
        with self._database.writing() as connection:
            connection.execute(sa.insert(reviews), [about | record for record in waiting])

    def find(
        self,
        *,
        ids: Sequence[int] | None = None,
        sources: Collection[str] | None = None,
        run_id: str | None = None,
        published_in: str | None = None,
        only_waiting: bool = False,
        after: int = 0,
        limit: int | None = None,
    ) -> list[Review]:
        own, query = reviews.c, _FOUND.select_from(_OF_PUBLISHED_RUNS).order_by(reviews.c.id).limit(limit)
        conditions = [own.id > after, *([_STATE == WAITING] if only_waiting else [])]
        conditions += [] if ids is None else [own.id.in_(ids)]
        conditions += [] if sources is None else [own.source.in_(sources)]
        conditions += [own.run_id == run_id] if run_id else []
        conditions += [own.published_in == published_in] if published_in else []
        with self._database.reading() as connection:
            return [Review(**row) for row in connection.execute(query.where(*conditions)).mappings()]

    def count_waiting(self, source: str | None = None) -> dict[tuple[str, str], int]:
        """By source and run."""
        own = reviews.c
        query = sa.select(own.source, own.run_id, sa.func.count()).select_from(_OF_PUBLISHED_RUNS)
        query = query.where(_STATE == WAITING, *([own.source == source] if source else []))
        with self._database.reading() as connection:
            return {(name, run): n for name, run, n in connection.execute(query.group_by(own.source, own.run_id))}

    def linked_runs(self, source: str) -> list[tuple[str, str]]:
        """The id of each run that accepted records were added to, with that of the run that has them, oldest first."""
        query = sa.select(reviews.c.run_id, _linked.c.run_id).select_from(_OF_PUBLISHED_RUNS).distinct()
        query = query.where(reviews.c.source == source, _linked.c.state.in_(VISIBLE)).order_by(_linked.c.run_id)
        with self._database.reading() as connection:
            return [(added_to, linked) for added_to, linked in connection.execute(query)]

    def decide(
        self, found: Sequence[Review], by: str, published_in: str | None, corrections: Mapping[str, Any] | None = None
    ) -> None:
        """The records are of one run. With no run to publish them, they are rejected."""
        decision = "corrected" if corrections else "accepted" if published_in else "rejected"
        change = {"decision": decision, "decided_by": by, "decided_at": now(), "published_in": published_in}
        ids, first = [review.id for review in found], found[0]
        detail: dict[str, Any] = {"reviews": ids, "run_id": first.run_id, "published_in": published_in}
        if corrections:
            detail["changes"] = {name: {"from": first.record[name], "to": new} for name, new in corrections.items()}
        with self._database.writing() as connection:
            for batch in batched(ids):
                these = sa.update(reviews).where(reviews.c.id.in_(batch))
                connection.execute(these, change | {"corrections": corrections})
            audit.record(connection, by, f"review_{decision}", first.source, **detail)

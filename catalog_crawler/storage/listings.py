"""Pages of what is recorded across sources, each without the sources that its reader may not see."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.drafts import drafts
from catalog_crawler.storage.incidents import Incident, incidents
from catalog_crawler.storage.tables import approvals, audit, runs, versions

_OF_THE_WORKSPACE = ("backup", "change_policy", "move", "rebuild_index", "restore", "test_alert")
_BRIEF = (
    *("run_id", "source", "version", "schema_ref", "state", "started_at", "finished_at", "collected_at", "records"),
    *("quarantined", "bytes", "files", "diagnosis", "window", "attempt", "decision", "decided_by", "accepted_from"),
)


class Listings:
    def __init__(self, database: Database, hidden: Collection[str] = ()) -> None:
        self._database, self._hidden = database, list(hidden)

    def checksums(self) -> dict[str, str]:
        """Of each source's current version."""
        own = approvals.c
        query = sa.select(own.source, versions.c.checksum).where(
            own.id.in_(sa.select(sa.func.max(own.id)).group_by(own.source))
        )
        query = query.join(versions, (versions.c.source == own.source) & (versions.c.number == own.number))
        return {row["source"]: row["checksum"] for row in self._rows(query, own.source)}

    def entries_never_approved(self) -> list[tuple[str, str]]:
        query = sa.select(drafts.c.source, drafts.c.entry_text)
        query = query.where(drafts.c.source.not_in(sa.select(approvals.c.source)))
        return [(row["source"], row["entry_text"]) for row in self._rows(query, drafts.c.source)]

    def earlier_definitions(self) -> list[tuple[str, str]]:
        """Of the versions that ran, are replaced, and may name another source."""
        own, later = versions.c, versions.alias("later").c
        query = sa.select(own.source, own.definition).where(
            own.definition.contains('"source"'),
            sa.exists().where(later.source == own.source, later.number > own.number),
            sa.exists().where(runs.c.source == own.source, runs.c.version == own.number),
        )
        return [(row["source"], row["definition"]) for row in self._rows(query, own.source)]

    def runs(self, source: str | None, state: str | None, before: str | None, limit: int) -> list[dict[str, Any]]:
        """Newest first."""
        own = runs.c
        query = sa.select(*(own[name] for name in _BRIEF)).order_by(own.run_id.desc()).limit(limit)
        query = query.where(*([own.source == source] if source else []), *([own.state == state] if state else []))
        return self._rows(query.where(own.run_id < before) if before else query, own.source)

    def audit(self, equal: dict[str, str], before: int | None, limit: int, *, whole: bool) -> list[dict[str, Any]]:
        """Newest first. Unless it is `whole`, only the lines about sources."""
        own = audit.c
        query = sa.select(audit).where(*(own[name] == value for name, value in equal.items()))
        query = query.where(own.id < before) if before else query
        if not whole:
            is_of_ledger = (own.action == "prune") & (own.subject == "ledger")
            query = query.where(own.action.not_in(_OF_THE_WORKSPACE), ~own.subject.contains(":"), ~is_of_ledger)
        return self._rows(query.order_by(own.id.desc()).limit(limit), own.subject)

    def incidents(self, source: str | None, before: int | None, limit: int, *, open_only: bool) -> list[Incident]:
        own = incidents.c
        query = sa.select(incidents).where(*([own.source == source] if source else []))
        query = query.where(*([own.closed_at.is_(None)] if open_only else []), *([own.id < before] if before else []))
        return [Incident(**row) for row in self._rows(query.order_by(own.id.desc()).limit(limit), own.source)]

    def _rows(self, query: "sa.Select[*tuple[Any, ...]]", source: sa.ColumnElement[str]) -> list[dict[str, Any]]:
        with self._database.reading() as connection:
            found = connection.execute(query.where(source.not_in(self._hidden)) if self._hidden else query)
            return [dict(row) for row in found.mappings()]

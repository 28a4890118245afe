"""Drafts in the ledger, with their samples and the patches that were offered for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import metadata

PENDING, APPROVED, REJECTED, SUPERSEDED = "pending_human_approval", "approved", "rejected", "superseded"
SAMPLE, FIXTURE = "sample", "fixture"

drafts = Table(
    "drafts",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("source", String, nullable=False, index=True),
    Column("status", String, nullable=False),
    Column("origin", String, nullable=False),
    Column("proposer", String, nullable=False),
    Column("proposed_at", String, nullable=False),
    Column("revision", String, nullable=False),
    Column("entry_text", Text, nullable=False),
    # Only those that the draft brings or changes. The others are read as they stand.
    Column("contracts", JSON, nullable=False),
    Column("authors", JSON, nullable=False),
    Column("about", JSON, nullable=False),
    Column("in_files", Boolean, nullable=False),
    Column("base_version", Integer),
    Column("decided_by", String),
    Column("decided_at", String),
    Column("reason", Text),
    Column("version", Integer),
)

draft_files = Table(
    "draft_files",
    metadata,
    Column("draft", Integer, ForeignKey("drafts.number"), primary_key=True),
    Column("kind", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

draft_patches = Table(
    "draft_patches",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("draft", Integer, ForeignKey("drafts.number"), nullable=False, index=True),
    Column("state", String, nullable=False),
    Column("offered_by", String, nullable=False),
    Column("offered_at", String, nullable=False),
    Column("base_revision", String, nullable=False),
    Column("content", JSON, nullable=False),
    Column("decided_by", String),
)


class Conflict(InvalidRequest):
    """What was seen has changed since."""


@dataclass(frozen=True)
class StoredDraft:
    number: int
    source: str
    status: str
    origin: str
    proposer: str
    proposed_at: str
    revision: str
    entry_text: str
    contracts: dict[str, str]
    authors: list[str]
    about: dict[str, Any]
    in_files: bool
    base_version: int | None
    decided_by: str | None
    decided_at: str | None
    reason: str | None
    version: int | None

    @property
    def id(self) -> str:
        return f"{self.source}:{self.number}"


class Drafts:
    """What changes a draft takes the caller's connection, so that files, versions and drafts change together."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def numbered(self, number: int) -> StoredDraft | None:
        return next(iter(self._where(drafts.c.number == number)), None)

    def of(self, source: str) -> list[StoredDraft]:
        """Oldest first."""
        return self._where(drafts.c.source == source)

    def unapproved(self) -> list[StoredDraft]:
        return self._where(drafts.c.status.in_([PENDING, REJECTED]))

    def files(self, number: int, kind: str) -> dict[str, bytes]:
        own = draft_files.c
        query = select(own.name, own.content).where(own.draft == number, own.kind == kind).order_by(own.name)
        with self._database.reading() as connection:
            return {row.name: bytes(row.content) for row in connection.execute(query)}

    def add(self, connection: Connection, values: dict[str, Any], files: Mapping[str, Mapping[str, bytes]] = {}) -> int:
        row: dict[str, Any] = {"status": PENDING, "proposed_at": now(), "about": {"format": 1}} | values
        number: int = connection.execute(insert(drafts).returning(drafts.c.number), row).scalar_one()
        for kind, named in files.items():
            for name, content in named.items():
                connection.execute(
                    insert(draft_files), {"draft": number, "kind": kind, "name": name, "content": content}
                )
        if row["status"] == PENDING:
            facts = {"draft": number, "origin": row["origin"], "revision": row["revision"]}
            audit.record(connection, row["proposer"] or audit.SYSTEM, "propose", row["source"], **facts)
        return number

    def change(self, connection: Connection, seen: StoredDraft, **values: Any) -> None:
        own = drafts.c
        as_seen = update(drafts).where(own.number == seen.number, own.status == PENDING, own.revision == seen.revision)
        if not connection.execute(as_seen.values(values)).rowcount:
            raise Conflict(f"Draft {seen.id} was changed or decided meanwhile. Look at it again.")

    def close(self, connection: Connection, seen: StoredDraft, status: str, by: str, **values: Any) -> None:
        """Its texts stay for the history. Its sample was for the decision, and goes."""
        self.change(connection, seen, status=status, decided_by=by, decided_at=now(), **values)
        connection.execute(delete(draft_files).where(draft_files.c.draft == seen.number))

    def add_patch(self, draft: StoredDraft, by: str, base_revision: str, content: dict[str, Any]) -> int:
        row = {"draft": draft.number, "state": "waiting", "offered_by": by, "offered_at": now()}
        row |= {"base_revision": base_revision, "content": content}
        with self._database.writing() as connection:
            number: int = connection.execute(insert(draft_patches).returning(draft_patches.c.number), row).scalar_one()
            audit.record(connection, by, "offer_patch", draft.source, draft=draft.number, patch=number)
        return number

    def patches(self, *, draft: int | None = None, number: int | None = None) -> list[dict[str, Any]]:
        own = draft_patches.c
        query = select(draft_patches).where(own.draft == draft if number is None else own.number == number)
        with self._database.reading() as connection:
            return [dict(row) for row in connection.execute(query.order_by(own.number)).mappings()]

    def deciding_patch(self, source: str, number: int, state: str, by: str) -> Callable[[Connection], None]:
        def decide(connection: Connection) -> None:
            waiting = update(draft_patches).where(draft_patches.c.number == number, draft_patches.c.state == "waiting")
            if not connection.execute(waiting.values(state=state, decided_by=by)).rowcount:
                raise Conflict(f"Patch {number} was decided already.")
            audit.record(connection, by, "decide_patch", source, patch=number, state=state)

        return decide

    def _where(self, condition: ColumnElement[bool]) -> list[StoredDraft]:
        with self._database.reading() as connection:
            rows = connection.execute(select(drafts).where(condition).order_by(drafts.c.number))
            return [StoredDraft(*row) for row in rows]

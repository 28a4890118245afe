"""Approved versions of sources, and of the policy."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    String,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    tuple_,
)

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import approvals, artifact_contracts, metadata, policies, versions

if TYPE_CHECKING:
    from catalog_crawler.spec.contract import Contract
    from catalog_crawler.spec.document import Document
    from catalog_crawler.spec.policy import Policy
    from catalog_crawler.spec.source import Source

retirements = Table(
    "retirements",
    metadata,
    Column("source", String, primary_key=True),
    Column("retired_by", String, nullable=False),
    Column("retired_at", String, nullable=False),
    Column("reason", Text, nullable=False),
)

_APPROVED = select(versions, approvals.c.approved_by, approvals.c.approved_at).join(
    approvals, (approvals.c.source == versions.c.source) & (approvals.c.number == versions.c.number)
)
_NEWEST = select(func.max(approvals.c.id)).group_by(approvals.c.source)
_CURRENT = _APPROVED.where(approvals.c.id.in_(_NEWEST)).order_by(approvals.c.source)


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    checksum: str
    schema_ref: str
    definition: str
    entry_text: str
    contract_text: str
    approved_by: str
    approved_at: str

    @cached_property
    def source(self) -> Source:
        from catalog_crawler.spec.source import Source

        return Source.from_definition(json.loads(self.definition))

    def contract_named(self, ref: str) -> Contract:
        return next(output.contract for output in self.source.published.values() if output.contract.ref == ref)


@dataclass(frozen=True)
class Retirement:
    source: str
    retired_by: str
    retired_at: str
    reason: str


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, name: str) -> Version | None:
        return self._latest(approvals.c.source == name)

    def numbered(self, name: str, number: int) -> Version | None:
        return self._latest((approvals.c.source == name) & (approvals.c.number == number))

    def latest_with_contract(self, schema_ref: str) -> Version | None:
        others = artifact_contracts.c
        in_artifact = select(others.source, others.number).where(others.schema_ref == schema_ref)
        is_of_artifact = tuple_(versions.c.source, versions.c.number).in_(in_artifact)
        return self._latest((versions.c.schema_ref == schema_ref) | is_of_artifact)

    def contract_texts(self, version: Version) -> dict[str, str]:
        """All its contracts as they were approved, by their NAME@vN."""
        others = artifact_contracts.c
        query = select(others.schema_ref, others.text).where(
            others.source == version.name, others.number == version.number
        )
        with self._database.reading() as connection:
            return {version.schema_ref: version.contract_text} | {row[0]: row[1] for row in connection.execute(query)}

    def contracts_of(self, name: str, artifact: str = MAIN) -> list[str]:
        table = versions if artifact == MAIN else artifact_contracts
        query = select(table.c.schema_ref).where(table.c.source == name).order_by(table.c.number)
        query = query if artifact == MAIN else query.where(table.c.artifact == artifact)
        with self._database.reading() as connection:
            return list(dict.fromkeys(connection.scalars(query)))

    def all_current(self) -> list[Version]:
        return self._all(_CURRENT)

    def all_active(self) -> list[Version]:
        """Those of the sources that are not retired."""
        return self._all(_CURRENT.where(approvals.c.source.not_in(select(retirements.c.source))))

    def retired(self, name: str | None = None) -> dict[str, Retirement]:
        query = select(retirements) if name is None else select(retirements).where(retirements.c.source == name)
        with self._database.reading() as connection:
            return {row.source: Retirement(*row) for row in connection.execute(query)}

    def require_active(self, name: str) -> None:
        """Refuses a retired source."""
        if ended := self.retired(name).get(name):
            raise InvalidRequest(
                f"{name} was retired by {ended.retired_by} on {ended.retired_at[:10]}. "
                f"To bring it back, run `catalog-crawler retire {name} --undo --by YOUR_NAME`."
            )

    def retire(self, name: str, by: str, reason: str) -> bool:
        """Whether it was active."""
        with self._database.writing() as connection:
            if connection.scalar(select(retirements.c.source).where(retirements.c.source == name)):
                return False
            row = {"source": name, "retired_by": by, "retired_at": now(), "reason": reason}
            connection.execute(insert(retirements), row)
            audit.record(connection, by, "retire", name, reason=reason)
        return True

    def reinstate(self, name: str, by: str) -> bool:
        """Whether it was retired."""
        with self._database.writing() as connection:
            if was_retired := connection.execute(delete(retirements).where(retirements.c.source == name)).rowcount:
                audit.record(connection, by, "reinstate", name)
        return bool(was_retired)

    def approve(
        self, source: Source, entry_text: str, contract_text: str, by: str, others: Mapping[str, str] = {}
    ) -> int:
        """`others` are the texts of its artifacts' contracts."""
        with self._database.writing() as connection:
            return self.add(connection, source, entry_text, {**others, source.contract.ref: contract_text}, by)

    def add(
        self,
        connection: Connection,
        source: Source,
        entry_text: str,
        contracts: Mapping[str, str],
        by: str,
        action: str = "approve",
        **detail: object,
    ) -> int:
        """The next version, in the caller's transaction."""
        highest = select(func.max(versions.c.number)).where(versions.c.source == source.name)
        number: int = (connection.scalar(highest) or 0) + 1
        key = {"source": source.name, "number": number}
        frozen = {"checksum": source.checksum, "schema_ref": source.contract.ref}
        texts = {"entry_text": entry_text, "contract_text": contracts[source.contract.ref]}
        connection.execute(insert(versions), key | frozen | texts | {"definition": json.dumps(source.definition)})
        for name, artifact in source.entry.artifacts.items():
            if ref := artifact.schema_ref:
                promise = {"artifact": name, "schema_ref": ref, "text": contracts.get(ref, "")}
                connection.execute(insert(artifact_contracts), key | promise)
        connection.execute(insert(approvals), key | {"approved_by": by, "approved_at": now()})
        audit.record(connection, by, action, source.name, version=number, **frozen, **detail)
        return number

    def policy(self, on_disk: Document | None, by: str) -> Policy:
        """The policy in force. A changed file becomes a new version; without a file, the last one holds."""
        from catalog_crawler.spec.policy import Policy

        newest = select(policies.c.number, policies.c.definition).order_by(policies.c.number.desc()).limit(1)
        if on_disk is None:
            with self._database.reading() as connection:
                stored = connection.execute(newest).first()
            return Policy.model_validate_json(stored.definition) if stored else Policy()
        policy, definition = on_disk.validate(Policy), json.dumps(on_disk.data)
        with self._database.writing() as connection:
            stored = connection.execute(newest).first()
            if stored is None or stored.definition != definition:
                number = stored.number + 1 if stored else 1
                connection.execute(insert(policies), {"number": number, "definition": definition, "text": on_disk.text})
                audit.record(connection, by, "change_policy", on_disk.path, version=number)
        return policy

    def _all(self, query: Executable) -> list[Version]:
        with self._database.reading() as connection:
            return [Version(*row) for row in connection.execute(query)]

    def _latest(self, condition: ColumnElement[bool]) -> Version | None:
        with self._database.reading() as connection:
            row = connection.execute(_APPROVED.where(condition).order_by(approvals.c.id.desc()).limit(1)).first()
        return Version(*row) if row else None

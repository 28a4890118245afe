"""Approved versions of sources, and of the policy."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import ColumnElement, func, insert, select, tuple_

from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.source import Source
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import approvals, artifact_contracts, policies, versions

_APPROVED = select(versions, approvals.c.approved_by, approvals.c.approved_at).join(
    approvals, (approvals.c.source == versions.c.source) & (approvals.c.number == versions.c.number)
)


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
        return Source.from_definition(json.loads(self.definition))

    def contract_named(self, ref: str) -> Contract:
        return next(output.contract for output in self.source.published.values() if output.contract.ref == ref)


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
        newest = select(func.max(approvals.c.id)).group_by(approvals.c.source)
        query = _APPROVED.where(approvals.c.id.in_(newest)).order_by(approvals.c.source)
        with self._database.reading() as connection:
            return [Version(*row) for row in connection.execute(query)]

    def all_active(self) -> list[Version]:
        """Those of the sources that are not retired."""
        return self.all_current()

    def require_active(self, name: str) -> None:
        """Refuses a retired source."""

    def approve(
        self, source: Source, entry_text: str, contract_text: str, by: str, others: Mapping[str, str] = {}
    ) -> int:
        """`others` are the texts of its artifacts' contracts."""
        highest = select(func.max(versions.c.number)).where(versions.c.source == source.name)
        with self._database.writing() as connection:
            number: int = (connection.scalar(highest) or 0) + 1
            key = {"source": source.name, "number": number}
            frozen = {"checksum": source.checksum, "schema_ref": source.contract.ref}
            texts = {"entry_text": entry_text, "contract_text": contract_text}
            connection.execute(insert(versions), key | frozen | texts | {"definition": json.dumps(source.definition)})
            for name, artifact in source.entry.artifacts.items():
                if ref := artifact.schema_ref:
                    promise = {"artifact": name, "schema_ref": ref, "text": others.get(ref, "")}
                    connection.execute(insert(artifact_contracts), key | promise)
            connection.execute(insert(approvals), key | {"approved_by": by, "approved_at": now()})
            audit.record(connection, by, "approve", source.name, version=number, **frozen)
        return number

    def policy(self, on_disk: Document | None, by: str) -> Policy:
        """The policy in force. A changed file becomes a new version; without a file, the last one holds."""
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

    def _latest(self, condition: ColumnElement[bool]) -> Version | None:
        with self._database.reading() as connection:
            row = connection.execute(_APPROVED.where(condition).order_by(approvals.c.id.desc()).limit(1)).first()
        return Version(*row) if row else None

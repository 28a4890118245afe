"""Registering many sources from an inventory. Each goes through the queue as a single one does."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from catalog_crawler.authoring.inventory import Row, read_inventory
from catalog_crawler.authoring.writing import document_text
from catalog_crawler.operations import approval, drafts
from catalog_crawler.operations.admission import require_approvable, require_name, require_person
from catalog_crawler.operations.draft_files import require_no_overwriting
from catalog_crawler.operations.proposals import contract_texts, find, parsed, store, texts_by_path
from catalog_crawler.spec.approval import UNASSIGNED
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.drafts import APPROVED, PENDING, REJECTED, SUPERSEDED, StoredDraft
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

_ORDER = {key: index for index, key in enumerate(Entry.model_fields)}


@dataclass(frozen=True)
class Imported:
    row: int
    name: str
    # `new`, `changed`, `waiting`, `unchanged`, `rejected`, `retired` or `error`.
    outcome: str
    draft: str | None = None
    # If this import approved it.
    version: int | None = None
    error: str | None = None


@dataclass(frozen=True)
class Import:
    rows: list[Imported]
    ignored_columns: list[str]
    dry_run: bool


def import_inventory(
    workspace: Workspace,
    path: Path,
    by: str,
    *,
    dry_run: bool = False,
    approve: bool = False,
    is_agent: bool = False,
    container: Mapping[str, Any] = {},
    on_row: Callable[[Imported, int], None] = lambda row, total: None,
) -> Import:
    """A row that fails stops no other. A row that is as it was at the last import does nothing."""
    inventory, document = read_inventory(path, container), workspace.policy_document()
    policy = document.validate(Policy) if document else workspace.policy() if workspace.has_ledger else Policy()
    by = require_person(by, policy, is_agent=is_agent) if approve else require_name(by)
    importer = _Importer(workspace, by, policy, inventory.rows, "agent" if is_agent else "import", dry_run=dry_run)
    done = []
    for row in inventory.rows:
        outcome, draft_id, version, error = "error", None, None, row.problem
        try:
            if not error:
                outcome, draft_id = importer.register(row)
            if draft_id and approve and not dry_run:
                version = importer.approve(draft_id)
        except InvalidDocument as refusal:
            error = " ".join(f"{mistake.key}: {mistake.message}".removeprefix(": ") for mistake in refusal.mistakes)
        except InvalidRequest as refusal:
            error = str(refusal)
        done.append(Imported(row.number, row.name, outcome, draft_id, version, error))
        on_row(done[-1], len(inventory.rows))
    return Import(done, inventory.ignored_columns, dry_run)


class _Importer:
    def __init__(
        self, workspace: Workspace, by: str, policy: Policy, rows: list[Row], origin: drafts.Origin, *, dry_run: bool
    ) -> None:
        self._workspace, self._by, self._policy, self._origin, self._dry_run = workspace, by, policy, origin, dry_run
        # One row may spell out a contract that others name.
        self._contracts: dict[str, tuple[int, str]] = {}
        for row in reversed([row for row in rows if row.contract is not None and not row.problem]):
            self._contracts[_ref(row)] = row.number, _contract_text(row)

    def register(self, row: Row) -> tuple[str, str | None]:
        """The outcome, and the draft that waits."""
        workspace, name = self._workspace, row.name
        current = workspace.ledger.versions.current(name) if workspace.has_ledger else None
        if current and workspace.ledger.versions.retired(name):
            return "retired", None
        contracts = self._contracts_of(row)
        mark = hashlib.sha256(json.dumps([row.entry, contracts], sort_keys=True).encode()).hexdigest()
        last = self._last_import(name)
        if last and last.about["details"]["row"] == mark:
            # What people made of it since stands.
            outcome = {PENDING: "waiting", APPROVED: "unchanged", REJECTED: "rejected"}[last.status]
            return outcome, last.id if last.status == PENDING else None
        entry_text = _entry_text(row, current)
        draft = parsed(workspace, entry_text, contracts)
        if current and _is_same(draft, current.source.definition):
            return "unchanged", None
        require_approvable(workspace, draft, self._policy)
        if not current:
            if self._is_in_files(draft):
                return "waiting", name
            drafts.require_free(workspace, name, self._by, self._origin)
            ours = last.about.get("wrote", ()) if last and last.status == PENDING else ()
            require_no_overwriting(workspace, texts_by_path(name, entry_text, contract_texts(draft)), ours)
        outcome = "changed" if current or (last and last.status == PENDING) else "new"
        if self._dry_run:
            return outcome, None
        details = {"row": mark, "checksum": draft.source.checksum}
        options: dict[str, Any] = {"origin": self._origin, "is_change": bool(current), "details": details}
        return outcome, drafts.submit(workspace, entry_text, contracts, by=self._by, to_files=True, **options).id

    def approve(self, draft_id: str) -> int:
        """Only what the inventory says, and never over what a person has done since."""
        proposal = find(self._workspace, draft_id)
        if proposal.stored and (
            proposal.revision != proposal.stored.revision or proposal.stored.about.get("is_edited")
        ):
            raise InvalidRequest(f"It was edited after its import. Read `diff {draft_id}`, and approve it by that id.")
        if proposal.base_version and not self._is_as_imported(proposal.name):
            raise InvalidRequest(
                f"It would replace version {proposal.base_version}, which is not as it was imported. "
                f"Read `diff {draft_id}`, and approve it by that id."
            )
        return approval.approve(self._workspace, draft_id, self._by, revision=proposal.revision).version

    def _is_as_imported(self, name: str) -> bool:
        source = self._workspace.approved(name).source
        entry = source.definition["entry"] | {"owner": UNASSIGNED}
        checksums = source.checksum, replace(source, definition=source.definition | {"entry": entry}).checksum
        return any(row.about.get("details", {}).get("checksum") in checksums for row in store(self._workspace).of(name))

    def _contracts_of(self, row: Row) -> dict[str, str]:
        if (ref := _ref(row)) not in self._contracts:
            return {}
        number, text = self._contracts[ref]
        if row.contract is not None and _contract_text(row) != text:
            raise InvalidRequest(f"contract: row {number} gives {ref} other fields. Make them agree, or give it once.")
        return {ref: text}

    def _last_import(self, name: str) -> StoredDraft | None:
        rows = store(self._workspace).of(name) if self._workspace.has_ledger else []
        own = [row for row in rows if row.status != SUPERSEDED and "row" in row.about.get("details", {})]
        return own[-1] if own else None

    def _is_in_files(self, draft: Draft) -> bool:
        try:
            return _is_same(draft, self._workspace.draft(draft.source.name).source.definition)
        except InvalidRequest:
            return False


def _is_same(draft: Draft, definition: dict[str, Any]) -> bool:
    return draft.source.definition == definition


def _ref(row: Row) -> str:
    return str(row.entry.get("schema_ref") or f"{row.name}@v1")


def _contract_text(row: Row) -> str:
    return document_text("contract", [], {"schema": _ref(row)} | (row.contract or {}))


def _entry_text(row: Row, current: Version | None) -> str:
    container = row.entry.get("container")
    is_document = (container.get("kind") if isinstance(container, dict) else container) == "document"
    entry = {"owner": current.source.entry.owner if current else UNASSIGNED}
    entry |= {} if is_document else {"schema_ref": _ref(row)}
    ordered = sorted((entry | row.entry).items(), key=lambda pair: _ORDER.get(pair[0], len(_ORDER)))
    return document_text("entry", [], dict(ordered))

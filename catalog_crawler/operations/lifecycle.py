"""A source after its approval: its history, going back to an earlier version, and retiring it."""

from dataclasses import replace
from typing import Any

from catalog_crawler.operations.admission import broken_promises, require_approvable, require_person
from catalog_crawler.operations.approval import Approval
from catalog_crawler.operations.draft_files import edits_under, files_as_draft, keep
from catalog_crawler.operations.history import require_source
from catalog_crawler.operations.proposals import (
    approved_contract,
    contract_texts,
    diff_against,
    parsed,
    store,
    texts_by_path,
)
from catalog_crawler.spec.errors import InvalidRequest, listed
from catalog_crawler.storage import audit
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.drafts import PENDING, SUPERSEDED, Conflict
from catalog_crawler.storage.editing import writing_with_files
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

_ACTIONS = ("propose", "edit_draft", "reject_draft", "approve", "rollback", "retire", "reinstate")
_DETAILS = ("version", "schema_ref", "checksum", "origin", "proposer", "restores", "reason")
_KEEP = "Give --keep-contract to roll back the entry alone"


def history(workspace: Workspace, name: str) -> list[dict[str, Any]]:
    """What was proposed and decided, newest first."""
    lines = audit.trail(workspace.ledger.database, name, 2**31 - 1) if workspace.has_ledger else []
    if not (lines := [line for line in lines if line["action"] in _ACTIONS]):
        require_source(workspace, name)
    return [
        {"at": line["at"], "by": line["actor"], "action": line["action"]}
        | {"draft": f"{name}:{line['detail']['draft']}" if "draft" in line["detail"] else None}
        | {key: line["detail"].get(key) or None for key in _DETAILS}
        for line in lines
    ]


def version_diff(workspace: Workspace, name: str, number: int, against: int | None = None) -> str:
    """What a version changed since the one before it, or since another."""
    version, earlier = _version(workspace, name, number), number - 1 if against is None else against
    base = _version(workspace, name, earlier) if earlier else None
    return diff_against(
        workspace, base, name, version.entry_text, workspace.ledger.versions.contract_texts(version), shared=False
    )


def rollback(
    workspace: Workspace,
    name: str,
    by: str,
    to: int | None = None,
    *,
    keep_contract: bool = False,
    is_agent: bool = False,
) -> Approval:
    """An earlier version's texts become the next version, and the files. Edits in those go into the queue."""
    current, versions, policy = workspace.approved(name), workspace.ledger.versions, workspace.policy(by)
    by = require_person(by, policy, is_agent=is_agent)
    versions.require_active(name)
    if to is None and current.number == 1:
        raise InvalidRequest(f"{name} has only one version. To stop it, use `catalog-crawler retire {name}`.")
    target = _version(workspace, name, current.number - 1 if to is None else to)
    contracts = versions.contract_texts(target)
    if keep_contract:
        contracts = {ref: approved_contract(workspace, ref) or text for ref, text in contracts.items()}
    draft = parsed(workspace, target.entry_text, contracts)
    source, texts = draft.source, texts_by_path(name, target.entry_text, contracts)
    if source.checksum == current.checksum:
        raise InvalidRequest(f"Version {current.number} of {name} is the same already. Name another with --to.")
    _require_contracts_can_go_back(workspace, draft)
    require_approvable(workspace, draft, policy)
    diff = diff_against(workspace, current, name, target.entry_text, contracts)
    edits = edits_under(workspace, texts, current)
    edited = files_as_draft(workspace, name, edits, list(contracts)) if edits else None
    displaced = [row for row in store(workspace).of(name) if row.status == PENDING and row.in_files]
    notes = ["Published runs stay as they are. `reprocess` reads them again with this version."]
    with writing_with_files(workspace.ledger.database, workspace.home, texts) as connection:
        number = versions.add(connection, source, target.entry_text, contracts, by, "rollback", restores=target.number)
        if number != current.number + 1:
            raise Conflict(f"{name} was approved by someone else meanwhile. Look at its history again.")
        for row in displaced:
            store(workspace).close(connection, row, SUPERSEDED, by)
        if edited:
            note = f"Edits to version {current.number} that were in the files at the rollback."
            kept = keep(workspace, connection, replace(edited, base_version=number), note)
            notes.append(f"The unapproved edits in {listed(list(edits))} wait as draft {kept}.")
    return Approval(name, number, source.checksum, True, diff, source.entry.owner, notes)


def retire(workspace: Workspace, name: str, by: str, reason: str = "", *, is_agent: bool = False) -> dict[str, Any]:
    """It runs no more. Its files, data and history stay."""
    require_source(workspace, name)
    by, versions = require_person(by, workspace.policy(by), is_agent=is_agent), workspace.ledger.versions
    if not versions.current(name):
        raise InvalidRequest(f"{name} was never approved. To drop its draft, run `catalog-crawler reject {name}`.")
    is_change = versions.retire(name, by, reason.replace("\0", ""))
    mentioning = (version for version in versions.all_active() if name in version.definition)
    users = [version.name for version in mentioning if name in dict(version.source.entry.upstream)]
    return {"source": name, "status": "retired", "is_change": is_change, "used_by": users}


def reinstate(workspace: Workspace, name: str, by: str, *, is_agent: bool = False) -> dict[str, Any]:
    """Its last approved version runs again."""
    version = workspace.approved(name)
    by = require_person(by, workspace.policy(by), is_agent=is_agent)
    is_change = workspace.ledger.versions.reinstate(name, by)
    return {"source": name, "status": "approved", "is_change": is_change, "version": version.number}


def _version(workspace: Workspace, name: str, number: int) -> Version:
    newest = workspace.approved(name).number
    if not (0 < number <= newest and (version := workspace.ledger.versions.numbered(name, number))):
        raise InvalidRequest(f"{name} has no version {number}. Its versions go from 1 to {newest}.")
    return version


def _require_contracts_can_go_back(workspace: Workspace, draft: Draft) -> None:
    """Consumers rely on a contract as it was last approved, and other sources may read through its file."""
    name = draft.source.name
    for artifact in draft.source.published:
        if broken := next(broken_promises(workspace, draft, artifact, ""), None):
            raise InvalidRequest(f"Going back would break a contract: {str(broken).strip()} {_KEEP}.")
    for ref, text in contract_texts(draft).items():
        if text != approved_contract(workspace, ref):
            others = (
                one for one in workspace.ledger.versions.all_active() if one.name != name and ref in one.definition
            )
            uses = ((one.name, workspace.ledger.versions.contract_texts(one)) for one in others)
            if sharing := [other for other, texts in uses if texts.get(ref, text) != text]:
                raise InvalidRequest(f"Going back would change {ref} for {listed(sharing)} too. {_KEEP}.")

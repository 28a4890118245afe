"""Approval: freezing an entry and its contract as the version that runs."""

from dataclasses import dataclass
from difflib import unified_diff
from urllib.parse import urlsplit

from catalog_crawler.crawling.secrets.bindings import objection
from catalog_crawler.spec.compatibility import changes_between
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.workspace import Draft, Workspace


@dataclass(frozen=True)
class Approval:
    source: str
    version: int
    checksum: str
    is_new: bool
    diff: str


def approve(workspace: Workspace, name: str, by: str) -> Approval:
    by = require_name(by)
    draft, versions = workspace.draft(name), workspace.ledger.versions
    source, current = draft.source, versions.current(name)
    policy = workspace.policy(by)
    if current and current.checksum == source.checksum:
        return Approval(name, current.number, current.checksum, is_new=False, diff="")
    require_approvable(workspace, draft, policy)
    before = (current.entry_text, current.contract_text) if current else ("", "")
    diff = [
        line
        for old, new in zip(before, (draft.entry, draft.contract), strict=True)
        for line in unified_diff(old.splitlines(), new.text.splitlines(), "approved", new.path, lineterm="")
    ]
    number = versions.approve(source, draft.entry.text, draft.contract.text, by)
    return Approval(name, number, source.checksum, is_new=True, diff="\n".join(diff))


def require_name(by: str) -> str:
    if not by.strip():
        raise InvalidRequest("A decision needs the name of who makes it. Give it with --by.")
    return by.strip()


def require_approvable(workspace: Workspace, draft: Draft, policy: Policy) -> None:
    contract = draft.source.contract
    if policy.denies(host := urlsplit(draft.source.entry.transport.address).hostname or ""):
        raise draft.entry.invalid(("transport",), f"{host} is under denied_domains in policy.yaml. Ask who keeps it.")
    for keys, reference in references_in(draft.source.entry):
        if reason := objection(reference, draft.source.entry, policy, workspace.home):
            raise draft.entry.invalid(keys, reason)
    promised = workspace.ledger.versions.latest_with_contract(contract.ref) if workspace.has_ledger else None
    if promised is None:
        return
    positions = {field.name: index for index, field in enumerate(contract.fields)}
    advice = f"That breaks {contract.ref}; run `catalog-crawler schema bump {draft.source.name}` for a new version."
    mistakes = []
    for change in changes_between(promised.source.contract, contract):
        if change.breaking:
            index = positions.get(change.field.partition(".")[0])
            mistakes.append(
                draft.contract.mistake(("fields",) if index is None else ("fields", index), f"{change}. {advice}")
            )
    if mistakes:
        raise InvalidDocument(mistakes)

"""Approval: freezing an entry and its contract as the version that runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from urllib.parse import urlsplit

from catalog_crawler.crawling.secrets.bindings import objection
from catalog_crawler.engine import hooks
from catalog_crawler.spec.compatibility import changes_between
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest, Mistake
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.workspace import Workspace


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
    approved = versions.contract_texts(current) if current else {}
    before = [
        (draft.entry, current.entry_text if current else ""),
        (draft.contract, current.contract_text if current else ""),
    ]
    before += [
        (document, approved.get(ref, "")) for ref, document in draft.others.items() if ref != source.contract.ref
    ]
    diff = [
        line
        for new, old in before
        for line in unified_diff(old.splitlines(), new.text.splitlines(), "approved", new.path, lineterm="")
    ]
    others = {ref: document.text for ref, document in draft.others.items()}
    number = versions.approve(source, draft.entry.text, draft.contract.text, by, others)
    return Approval(name, number, source.checksum, is_new=True, diff="\n".join(diff))


def require_name(by: str) -> str:
    if not by.strip():
        raise InvalidRequest("A decision needs the name of who makes it. Give it with --by.")
    return by.strip()


def require_approvable(workspace: Workspace, draft: Draft, policy: Policy) -> None:
    if policy.denies(host := urlsplit(draft.source.entry.transport.address).hostname or ""):
        raise draft.entry.invalid(("transport",), f"{host} is under denied_domains in policy.yaml. Ask who keeps it.")
    for keys, reference in references_in(draft.source.entry):
        if reason := objection(reference, draft.source.entry, policy, workspace.home):
            raise draft.entry.invalid(keys, reason)
    mistakes = list(_unusable_hooks(draft))
    for position, reason in policy.unblocking.objections(draft.source.entry):
        mistakes.append(draft.entry.mistake(("unblocking", "routes", position), reason))
    mistakes += [mistake for name in draft.source.published for mistake in _broken_promises(workspace, draft, name)]
    if mistakes:
        raise InvalidDocument(mistakes)


def _unusable_hooks(draft: Draft) -> Iterator[Mistake]:
    for keys, name in hooks.named_in(draft.source.entry):
        try:
            hooks.load(name)
        except InvalidRequest as refusal:
            yield draft.entry.mistake(keys, str(refusal))


def _broken_promises(workspace: Workspace, draft: Draft, artifact: str) -> Iterator[Mistake]:
    contract = draft.source.outputs[artifact].contract
    promised = workspace.ledger.versions.latest_with_contract(contract.ref) if workspace.has_ledger else None
    if promised is None:
        return
    positions = {field.name: index for index, field in enumerate(contract.fields)}
    which = draft.source.name + ("" if artifact == MAIN else f" --artifact {artifact}")
    advice = f"That breaks {contract.ref}; run `catalog-crawler schema bump {which}` for a new version."
    for change in changes_between(promised.contract_named(contract.ref), contract):
        if change.breaking:
            index = positions.get(change.field.partition(".")[0])
            keys = ("fields",) if index is None else ("fields", index)
            yield draft.contracts[contract.ref].mistake(keys, f"{change}. {advice}")

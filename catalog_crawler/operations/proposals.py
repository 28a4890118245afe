"""The approval queue as it stands: the ledger's drafts, and the files that people wrote or edited."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from difflib import unified_diff
from typing import Any

from catalog_crawler.operations.questions import still_open
from catalog_crawler.spec.built_in import built_in_contract
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest, listed, suggest
from catalog_crawler.spec.names import check_source_name, split_ref
from catalog_crawler.storage.catalog import Draft, Unsaved, contract_path, entry_path
from catalog_crawler.storage.drafts import PENDING, REJECTED, Drafts, StoredDraft
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

MACHINES = ("agent", "model")


@dataclass(frozen=True)
class Proposal:
    """A draft, with its texts as they stand now."""

    # NAME:NUMBER, or the name alone for files that nobody has submitted.
    id: str
    name: str
    entry_text: str
    contracts: dict[str, str]
    status: str = PENDING
    origin: str = "person"
    proposer: str | None = None
    proposed_at: str | None = None
    # Whether catalog/NAME.yaml is the draft.
    in_files: bool = True
    # The approved version that it changes.
    base_version: int | None = None
    notes: list[str] = field(default_factory=list)
    questions: list[dict[str, str]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    decided_by: str | None = None
    reason: str | None = None
    stored: StoredDraft | None = field(default=None, repr=False)

    @property
    def revision(self) -> str:
        return revision_of(self.entry_text, self.contracts)

    @property
    def authors(self) -> list[str]:
        """Who proposed or edited it. Empty where that is unknown, as for files that were changed by hand."""
        stored = self.stored
        return stored.authors if stored and (not self.in_files or self.revision == stored.revision) else []

    @property
    def texts(self) -> dict[str, str]:
        return texts_by_path(self.name, self.entry_text, self.contracts)

    def summary(self) -> dict[str, Any]:
        plain = {one.name: getattr(self, one.name) for one in fields(self) if one.name != "stored"}
        return plain | {"revision": self.revision}


def store(workspace: Workspace) -> Drafts:
    return Drafts(workspace.ledger.database)


def revision_of(entry_text: str, contracts: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(sorted(texts_by_path("", entry_text, contracts).items())).encode()).hexdigest()[
        :16
    ]


def texts_by_path(name: str, entry_text: str, contracts: Mapping[str, str]) -> dict[str, str]:
    """Contracts come first, so that an entry is never written before what it names."""
    own = {contract_path(ref): text for ref, text in contracts.items() if not built_in_contract(contract_path(ref))}
    return own | {entry_path(name): entry_text}


def contract_texts(draft: Draft) -> dict[str, str]:
    return {ref: document.text for ref, document in draft.contracts.items()}


def approved_contract(workspace: Workspace, ref: str) -> str | None:
    version = workspace.ledger.versions.latest_with_contract(ref) if workspace.has_ledger else None
    return workspace.ledger.versions.contract_texts(version)[ref] if version else None


def standing_contract(workspace: Workspace, ref: str) -> str | None:
    return workspace.read(contract_path(ref)) if workspace.has_contract(ref) else approved_contract(workspace, ref)


def parsed(workspace: Workspace, entry_text: str, contracts: Mapping[str, str] = {}) -> Draft:
    """Texts, read as their files would be. A contract that is not given is the workspace's."""
    document = Document.parse("The entry", entry_text)
    name = document.data.get("name") if isinstance(document.data, dict) else None
    try:
        check_source_name(name := name if isinstance(name, str) else "")
    except ValueError:
        name = document.validate(Entry).name
    return Unsaved(name, entry_text, lambda ref: contracts.get(ref) or standing_contract(workspace, ref)).draft(name)


def waiting(workspace: Workspace) -> list[Proposal]:
    """Every draft that waits for a person, by name."""
    rows, approved, retired = defaultdict[str, list[StoredDraft]](list), {}, {}
    if workspace.has_ledger:
        for row in store(workspace).unapproved():
            rows[row.source].append(row)
        approved = {version.name: version for version in workspace.ledger.versions.all_current()}
        retired = workspace.ledger.versions.retired()
    names = sorted({*workspace.entry_names(), *rows} - retired.keys())
    found = (one for name in names for one in _open(workspace, name, rows[name], approved.get(name)))
    return [proposal for proposal in found if proposal.status == PENDING]


def is_known(workspace: Workspace, reference: str) -> bool:
    """Whether it is a draft's id, or the name of a source or a draft."""
    if ":" in reference or workspace.has_entry(reference):
        return True
    return workspace.has_ledger and bool(store(workspace).of(reference) or workspace.ledger.versions.current(reference))


def find(workspace: Workspace, reference: str) -> Proposal:
    """By its id, or by its name. Where several wait under a name, that means the files."""
    name, _, number = reference.partition(":")
    rows = store(workspace).of(name) if workspace.has_ledger else []
    current = workspace.ledger.versions.current(name) if workspace.has_ledger else None
    if number:
        if row := next((row for row in rows if str(row.number) == number), None):
            return of_row(workspace, row, current)
        raise InvalidRequest(f"There is no draft {reference}; `catalog-crawler drafts` lists them.")
    found = _open(workspace, name, rows, current)
    pending = [proposal for proposal in found if proposal.status == PENDING] or found
    if len(pending) == 1 or (pending and pending[0].in_files):
        return pending[0]
    if pending:
        raise InvalidRequest(f"Several drafts of {name} wait. Name one: {listed([one.id for one in pending])}.")
    if current:
        raise InvalidRequest(f"No draft of {name} waits. Version {current.number} is approved, and is not edited.")
    if rows:
        return of_row(workspace, rows[-1], current)
    others = {row.source for row in store(workspace).unapproved()} if workspace.has_ledger else set()
    hint = suggest(name, {*workspace.entry_names(), *others})
    raise InvalidRequest(f"There is no catalog/{name}.yaml, and no draft of that name. {hint}")


def of_row(workspace: Workspace, row: StoredDraft, current: Version | None) -> Proposal:
    in_files = row.in_files and row.status == PENDING and workspace.has_entry(row.source)
    if in_files:
        entry_text, contracts = on_disk(workspace, row.source)
    else:
        entry_text = row.entry_text
        contracts = _named_contracts(workspace, entry_text, row.contracts) if row.status == PENDING else row.contracts
    same = {key: getattr(row, key) for key in ("status", "origin", "proposer", "proposed_at", "decided_by", "reason")}
    same["proposer"] = row.proposer or None
    same |= {key: row.about[key] for key in ("notes", "details") if key in row.about}
    same["questions"] = still_open(row.about.get("questions", ()), [entry_text, *contracts.values()])
    base = current.number if in_files and current else row.base_version
    return Proposal(row.id, row.source, entry_text, contracts, in_files=in_files, base_version=base, stored=row, **same)


def of_files(name: str, texts: tuple[str, dict[str, str]], rows: Iterable[StoredDraft], base: int | None) -> Proposal:
    """Files that were rejected stay so until they change."""
    proposal = Proposal(name, name, *texts, base_version=base)
    for row in rows:
        if row.status == REJECTED and (row.revision, row.base_version) == (proposal.revision, base):
            return replace(proposal, status=REJECTED, decided_by=row.decided_by, reason=row.reason)
    return proposal


def _open(workspace: Workspace, name: str, rows: list[StoredDraft], current: Version | None) -> list[Proposal]:
    found = [of_row(workspace, row, current) for row in rows if row.status == PENDING]
    has_changes = workspace.has_entry(name) and (current is None or workspace.is_edited(current))
    if has_changes and not any(proposal.in_files for proposal in found):
        found.append(of_files(name, on_disk(workspace, name), rows, current.number if current else None))
    return sorted(found, key=lambda proposal: not proposal.in_files)


def on_disk(workspace: Workspace, name: str) -> tuple[str, dict[str, str]]:
    try:
        entry_text = workspace.read(entry_path(name))
    except InvalidRequest:
        return "", {}
    return entry_text, _named_contracts(workspace, entry_text, {})


def _named_contracts(workspace: Workspace, entry_text: str, own: Mapping[str, str]) -> dict[str, str]:
    """Also of an entry that is not valid, since that waits in the queue too."""
    found = {}
    with suppress(InvalidRequest, AttributeError):
        data = Document.parse("", entry_text).data
        for part in (data, *(data.get("artifacts") or {}).values()):
            with suppress(InvalidRequest, ValueError):
                split_ref(ref := str(part.get("schema_ref")))
                if text := own.get(ref) or standing_contract(workspace, ref):
                    found[ref] = text
    return found


def diff_of(before: Mapping[str, str], after: Mapping[str, str], label: str = "approved") -> str:
    """Both are texts by their path."""
    return "\n".join(
        line
        for path, text in sorted(after.items())
        for line in unified_diff(before.get(path, "").splitlines(), text.splitlines(), label, path, lineterm="")
    )


def diff_against(
    workspace: Workspace,
    version: Version | None,
    name: str,
    entry_text: str,
    contracts: Mapping[str, str],
    *,
    shared: bool = True,
) -> str:
    """A contract that is new to the source is compared with the one it replaces, or with what others have approved."""
    own = workspace.ledger.versions.contract_texts(version) if version else {}
    replaced = {next(iter(contracts), ""): version.contract_text} if version else {}
    before = {ref: own.get(ref) or replaced.get(ref) or "" for ref in contracts}
    for ref in [ref for ref in contracts if shared and not before[ref]]:
        before[ref] = approved_contract(workspace, ref) or ""
    old = texts_by_path(name, version.entry_text if version else "", before)
    return diff_of(old, texts_by_path(name, entry_text, contracts))


def diff(workspace: Workspace, reference: str) -> str:
    return changes_of(workspace, find(workspace, reference))


def changes_of(workspace: Workspace, proposal: Proposal) -> str:
    """What approving the draft would change."""
    base = workspace.ledger.versions.numbered(proposal.name, proposal.base_version) if proposal.base_version else None
    return diff_against(workspace, base, proposal.name, proposal.entry_text, proposal.contracts)

"""Deciding on a draft. Approval freezes its entry and contracts as the version that runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from catalog_crawler.operations.admission import NotAllowed, require_approvable, require_name, require_person
from catalog_crawler.operations.agent_limits import require_within_limits
from catalog_crawler.operations.draft_files import (
    edits_under,
    files_as_draft,
    fixture_files,
    keep,
    untouched_files,
    with_owner,
)
from catalog_crawler.operations.drafts import fixture_of, require_pending
from catalog_crawler.operations.proposals import (
    MACHINES,
    Proposal,
    contract_texts,
    diff_against,
    find,
    of_files,
    of_row,
    parsed,
    store,
)
from catalog_crawler.operations.questions import gaps_in
from catalog_crawler.spec.approval import INCOMPLETE, UNASSIGNED
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage import audit
from catalog_crawler.storage.catalog import Draft, entry_path
from catalog_crawler.storage.drafts import APPROVED, PENDING, REJECTED, SUPERSEDED, Conflict, StoredDraft
from catalog_crawler.storage.editing import writing_with_files
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

__all__ = ["Approval", "approve", "approve_all", "reject", "require_approvable", "require_name"]


@dataclass(frozen=True)
class Approval:
    source: str
    version: int
    checksum: str
    is_new: bool
    diff: str
    owner: str
    notes: list[str] = field(default_factory=list)


def approve(
    workspace: Workspace,
    reference: str,
    by: str,
    *,
    owner: str | None = None,
    revision: str | None = None,
    is_agent: bool = False,
    accept_incomplete: bool = False,
) -> Approval:
    """By a draft's id, or by a name, which means its files. With `revision`, only what was seen is approved."""
    approver = _Approver(workspace, by, is_agent=is_agent, accepts_incomplete=accept_incomplete)
    if ":" not in reference and workspace.has_entry(reference):
        rows = store(workspace).of(reference)
        current = workspace.ledger.versions.current(reference)
        own = [row for row in rows if row.status == PENDING and _is_own_change(row, approver.by)]
        if not (len(own) == 1 and current and not workspace.is_edited(current)):
            workspace.ledger.versions.require_active(reference)
            return approver.files(reference, rows, owner=owner, revision=revision)
        reference = own[0].id
    proposal = find(workspace, reference)
    workspace.ledger.versions.require_active(proposal.name)
    require_pending(proposal, revision)
    if proposal.base_version and ":" not in reference and not revision:
        raise InvalidRequest(
            f"Draft {proposal.id} changes a source that runs. Read its diff, and approve it by that id."
        )
    if proposal.in_files:
        return approver.files(
            proposal.name, store(workspace).of(proposal.name), owner=owner, revision=proposal.revision
        )
    return approver.stored(proposal, owner)


def approve_all(
    workspace: Workspace, by: str, *, owner: str | None = None, is_agent: bool = False
) -> Iterator[tuple[str, Approval | InvalidRequest]]:
    """The catalog's files, less the retired and the rejected. `owner` is for those that have none."""
    approver, rows = _Approver(workspace, by, is_agent=is_agent), dict[str, list[StoredDraft]]()
    for row in store(workspace).unapproved():
        rows.setdefault(row.source, []).append(row)
    retired = workspace.ledger.versions.retired()
    for name in workspace.entry_names():
        was_rejected = any(row.status == REJECTED for row in rows.get(name, ()))
        try:
            if name not in retired and not (was_rejected and approver.is_rejected(name, rows[name])):
                yield name, approver.files(name, rows.get(name, []), default_owner=owner)
        except InvalidRequest as refusal:
            yield name, refusal


def reject(
    workspace: Workspace,
    reference: str,
    by: str,
    reason: str = "",
    *,
    revision: str | None = None,
    is_agent: bool = False,
) -> Proposal:
    """Files that were written for the draft go with it. Those that a person touched stay, and are passed over."""
    by, proposal = require_person(by, workspace.policy(by), is_agent=is_agent), find(workspace, reference)
    require_pending(proposal, revision)
    row, reason = proposal.stored, reason.replace("\0", "")
    files = dict.fromkeys(untouched_files(workspace, row)) if row and proposal.in_files else {}
    with writing_with_files(workspace.ledger.database, workspace.home, files) as connection:
        if row:
            store(workspace).close(connection, row, REJECTED, by, reason=reason, **_as_decided(proposal))
        closed = {"status": REJECTED, "decided_by": by, "reason": reason, "in_files": True}
        draft_id = row.id if row else keep(workspace, connection, proposal, "", **closed)
        audit.record(
            connection, by, "reject_draft", proposal.name, draft=int(draft_id.partition(":")[2]), reason=reason
        )
    return find(workspace, draft_id)


class _Approver:
    def __init__(self, workspace: Workspace, by: str, *, is_agent: bool, accepts_incomplete: bool = False) -> None:
        self._accepts_incomplete = accepts_incomplete
        self._workspace, self._versions = workspace, workspace.ledger.versions
        self._policy: Policy = workspace.policy(require_name(by))
        self.by = require_person(by, self._policy, is_agent=is_agent)

    def is_rejected(self, name: str, rows: list[StoredDraft]) -> bool:
        return self._of_files(self._workspace.draft(name), rows, self._versions.current(name)).status == REJECTED

    def files(
        self,
        name: str,
        rows: list[StoredDraft],
        *,
        owner: str | None = None,
        default_owner: str | None = None,
        revision: str | None = None,
    ) -> Approval:
        draft, current = self._workspace.draft(name), self._versions.current(name)
        proposal = self._of_files(draft, rows, current)
        require_pending(proposal, revision)
        draft = self._owned(draft, owner, default_owner or (current.source.entry.owner if current else None))
        approval = self._freeze(proposal, draft, current)
        if others := [row.id for row in rows if row.status == PENDING and not row.in_files]:
            approval.notes.append(f"Still waiting, in the ledger: {', '.join(others)}.")
        return approval

    def stored(self, proposal: Proposal, owner: str | None) -> Approval:
        current = self._versions.current(proposal.name)
        if current and current.number != proposal.base_version:
            raise Conflict(
                f"Version {current.number} of {proposal.name} was approved after draft {proposal.id} was made, and "
                "would be undone by it. Reject the draft, and propose the change again."
            )
        draft = parsed(self._workspace, proposal.entry_text, proposal.contracts)
        if proposal.origin in MACHINES:
            require_within_limits(draft, self._policy)
        return self._freeze(
            proposal, self._owned(draft, owner, current.source.entry.owner if current else None), current
        )

    def _of_files(self, draft: Draft, rows: list[StoredDraft], current: Version | None) -> Proposal:
        name, texts = draft.source.name, contract_texts(draft)
        if row := next((row for row in rows if row.status == PENDING and row.in_files), None):
            return replace(of_row(self._workspace, row, current), entry_text=draft.entry.text, contracts=texts)
        return of_files(name, (draft.entry.text, texts), rows, current.number if current else None)

    def _owned(self, draft: Draft, owner: str | None, default: str | None) -> Draft:
        written = draft.source.entry.owner
        owner = (owner or "").strip() or (written if written != UNASSIGNED else default or self.by)
        if owner == UNASSIGNED:
            raise InvalidRequest("An approved source needs an owner. Name the team with --owner.")
        if owner == written:
            return draft
        return parsed(self._workspace, with_owner(draft.entry, owner), contract_texts(draft))

    def _freeze(self, proposal: Proposal, draft: Draft, current: Version | None) -> Approval:
        workspace, source, row = self._workspace, draft.source, proposal.stored
        final = replace(proposal, entry_text=draft.entry.text, contracts=contract_texts(draft))
        if current and current.checksum == source.checksum:
            if row:
                with workspace.ledger.database.writing() as connection:
                    store(workspace).close(connection, row, SUPERSEDED, self.by, **_as_decided(final))
            return Approval(source.name, current.number, current.checksum, False, "", source.entry.owner)
        self._require_second_person(proposal)
        require_approvable(workspace, draft, self._policy)
        gaps = self._accepted_gaps(final, current)
        diff = diff_against(workspace, current, source.name, final.entry_text, final.contracts)
        files, comments = self._files_to_write(proposal, final, current)
        about: dict[str, Any] = {"draft": row.number, "origin": row.origin, "proposer": row.proposer} if row else {}
        about |= {"reason": f"Accepted as incomplete: {' '.join(gaps)}"} if gaps else {}
        notes = [f"Approved with an open question on {one['key']}: {one['text']}" for one in proposal.questions]
        with writing_with_files(workspace.ledger.database, workspace.home, files) as connection:
            number = self._versions.add(connection, source, final.entry_text, final.contracts, self.by, **about)
            if number != (current.number if current else 0) + 1:
                raise Conflict(f"{source.name} was approved by someone else meanwhile. Look at it again.")
            if row:
                store(workspace).close(connection, row, APPROVED, self.by, version=number, **_as_decided(final))
            if comments:
                kept = keep(workspace, connection, comments, "", status=SUPERSEDED, decided_by=self.by)
                notes.append(f"Its files had newer comments, which `catalog-crawler diff {kept}` shows.")
        return Approval(source.name, number, source.checksum, True, diff, source.entry.owner, notes)

    def _files_to_write(
        self, proposal: Proposal, final: Proposal, current: Version | None
    ) -> tuple[dict[str, str | bytes], Proposal | None]:
        """With the files that they replace, if those have comments that the ledger lacks."""
        workspace, name = self._workspace, proposal.name
        if proposal.in_files:
            return {} if final.entry_text == proposal.entry_text else {entry_path(name): final.entry_text}, None
        edits = edits_under(workspace, final.texts, current)
        if edited := [path for path, is_meant in edits.items() if is_meant]:
            raise Conflict(
                f"{edited[0]} has changes that are not approved, and draft {proposal.id} would replace them. "
                "Undo them or move the file away first."
            )
        comments = files_as_draft(workspace, name, edits, list(final.contracts)) if edits else None
        files = fixture_files(workspace, name, fixture_of(workspace, proposal)) | final.texts
        return files, comments and replace(comments, base_version=proposal.base_version)

    def _accepted_gaps(self, proposal: Proposal, current: Version | None) -> list[str]:
        """Those that the approved version has were accepted with it."""
        known = gaps_in(current.entry_text) if current else []
        gaps = [gap for gap in gaps_in(proposal.entry_text) if gap not in known]
        if gaps and not self._accepts_incomplete:
            raise InvalidRequest(
                f"{proposal.id} would publish only a part of the data. {' '.join(gaps)}\nSettle that in the entry and "
                f"delete its `# {INCOMPLETE}` comment. If the part is what you want, approve with --accept-incomplete."
            )
        return gaps

    def _require_second_person(self, proposal: Proposal) -> None:
        if not self._policy.approvals.second_person:
            return
        if not proposal.authors:
            raise NotAllowed(
                f"The policy wants a second person to approve, and nobody has put their name to {proposal.id} as it "
                f"stands. Its author runs `catalog-crawler drafts {proposal.id} --submit --by NAME` first."
            )
        if self.by.casefold() in (author.casefold() for author in proposal.authors):
            raise NotAllowed(
                f"{self.by} proposed or edited {proposal.id}, and the policy wants a second person. Ask one."
            )


def _is_own_change(row: StoredDraft, by: str) -> bool:
    return row.authors == [by] and row.origin not in MACHINES and not row.in_files


def _as_decided(proposal: Proposal) -> dict[str, object]:
    texts = {"entry_text": proposal.entry_text, "contracts": proposal.contracts}
    return texts | {"revision": proposal.revision, "base_version": proposal.base_version}

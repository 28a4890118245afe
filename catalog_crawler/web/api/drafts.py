"""The approval queue: drafts, their edits, a model's patches, and the decisions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from catalog_crawler.operations import approval, drafts, patches, proposals
from catalog_crawler.operations import enhance as enhancing
from catalog_crawler.operations.access import proposing
from catalog_crawler.operations.access.gate import Access, NotFound
from catalog_crawler.operations.cautions import cautions_of
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.operations.questions import gaps_in
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.web.api.routing import Body, Cursor, Limit, Number, Page, operation, page_of
from catalog_crawler.web.callers import SignedIn

_REVISION = "As `get_draft` gave it. If the draft has changed since, the answer is 409."


@dataclass(frozen=True)
class DraftBrief:
    id: str
    name: str
    status: str
    origin: str
    proposer: str | None
    proposed_at: str | None
    # The approved version that it changes.
    base_version: int | None
    revision: str
    questions: list[dict[str, str]]


@dataclass(frozen=True)
class DraftDetail(DraftBrief):
    entry_text: str
    contracts: dict[str, str]
    authors: list[str]
    in_files: bool
    notes: list[str]
    details: dict[str, Any]
    decided_by: str | None
    reason: str | None
    diff: str
    patches: list[patches.Patch]
    # Why it would collect only a part as it stands.
    incomplete: list[str]
    # What its approval would grant: secrets, files, hosts, a faster pace, other readers.
    cautions: list[str]
    has_sample: bool
    has_flow: bool


class Texts(Body):
    entry_text: str = Field(description="As in catalog/NAME.yaml. JSON is YAML too.")
    contracts: dict[str, str] = Field(default={}, max_length=100, description="By NAME@vN. One that is left out stays.")


class DraftEdit(Texts):
    revision: str = Field(max_length=100, description=_REVISION)


class Approve(Body):
    revision: str = Field(max_length=100, description=_REVISION)
    owner: str | None = Field(default=None, max_length=200, description="Default: the entry's, else the approver.")
    accept_incomplete: bool = Field(default=False, description="Approve although the draft leaves data out.")


class Reject(Body):
    revision: str | None = Field(default=None, max_length=100, description=_REVISION)
    reason: str = Field(default="", max_length=2000)


def detail_of(access: Access, proposal: proposals.Proposal) -> DraftDetail:
    workspace = access.workspace
    added: dict[str, Any] = {
        "incomplete": gaps_in(proposal.entry_text),
        "cautions": cautions_of(workspace, proposal),
        "diff": proposals.changes_of(workspace, proposal),
        "patches": patches.patches_of(workspace, proposal),
        "has_sample": drafts.sample_of(workspace, proposal) is not None,
        "has_flow": _has_flow(proposal.entry_text),
    }
    own = {name: getattr(proposal, name) for name in DraftDetail.__dataclass_fields__ if name not in added}
    return DraftDetail(**own, **added)


@operation("GET", "/drafts", Permission.INSPECT)
def list_drafts(access: SignedIn, cursor: Cursor = None, limit: Limit = 100) -> Page[DraftBrief]:
    """Those that wait, by name."""
    briefs = [DraftBrief(*(getattr(one, name) for name in DraftBrief.__dataclass_fields__)) for one in access.drafts()]
    return page_of(briefs, cursor, limit)


@operation("GET", "/drafts/{draft}", Permission.INSPECT)
def get_draft(access: SignedIn, draft: str) -> DraftDetail:
    return detail_of(access, access.draft(draft))


@operation("PUT", "/drafts/{draft}", Permission.EDIT)
def edit_draft(access: SignedIn, draft: str, body: DraftEdit) -> DraftDetail:
    seen = access.draft(draft)
    drafts.require_pending(seen, body.revision)
    proposing.admit(access, body.entry_text, seen.contracts | body.contracts, seen.name)
    texts = body.entry_text, body.contracts
    return detail_of(access, drafts.edit(access.workspace, seen.id, *texts, by=access.by, revision=body.revision))


@operation("POST", "/drafts/{draft}/submit", Permission.EDIT)
def submit_draft(access: SignedIn, draft: str) -> DraftDetail:
    """Puts your name to a draft as one of its authors, as the policy's `second_person` needs for files."""
    return detail_of(access, drafts.sign(access.workspace, access.draft(draft).id, access.by))


@operation("POST", "/drafts/{draft}/approve", Permission.DECIDE)
def approve(access: SignedIn, draft: str, body: Approve) -> approval.Approval:
    return approval.approve(access.workspace, access.draft(draft).id, access.by, **body.model_dump())


@operation("POST", "/drafts/{draft}/reject", Permission.DECIDE)
def reject_draft(access: SignedIn, draft: str, body: Reject) -> DraftDetail:
    seen = access.draft(draft)
    return detail_of(access, approval.reject(access.workspace, seen.id, access.by, body.reason, revision=body.revision))


@operation("POST", "/drafts/{draft}/enhance", Permission.EDIT)
def enhance(access: SignedIn, draft: str) -> enhancing.Enhancement:
    """Asks the policy's model for a patch, which then waits for a person."""
    seen = access.draft(draft)
    with proposing.one_of_few():
        return enhancing.enhance(access.workspace, seen.id, by=access.by)


@operation("POST", "/drafts/{draft}/patches/{number}/apply", Permission.EDIT)
def apply_patch(access: SignedIn, draft: str, number: Number) -> DraftDetail:
    """The draft takes the patch, and still needs its approval."""
    return _decide(access, draft, number, applies=True)


@operation("POST", "/drafts/{draft}/patches/{number}/reject", Permission.EDIT)
def reject_patch(access: SignedIn, draft: str, number: Number) -> DraftDetail:
    return _decide(access, draft, number, applies=False)


def _decide(access: Access, draft: str, number: int, *, applies: bool) -> DraftDetail:
    seen = access.draft(draft)
    if all(patch.number != number for patch in patches.patches_of(access.workspace, seen)):
        raise NotFound(f"{seen.id} has no patch {number}.")
    enhancing.decide(access.workspace, seen.id, number, by=access.by, applies=applies)
    return detail_of(access, drafts.find(access.workspace, seen.id))


def _has_flow(entry_text: str) -> bool:
    with suppress(InvalidRequest, AttributeError):
        return bool(Document.parse("", entry_text).data.get("flow"))
    return False

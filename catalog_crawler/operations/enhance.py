"""Asks a model to improve a draft. Its patch is scanned and replayed, and then waits for a person."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from catalog_crawler.authoring.drafting.trial import read_sample
from catalog_crawler.authoring.enhancing.patch import Refused, patched, question_about
from catalog_crawler.authoring.enhancing.replay import Replay, effects
from catalog_crawler.authoring.enhancing.scan import objections
from catalog_crawler.authoring.enhancing.showing import shown
from catalog_crawler.authoring.generation import generate
from catalog_crawler.authoring.loading import load_recording
from catalog_crawler.authoring.redaction import redacted
from catalog_crawler.authoring.rewriting import rewritten
from catalog_crawler.llm.door import Door, NoAnswer
from catalog_crawler.llm.question import Answer
from catalog_crawler.operations import drafts, patches
from catalog_crawler.operations.admission import require_name
from catalog_crawler.operations.sampling import Sampler, sampling
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage import audit
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.workspace import Workspace

State = Literal["offered", "unchanged", "refused", "unavailable"]
_MOST_AUDIT_LINES = 1000


@dataclass(frozen=True)
class Enhancement:
    """Whatever its state, the draft is as it was."""

    draft: str
    state: State
    message: str
    # What the patch does to the sample, or why it was refused.
    findings: list[str] = field(default_factory=list)
    patch: patches.Patch | None = None


def enhance(workspace: Workspace, reference: str, *, by: str, sample: Path | None = None) -> Enhancement:
    """`sample` takes the place of the draft's own. Nothing is sent to the publisher."""
    by, proposal = require_name(by), drafts.find(workspace, reference)
    drafts.require_pending(proposal)
    draft, policy = drafts.parsed(workspace, proposal.entry_text, proposal.contracts), workspace.policy()
    stands = f"The draft {proposal.id} stands as it is."
    with sampling(workspace) as sampler:
        file = _sample(workspace, sampler, proposal, draft.source, sample)
        before = _replayed(draft.source, file)
        try:
            question = question_about(shown(draft.source, file, before.rows) | _refusals(workspace, proposal))
            answer = Door(workspace.ledger, policy, proposal.name, None).ask(question)
        except NoAnswer as silence:
            return Enhancement(
                proposal.id, "unavailable", f"{stands} {silence.reason.replace(' The next run tries again.', '')}"
            )
        try:
            if (new := _admitted(workspace, draft, answer)) is None:
                return Enhancement(proposal.id, "unchanged", f"The model has nothing to change. {stands}")
            findings = effects(before, _replayed(new.source, file))
        except Refused as refusal:
            reasons = [redacted(reason) for reason in refusal.reasons]
            with workspace.ledger.database.writing() as connection:
                audit.record(connection, by, "refuse_patch", proposal.name, revision=proposal.revision, reasons=reasons)
            return Enhancement(proposal.id, "refused", f"The model's patch is refused. {stands}", reasons)
    route, contracts = policy.models.route("authoring"), {draft.source.contract.ref: new.contract.text}
    assert route is not None
    waiting = [one for one in patches.patches_of(workspace, proposal) if one.details.get("question") == question.key]
    reasons = [f"{quoted('.'.join(one['path']))}: {quoted(redacted(one['why']), 160)}" for one in answer["changes"]]
    details = {"question": question.key, "asked_by": by, "replay": findings, "reasons": reasons}
    patch = next((one for one in waiting if one.state == "waiting"), None) or patches.offer(
        workspace,
        proposal,
        new.entry.text,
        contracts,
        by=f"model:{route.name}",
        summary=" ".join(findings),
        details=details,
    )
    message = f"Patch {patch.number} passed the scan and the replay, and waits for a person."
    return Enhancement(proposal.id, "offered", message, findings, patch)


def decide(
    workspace: Workspace, reference: str, number: int, *, by: str, applies: bool, is_agent: bool = False
) -> patches.Patch:
    """Applies or rejects one of this draft's patches. The draft still needs its approval."""
    proposal = drafts.find(workspace, reference)
    if number not in [patch.number for patch in patches.patches_of(workspace, proposal)]:
        raise InvalidRequest(f"{proposal.id} has no patch {number}. `catalog-crawler diff {reference}` shows its own.")
    (patches.apply if applies else patches.reject)(workspace, number, by, is_agent=is_agent)
    return next(patch for patch in patches.patches_of(workspace, proposal) if patch.number == number)


def _refusals(workspace: Workspace, proposal: drafts.Proposal) -> dict[str, Any]:
    """They make it a new question. The cache would answer the old one with the refused patch for ever."""
    lines = audit.trail(workspace.ledger.database, proposal.name, _MOST_AUDIT_LINES)
    refused = [line["detail"] for line in lines if line["action"] == "refuse_patch"]
    reasons = [one["reasons"] for one in refused if one.get("revision") == proposal.revision]
    return {"refused_patches": {"count": len(reasons), "last_because": reasons[0][:5]}} if reasons else {}


def _admitted(workspace: Workspace, draft: Draft, answer: Answer) -> Draft | None:
    entry, contract = patched(draft.entry.data, draft.contract.data, answer)
    if (entry, contract) == (draft.entry.data, draft.contract.data):
        return None
    ref = draft.source.contract.ref
    texts = {name: document.text for name, document in draft.contracts.items()}
    try:
        new = drafts.parsed(
            workspace, rewritten(draft.entry, entry), texts | {ref: rewritten(draft.contract, contract)}
        )
        if found := objections(draft.source, new.source):
            raise Refused(*found)
        # Such as a change to a contract that others have approved.
        return drafts.admitted(workspace, new.entry.text, texts | {ref: new.contract.text}, "person")
    except (InvalidRequest, UnicodeError, RecursionError) as error:
        raise Refused(f"With it, the draft is not valid: {quoted(error, 400)}") from None


def _replayed(source: Source, file: RawFile) -> Replay:
    found = read_sample(source, [replace(file, artifacts=[MAIN]) if source.entry.flow else file])
    return Replay(source, found.rows, sum(map(len, found.rejects)), found.objections)


def _sample(
    workspace: Workspace, sampler: Sampler, proposal: drafts.Proposal, source: Source, path: Path | None
) -> RawFile:
    address = source.entry.transport.address
    if path is not None:
        if not path.is_file():
            raise InvalidRequest(f"{path} is not a file. Check --input.")
        return RawFile.local(path, address)
    if kept := drafts.sample_of(workspace, proposal):
        file = sampler.keep(kept.content, kept.file_name, kept.url or address)
        return replace(file, headers=file.headers | ({"content-type": kept.content_type} if kept.content_type else {}))
    recordings = workspace.data.glob(f"recordings/{proposal.name}-{'[0-9a-f]' * 12}.json")
    if latest := max(recordings, key=lambda one: one.stat().st_mtime, default=None):
        recording = load_recording(latest)
        if page := recording.snapshots.get(generate(recording, proposal.name).course.snapshot or ""):
            return sampler.keep(page.encode(), "page.html", address)
    raise InvalidRequest(
        f"The draft {proposal.id} has no sample or recorded page to show a model. Give one with --input."
    )

"""What is being shaped: a waiting draft, or an approved source, for which saving opens a draft."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from catalog_crawler.authoring.drafting.trial import sample_file, with_its_date
from catalog_crawler.authoring.rewriting import rewritten
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.operations import drafts
from catalog_crawler.operations.inspection import Column, columns_of, data_files, read_again
from catalog_crawler.operations.proposals import Proposal, contract_texts, revision_of, standing_contract
from catalog_crawler.operations.questions import gaps_in
from catalog_crawler.operations.shaping.edits import Data, Edits, FieldEdit, edited, fields_of, settings_of
from catalog_crawler.spec.approval import INCOMPLETE
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.compatibility import Change, changes_between
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidDocument, InvalidRequest
from catalog_crawler.spec.names import split_ref
from catalog_crawler.storage.catalog import Draft
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

ROWS_SHOWN = 20


@dataclass(frozen=True)
class Bench:
    draft: Draft
    # None while it is the approved version.
    proposal: Proposal | None

    @property
    def revision(self) -> str:
        own = self.proposal
        return own.revision if own else revision_of(self.draft.entry.text, contract_texts(self.draft))


@dataclass
class Trial:
    """What edits would do. Nothing is stored."""

    source: str
    draft_id: str | None
    revision: str
    schema_ref: str
    url: str
    fields: list[FieldEdit]
    settings: dict[str, str]
    columns: list[Column]
    # Against the approved contract.
    changes: list[Change]
    # The contract's next version, if the edits break the one that consumers have.
    new_version: str | None
    has_flow: bool
    can_pick: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)
    row_count: int = 0
    rejected: int = 0
    reasons: list[str] = field(default_factory=list)
    # Why a run would be held.
    objections: list[str] = field(default_factory=list)
    # Why there are no rows to show.
    no_sample: str | None = None


def of_version(workspace: Workspace, version: Version) -> Bench:
    return Bench(drafts.parsed(workspace, version.entry_text, workspace.ledger.versions.contract_texts(version)), None)


def try_edits(workspace: Workspace, bench: Bench, edits: Edits) -> Trial:
    draft, new_version = reshaped(workspace, bench, *edited(bench.draft.source, edits))
    source, approved = draft.source, workspace.ledger.versions.current(draft.source.name)
    trial = Trial(
        source=source.name,
        draft_id=bench.proposal.id if bench.proposal else None,
        revision=bench.revision,
        schema_ref=source.contract.ref,
        url=source.entry.transport.address,
        fields=fields_of(source),
        settings=settings_of(source),
        columns=columns_of(source),
        changes=changes_between(approved.source.contract, source.contract) if approved else [],
        new_version=new_version,
        has_flow=source.entry.flow is not None,
    )
    try:
        with sample_for(workspace, bench) as file:
            trial.can_pick = source.entry.container.kind == "html"
            found = read_again(workspace, source, [file])
    except CatalogCrawlerError as lack:
        trial.no_sample = str(lack)
        return trial
    trial.rows, trial.row_count = list(plain_rows(found.rows.head(ROWS_SHOWN))), len(found.rows)
    trial.rejected, trial.objections = sum(map(len, found.rejects)), found.objections
    trial.reasons = [reason for frame in found.rejects for reason in frame["reason"].head(5)][:5]
    return trial


def save_edits(
    workspace: Workspace, bench: Bench, edits: Edits, new_version: bool, *, by: str, revision: str
) -> Proposal:
    """Edits that break an approved contract are saved only with `new_version`."""
    require_revision(bench, revision)
    draft, needed = reshaped(workspace, bench, *edited(bench.draft.source, edits))
    if needed and not new_version:
        raise InvalidRequest(f"new_version: this change would break consumers. Agree to publish it as {needed}.")
    return save(workspace, bench, draft, by)


def require_revision(bench: Bench, revision: str) -> None:
    if bench.proposal:
        drafts.require_pending(bench.proposal)
    if revision != bench.revision:
        raise drafts.Conflict(f"{bench.draft.source.name} was changed by someone meanwhile. Look at it again.")


def save(workspace: Workspace, bench: Bench, draft: Draft, by: str) -> Proposal:
    texts = draft.entry.text, contract_texts(draft)
    is_same = draft.source.checksum == bench.draft.source.checksum
    if own := bench.proposal:
        return own if is_same else drafts.edit(workspace, own.id, *texts, by=by, revision=bench.revision)
    if is_same:
        raise InvalidRequest("Nothing was changed, so there is nothing to approve.")
    opened = drafts.submit(workspace, *texts, by=by, is_change=True)
    # Once signed, it is not replaced by its author's next change.
    return drafts.sign(workspace, opened.id, by)


def reshaped(workspace: Workspace, bench: Bench, entry: Data, contract: Data) -> tuple[Draft, str | None]:
    """Validated, and moved to the contract's next version if it must be. That version is given too."""
    draft, ref = _written(workspace, bench, entry, contract), bench.draft.source.contract.ref
    promised = workspace.ledger.versions.latest_with_contract(ref)
    changes = changes_between(promised.contract_named(ref), draft.source.contract) if promised else []
    if not any(change.breaking for change in changes):
        return draft, None
    family, number = split_ref(ref)
    new = next(ref for n in count(number + 1) if not standing_contract(workspace, ref := f"{family}@v{n}"))
    return _written(workspace, bench, entry | {"schema_ref": new}, contract | {"schema": new}), new


@contextmanager
def sample_for(workspace: Workspace, bench: Bench) -> Iterator[RawFile]:
    """The draft's own, or else the first file of the source's last run."""
    source = bench.draft.source
    if sample := bench.proposal and drafts.sample_of(workspace, bench.proposal):
        with TemporaryDirectory(prefix="catalog-crawler-") as folder:
            url = sample.url or source.entry.transport.address
            yield with_its_date(sample_file(Path(folder), sample.content, sample.file_name, url, sample.content_type))
        return
    fetched = (run for run in workspace.ledger.runs.newest(source.name, 20) if run.state == State.QUARANTINED)
    runs = [run for run in (next(fetched, None), workspace.ledger.runs.last_published(source.name)) if run]
    if not runs:
        raise InvalidRequest("There is no saved sample, so rows appear after the first run.")
    file = data_files(workspace, max(runs, key=lambda run: run.collected_at))[0]
    if file.size > drafts.MOST_SAMPLE_BYTES:
        advice = f"`catalog-crawler preview {source.name}` reads it."
        raise InvalidRequest(f"The last run's file is too large for a preview here. {advice}")
    file.verify()
    yield file


def _written(workspace: Workspace, bench: Bench, entry: Data, contract: Data) -> Draft:
    was = bench.draft
    if was.source.contract.ref == DOCUMENT and contract != was.contract.data:
        raise InvalidRequest(f"The fields of {DOCUMENT} are built in, and cannot be changed.")
    texts = contract_texts(was) | {contract["schema"]: rewritten(was.contract, contract)}
    text = rewritten(was.entry, entry)
    # Rewriting can cost a comment, and only a person may close one of these.
    text += "".join(f"# {INCOMPLETE} {gap}\n" for gap in gaps_in(was.entry.text) if gap not in gaps_in(text))
    try:
        return drafts.parsed(workspace, text, texts)
    except InvalidDocument as error:
        # Whoever fills in a form has no lines to look at.
        places = {f"fields[{index}]": one["name"] or "A field" for index, one in enumerate(contract["fields"])}
        keys = [(mistake.key.partition("."), mistake.message) for mistake in error.mistakes]
        told = [f"{places.get(head, head)}{dot and ', '}{rest}: {message}" for (head, dot, rest), message in keys]
        raise InvalidRequest("\n".join(line.removeprefix(": ") for line in told[:10])) from None

"""How far a run has come through scrape, extract, curate and vectorize."""

from catalog_crawler.documents.corpus import corpora
from catalog_crawler.storage.indexing import Indexing
from catalog_crawler.storage.reviews import Reviews
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State
from catalog_crawler.storage.workspace import Workspace

Outcome = tuple[str, str]
_NOT_REACHED = ("skipped", "")


def stages(workspace: Workspace, run: RunRecord) -> list[dict[str, str]]:
    """A state is done, pending, running, held, failed, skipped or off."""
    outcomes = (*_collection(workspace, run), _vectorize(workspace, run))
    named = zip(("scrape", "extract", "curate", "vectorize"), outcomes, strict=True)
    return [{"stage": stage, "state": state, "detail": detail} for stage, (state, detail) in named]


def _collection(workspace: Workspace, run: RunRecord) -> tuple[Outcome, Outcome, Outcome]:
    if run.state in (State.QUEUED, State.RUNNING):
        under_way = ("running" if run.state == State.RUNNING else "pending", "")
        return under_way, under_way, ("pending", "")
    if run.state == State.FAILED:
        return ("failed", ""), _NOT_REACHED, _NOT_REACHED
    scraped = "done", f"files: {run.files:,}, bytes: {run.bytes:,}"
    if run.state == State.UNCHANGED:
        return scraped, ("skipped", "Nothing is new."), _NOT_REACHED
    if run.state == State.QUARANTINED:
        return scraped, ("held", ""), _NOT_REACHED
    if run.accepted_from:
        reviewed = "skipped", f"Done by run {run.accepted_from}."
        return reviewed, reviewed, ("done", f"accepted: {run.records:,}")
    waiting = Reviews(workspace.ledger.database).count_waiting(run.source).get((run.source, run.run_id), 0)
    curated = f"published: {run.records:,}" + (f", waiting for review: {waiting:,}" if waiting else "")
    extracted = "done", f"rows: {run.records + run.quarantined:,}"
    return scraped, extracted, ("pending" if waiting else "done", curated)


def _vectorize(workspace: Workspace, run: RunRecord) -> Outcome:
    if (corpus := next(iter(corpora(workspace, run.source)), None)) is None:
        return "off", ""
    if run.state in (State.QUEUED, State.RUNNING):
        return "pending", ""
    if (wanted := next((own for own in corpus.wanted if own.run_id == run.run_id), None)) is None:
        return "skipped", "A later run has replaced it." if run.state in VISIBLE else ""
    found = Indexing(workspace.ledger.database).known(run.source).get(corpus.batch(wanted))
    if found and found.indexed_at:
        return "done", f"chunks: {found.chunks:,}, newly embedded: {found.embedded:,}"
    return "pending", f"{(found and found.error) or ''} `catalog-crawler index` tries it now.".lstrip()

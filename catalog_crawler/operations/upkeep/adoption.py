"""Records the runs that the zones have published and the ledger has not, as after a restore of an older ledger."""

from dataclasses import replace
from functools import partial

from catalog_crawler.engine.recovery import follow_commit
from catalog_crawler.operations.upkeep.contents import damage_of
from catalog_crawler.operations.upkeep.findings import Checkup
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage import integrity
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.holdings import Folder
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State


class CannotAdopt(Exception):
    """With the reason."""


def adopt(checkup: Checkup, folder: Folder, superseded: list[Folder]) -> None:
    """With the runs that it replaced, and that the ledger does not know either."""
    runs, chain = checkup.workspace.ledger.runs, [_verdict_in(checkup, folder)]
    while (replaced := chain[0].replaces) and runs.state_of(replaced) not in VISIBLE:
        if not (earlier := [each for each in superseded if each.run_id == replaced]):
            raise CannotAdopt(f"run {replaced}, which it replaces, is gone")
        chain.insert(0, _verdict_in(checkup, earlier[0]))
    _require_place(checkup, chain[0])
    for verdict in chain:
        _require_recordable(checkup, verdict)
    for verdict in chain:
        problem = "It is published, and the ledger did not know."
        checkup.mend("unrecorded_run", verdict.run_id, problem, partial(_record, checkup, verdict))


def restore_items(checkup: Checkup, records: dict[str, RunRecord]) -> None:
    """Without them, the next run would publish these files a second time."""
    ledger = checkup.workspace.ledger
    known = integrity.runs_with_items(ledger.database, checkup.source)
    lacking = [
        run for run in records.values() if run.state == State.PUBLISHED and run.files and run.run_id not in known
    ]
    incremental = {number for number in {run.version for run in lacking} if _is_incremental(checkup, number)}

    def record(run: RunRecord) -> str:
        ledger.items.record(run, checkup.workspace.folders(run).raw.listed())
        return "They were taken from its manifest."

    for run in lacking:
        if run.version in incremental and checkup.workspace.folders(run).raw.listed():
            problem = "The ledger did not have the files that it collected."
            checkup.mend("unrecorded_files", run.run_id, problem, partial(record, run))


def note_lost_reviews(checkup: Checkup, run: RunRecord) -> None:
    ledger = checkup.workspace.ledger
    version = ledger.versions.numbered(run.source, run.version)
    may_have_some = run.quarantined and not run.decision and version and version.source.entry.review
    if may_have_some and not integrity.has_reviews(ledger.database, run.run_id):
        problem = "Any of its records that waited for review are not in the queue."
        step = f"`catalog-crawler reprocess {run.source} --run {run.run_id}` puts them there."
        checkup.note("unrecorded_reviews", run.run_id, problem, step)


def _verdict_in(checkup: Checkup, folder: Folder) -> RunRecord:
    try:
        verdict = checkup.workspace.folders(folder.as_record()).committed_verdict()
    except LedgerError:
        raise
    except (CatalogCrawlerError, KeyError, TypeError):
        verdict = None
    if verdict is None or (verdict.source, verdict.run_id) != (checkup.source, folder.run_id):
        raise CannotAdopt("its verdict is gone")
    return verdict


def _require_place(checkup: Checkup, verdict: RunRecord) -> None:
    """That no row would be there twice."""
    published = checkup.workspace.ledger.runs.in_state(checkup.source, State.PUBLISHED)
    for other in (run for run in published if not run.accepted_from and run.run_id != verdict.replaces):
        if other.collected_at == verdict.collected_at and not verdict.accepted_from:
            raise CannotAdopt(f"run {other.run_id} has published the same bytes")
        is_later = other.collected_at > verdict.collected_at and not verdict.replaces
        if is_later and _is_incremental(checkup, verdict.version):
            raise CannotAdopt(f"the later run {other.run_id} may have collected its files again")


def _require_recordable(checkup: Checkup, verdict: RunRecord) -> None:
    if verdict.accepted_from:
        raise CannotAdopt("the ledger lacks the review that accepted its records")
    # The number may have been given again since, to another version.
    version = checkup.workspace.ledger.versions.numbered(checkup.source, verdict.version)
    if version is None or version.approved_at > verdict.started_at:
        raise CannotAdopt(f"the ledger lacks its version, {verdict.version}")
    if any(run.decision == "rejected" for run in checkup.workspace.ledger.runs.matching(verdict.run_id)):
        raise CannotAdopt("it was rejected since")
    if damage_of(checkup, verdict, set()):
        raise CannotAdopt("not all of its files are there")


def _record(checkup: Checkup, verdict: RunRecord) -> str:
    """As a run does it, so that recovery completes this too."""
    ledger = checkup.workspace.ledger
    integrity.take_from_queue(ledger.database, verdict.run_id)
    ledger.runs.start(replace(verdict, state=State.RUNNING), again=ledger.runs.state_of(verdict.run_id) is not None)
    follow_commit(checkup.workspace, verdict)
    return "It is recorded now."


def _is_incremental(checkup: Checkup, number: int) -> bool:
    version = checkup.workspace.ledger.versions.numbered(checkup.source, number)
    return bool(version and version.source.entry.is_incremental)

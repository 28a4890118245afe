"""Checks the ledger, the zones and the hashes against each other, and mends what a kill left behind."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from catalog_crawler.engine.recovery import try_to_recover
from catalog_crawler.operations.history import require_source
from catalog_crawler.operations.upkeep.contents import check_contents
from catalog_crawler.operations.upkeep.findings import Checkup, Finding, Report
from catalog_crawler.operations.upkeep.layout import Layout
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.storage import integrity, pruning
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.expiry import expired
from catalog_crawler.storage.holdings import sources_in, store_of
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

# In a bucket, where most of the time is spent waiting.
_RUNS_AT_ONCE = 8
_RESTORE = "Restore the ledger from a backup, and verify again."


def verify(
    workspace: Workspace,
    name: str | None = None,
    *,
    mend: bool = True,
    set_aside: bool = False,
    by: str = SYSTEM,
    on_progress: Callable[[Report], None] = lambda report: None,
) -> Report:
    """It may be stopped at any moment, and run beside the fleet. It deletes only rows that were never published.

    `set_aside` goes on without what is damaged or cannot be recorded.
    """
    if set_aside and not mend:
        raise InvalidRequest("--set-aside changes the workspace, so it does not go with --no-mend.")
    report, store = Report(), store_of(workspace.zones)
    stored = sources_in(store)
    if name and name not in stored:
        require_source(workspace, name)
    if not workspace.has_ledger:
        problem = f"{workspace.local_ledger} is gone, and the zones have runs."
        report.findings += [Finding("fault", "ledger", None, None, problem, _RESTORE)] if stored else []
        return report
    database = workspace.ledger.database
    if not name and (damage := integrity.damage_in(database)):
        # Nothing is mended on the word of such a ledger.
        problem = f"{database.name} is damaged: {' '.join('; '.join(damage).split())}."
        report.findings.append(Finding("fault", "ledger", None, None, problem, _RESTORE))
        return report
    busy = []
    for source in [name] if name else sorted({*pruning.sources(database), *stored}):
        checkup = Checkup(workspace, store, source, report, by, mend, set_aside)
        with _on_its_own(checkup):
            busy += [] if _check(checkup, on_progress) else [checkup]
        report.sources += 1
    for checkup in busy:
        with _on_its_own(checkup):
            if not _settle(checkup):
                problem = "A run is under way, so only the files of finished runs were checked."
                checkup.note("busy", None, problem, "Verify it again later.")
    report.findings = list(dict.fromkeys(report.findings))
    return report


def _check(checkup: Checkup, on_progress: Callable[[Report], None]) -> bool:
    """False if the source was busy."""
    database, report = checkup.workspace.ledger.database, checkup.report
    versions = integrity.versions_of(database, checkup.source)
    if altered := [number for number, is_intact in versions.items() if not is_intact]:
        checkup.fault("version", None, f"Version {altered[0]} is not what was approved.", _RESTORE)
        return True
    is_settled = _settle(checkup)
    findings, pruned = len(report.findings), expired(database, checkup.source)

    def check_run(record: RunRecord) -> Report:
        own = replace(checkup, report=Report(runs=1))
        if record.version not in versions:
            own.fault("version", record.run_id, f"Its version, {record.version}, is not in the ledger.", _RESTORE)
        check_contents(own, record, pruned.get(record.run_id, set()))
        return own.report

    records = integrity.runs_of(database, checkup.source).values()
    finished = [record for record in records if record.state not in (State.QUEUED, State.RUNNING)]
    with ThreadPoolExecutor(_RUNS_AT_ONCE, "verify") as pool:
        for part in (pool.map if checkup.workspace.zones.is_remote else map)(check_run, finished):
            report.add(part)
            on_progress(report)
    # Rows that were written off have yet to leave curated/.
    return is_settled and not any(each.status == "mended" for each in report.findings[findings:])


def _settle(checkup: Checkup) -> bool:
    """Runs of the source wait meanwhile, so no file is read here but those of a run that is to be recorded."""
    workspace, source = checkup.workspace, checkup.source
    if not (lock := workspace.lock(source)).acquire(wait=False):
        return False
    try:
        if integrity.has_a_worker(workspace.ledger.database, source):
            return False
        killed = workspace.ledger.runs.in_state(source, State.RUNNING)
        # The first try takes over any lease that has expired.
        if killed and checkup.mends and not (try_to_recover(workspace, source) or try_to_recover(workspace, source)):
            return False
        for record in killed:
            problem = "Its process ended before the run did."
            checkup.mend("unfinished_run", record.run_id, problem, partial(_fate, workspace, record))
        if checkup.mends or not killed:
            lock.require_held()
            Layout(checkup).check()
        return True
    finally:
        lock.release()


def _fate(workspace: Workspace, record: RunRecord) -> str:
    state = workspace.ledger.runs.state_of(record.run_id)
    return f"It is {'held again' if state == State.QUARANTINED else f'recorded as {state}'}."


@contextmanager
def _on_its_own(checkup: Checkup) -> Iterator[None]:
    """One source's trouble does not keep the others from being checked."""
    try:
        yield
    except LedgerError:
        raise
    except CatalogCrawlerError as error:
        checkup.fault("unchecked", None, str(error), "Then verify it again.")
    except OSError as error:
        advice = "Check the free space and the permissions, then verify it again."
        checkup.fault("unchecked", None, f"{error.filename or 'A file'}: {error.strerror}.", advice)

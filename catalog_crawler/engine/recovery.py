"""Brings the ledger up to date with the zones after a process was killed."""

import time
from typing import TYPE_CHECKING

from catalog_crawler.engine.published import with_accepted
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.database import now
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import RunFolders

if TYPE_CHECKING:
    from catalog_crawler.storage.leases import Lease

POLL_SECONDS = 0.2
_KILLED = "The process ended before the run did."


def recover(workspace: Workspace, source: str) -> None:
    """Needs the source's lock, and waits while a worker has a run of the source under way."""
    # With the lock lost, a `running` run might be that of the process which has it now.
    workspace.lock(source).require_held()
    while not try_to_recover(workspace, source):
        time.sleep(POLL_SECONDS)


def recover_if_idle(workspace: Workspace, source: str) -> None:
    """Waits for nothing: whoever has the source's lock has recovered it."""
    if (lock := workspace.lock(source)).acquire(wait=False):
        try:
            try_to_recover(workspace, source)
        finally:
            lock.release()


def try_to_recover(workspace: Workspace, source: str) -> bool:
    """With the source's lock held, a `running` run has no process unless it has a lease. False while one does."""
    if not (running := workspace.ledger.runs.in_state(source, State.RUNNING)):
        return True
    from catalog_crawler.storage.leases import Leases, is_leased

    database = workspace.ledger.database
    if any(is_leased(database, record.run_id) for record in running):
        for lease in Leases(database, workspace.ledger.versions.policy(None, SYSTEM).fleet).take_expired(source):
            reclaim(workspace, lease)
        return False
    # Read again, since a lease may have ended between the two looks.
    for record in workspace.ledger.runs.in_state(source, State.RUNNING):
        if is_leased(database, record.run_id):
            return False
        close_unfinished(workspace, record)
    return True


def close_unfinished(workspace: Workspace, record: RunRecord, cause: str = _KILLED) -> RunRecord:
    """For a run without a lease that cannot end itself. It may turn out to have committed."""
    folders = workspace.folders(record)
    if verdict := folders.abandon():
        follow_commit(workspace, verdict)
        return verdict
    folders.discard_unpublished()
    if record.diagnosis:
        # It was held, and its release was cut short.
        record.state = State.QUARANTINED
    else:
        record.state, record.finished_at = State.FAILED, now()
        record.diagnosis, record.decision, record.decided_by = f"{cause} Nothing was published.", None, None
    workspace.ledger.runs.finish(record)
    return record


def reclaim(workspace: Workspace, lease: "Lease", cause: str | None = None) -> None:
    """Ends an attempt that could not end itself. Without a `cause`, its worker is dead or silent."""
    record = lease.record()
    if record.state == State.RUNNING:
        folders = workspace.folders(record)
        if verdict := folders.abandon():
            lease.finish(verdict)
            return
        folders.discard_unpublished()
    elif cause is None or lease.is_interrupted:
        lease.put_back()
        return
    record.state, record.finished_at = State.FAILED, now()
    record.diagnosis = cause or "Its worker was killed, ran out of memory or fell silent. Nothing was published."
    lease.finish(record, has_crashed=cause is None and not lease.is_interrupted)


def replaced_by(workspace: Workspace, verdict: RunRecord) -> list[RunFolders]:
    """The linked runs come first, so that none is ever in `curated/` without the run that it adds to."""
    replaced = workspace.ledger.runs.matching(verdict.replaces) if verdict.replaces else []
    return [workspace.folders(record) for record in reversed(replaced and with_accepted(workspace, replaced))]


def follow_commit(workspace: Workspace, verdict: RunRecord, replaced: list[RunFolders] | None = None) -> None:
    """With `replaced` found before the commit, their rows leave `curated/` at once, though the ledger be down."""
    for folders in replaced_by(workspace, verdict) if replaced is None else replaced:
        folders.retire()
    if verdict.decision:
        workspace.folders(verdict).discard_held()
    workspace.ledger.runs.finish(verdict)

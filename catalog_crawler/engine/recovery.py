"""Brings the ledger up to date with the zones after a process was killed."""

import time
from typing import TYPE_CHECKING

from catalog_crawler.engine.published import with_accepted
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.database import now
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

if TYPE_CHECKING:
    from catalog_crawler.storage.leases import Lease

POLL_SECONDS = 0.2


def recover(workspace: Workspace, source: str) -> None:
    """Needs the source's lock, and waits while a worker has a run of the source under way."""
    while not try_to_recover(workspace, source):
        time.sleep(POLL_SECONDS)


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
        _close_killed(workspace, record)
    return True


def _close_killed(workspace: Workspace, record: RunRecord) -> None:
    folders = workspace.folders(record)
    if verdict := folders.abandon():
        follow_commit(workspace, verdict)
        return
    folders.discard_unpublished()
    if record.diagnosis:
        # It was held, and its release was cut short.
        record.state = State.QUARANTINED
    else:
        record.state, record.finished_at = State.FAILED, now()
        record.diagnosis = "The process ended before the run did. Nothing was published."
    workspace.ledger.runs.finish(record)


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


def follow_commit(workspace: Workspace, verdict: RunRecord) -> None:
    replaced = workspace.ledger.runs.matching(verdict.replaces) if verdict.replaces else []
    for record in with_accepted(workspace, replaced) if replaced else ():
        workspace.folders(record).retire()
    if verdict.decision:
        workspace.folders(verdict).discard_held()
    workspace.ledger.runs.finish(verdict)

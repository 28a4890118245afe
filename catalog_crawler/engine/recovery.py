"""Brings the ledger up to date with the zones after a process was killed."""

from catalog_crawler.storage.database import now
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace


def recover(workspace: Workspace, source: str) -> None:
    """Needs the source's lock: with it held, a run that is still `running` has no process."""
    for record in workspace.ledger.runs.in_state(source, State.RUNNING):
        folders = workspace.folders(record)
        if verdict := folders.abandon():
            follow_commit(workspace, verdict)
            continue
        folders.discard_unpublished()
        if record.diagnosis:
            # It was held, and its release was cut short.
            record.state = State.QUARANTINED
        else:
            record.state, record.finished_at = State.FAILED, now()
            record.diagnosis = "The process ended before the run did. Nothing was published."
        workspace.ledger.runs.finish(record)


def follow_commit(workspace: Workspace, verdict: RunRecord) -> None:
    for replaced in workspace.ledger.runs.matching(verdict.replaces) if verdict.replaces else ():
        workspace.folders(replaced).retire()
    if verdict.decision:
        workspace.folders(verdict).discard_held()
    workspace.ledger.runs.finish(verdict)

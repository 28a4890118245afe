"""A person's word on a held run."""

from catalog_crawler.engine.recovery import recover
from catalog_crawler.engine.run import Run
from catalog_crawler.operations.afterwards import alert_and_index
from catalog_crawler.operations.approval import require_name
from catalog_crawler.operations.history import find_run
from catalog_crawler.operations.reprocess import rebuild
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace


def release(workspace: Workspace, run_id: str, by: str) -> RunRecord:
    """Publishes a held run as it was read, and takes its page as the new baseline. The contract still holds.

    For a published run with fields that the gate blanked, a run that has them takes its place.
    """
    by, source = require_name(by), find_run(workspace, run_id).source
    with workspace.lock(source):
        recover(workspace, source)
        record = find_run(workspace, run_id)
        fields = [found for own in record.by_artifact().values() for found in own.provenance.values()]
        has_blanks = any(found["rung"] == "unproven" for found in fields)
        if not (record.state == State.PUBLISHED and has_blanks and not record.accepted_from):
            _require_open(workspace, record)
        folders = workspace.folders(record)
        if not folders.raw.manifest()["complete"]:
            raise InvalidRequest(f"Run {record.run_id} did not fetch all its files. Mend the entry and run it anew.")
        # Before the run is opened again, since that writes its manifest anew.
        for file in folders.raw.files():
            file.verify()
        version = workspace.ledger.versions.numbered(source, record.version)
        assert version is not None
        released = rebuild(workspace, Run(workspace, version, workspace.policy(), record, released_by=by), record)
    alert_and_index(workspace, [released])
    return released


def reject(workspace: Workspace, run_id: str, by: str) -> RunRecord:
    """Closes a held run for good. Its files stay."""
    by, source = require_name(by), find_run(workspace, run_id).source
    with workspace.lock(source):
        recover(workspace, source)
        record = find_run(workspace, run_id)
        _require_open(workspace, record)
        workspace.ledger.runs.reject(record, by)
    return find_run(workspace, run_id)


def _require_open(workspace: Workspace, record: RunRecord) -> None:
    if record.decision:
        raise InvalidRequest(f"Run {record.run_id} was already {record.decision} by {record.decided_by}.")
    if record.state != State.QUARANTINED:
        raise InvalidRequest(f"Run {record.run_id} is {record.state}, not held. `catalog-crawler runs` lists them.")
    for other in workspace.ledger.runs.in_state(record.source, State.PUBLISHED):
        if other.collected_at == record.collected_at:
            raise InvalidRequest(f"The bytes of run {record.run_id} are already published, as run {other.run_id}.")

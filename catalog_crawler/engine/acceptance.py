"""Publishes records that a person accepted, as a run that is linked to the one that read them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from uuid_utils import uuid7

from catalog_crawler.checking.checker import ROW_LINEAGE
from catalog_crawler.engine.plain import checked_as, spelled_plainly
from catalog_crawler.engine.published import with_lineage
from catalog_crawler.engine.recovery import close_unfinished, follow_commit
from catalog_crawler.spec.errors import Held, InvalidRequest, quoted
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.database import now
from catalog_crawler.storage.raw import share
from catalog_crawler.storage.reviews import Review, Reviews
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace


def publish_accepted(
    workspace: Workspace, original: RunRecord, found: Sequence[Review], by: str, corrections: Mapping[str, Any]
) -> RunRecord:
    """The caller holds the source's lock."""
    version = workspace.ledger.versions.numbered(original.source, original.version)
    assert version is not None
    rows = {
        name: _rows(output, [review for review in found if review.artifact == name], corrections)
        for name, output in version.source.published.items()
    }
    record = _linked_to(original)
    _credit(record, found[0], corrections, by)
    folders = workspace.folders(record)
    workspace.ledger.runs.start(record)
    try:
        # Whoever gets the lock from here on finds this run's record.
        workspace.lock(record.source).require_held()
        _share_raw_files(workspace, original, record, {review.origin["_raw_file"] for review in found})
        for name, own in rows.items():
            folders.stage(0, with_lineage(own, record), name, version.source.outputs[name].contract.ref)
        Reviews(workspace.ledger.database).decide(found, by, record.run_id, corrections or None)
        verdict = replace(record, state=State.PUBLISHED, records=len(rows[MAIN]), finished_at=now())
        verdict.decision, verdict.decided_by = "corrected" if corrections else "accepted", by
        verdict.diagnosis = f"Records of run {original.run_id}, {verdict.decision} by {by}."
        verdict.artifacts = {name: own | {"records": len(rows.get(name, ()))} for name, own in record.artifacts.items()}
        folders.publish(verdict)
    except Exception as error:
        ended = close_unfinished(workspace, record, f"The records could not be published: {str(error).rstrip('.')}.")
        if ended.state != State.PUBLISHED:
            raise
        return ended
    follow_commit(workspace, verdict)
    return verdict


def _rows(output: Source, found: Sequence[Review], corrections: Mapping[str, Any]) -> pl.DataFrame:
    fields = [spelled_plainly(field) for field in output.contract.fields]
    try:
        checked = checked_as([review.record | dict(corrections) for review in found], output, fields)
        reason = checked.rejects["reason"][0] if checked.rejects is not None and len(checked.rejects) else None
    except Held:
        reason = "a list or a mapping is given for a single value"
    if reason:
        raise InvalidRequest(f"That does not meet {output.contract.ref}: {reason}. Write values as `export` does.")
    origins = pl.DataFrame([review.origin for review in found], schema=ROW_LINEAGE)
    return checked.rows.drop(*ROW_LINEAGE).hstack(origins)


def _linked_to(original: RunRecord) -> RunRecord:
    about = original.source, original.version, original.schema_ref
    record = RunRecord(str(uuid7()), *about, State.RUNNING, now(), original.collected_at)
    record.accepted_from, record.provenance = original.run_id, original.provenance
    record.window, record.arguments, record.hooks = original.window, original.arguments, original.hooks
    record.artifacts = {name: own | {"records": 0, "quarantined": 0} for name, own in original.artifacts.items()}
    return record


def _credit(record: RunRecord, review: Review, corrections: Mapping[str, Any], by: str) -> None:
    """A corrected record is its run's only one, so `trace` tells whose word each new value is."""
    provenance = record.by_artifact()[review.artifact].provenance
    for name in corrections:
        evidence = [f"by {by}, in place of {quoted(review.record[name])}"]
        provenance[name] = provenance.get(name, {}) | {"rung": "corrected", "confidence": 1.0, "evidence": evidence}


def _share_raw_files(workspace: Workspace, original: RunRecord, record: RunRecord, names: set[str]) -> None:
    """So that its rows lead to their bodies as any run's do."""
    raw = workspace.folders(record).raw
    raw.path.mkdir(parents=True, exist_ok=True)
    files = [file for file in workspace.folders(original).raw.listed() if file.path.name in names]
    for file in files:
        file.verify()
        share(file.path, raw.path / file.path.name)
    own = [replace(file, path=raw.path / file.path.name) for file in files]
    raw.seal(own, complete=False, source=record.source, run_id=record.run_id)

"""What a run's record says of its findings, and where that record is kept."""

from copy import copy
from typing import TYPE_CHECKING

from catalog_crawler.engine.engine import Findings
from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.engine.recovery import follow_commit
from catalog_crawler.spec.errors import CatalogCrawlerError, listed
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.items import Items
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.repairs import Baselines, Repairs
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import RunFolders

if TYPE_CHECKING:
    from catalog_crawler.storage.leases import Lease


class Books:
    """Of a run whose process holds the source's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.ledger = workspace, workspace.ledger

    def name(self, record: RunRecord) -> None:
        """A direct run keeps the id that it was given."""

    def start(self, record: RunRecord, *, again: bool) -> None:
        self.ledger.runs.start(record, again=again)

    def require_right(self, record: RunRecord) -> None:
        """A lock on a database server is lost when that restarts, and another run may then have closed this one."""
        if self.ledger.database.is_shared and self.ledger.runs.state_of(record.run_id) != State.RUNNING:
            raise CatalogCrawlerError("The run lost its source's lock to another. Nothing was published.")

    def finish(self, record: RunRecord, error: Exception | None = None) -> None:
        self.ledger.runs.finish(record)

    def follow_commit(self, verdict: RunRecord, replaced: list[RunFolders]) -> None:
        follow_commit(self._workspace, verdict, replaced)


class LeasedBooks(Books):
    """Of an attempt at a queued run. Once its lease is lost, it can write nothing that the next attempt relies on."""

    def __init__(self, workspace: Workspace, lease: "Lease") -> None:
        from catalog_crawler.storage.leases import Fenced

        self._lease, self.ledger, fenced = lease, copy(workspace.ledger), Fenced(lease)
        self.ledger.database, self.ledger.items = fenced, Items(fenced)
        self.ledger.baselines, self.ledger.repairs = Baselines(fenced), Repairs(fenced)

    def name(self, record: RunRecord) -> None:
        self._lease.next_attempt(record)

    def start(self, record: RunRecord, *, again: bool) -> None:
        self._lease.begin(record)

    def require_right(self, record: RunRecord) -> None:
        self._lease.verify()

    def finish(self, record: RunRecord, error: Exception | None = None) -> None:
        self._lease.finish(record, not_before=getattr(error, "retry_at", None))

    def follow_commit(self, verdict: RunRecord, replaced: list[RunFolders]) -> None:
        self._lease.finish(verdict)


def note_findings(record: RunRecord, source: Source, outputs: Outputs, found: dict[str, Findings]) -> None:
    engines = outputs.engines
    record.drift_events += [event for findings in found.values() for event in findings.events]
    record.profile, record.provenance = found[MAIN].profile, found[MAIN].provenance
    record.quarantined = sum(engine.rejected for engine in engines.values())
    for name, artifact in source.entry.artifacts.items():
        counts = {"schema_ref": artifact.schema_ref, "records": 0, "quarantined": engines[name].rejected}
        record.artifacts[name] = counts | {"provenance": found[name].provenance, "profile": found[name].profile}


def credit_release(record: RunRecord, outputs: Outputs) -> None:
    """A field that held the run is published on a person's word, unlike one that stays blank."""
    for artifact, own in record.by_artifact().items():
        for name, why in outputs.engines[artifact].healer.report.unproven.items():
            if why.holds_the_run and (found := own.provenance.get(name)):
                found |= {"rung": "released", "evidence": [f"checked by {own.decided_by}", *found["evidence"]]}


def note_unchanged(record: RunRecord, previous: RunRecord | None, landed: list[RawFile], is_incremental: bool) -> None:
    record.state = State.UNCHANGED
    record.same_as, record.profile = (previous.run_id, previous.profile) if previous else (None, None)
    earlier = previous.artifacts if previous else {}
    record.artifacts = {name: own | {"records": 0, "quarantined": 0, "provenance": {}} for name, own in earlier.items()}
    same = f"The same bytes and version as run {record.same_as}."
    record.diagnosis = " ".join(filter(None, ["No file is new." if is_incremental else same, absences(landed)]))


def absences(landed: list[RawFile]) -> str | None:
    missing = [file.url for file in landed if file.is_missing]
    return f"Not there, which may_be_missing allows: {listed(missing, most=3)}." if missing else None

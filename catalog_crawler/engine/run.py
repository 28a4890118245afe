"""One run, from its first byte to its verdict: write, audit, publish."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl
from uuid_utils import uuid7

from catalog_crawler.engine.engine import Engine, History
from catalog_crawler.engine.memory import recall, remember
from catalog_crawler.engine.published import LINEAGE, LatestRuns
from catalog_crawler.engine.recovery import follow_commit, recover
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.scope import Lookups
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, listed
from catalog_crawler.spec.extract import Ai
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.database import now
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

_PAGES_READ_TOGETHER = 16
_HOW_TO_RELEASE = (
    " Check the rows with `catalog-crawler preview {source} --run {run}`. If they are right, "
    "`catalog-crawler release {run} --by YOUR_NAME` publishes them; if not, correct the entry or the contract."
)
_HOW_TO_CORRECT = " To try a corrected entry on these files: `catalog-crawler preview {source} --run {run}`."


@dataclass(frozen=True)
class StandIns:
    """For a run that is thrown away: other sources' rows and a model's answers, in place of its workspace's."""

    lookups: Lookups
    door: Door


class Run:
    """The caller holds the source's lock.

    `original` is the run whose bytes are being read again, if any. `released_by` is the person who vouches for it:
    a held run is then published under its own id.
    """

    def __init__(
        self,
        workspace: Workspace,
        version: Version,
        policy: Policy,
        original: RunRecord | None = None,
        *,
        stand_ins: StandIns | None = None,
        released_by: str | None = None,
        window: str | None = None,
    ) -> None:
        recover(workspace, version.name)
        self.workspace, self.source, runs, started = workspace, version.source, workspace.ledger.runs, now()
        collected = original.collected_at if original else started
        self.record = RunRecord(
            str(uuid7()), version.name, version.number, version.schema_ref, State.RUNNING, started, collected
        )
        self.record.window = original.window if original else window
        self.record.replaces = original.run_id if original and original.state == State.PUBLISHED else None
        self._resumes = bool(released_by and original and original.state == State.QUARANTINED)
        if original and self._resumes:
            self.record.run_id, self.record.started_at = original.run_id, original.started_at
        if released_by:
            self.record.decision, self.record.decided_by = "released", released_by
        self.folders = workspace.folders(self.record)
        self._joined = LatestRuns(workspace, self.source)
        history = History(
            runs.last_published(version.name, before=collected, with_rows=True),
            runs.last_fetched(version.name, before=collected),
        )
        door = stand_ins.door if stand_ins else Door(workspace.ledger, policy, version.name, self.record.run_id)
        memory = recall(workspace.ledger, self.source, policy, door)
        memory.trusts_optional = bool(released_by and self.record.replaces)
        self.lookups: Lookups = stand_ins.lookups if stand_ins else self._joined
        self.engine = Engine(self.source, self.lookups, history, memory)
        # With a repair accepted or revoked, or under another policy, the same bytes may give other rows.
        self._healing_rules = [policy.healing.apply, *workspace.ledger.repairs.decisions(version.name)]
        self._previous = None if original else runs.last_published(version.name)
        self._is_incremental = self.source.entry.is_incremental
        earlier = workspace.folders(self._previous).raw.files() if self._previous and not self._is_incremental else []
        self.previous_files = [file for file in earlier if file.is_data]
        self.files: list[RawFile] = []
        self.fetched_all = False
        self.error: CatalogCrawlerError | None = None
        self._unread: list[RawFile] = []
        self._landed: list[RawFile] = []
        self._same_so_far = self._could_repeat()
        self._staged = self._parts = 0
        self._staged_all = self._sealed = False
        runs.start(self.record, again=self._resumes)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Whatever goes wrong inside ends the run with a diagnosis. The first cause is the one that is kept."""
        try:
            yield
        except CatalogCrawlerError as error:
            self.error = self.error or error
        except OSError as error:
            place = f" {error.filename}" if error.filename else f" below {self.workspace.data}"
            advice = "Check the free space and the permissions, then run again."
            self.error = self.error or CatalogCrawlerError(f"Cannot write{place}: {error.strerror or error}. {advice}")
        except (Exception, pl.exceptions.PanicException) as error:
            logger.exception("A fault in catalog-crawler ended a run of %s", self.source.name)
            cause = f"A fault in catalog-crawler ended the run: {error!r:.300}. Please report it, with the log."
            self.error = self.error or CatalogCrawlerError(cause)

    def arrived(self, file: RawFile) -> list[RawFile]:
        """The files to read now. None are while all repeat the last published run, which may spare reading them."""
        index = len(self.files)
        self.files.append(file)
        self._unread.append(file)
        self._same_so_far &= index < len(self.previous_files) and self.previous_files[index].sha256 == file.sha256
        # Little is left to do for a page that was examined on arrival, so several make one trip to the reading thread.
        can_wait = self.engine.healer.has_examined(file.path) and len(self._unread) < _PAGES_READ_TOGETHER
        return [] if self._same_so_far or can_wait else self.unread()

    def unread(self) -> list[RawFile]:
        files, self._unread = self._unread, []
        return files

    @property
    def is_unchanged(self) -> bool:
        if self._is_incremental:
            return self.fetched_all and not self.files
        return self.fetched_all and self._same_so_far and len(self.files) == len(self.previous_files)

    @property
    def examines_on_arrival(self) -> bool:
        # A page that turns out to be no data would wait in memory for ever.
        reads_every_page = not (self._is_incremental or self.source.entry.discovery.detail)
        return reads_every_page and not self._same_so_far and not self.error and self.engine.healer.examines_on_arrival

    def stage(self, number: int, rows: pl.DataFrame, rejects: list[pl.DataFrame], *, last: bool) -> None:
        if number != self._staged:
            raise CatalogCrawlerError("An item pipeline dropped or reordered a batch of rows. Remove or mend it.")
        for frame in rejects:
            self.folders.set_aside(frame)
        if len(rows) or (last and not self._parts):
            collected = pl.lit(datetime.fromisoformat(self.record.collected_at), LINEAGE["_collected_at"])
            stamped = rows.with_columns(_run_id=pl.lit(self.record.run_id), _collected_at=collected)
            self.folders.stage(self._parts, stamped.select(pl.exclude(*LINEAGE), *LINEAGE))
            self._parts += 1
        self._staged, self._staged_all = self._staged + 1, last

    def count_records(self, rows: pl.DataFrame) -> None:
        counts = dict(rows["_raw_file"].rle().struct.unnest().group_by("value").sum().iter_rows())
        for file in self.files if counts else ():
            file.records += counts.get(file.path.name, 0)

    def seal_raw(self, landed: list[RawFile]) -> None:
        """`landed` is every body that arrived: also an error page, or a last page that only marked the end."""
        self._landed = landed
        if self.is_unchanged and not self.error:
            # The published run has these bytes already.
            shutil.rmtree(self.folders.raw.path, ignore_errors=True)
            return
        joined = [[name, ref, run.run_id] for (name, ref), run in self._joined.runs.items() if run]
        about: dict[str, object] = {"source": self.source.name, "run_id": self.record.run_id, "joined": joined}
        about |= {"answers": dict(answers)} if (answers := self.engine.healer.memory.door.answers) else {}
        self.folders.raw.seal(landed, complete=self.fetched_all, **about)
        self._sealed = True

    def conclude(self) -> RunRecord:
        record = self.record
        record.files, record.bytes = len(self.files), sum(file.size for file in self.files)
        record.finished_at, record.fingerprint = now(), self._fingerprint()
        if self.is_unchanged and not self.error:
            return self._close_unchanged()
        with self.guarded():
            self._audit()
        if not self.error:
            verdict = replace(record, state=State.PUBLISHED, records=self.engine.records, diagnosis=self._absences())
            with self.guarded():
                if self._is_incremental:
                    self.workspace.ledger.items.record(verdict, self._landed)
                self.folders.publish(verdict)
            if not self.error:
                self.record = verdict
                follow_commit(self.workspace, verdict)
                return verdict
        return self._close_unpublished()

    def _audit(self) -> None:
        if not self.error and not (self.fetched_all and self._staged_all and self._sealed):
            raise CatalogCrawlerError("The run was stopped before its end. Nothing was published; run it again.")
        if self.error and not isinstance(self.error, Held):
            return
        findings, record = self.engine.findings(complete=not self.error), self.record
        record.drift_events, record.profile, record.provenance = findings.events, findings.profile, findings.provenance
        record.quarantined = self.engine.rejected
        is_waived = record.decision == "released" and findings.is_releasable
        objections = [*([str(self.error)] if self.error else []), *([] if is_waived else findings.objections)]
        if objections := list(dict.fromkeys(objections)):
            more = f" And {len(objections) - 3} more." if len(objections) > 3 else ""
            advice = _HOW_TO_RELEASE if findings.is_releasable else _HOW_TO_CORRECT
            self.error = Held(" ".join(objections[:3]) + more + advice.format(source=record.source, run=record.run_id))
        elif is_waived:
            self._credit_release()
        remember(self.workspace.ledger, self.engine.healer, record, publishes=not self.error)

    def _credit_release(self) -> None:
        """A field that held the run is published on a person's word, unlike one that stays blank."""
        for name, why in self.engine.healer.report.unproven.items():
            if why.holds_the_run and (found := self.record.provenance.get(name)):
                found |= {"rung": "released", "evidence": [f"checked by {self.record.decided_by}", *found["evidence"]]}

    def _absences(self) -> str | None:
        missing = [file.url for file in self._landed if file.is_missing]
        return f"Not there, which may_be_missing allows: {listed(missing, most=3)}." if missing else None

    def _close_unchanged(self) -> RunRecord:
        record, previous = self.record, self._previous
        record.state = State.UNCHANGED
        record.same_as, record.profile = (previous.run_id, previous.profile) if previous else (None, None)
        same = f"The same bytes and version as run {record.same_as}."
        record.diagnosis = " ".join(
            filter(None, ["No file is new." if self._is_incremental else same, self._absences()])
        )
        self.workspace.ledger.runs.finish(record)
        return record

    def _close_unpublished(self) -> RunRecord:
        record = self.record
        record.state = State.QUARANTINED if isinstance(self.error, Held) or self._resumes else State.FAILED
        record.diagnosis, record.decision, record.decided_by = str(self.error), None, None
        # The ledger has the diagnosis too, so a disk that is full must not keep it from being told.
        with suppress(OSError):
            if record.state == State.QUARANTINED:
                self.folders.hold(record)
        with suppress(OSError):
            self.folders.discard_unpublished()
        self.workspace.ledger.runs.finish(record)
        return record

    def _could_repeat(self) -> bool:
        if self._previous is None or self._is_incremental or self.source.entry.discovery.snapshot_on_pull:
            return False
        # A model that was down or over its budget may answer now.
        may_gain_rows = self._previous.quarantined and any(isinstance(f.extract, Ai) for f in self.source.fields)
        return not may_gain_rows and self._previous.fingerprint == self._fingerprint()

    def _fingerprint(self) -> str:
        """Of all that the rows depend on besides the bytes."""
        joined = [run and run.run_id for run in self._joined.runs.values()]
        inputs = [self.source.checksum, *joined, *self._healing_rules]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

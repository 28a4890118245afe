"""One run, from its first byte to its verdict: write, audit, publish."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl
from uuid_utils import uuid7

from catalog_crawler.engine import bookkeeping
from catalog_crawler.engine.curation import curate
from catalog_crawler.engine.engine import History
from catalog_crawler.engine.memory import recall, remember
from catalog_crawler.engine.outputs import Outputs, Row
from catalog_crawler.engine.published import LatestRuns, with_accepted, with_lineage
from catalog_crawler.engine.recovery import recover, replaced_by
from catalog_crawler.healing.healer import Memory
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.scope import Lookups
from catalog_crawler.spec.artifact_rules import declared
from catalog_crawler.spec.errors import CatalogCrawlerError, Held
from catalog_crawler.spec.extract import Ai, FileName, Param, Url
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.witness import strictest
from catalog_crawler.storage.database import now
from catalog_crawler.storage.errors import Fenced
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

if TYPE_CHECKING:
    from catalog_crawler.engine.witnessed.hearing import Hearing
    from catalog_crawler.storage.leases import Lease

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


def _place_in_flow(file: RawFile) -> list[object]:
    return [*file.artifacts, *map(tuple, file.ancestors)]


class Run:
    """The caller holds the source's lock.

    `original` is the run whose bytes are being read again, if any. `released_by` is the person who vouches for it:
    a held run is then published under its own id. With a `lease` it is an attempt at a queued run, and needs the lock
    only until it has begun.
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
        arguments: Mapping[str, str] = {},
        lease: "Lease | None" = None,
        is_recovered: bool = False,
    ) -> None:
        if not is_recovered:
            recover(workspace, version.name)
        self.books = bookkeeping.LeasedBooks(workspace, lease) if lease else bookkeeping.Books(workspace)
        self.workspace, self.source, runs, started = workspace, version.source, workspace.ledger.runs, now()
        collected = original.collected_at if original else started
        self.record = RunRecord(
            str(uuid7()), version.name, version.number, version.schema_ref, State.RUNNING, started, collected
        )
        self.books.name(self.record)
        self.record.window = original.window if original else window
        self.record.arguments = original.arguments if original else declared(self.source.entry) | dict(arguments)
        self.record.replaces = original.run_id if original and original.state == State.PUBLISHED else None
        self._held = original if released_by and original and original.state == State.QUARANTINED else None
        if original and self._held:
            self.record.route, self.record.paid_requests = original.route, original.paid_requests
            self.record.run_id, self.record.started_at = original.run_id, original.started_at
            self.record.witness, self.record.attempt = original.witness, original.attempt
        if released_by:
            self.record.decision, self.record.decided_by = "released", released_by
        self.folders = workspace.folders(self.record)
        if self._held:
            self.folders.reopen()
        self._joined = LatestRuns(workspace, self.source)
        self._previous = last_good = None if original else runs.last_published(version.name)
        if original or (last_good and not (last_good.records and last_good.collected_at < collected)):
            last_good = runs.last_published(version.name, before=collected, with_rows=True)
        history = History(last_good, runs.last_fetched(version.name, before=collected))
        door = stand_ins.door if stand_ins else Door(workspace.ledger, policy, version.name, self.record.run_id)

        def memory_of(output: Source) -> Memory:
            memory = recall(workspace.ledger, output, policy, door)
            return replace(memory, trusts_optional=bool(released_by and self.record.replaces))

        self.lookups: Lookups = stand_ins.lookups if stand_ins else self._joined
        self.outputs = Outputs(self.source, self.lookups, history, memory_of, self.record.arguments)
        # That of the entry's own container and fields, which is also how discovery sees a page.
        self.engine = self.outputs.engines[MAIN]
        self.hooks = self.engine.extraction.hooks
        self.record.hooks = {name: hook.release for name, hook in self.outputs.installed.items()}
        plans = [engine.extraction.plan for engine in self.outputs.engines.values()]
        extracts = [pair for plan in plans for pair in plan.located.items()]
        self._params_read = [extract.name or name for name, extract in extracts if isinstance(extract, Param)]
        self._reads_names = any(isinstance(extract, Url | FileName) for _, extract in extracts)
        # With a repair accepted or revoked, or under another policy, the same bytes may give other rows.
        self._healing_rules = [policy.healing.apply, *workspace.ledger.repairs.decisions(version.name)]
        self._is_incremental = self.source.entry.is_incremental
        earlier = workspace.folders(self._previous).raw.listed() if self._previous and not self._is_incremental else []
        self.previous_files = [file for file in earlier if file.is_data]
        self.files: list[RawFile] = []
        self.fetched_all = False
        self.error: CatalogCrawlerError | None = None
        self._unread: list[RawFile] = []
        self._landed: list[RawFile] = []
        self._same_so_far = self._could_repeat()
        self._staged, self._parts = 0, Counter[str]()
        self._unfinished, self._sealed = set(self.source.outputs), False
        self.hearing: Hearing | None = None
        if not stand_ins and (terms := strictest(policy.witness, self.source.entry.witness)):
            from catalog_crawler.engine.witnessed import hearing

            self.hearing = hearing.Hearing(terms, workspace, self.record, self.outputs, original)
        self.books.start(self.record, again=bool(self._held))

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

    def records(self, artifact: str, file: RawFile) -> list[Row]:
        """What an artifact reads in a file that has landed, as text. It blocks, so call it in a thread."""
        return self.outputs.records(artifact, file)

    def arrived(self, file: RawFile) -> list[RawFile]:
        """The files to read now. None are while all repeat the last published run, which may spare reading them."""
        index = len(self.files)
        self.files.append(file)
        self._unread.append(file)
        self._same_so_far &= index < len(self.previous_files) and self._reads_alike(self.previous_files[index], file)
        # Little is left to do for a page that was examined on arrival, so several make one trip to the reading thread.
        can_wait = self.engine.healer.has_examined(file.path) and len(self._unread) < _PAGES_READ_TOGETHER
        return [] if self._same_so_far or can_wait else self.unread()

    def _reads_alike(self, earlier: RawFile, file: RawFile) -> bool:
        """The same bytes give other rows under another parent, or where a field reads their address or parameters."""
        if self.source.entry.flow and _place_in_flow(earlier) != _place_in_flow(file):
            return False
        return earlier.sha256 == file.sha256 and self._known_of(earlier) == self._known_of(file)

    def _known_of(self, file: RawFile) -> list[str | None]:
        return [*map(file.values.get, self._params_read), *((file.url, file.given_name) if self._reads_names else ())]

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
        entry = self.source.entry
        reads_every_page = not (self._is_incremental or entry.discovery.detail or entry.flow or entry.hooks.pre_extract)
        return reads_every_page and not self._same_so_far and not self.error and self.engine.healer.examines_on_arrival

    def stage(
        self, number: int, rows: pl.DataFrame, rejects: list[pl.DataFrame], *, last: bool, artifact: str = MAIN
    ) -> None:
        if number != self._staged:
            raise CatalogCrawlerError("An item pipeline dropped or reordered a batch of rows. Remove or mend it.")
        for frame in rejects:
            self.folders.set_aside(frame)
        output = self.source.outputs[artifact]
        if not output.is_working and (len(rows) or (last and not self._parts[artifact])):
            self.folders.stage(self._parts[artifact], with_lineage(rows, self.record), artifact, output.contract.ref)
            self._parts[artifact] += 1
        self._staged += 1
        self._unfinished -= {artifact} if last else set()

    def count_records(self, rows: pl.DataFrame) -> None:
        counts = dict(rows["_raw_file"].rle().struct.unnest().group_by("value").sum().iter_rows())
        for file in self.files if counts else ():
            file.records += counts.get(file.path.name, 0)

    def seal_raw(self, landed: list[RawFile]) -> None:
        """`landed` is every body that arrived: also an error page, or a last page that only marked the end."""
        self._landed = landed
        if self._held and self.error:
            # The manifest of the held run still holds.
            return
        if self.is_unchanged and not self.error:
            # The published run has these bytes already.
            self.folders.discard_raw()
            return
        joined = [[name, ref, run.run_id] for (name, ref), run in self._joined.runs.items() if run]
        about: dict[str, object] = {"source": self.source.name, "run_id": self.record.run_id, "joined": joined}
        about |= {"arguments": self.record.arguments} if self.record.arguments else {}
        about |= {"answers": dict(answers)} if (answers := self.engine.healer.memory.door.answers) else {}
        self.folders.raw.seal(landed, complete=self.fetched_all, **about)
        self._sealed = True

    def conclude(self) -> RunRecord:
        record = self.record
        record.files, record.bytes = len(self.files), sum(file.size for file in self.files)
        record.finished_at, record.fingerprint = now(), self._fingerprint()
        if self.is_unchanged and not self.error:
            bookkeeping.note_unchanged(record, self._previous, self._landed, self._is_incremental)
            self.books.finish(record)
            return record
        with self.guarded():
            self._audit()
            if not self.error:
                curate(self)
        if not self.error:
            absences = bookkeeping.absences(self._landed)
            verdict = replace(record, state=State.PUBLISHED, records=self.engine.records, diagnosis=absences)
            verdict.artifacts = {
                name: own | {"records": self.outputs.engines[name].records} for name, own in record.artifacts.items()
            }
            with self.guarded():
                if self._is_incremental:
                    self.books.ledger.items.record(verdict, self._landed)
                replaced = replaced_by(self.workspace, verdict)
                self.folders.publish(verdict, lambda: self.books.require_right(record))
            if not self.error:
                self.record = verdict
                self.books.follow_commit(verdict, replaced)
                return verdict
        return self._close_unpublished()

    def _audit(self) -> None:
        if not self.error and not (self.fetched_all and not self._unfinished and self._sealed):
            raise CatalogCrawlerError("The run was stopped before its end. Nothing was published; run it again.")
        if self.error and not isinstance(self.error, Held):
            return
        if self._held and not self.error:
            self.folders.renew_rejects()
        found, record = self.outputs.findings(complete=not self.error), self.record
        bookkeeping.note_findings(record, self.source, self.outputs, found)
        is_releasable = all(findings.is_releasable for findings in found.values())
        is_waived = record.decision == "released" and is_releasable
        objections = [str(self.error)] if self.error else []
        if self.hearing and not self.error:
            objections += self.hearing.close(is_released=is_waived and bool(self._held))
        objections += [] if is_waived else [why for findings in found.values() for why in findings.objections]
        if objections := list(dict.fromkeys(objections)):
            more = f" And {len(objections) - 3} more." if len(objections) > 3 else ""
            advice = _HOW_TO_RELEASE if is_releasable else _HOW_TO_CORRECT
            # With nothing but a block page, there is nothing to preview.
            advice = advice if any(file.is_data for file in self._landed) else ""
            self.error = Held(" ".join(objections[:3]) + more + advice.format(source=record.source, run=record.run_id))
        elif is_waived:
            bookkeeping.credit_release(record, self.outputs)
        for engine in self.outputs.engines.values():
            remember(self.books.ledger, engine.healer, record, publishes=not self.error)

    def _close_unpublished(self) -> RunRecord:
        record = self.record
        if self._held and self.error and not isinstance(self.error, Held):
            raise self._left_held(self._held)
        if isinstance(self.error, Held) and not (self._sealed or self._held):
            self.error = CatalogCrawlerError(f"{self.error} Its files could not be stored, so run it again.")
        record.state = State.QUARANTINED if isinstance(self.error, Held) else State.FAILED
        record.diagnosis, record.decision, record.decided_by = str(self.error), None, None
        # The ledger has the diagnosis too, so a disk that is full must not keep it from being told.
        with suppress(OSError):
            if record.state == State.QUARANTINED:
                self.books.require_right(record)
                self.folders.hold(record)
        with suppress(OSError):
            self.folders.discard_unpublished()
        self.books.finish(record, self.error)
        return record

    def _left_held(self, held: RunRecord) -> CatalogCrawlerError:
        """A release that broke down says nothing about the run, whose diagnosis and evidence stay as they were."""
        self.books.require_right(held)
        if not isinstance(self.error, Fenced):
            with suppress(OSError):
                self.folders.discard_unpublished()
            self.books.finish(held)
        return CatalogCrawlerError(f"Run {held.run_id} was not released. {self.error}")

    def _could_repeat(self) -> bool:
        if self._previous is None or self._is_incremental or self.source.entry.discovery.snapshot_on_pull:
            return False
        # A model that was down or over its budget may answer now.
        fields = [field for output in self.source.outputs.values() for field in output.fields]
        may_gain_rows = self._previous.quarantined and any(isinstance(field.extract, Ai) for field in fields)
        return not may_gain_rows and self._previous.fingerprint == self._fingerprint()

    def _fingerprint(self) -> str:
        """Of all that the rows depend on besides the bytes."""
        joined = [run and run.run_id for run in self._joined.runs.values()]
        # Records that a review accepts there are added to a run without changing its id.
        for run in filter(None, self._joined.runs.values()):
            joined += [linked.run_id for linked in with_accepted(self.workspace, [run])[1:]]
        inputs = [self.source.checksum, *joined, *self._healing_rules, self.record.arguments, self.record.hooks]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

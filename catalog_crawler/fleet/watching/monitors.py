"""The Spidermon monitors of a finished run. They alert; whether it is published was decided before."""

from collections.abc import Iterator, Mapping
from statistics import median_high, median_low
from typing import Any, ClassVar, NamedTuple

from spidermon import Monitor

from catalog_crawler.fleet.watching.history import History, Tally, tallies
from catalog_crawler.fleet.watching.verdicts import WHOLE, Verdict
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.monitoring import Monitors
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.wording import counted
from catalog_crawler.storage.incidents import Incident
from catalog_crawler.storage.runs import Event, RunRecord, State

# Among fewer rows or errors than these, shares swing by chance.
_FEWEST_ROWS = 10
_FEWEST_ERRORS = 3
_LASTING_DRIFT = {
    "new_column": "{} is a column that nothing reads.",
    "missing_column": "{} is missing, or cannot be proven, and is published blank.",
    "type_widened": "{} has values that its type cannot hold.",
}
_REPAIRS = ("selector_repaired", "repair_pending")
NONE_TO_REVIEW = "No record waits for review."
_STATUS_COUNT = "downloader/response_status_count/"

Troubles = Iterator[tuple[str, str]]


class Terms(NamedTuple):
    """All that the monitors need of an entry. The watcher keeps this much of each."""

    owner: str
    limits: Monitors
    is_series: bool
    # Whether a run has as many rows as happen to be new.
    is_increment: bool
    is_reviewed: bool

    @classmethod
    def of(cls, entry: Entry) -> "Terms":
        is_increment = entry.is_incremental or entry.discovery.parameter_with("high_water") is not None
        return cls(entry.owner, entry.monitors, entry.is_series, is_increment, entry.review is not None)


class Examined(NamedTuple):
    record: RunRecord
    terms: Terms
    incidents: list[Incident]
    # Only a published run has one.
    history: History | None
    # What the fleet adds to the next step after a failure.
    advice: str
    # This run's records that went to review, which it counts as quarantined, and the source's that still wait.
    sent_to_review: int
    unreviewed: int


class RunMonitor(Monitor):  # type: ignore[misc]
    """`troubles` gives each subject that is in trouble, with a sentence about it."""

    kind: ClassVar[str]
    next_step: ClassVar[str]
    recovery: ClassVar[str] = ""
    judges: ClassVar[tuple[State, ...]] = (State.PUBLISHED,)
    is_quiet: ClassVar[bool] = False
    is_notice: ClassVar[bool] = False
    is_waived_by_release: ClassVar[bool] = True
    verdict: Verdict | None = None

    def init_data(self, data: Any) -> None:
        super().init_data(data)
        self.examined: Examined = data.examined
        self.record, self.limits = self.examined.record, self.examined.terms.limits

    def applies(self) -> bool:
        return self.record.state in self.judges and self.kind not in self.limits.ignore

    def test_run(self) -> None:
        if not self.applies():
            self.skipTest("not for this run")
        troubles, names = dict(self.troubles()), {"source": self.record.source, "run": self.record.run_id}
        if troubles and self.record.decision == "released" and self.is_waived_by_release:
            self.skipTest("a person has checked these rows")
        advice = "" if "dlq retry" in (self.record.diagnosis or "") else self.examined.advice
        next_step = self.next_step.format(**names, advice=advice)
        self.verdict = Verdict(self.kind, troubles, next_step, self.resolution(), self.is_quiet, self.is_notice)
        if troubles:
            self.fail(" ".join(troubles.values()))

    def troubles(self) -> Troubles:
        raise NotImplementedError

    def resolution(self) -> str:
        return self.recovery.format(run=self.record.run_id)

    def compared(self) -> Iterator[tuple[str, Tally, list[Tally]]]:
        """Each artifact, with what it was like in earlier runs."""
        since = min(
            (incident.since for incident in self.examined.incidents if incident.kind == self.kind), default=None
        )
        usual = self.examined.history.usual(since) if self.examined.history else []
        for artifact, tally in tallies(self.record).items():
            yield artifact, tally, [run[artifact] for run in usual if artifact in run]


class Failed(RunMonitor):
    kind, state = "failed", State.FAILED
    next_step = (
        "`catalog-crawler show {run}` has the details. Until a run succeeds, "
        "consumers keep the last published rows.{advice}"
    )

    def applies(self) -> bool:
        if self.record.state not in (State.PUBLISHED, State.UNCHANGED):
            return bool(self.record.state == self.state)
        # While a dead letter is retried, the latest run to have ended is one from before the failure.
        return not any(
            i.kind == "failed" == self.kind and i.since > self.record.collected_at for i in self.examined.incidents
        )

    def troubles(self) -> Troubles:
        if self.record.state == self.state:
            yield WHOLE, self.record.diagnosis or "No cause was recorded."

    def resolution(self) -> str:
        record = self.record
        if record.state != State.PUBLISHED:
            return f"Run {record.run_id} found the published rows up to date.{self.examined.advice}"
        how = f", released by {record.decided_by}," if record.decided_by else ""
        return f"Run {record.run_id}{how} published {counted(record.records, 'row')}.{self.examined.advice}"


class Held(Failed):
    kind, state = "held", State.QUARANTINED
    next_step = "`catalog-crawler show {run}` has the evidence. Consumers keep the last published rows."

    def resolution(self) -> str:
        is_later = any(i.kind == self.kind and i.since < self.record.collected_at for i in self.examined.incidents)
        gap = f" Runs that are still held leave a gap in the series: see `catalog-crawler runs {self.record.source}`."
        return super().resolution() + (gap if is_later and self.examined.terms.is_series else "")


class RowCount(RunMonitor):
    kind, recovery = "row_count", "Run {run} has as many rows as is usual now."
    next_step = (
        "The rows are published. Compare `catalog-crawler preview {source} --run {run}` with the source. "
        "If such swings are normal, set monitors.max_row_drop, max_row_rise or min_rows in the entry."
    )

    def troubles(self) -> Troubles:
        limits, is_whole = self.limits, not (self.examined.terms.is_increment or self.record.window)
        drop = (0.5 if is_whole else 1) if limits.max_row_drop is None else limits.max_row_drop
        rise = (3 if is_whole else None) if limits.max_row_rise is None else limits.max_row_rise
        for artifact, tally, earlier in self.compared():
            rows, counts = tally.rows, [run.rows for run in earlier] or [tally.rows]
            # Between two middle values, the nearer one is the measure.
            usual = min(max(rows, median_low(counts)), median_high(counts))
            has = f"{'The run' if artifact == MAIN else artifact} has {counted(rows, 'row')}"
            is_fall = rows < usual * (1 - drop) and (usual >= _FEWEST_ROWS or limits.max_row_drop is not None)
            is_rise = rise is not None and rows > max(usual, _FEWEST_ROWS) * (1 + rise)
            if artifact == MAIN and rows < limits.min_rows:
                yield artifact, f"{has}; monitors.min_rows is {limits.min_rows:,}."
            elif is_fall or is_rise:
                yield artifact, f"{has}, where {usual:,} are usual."


class Coverage(RunMonitor):
    kind, recovery = "coverage", "In run {run} the fields are as full as is usual now."
    next_step = (
        "The rows are published. `catalog-crawler show {run}` says how each field was read. If the source has "
        "moved the value, correct the entry; if blanks are normal, set monitors.max_coverage_drop or min_coverage."
    )

    def applies(self) -> bool:
        return super().applies() and self.record.records > 0

    def troubles(self) -> Troubles:
        # The drift monitor tells of these.
        missing = {name for kind, name in _lasting_drift(self.record) if kind == "missing_column"}
        fields = set()
        for artifact, tally, earlier in self.compared():
            for field, share in tally.coverage.items():
                fields.add(name := _named(artifact, field))
                shares = [run.coverage[field] for run in earlier if field in run.coverage] or [share]
                usual, filled = median_low(shares), f"{name} is filled in {share:.0%} of {tally.rows:,} rows"
                is_telling = tally.rows >= _FEWEST_ROWS or (share == 0 and min(shares) == 1)
                # Which fields an element has depends on its type, and on its file's.
                is_telling &= not (artifact == MAIN and self.record.schema_ref == DOCUMENT)
                if share < (least := self.limits.min_coverage.get(name, 0)):
                    yield name, f"{filled}; monitors.min_coverage asks for {least:.0%}."
                elif is_telling and usual - share > self.limits.max_coverage_drop + 1e-9 and name not in missing:
                    yield name, f"{filled}, where {usual:.0%} is usual."
        for name in self.limits.min_coverage.keys() - fields:
            yield name, f"monitors.min_coverage names {name}, of which the run has no values."


class Rejects(RunMonitor):
    kind, recovery = "rejects", "In run {run} few rows or none were rejected."
    next_step = (
        "The other rows are published. `catalog-crawler show {run}` gives the reasons. Correct the entry and "
        "`catalog-crawler reprocess {source}`, or raise monitors.max_rejected_share."
    )

    def troubles(self) -> Troubles:
        rejected = self.record.quarantined - self.examined.sent_to_review
        allowed = self.limits.max_rejected_share
        total = rejected + sum(tally.rows for tally in tallies(self.record).values())
        if rejected > allowed * total + 1e-9:
            yield MAIN, f"{rejected:,} of {total:,} rows were rejected, which is more than {allowed * 100:g}%."


class Review(RunMonitor):
    kind, is_quiet, is_waived_by_release = "review", True, False
    next_step, recovery = "`catalog-crawler review list {source}` shows them.", NONE_TO_REVIEW

    def troubles(self) -> Troubles:
        if waiting := self.examined.unreviewed:
            yield WHOLE, f"Records of low confidence are left out until a person has seen them: {waiting:,} so far."


class Drift(RunMonitor):
    kind, recovery = "drift", "In run {run} the source fits its contract in that respect."
    next_step = (
        "The rows are published. `catalog-crawler show {run}` has the details. "
        "Bring the entry or the contract up to date, or choose another response under on_drift."
    )

    def troubles(self) -> Troubles:
        told = {(e.kind, _named(e.artifact, e.field)): e.detail for e in self.record.drift_events}
        for kind, name in _lasting_drift(self.record):
            yield f"{kind} {name}", told.get((kind, name)) or _LASTING_DRIFT[kind].format(name)


class Change(RunMonitor):
    """Events that are seen once, such as another spelling of dates, or another route."""

    kind, is_notice = "change", True
    next_step = "Nothing was held. `catalog-crawler show {run}` has the details."

    def applies(self) -> bool:
        return self.record.state in (State.PUBLISHED, State.UNCHANGED) and "drift" not in self.limits.ignore

    def troubles(self) -> Troubles:
        for event in self.record.drift_events:
            if event.kind not in (*_LASTING_DRIFT, *_REPAIRS) and event.response != "fail":
                yield f"{event.kind} {_named(event.artifact, event.field)}", _detail(event)


class Repair(RunMonitor):
    kind, is_notice, judges = "repair", True, (State.PUBLISHED, State.QUARANTINED)
    is_waived_by_release = False
    next_step = (
        "Check the evidence. `catalog-crawler repairs accept` confirms the repair, `promote` writes it into the "
        "entry, and `revoke` takes it back."
    )

    def troubles(self) -> Troubles:
        return ((event.detail, _detail(event)) for event in self.record.drift_events if event.kind in _REPAIRS)


class HttpErrors(RunMonitor):
    kind, judges = "http_errors", (State.PUBLISHED, State.UNCHANGED)
    recovery = "The requests of run {run} met few errors or none."
    next_step = "Retries made up for them. If the site is overloaded, lower politeness.max_rps in the entry."

    def applies(self) -> bool:
        return super().applies() and "downloader/request_count" in self.data.stats

    def troubles(self) -> Troubles:
        stats: Mapping[str, Any] = self.data.stats
        statuses = {key.removeprefix(_STATUS_COUNT): n for key, n in stats.items() if key.startswith(_STATUS_COUNT)}
        errors = {f"HTTP {status}": n for status, n in sorted(statuses.items()) if status == "429" or status >= "500"}
        errors["no answer"] = stats.get("downloader/exception_count", 0)
        count, requests = sum(errors.values()), stats["downloader/request_count"]
        if count >= _FEWEST_ERRORS and count > self.limits.max_http_error_share * requests:
            kinds = ", ".join(f"{n:,} with {what}" for what, n in errors.items() if n)
            yield MAIN, f"{count:,} of {requests:,} requests failed: {kinds}."


def _lasting_drift(record: RunRecord) -> Iterator[tuple[str, str]]:
    profiles = {MAIN: record.profile} | {name: own["profile"] for name, own in record.artifacts.items()}
    for artifact, profile in profiles.items():
        for kind, field in profile["drift"] if profile else ():
            if kind in _LASTING_DRIFT:
                yield kind, _named(artifact, field)


def _named(artifact: str, field: str) -> str:
    return field if artifact == MAIN else f"{artifact}.{field}"


def _detail(event: Event) -> str:
    return event.detail if event.artifact == MAIN else f"Artifact {event.artifact}: {event.detail}"


MONITORS = (Failed, Held, RowCount, Coverage, Rejects, Review, Drift, Change, Repair, HttpErrors)

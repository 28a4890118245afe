"""The engine: reads an artifact from a run's files, checks the rows, and says whether they may be published."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from catalog_crawler.checking.checker import Checked, Checker
from catalog_crawler.checking.drift import Drift, compare
from catalog_crawler.checking.profile import FieldProfile
from catalog_crawler.engine.assembly import Assembly
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.healing.field_gate import ROWS
from catalog_crawler.storage.runs import Event, RunRecord


@dataclass(frozen=True)
class History:
    """What earlier runs left for this one to be compared with."""

    last_good: RunRecord | None = None
    last_fetched: RunRecord | None = None

    def of(self, artifact: str) -> "History":
        good, fetched = (run and run.of(artifact) for run in (self.last_good, self.last_fetched))
        return History(good if good and good.records else None, fetched)


@dataclass
class Findings:
    events: list[Event]
    profile: dict[str, Any]
    provenance: dict[str, Any]
    objections: list[str] = field(default_factory=list)
    # Whether the rows that were read meet the contract, so that a person who has checked them may publish them.
    is_releasable: bool = False


class Engine:
    def __init__(self, extraction: Extraction, history: History, assembly: Assembly | None = None) -> None:
        self.source, self.extraction, self.healer = extraction.plan.source, extraction, extraction.healer
        self._history, self._assembly = history, assembly
        self._checker = Checker(self.source)
        # A query or a hook may publish fewer rows than were read, or more.
        self.records = self.rejected = self._rows_read = 0
        self._assembled: dict[str, int] = {}
        self._first_reject: str | None = None

    def check(
        self, texts: pl.DataFrame | None, rejects: list[pl.DataFrame], delimiter: str | None, *, last: bool
    ) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        checked: Checked = self._checker.check(texts, delimiter, last=last)
        rejects = rejects + ([] if checked.rejects is None or checked.rejects.is_empty() else [checked.rejects])
        rows = checked.rows
        self._rows_read += len(rows) + sum(map(len, rejects))
        if self._assembly:
            self._assembly.add(rows, rejects)
            rows, late = self._assembly.finish(self.extraction.sizes) if last else (rows.clear(), [])
            rejects += late
            self._assembled = {name: rows[name].count() for name in self.source.assembled if name in rows.columns}
        self.records += len(rows)
        self.rejected += sum(map(len, rejects))
        if rejects and self._first_reject is None:
            first = rejects[0].row(0, named=True)
            self._first_reject = f"position {first['_position']} of {first['_raw_file']}: {first['reason']}"
        return rows, rejects

    def findings(self, *, complete: bool) -> Findings:
        """`complete` is false where reading stopped early; only what was seen until then is judged."""
        on_drift = self.source.contract.on_drift
        unproven = self._unproven()
        missing = self.extraction.projection.drift(complete=complete)
        told = {drift.field for drift in unproven}
        drifts = unproven + [drift for drift in missing if drift.kind != "missing_column" or drift.field not in told]
        drifts += [drift for drift in self._changed_values() if drift.field not in told] if complete else []
        drifts = [drift for drift in drifts if drift.response(on_drift) != "ignore"]
        before = self._history.last_fetched
        known = {tuple(pair) for pair in before.profile["drift"]} if before and before.profile else set()
        events = [Event(d.kind, d.field, d.response(on_drift), d.detail) for d in drifts]
        standing = {(drift.kind, drift.field) for drift in drifts}
        # With no rows, or only some, what was known may well still be so.
        standing |= set() if complete and self.records else known
        profiles = {name: profile.stored() for name, profile in self._checker.profiles.items()}
        findings = Findings(
            # An event is raised when a change is first seen; its response applies for as long as it lasts.
            [event for event in events if (event.kind, event.field) not in known],
            {"drift": sorted(standing), "fields": profiles},
            self._provenance(),
        )
        findings.objections += [_objection(event) for event in events if event.response == "fail"]
        findings.objections += filter(None, [self.healer.paging.doubt])
        is_gone = any(drift.kind == "missing_column" and drift.required for drift in missing)
        findings.is_releasable = complete and not is_gone and (self.records > 0 or not self.rejected)
        findings.objections += self._count_objections() if complete and not findings.objections else []
        return findings

    def _unproven(self) -> list[Drift]:
        """To a consumer, a field that cannot be proven is a missing one, so it has that response."""
        found = sorted(self.healer.report.unproven.items(), key=lambda item: item[0] != ROWS)
        return [Drift("missing_column", name, why.diagnosis, why.holds_the_run) for name, why in found]

    def _changed_values(self) -> list[Drift]:
        last_good = self._history.last_good
        # Another contract is a fresh start: its owner has said that the data changed.
        comparable = last_good and last_good.profile and last_good.schema_ref == self.source.contract.ref
        stored = last_good.profile["fields"] if comparable and last_good and last_good.profile else {}
        return [
            drift
            for spec in self.source.fields
            for drift in compare(
                spec,
                self._checker.profiles[spec.name],
                FieldProfile.from_stored(stored[spec.name]) if spec.name in stored else None,
                self._checker.unfit.get(spec.name),
            )
        ]

    def _count_objections(self) -> list[str]:
        checks, total, last_good = self.source.entry.checks, self._rows_read, self._history.last_good
        if self.rejected > checks.max_rejected_share * total + 1e-9 or (self.rejected and not self.records):
            return [
                f"{self.rejected:,} of {total:,} rows were rejected; checks.max_rejected_share allows "
                f"{checks.max_rejected_share:.0%}. The first is at {self._first_reject}."
            ]
        is_up_to_date = self.source.entry.discovery.parameter_with("high_water") is not None
        if not self.records and last_good and not (checks.allow_empty or is_up_to_date):
            return [
                f"The result is empty, but run {last_good.run_id} had {last_good.records:,} rows. "
                "If that is normal for this source, set checks: {allow_empty: true}."
            ]
        return []

    def _provenance(self) -> dict[str, Any]:
        missing, extracts = self.extraction.projection.missing, self.extraction.plan.extracts
        read = {
            name: {
                "strategy": extracts[name].strategy,
                "selector": extracts[name].describe(),
                "rung": "declared",
                "confidence": 0.0 if name in missing and not self._checker.filled[name] else 1.0,
                "filled": self._checker.filled[name],
            }
            | self.healer.report.provenance(name, self.healer.memory.shelf.new)
            for name in self._checker.profiles
        }
        return read | {
            name: {"strategy": extract.strategy, "selector": self.source.nested.get(name, ""), "rung": "declared"}
            | {"confidence": 1.0, "filled": self._assembled.get(name, 0), "evidence": []}
            for name, extract in self.source.assembled.items()
        }


def _objection(event: Event) -> str:
    if event.kind == "missing_column":
        return event.detail
    return f"{event.detail} If that is as it should be, set on_drift.{event.kind} to warn in the contract."

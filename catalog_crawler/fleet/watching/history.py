"""A source's earlier runs, as the measure of what is usual for it."""

from typing import Any, NamedTuple

from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.overview import Counts, Overview
from catalog_crawler.storage.runs import RunRecord

RUNS_COMPARED = 10


class Tally(NamedTuple):
    """One artifact of one run."""

    rows: int
    # By field, the share of the rows that have a value.
    coverage: dict[str, float]


def tallies(run: RunRecord | Counts) -> dict[str, Tally]:
    others = {name: (own["records"], own["provenance"]) for name, own in run.artifacts.items() if own["schema_ref"]}
    return {name: _tally(*own) for name, own in ({MAIN: (run.records, run.provenance)} | others).items()}


def _tally(rows: int, provenance: dict[str, Any]) -> Tally:
    return Tally(rows, {name: min(1, found["filled"] / rows) for name, found in provenance.items()} if rows else {})


class History:
    def __init__(self, overview: Overview, record: RunRecord) -> None:
        self._overview, self._record = overview, record
        self._recent = overview.counts_before(record.source, record.collected_at, RUNS_COMPARED)
        self._usual = self._comparable(self._recent)

    def usual(self, troubled_since: str | None) -> list[dict[str, Tally]]:
        """Runs from the time of an incident are no measure, until there are so many that they are the new normal."""
        good = [run for run in self._recent if troubled_since is None or run.collected_at < troubled_since]
        if troubled_since is None or not good or len(good) == len(self._recent):
            return self._usual
        return self._comparable(self._overview.counts_before(self._record.source, troubled_since, RUNS_COMPARED))

    def _comparable(self, runs: list[Counts]) -> list[dict[str, Tally]]:
        """Another contract is a fresh start, and other parameters or periods ask for other rows."""
        own = self._record
        asked = (own.schema_ref, own.arguments, bool(own.window))
        return [tallies(run) for run in runs if (run.schema_ref, run.arguments, bool(run.window)) == asked]

"""Collects the missing periods of a series, oldest first. What is published stays, so starting again resumes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby

from catalog_crawler.crawling.assignment import Commons
from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
from catalog_crawler.operations.coverage import coverage
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace

# So many in a row mean that something other than the periods is wrong, and the publisher is spared the rest.
MOST_FAILURES = 10


@dataclass
class Backfill:
    windows: list[str]
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def is_hopeless(self) -> bool:
        latest = self.outcomes[-MOST_FAILURES:]
        was_stopped = bool(latest) and not isinstance(latest[-1], RunRecord)
        return was_stopped or (len(latest) == MOST_FAILURES and all(outcome.exit_code for outcome in latest))


def plan_backfill(workspace: Workspace, name: str, start: str, end: str, *, per_run: int, again: bool) -> Backfill:
    due_states = ("missing", "partial", "present") if again else ("missing", "partial")
    windows = []
    for is_due, stretch in groupby(coverage(workspace, name, start, end), lambda period: period.state in due_states):
        labels = [period.period for period in stretch] if is_due else []
        windows += [f"{labels[n]}/{labels[n : n + per_run][-1]}" for n in range(0, len(labels), per_run)]
    return Backfill(windows)


def run_backfill(
    workspace: Workspace, name: str, plan: Backfill, settings: dict[str, str], on_outcome: Callable[[Outcome], None]
) -> None:
    def note(_: str, outcome: Outcome) -> None:
        plan.outcomes.append(outcome)
        on_outcome(outcome)

    assignment = Commons(workspace).assign(name)
    one_at_a_time = crawl_settings(settings | {"CATALOG_CONCURRENT_SOURCES": "1"})
    assignments = [replace(assignment, window=window) for window in plan.windows]
    crawl_all(assignments, one_at_a_time, note, gives_up=lambda: plan.is_hopeless)

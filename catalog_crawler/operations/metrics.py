"""Prometheus metrics. They are read from the ledger, so any one server gives those of the whole fleet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from catalog_crawler.fleet.watching.wording import HEADLINES
from catalog_crawler.operations import status
from catalog_crawler.operations.access import collected
from catalog_crawler.operations.access.gate import Access
from catalog_crawler.spec.monitoring import CHANNELS
from catalog_crawler.storage.outbox import LINEAGE
from catalog_crawler.storage.runs import State

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_QUEUE = {
    "queued": ("queue_waiting_runs", "Runs that wait."),
    "ready": ("queue_ready_runs", "Waiting runs that could start now."),
    "running": ("queue_leased_runs", "Runs that a worker has."),
    "dead_letters": ("dead_letters", "Runs that have used up their attempts."),
    "longest_wait_seconds": ("queue_longest_wait_seconds", "Of the runs that could start now."),
    "lateness_p95_seconds": ("slot_lateness_p95_seconds", "From a slot to its start, in the last 15 minutes."),
    "missed_slots": ("slots_skipped", "In the last 15 minutes."),
}


def exposition(access: Access) -> bytes:
    return generate_latest(_FromLedger(access))


class _FromLedger(Collector):
    def __init__(self, access: Access) -> None:
        self._access = access

    def collect(self) -> Iterator[Metric]:
        sources = collected.statuses(self._access)
        if self._access.caller.sees_all:
            yield from _of_fleet(status.fleet(self._access.workspace, sources))
        yield from _of_sources([source for source in sources if source.health != "retired"])


def _of_fleet(fleet: dict[str, Any]) -> Iterator[Metric]:
    yield _counts("sources", "Approved sources.", "health", status.HEALTHS, fleet["health"])
    yield _counts("runs_last_hour", "Runs made in the last hour.", "state", State, fleet["runs_last_hour"])
    kinds = [kind for kind in HEADLINES if kind not in ("change", "repair", "test")]
    yield _counts("open_incidents", "Sources with an open incident.", "kind", kinds, fleet["incidents"])
    yield _counts("undelivered", "Alerts and events that wait.", "channel", (*CHANNELS, LINEAGE), fleet["undelivered"])
    alive = Counter(member["kind"] for member in fleet["members"] if member["is_alive"])
    yield _counts("members_alive", "Parts of the fleet that answer.", "kind", ("scheduler", "node", "worker"), alive)
    for key, (name, meaning) in _QUEUE.items():
        yield _gauge(name, meaning, [], [([], fleet["queue"][key])])
    yield _gauge("open_breakers", "Sites that are left alone for now.", [], [([], len(fleet["open_breakers"]))])
    yield _gauge(
        "watched_timestamp_seconds", "The watcher's last round.", [], [([], _seconds(fleet["watched_at"]) or 0)]
    )


def _of_sources(sources: list[status.SourceStatus]) -> Iterator[Metric]:
    healthy = [([s.name, s.owner], float(s.health not in status.UNHEALTHY)) for s in sources]
    yield _gauge("source_healthy", "0 if it is failing, held, stale or frozen.", ["source", "owner"], healthy)
    good = [([s.name], _seconds(s.last_good_at)) for s in sources]
    yield _gauge("source_last_success_timestamp_seconds", "Its last good run.", ["source"], good)
    runs = [([s.name], s.last_published) for s in sources if s.last_published]
    for name, meaning, measure in (
        ("source_rows", "In its last published run.", lambda run: run["records"]),
        ("source_rejected_rows", "In its last published run.", lambda run: run["quarantined"]),
        ("source_run_duration_seconds", "Of its last published run.", _duration),
    ):
        yield _gauge(name, meaning, ["source"], [(labels, measure(run)) for labels, run in runs])


def _counts(name: str, meaning: str, label: str, keys: Iterable[str], counts: dict[str, int]) -> Metric:
    """With the zeros, since a rule cannot tell a series that is absent from one that was never there."""
    return _gauge(name, meaning, [label], [([str(key)], counts.get(key, 0)) for key in keys])


def _gauge(name: str, meaning: str, labels: list[str], samples: Iterable[tuple[list[str], float | None]]) -> Metric:
    family = GaugeMetricFamily(f"catalog_crawler_{name}", meaning, labels=labels)
    for values, value in samples:
        if value is not None:
            family.add_metric(values, value)
    return family


def _seconds(moment: str | None) -> float | None:
    return datetime.fromisoformat(moment).timestamp() if moment else None


def _duration(run: dict[str, Any]) -> float | None:
    started, finished = _seconds(run["started_at"]), _seconds(run["finished_at"])
    return round(finished - started, 3) if started and finished else None

"""An alert as a person reads it."""

from collections.abc import Sequence
from typing import Any

from catalog_crawler.fleet.watching.verdicts import RECOVERED, minute_in_utc

HEADLINES = {
    "failed": "a run failed",
    "held": "a run is held",
    "dead_letter": "a dead letter waits",
    "stale": "no fresh data",
    "frozen": "the data is frozen",
    "unwatched": "its data cannot be watched",
    "skipped": "slots were skipped",
    "row_count": "unusual number of rows",
    "coverage": "fields are emptier than usual",
    "rejects": "many rows were rejected",
    "drift": "the source has drifted from its contract",
    "change": "the source has changed",
    "repair": "a new repair",
    "review": "records wait for review",
    "http_errors": "many requests failed",
    "test": "a test alert",
}
_TOLD_IN_FULL = 10


def headline(alert: dict[str, Any]) -> str:
    """Made of the source's name and our own words, never of collected text."""
    incident = alert["incident"]
    what = HEADLINES.get(incident["kind"], incident["kind"])
    return f"{incident['source']}: " + (f"recovered ({what})" if alert["event"] == RECOVERED else what)


def subject(alerts: Sequence[dict[str, Any]]) -> str:
    more = f", and {len(alerts) - 1} more alerts" if len(alerts) > 1 else ""
    return f"[catalog-crawler] {headline(alerts[0])}{more}"


def body(alerts: Sequence[dict[str, Any]]) -> str:
    parts = [_in_full(alert) for alert in alerts[:_TOLD_IN_FULL]]
    if rest := alerts[_TOLD_IN_FULL:]:
        parts.append("\n".join(["`catalog-crawler alerts list --all` has the details of:", *map(headline, rest)]))
    return "\n\n---\n\n".join(parts)


def _in_full(alert: dict[str, Any]) -> str:
    incident = alert["incident"]
    if alert["event"] == RECOVERED:
        told = [incident["resolution"], f"The trouble was: {incident['diagnosis']}"]
    else:
        told = [incident["diagnosis"], f"Next step: {incident['next_step']}"]
    facts = {"Owner": incident["owner"], "Since": minute_in_utc(incident["since"])}
    facts |= {"Run": incident["run_id"], "Incident": incident["id"]}
    return "\n\n".join([headline(alert), *told, "\n".join(f"{key}: {fact}" for key, fact in facts.items() if fact)])

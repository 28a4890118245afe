"""The health of each source, and of the fleet."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from catalog_crawler.fleet.watching.freshness import why_stale
from catalog_crawler.fleet.watching.roster import Enrolled, roster
from catalog_crawler.storage.breakers import Breakers
from catalog_crawler.storage.fleet_tables import moment
from catalog_crawler.storage.incidents import Incident, Incidents
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.outbox import Outbox
from catalog_crawler.storage.overview import Brief, Overview
from catalog_crawler.storage.pulses import Marks
from catalog_crawler.storage.queue import Queue
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.workspace import Workspace

# The gravest first.
HEALTHS = ("failing", "held", "stale", "frozen", "warning", "paused", "new", "healthy", "retired")
UNHEALTHY = HEALTHS[:4]


@dataclass(frozen=True)
class SourceStatus:
    name: str
    version: int
    description: str | None
    pattern: str | None
    owner: str
    schema_ref: str
    cadence: str | None
    entitlement: str | None
    # Each has run_id, state, collected_at, started_at, finished_at, records, quarantined and diagnosis.
    last_run: dict[str, Any] | None
    last_published: dict[str, Any] | None
    # Of the last run that published, or found nothing to change.
    last_good_at: str | None
    health: str
    why: str | None
    next_slot: str | None
    # The kinds of its open incidents.
    incidents: list[str]
    dead_letters: int


def sources(workspace: Workspace, names: Sequence[str] | None = None) -> list[SourceStatus]:
    """The approved ones, by name. Failed, held and stale are judged now, so they hold even if no watcher runs."""
    if not workspace.has_ledger:
        return []
    database, now = workspace.ledger.database, time.time()
    overview, enrolled = Overview(database), roster(workspace, names)
    last, published = overview.last_runs(names), overview.last_runs(names, State.PUBLISHED)
    troubled = {
        state: overview.last_runs(those, state)
        for state in (State.FAILED, State.QUARANTINED)
        if (those := [source.name for source in enrolled if source.standing.trouble == state])
    }
    letters = Counter(letter.source for letter in Queue(database).dead_letters())
    incidents: dict[str, list[Incident]] = defaultdict(list)
    for incident in Incidents(database).open():
        incidents[incident.source].append(incident)
    found = []
    for source in enrolled:
        name, outline, trouble = source.name, source.outline, source.standing.trouble
        deciding = troubled[trouble].get(name) if trouble else None
        health, why = _health(source, deciding, incidents[name], letters[name], now)
        found.append(
            SourceStatus(
                name=name,
                version=source.version,
                description=outline.description,
                pattern=outline.pattern,
                owner=outline.owner,
                schema_ref=outline.schema_ref,
                cadence=outline.cadence,
                entitlement=outline.entitlement,
                last_run=last[name]._asdict() if name in last else None,
                last_published=published[name]._asdict() if name in published else None,
                last_good_at=source.standing.good or None,
                health=health,
                why=why,
                next_slot=_next_slot(source, now),
                incidents=list(dict.fromkeys(incident.kind for incident in incidents[name])),
                dead_letters=letters[name],
            )
        )
    return found


def fleet(workspace: Workspace, statuses: Sequence[SourceStatus] | None = None) -> dict[str, Any]:
    """`statuses` are the sources to count. Default: all."""
    database = workspace.ledger.database
    statuses = sources(workspace) if statuses is None else statuses
    healths, watched_at = Counter(status.health for status in statuses), Marks(database).all().get("watched_at")
    return {
        "health": {health: healths[health] for health in HEALTHS},
        "incidents": dict(Counter(kind for status in statuses for kind in status.incidents)),
        "runs_last_hour": Overview(database).states_since(datetime.now(UTC) - timedelta(hours=1)),
        "queue": asdict(Queue(database).load()),
        "members": [asdict(member) for member in Members(database).all()],
        "open_breakers": [{"site": b.site, "until": moment(b.open_until)} for b in Breakers(database).open_now()],
        "undelivered": Outbox(database).count_waiting(),
        "watched_at": moment(watched_at) if watched_at else None,
    }


def require_ready(workspace: Workspace) -> None:
    """Raises if the ledger does not answer."""
    Marks(workspace.ledger.database).all()


def _health(
    source: Enrolled, deciding: Brief | None, incidents: list[Incident], letters: int, now: float
) -> tuple[str, str | None]:
    if ended := source.retirement:
        return "retired", f"Retired by {ended.retired_by}."
    if (schedule := source.schedule) and schedule.paused_at:
        return "paused", f"Paused by {schedule.paused_by}" + (
            f": {schedule.pause_reason}" if schedule.pause_reason else "."
        )
    if deciding:
        return "failing" if deciding.state == State.FAILED else "held", deciding.diagnosis
    by_kind = {incident.kind: incident for incident in incidents}
    if source.is_stale(now) or ("stale" in by_kind and source.standing.good <= by_kind["stale"].since):
        return "stale", why_stale(source)
    if "frozen" in by_kind:
        return "frozen", by_kind["frozen"].diagnosis
    # These may be over, though the watcher has not yet said so.
    warnings = [i.diagnosis for i in incidents if i.kind not in ("failed", "held", "stale", "dead_letter")]
    warnings += [f"A dead letter waits: see `catalog-crawler dlq list {source.name}`."] if letters else []
    if warnings:
        return "warning", " ".join(warnings)
    return ("healthy", None) if source.standing.good else ("new", "It has not run yet.")


def _next_slot(source: Enrolled, now: float) -> str | None:
    if source.is_resting:
        return None
    if source.schedule and source.schedule.schedule == source.outline.cadence:
        return source.schedule.next_slot
    slot = source.outline.slot_after(now)
    return None if slot is None else moment(slot)

"""Incidents, and the alerts that tell owners of them."""

from dataclasses import asdict, dataclass
from math import inf
from typing import TYPE_CHECKING

from catalog_crawler.operations.history import require_source
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import now
from catalog_crawler.storage.fleet_tables import moment
from catalog_crawler.storage.incidents import FORMAT_VERSION, Incident, Incidents
from catalog_crawler.storage.outbox import Outbox
from catalog_crawler.storage.workspace import Workspace

if TYPE_CHECKING:
    from catalog_crawler.fleet.watching.chores import Watched


@dataclass(frozen=True)
class Undelivered:
    # None for a lineage event.
    source: str | None
    kind: str | None
    event: str
    owner: str
    channel: str
    created_at: str
    attempts: int
    next_attempt: str
    error: str | None


@dataclass(frozen=True)
class Trial:
    owner: str
    channel: str
    # None if it was delivered.
    error: str | None


def incidents(
    workspace: Workspace, name: str | None = None, *, open_only: bool = True, limit: int = 100
) -> list[Incident]:
    """Newest first."""
    if name:
        require_source(workspace, name)
    return Incidents(workspace.ledger.database).newest(name, limit, open_only=open_only) if workspace.has_ledger else []


def undelivered(workspace: Workspace, limit: int = 100) -> list[Undelivered]:
    """Oldest first."""
    found = []
    for m in Outbox(workspace.ledger.database).waiting(limit) if workspace.has_ledger else ():
        about, due = m.content.get("incident", {}), max(moment(m.due_at), now())
        what = about.get("source"), about.get("kind"), m.event
        found.append(Undelivered(*what, m.owner, m.channel, m.created_at, m.attempts, due, m.error))
    return found


def check(workspace: Workspace) -> "Watched":
    """One whole round of the watcher. What is undelivered is tried now, whenever its turn was."""
    from catalog_crawler.fleet.watching.chores import watch

    Outbox(workspace.ledger.database).hasten()
    return watch(workspace, patience=inf)


def send_test(workspace: Workspace, owner: str, *, by: str) -> list[Trial]:
    """Takes the way that an alert for this owner would. One that fails is not kept."""
    from catalog_crawler.fleet.watching.courier import attempt
    from catalog_crawler.fleet.watching.verdicts import TEST, inert, route

    policy, at = workspace.policy(), now()
    told, channels = route(policy, owner)
    if not channels:
        advice = "In policy.yaml, give it email, slack or webhook under owners, or name an alerts.fallback."
        raise InvalidRequest(f"No channel leads to {quoted(owner)}. {advice}")
    words = inert(f"{by} is testing the way to this owner."), "Nothing needs doing."
    incident = Incident(0, "catalog-crawler", TEST, owner, [], *words, None, at, at, at)
    alert = {"format_version": FORMAT_VERSION, "event": TEST, "at": at, "incident": asdict(incident)}
    with workspace.ledger.database.writing() as connection:
        audit.record(connection, by, "test_alert", owner)
    return [Trial(told, channel, attempt(policy, workspace.home, told, channel, [alert])) for channel in channels]

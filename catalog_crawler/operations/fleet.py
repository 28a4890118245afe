"""Steering the fleet: queue a run, pause a source, and deal with dead letters. Nothing here fetches."""

from dataclasses import dataclass
from datetime import UTC, datetime

from catalog_crawler.spec.artifact_rules import arguments_for
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.storage.members import Member, Members
from catalog_crawler.storage.queue import DeadLetter, Load, Queue
from catalog_crawler.storage.schedules import Schedules, Standing
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

MOST_QUEUED_WINDOWS = 10_000


@dataclass(frozen=True)
class Accepted:
    run_id: str
    source: str
    accepted_at: str
    window: str | None
    trace_id: str | None


def trigger(
    workspace: Workspace,
    name: str,
    window: str | None = None,
    *,
    by: str,
    trace_id: str | None = None,
    limited: bool = True,
) -> Accepted:
    """Returns at once. A `limited` caller may meet `TooManyTriggers`."""
    version = _runnable(workspace, name)
    if window is not None:
        from catalog_crawler.crawling.discovery.timeline import released_in

        released_in(version.source.entry, window, datetime.now(UTC))
    return _queue(workspace, version, [window], "trigger", by, trace_id, limited)[0]


def queue_backfill(
    workspace: Workspace,
    name: str,
    start: str,
    end: str,
    *,
    by: str,
    per_run: int = 1,
    again: bool = False,
    trace_id: str | None = None,
    limited: bool = True,
) -> list[Accepted]:
    """One run for each stretch that is missing and not queued. They give way to the source's scheduled runs."""
    from catalog_crawler.operations.backfill import plan_backfill

    version = _runnable(workspace, name)
    windows = plan_backfill(workspace, name, start, end, per_run=max(1, per_run), again=again).windows
    if len(windows) > MOST_QUEUED_WINDOWS:
        advice = "Ask for a shorter time, or for more periods per run."
        raise InvalidRequest(f"That is {len(windows):,} runs, and {MOST_QUEUED_WINDOWS:,} can be queued. {advice}")
    return _queue(workspace, version, [*windows], "backfill", by, trace_id, limited)


def pause(workspace: Workspace, name: str, *, by: str, reason: str | None = None) -> Standing:
    """The fleet starts no run of it. One that is under way ends as it would have."""
    _enrolled(workspace, name).pause(name, by, reason and reason.replace("\0", ""))
    return standings(workspace, name)[name]


def resume(workspace: Workspace, name: str, *, by: str) -> Standing:
    """Slots that passed meanwhile are not made up."""
    _enrolled(workspace, name).resume(name, by)
    return standings(workspace, name)[name]


def standings(workspace: Workspace, name: str | None = None) -> dict[str, Standing]:
    return Schedules(workspace.ledger.database).all(name) if workspace.has_ledger else {}


def load(workspace: Workspace) -> Load:
    return Queue(workspace.ledger.database).load()


def members(workspace: Workspace) -> list[Member]:
    return Members(workspace.ledger.database).all() if workspace.has_ledger else []


def is_served(workspace: Workspace) -> bool:
    """Whether a scheduler is alive, so that what is queued will run."""
    return any(member.kind == "scheduler" and member.is_alive for member in members(workspace))


def dead_letters(workspace: Workspace, name: str | None = None) -> list[DeadLetter]:
    if name:
        workspace.approved(name)
    return Queue(workspace.ledger.database).dead_letters(name) if workspace.has_ledger else []


def find_dead_letters(workspace: Workspace, named: str) -> list[DeadLetter]:
    """Those of a source, or the one whose run id starts or ends so."""
    letters = dead_letters(workspace)
    if of_source := [letter for letter in letters if letter.source == named]:
        return of_source
    found = [
        each for each in letters if len(named) >= 4 and named in (each.run_id[: len(named)], each.run_id[-len(named) :])
    ]
    if len(found) != 1:
        problem = "is part of several runs' ids" if found else "is neither a dead letter nor a source that has one"
        raise InvalidRequest(f"{quoted(named)} {problem}. See `catalog-crawler dlq list`.")
    return found


def retry_dead_letter(workspace: Workspace, run_id: str, *, by: str) -> DeadLetter:
    """Queues the same run again, with a fresh count of failures."""
    letter = _one_dead_letter(workspace, run_id)
    workspace.ledger.versions.require_active(letter.source)
    Queue(workspace.ledger.database).retry(letter, by)
    return letter


def dismiss_dead_letter(workspace: Workspace, run_id: str, *, by: str) -> DeadLetter:
    """Its run stays on record as failed."""
    letter = _one_dead_letter(workspace, run_id)
    Queue(workspace.ledger.database).dismiss(letter, by)
    return letter


def _one_dead_letter(workspace: Workspace, run_id: str) -> DeadLetter:
    letter, *others = find_dead_letters(workspace, run_id)
    if others:
        raise InvalidRequest(f"{run_id} has several dead letters. Name one from `catalog-crawler dlq list`.")
    return letter


def _enrolled(workspace: Workspace, name: str) -> Schedules:
    version = workspace.approved(name)
    workspace.ledger.versions.require_active(name)
    schedules = Schedules(workspace.ledger.database)
    schedules.follow([version])
    return schedules


def _runnable(workspace: Workspace, name: str) -> Version:
    version = workspace.approved(name)
    workspace.ledger.versions.require_active(name)
    arguments_for(version.source.entry, {})
    if (standing := standings(workspace, name).get(name)) and standing.paused_at:
        raise InvalidRequest(f"{name} was paused by {standing.paused_by}. Run `catalog-crawler resume {name}` first.")
    return version


def _queue(
    workspace: Workspace,
    version: Version,
    windows: list[str | None],
    cause: str,
    by: str,
    trace_id: str | None,
    limited: bool,
) -> list[Accepted]:
    most = workspace.policy().fleet.triggers_per_hour if limited else None
    records = Queue(workspace.ledger.database).add(version, windows, cause, by, trace_id, most)
    # After the run is queued, so that a rate does not start with a second one.
    _enrolled(workspace, version.name)
    return [Accepted(r.run_id, r.source, r.started_at, r.window, r.trace_id) for r in records]

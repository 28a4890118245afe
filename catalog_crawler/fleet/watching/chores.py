"""The watcher outside the runs. A round works from the ledger alone, so any number of processes may make one."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from catalog_crawler.crawling.logs import tagged
from catalog_crawler.fleet.watching import freshness
from catalog_crawler.fleet.watching.aftermath import after_runs, judge_stored
from catalog_crawler.fleet.watching.courier import deliver
from catalog_crawler.fleet.watching.monitors import NONE_TO_REVIEW
from catalog_crawler.fleet.watching.roster import Enrolled, roster
from catalog_crawler.fleet.watching.verdicts import WHOLE, Case, Verdict, settle
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.incidents import Incident, Incidents
from catalog_crawler.storage.lapses import leased_sources, skipped_lately
from catalog_crawler.storage.outbox import Outbox
from catalog_crawler.storage.overview import Overview
from catalog_crawler.storage.pulses import Marks, Pulse, Pulses
from catalog_crawler.storage.queue import DeadLetter, Queue
from catalog_crawler.storage.reviews import Reviews
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.workspace import Workspace

__all__ = ["Watched", "after_runs", "watch"]

logger = logging.getLogger(__name__)

_LINES_AT_ONCE = 2000
_KINDS = {State.FAILED: "failed", State.QUARANTINED: "held"}
_OfSource = TypeVar("_OfSource", Incident, DeadLetter)


@dataclass(frozen=True)
class Watched:
    sources: int
    open_incidents: int
    delivered: int
    undelivered: int


def watch(workspace: Workspace, patience: float = 5) -> Watched:
    """It blocks. Reading past runs, and reading data, each stop after `patience` seconds and go on next time."""
    database, policy = workspace.ledger.database, _policy(workspace)
    # Before the runs are judged, so that the failure behind each letter has had its alert.
    letters = _by_source(Queue(database).dead_letters())
    _close_killed_runs(workspace)
    _follow_the_trail(workspace, policy, time.monotonic() + patience)
    sources = _Round(workspace, policy, letters, time.monotonic() + patience).make()
    Marks(database).move(watched_at=time.time())
    delivered = deliver(workspace, policy)
    return Watched(sources, len(Incidents(database).open()), delivered, sum(Outbox(database).count_waiting().values()))


def _policy(workspace: Workspace) -> Policy:
    try:
        return workspace.policy()
    except InvalidRequest as error:
        logger.warning("Alerts follow the last good policy. %s", error)
        return workspace.ledger.versions.policy(None, SYSTEM)


def _close_killed_runs(workspace: Workspace) -> None:
    """A leased run is the sweeper's. Any other that is `running` while its source's lock is free has no process."""
    database = workspace.ledger.database
    for name in Overview(database).running_sources() - leased_sources(database):
        from catalog_crawler.engine.recovery import recover_if_idle

        with _on_its_own(name):
            recover_if_idle(workspace, name)


def _follow_the_trail(workspace: Workspace, policy: Policy, give_up: float) -> None:
    database = workspace.ledger.database
    position = Marks(database).all().get("audit")
    # An unchanged run can only end a failure, and the round sees to that.
    passed_over = () if policy.alerts.lineage else ("run_unchanged",)
    overview = Overview(database)
    last = overview.audit_end()
    done = max(0, last - _LINES_AT_ONCE) if position is None else int(position)
    while time.monotonic() < give_up and (lines := overview.audit_between(done, last, _LINES_AT_ONCE)):
        for number, action, run_id in lines:
            is_an_end = action.startswith("run_") and action not in passed_over
            for record in workspace.ledger.runs.matching(run_id) if run_id and is_an_end else ():
                with _on_its_own(record.source):
                    judge_stored(workspace, policy, record)
            done = number
            if time.monotonic() > give_up:
                break
        Marks(database).move(audit=done)


class _Round:
    def __init__(
        self, workspace: Workspace, policy: Policy, letters: dict[str, list[DeadLetter]], give_up: float
    ) -> None:
        self._workspace, self._policy, self._letters, self._give_up = workspace, policy, letters, give_up
        self._database = database = workspace.ledger.database
        self._incidents = _by_source(Incidents(database).open())
        self._pulses, self._skipped = Pulses(database).all(), skipped_lately(database)
        self._failed_until = Incidents(database).last_open("failed") if letters else {}

    def make(self) -> int:
        sources, now = roster(self._workspace), time.time()
        for source in sources:
            with _on_its_own(source.name):
                known = {incident.kind: incident for incident in self._incidents.get(source.name, ())}
                for verdict, since in self._findings(source, known, now):
                    case = Case(source.name, source.outline.owner, since)
                    settle(self._database, self._policy, case, [verdict], source.standing.agrees_with)
        return len(sources)

    def _findings(self, source: Enrolled, known: dict[str, Incident], now: float) -> Iterator[freshness.Finding]:
        name, ignored = source.name, source.outline.limits.ignore
        for kind, incident in known.items():
            if source.retirement or kind in ignored:
                yield Verdict(kind, resolution=freshness.UNWATCHED, is_quiet=True), incident.since
        if source.retirement:
            return
        told_until = self._failed_until.get(name, "")
        if self._is_misjudged(source, known):
            self._judge_deciding_run(source)
        else:
            yield from freshness.dead(source, self._letters.get(name, []), told_until, known.get("dead_letter"))
        yield from freshness.stale(source, known.get("stale"), now)
        yield from freshness.skipped(source, self._skipped.get(name), known.get("skipped"))
        if "review" in known and not Reviews(self._database).count_waiting(name):
            yield Verdict("review", resolution=NONE_TO_REVIEW, is_quiet=True), known["review"].since
        yield from self._frozen(source, known)

    @staticmethod
    def _is_misjudged(source: Enrolled, known: dict[str, Incident]) -> bool:
        trouble = source.standing.trouble
        return _KINDS[trouble] not in known if trouble else "failed" in known or "held" in known

    def _judge_deciding_run(self, source: Enrolled) -> None:
        standing = source.standing
        state = standing.trouble or (State.PUBLISHED if standing.published == standing.good else State.UNCHANGED)
        for brief in Overview(self._database).last_runs([source.name], state).values():
            for record in self._workspace.ledger.runs.matching(brief.run_id):
                judge_stored(self._workspace, self._policy, record)

    def _frozen(self, source: Enrolled, known: dict[str, Incident]) -> Iterator[freshness.Finding]:
        limit, pulse = source.frozen_after, self._pulses.get(source.name)
        pulse = pulse if pulse and pulse.version == source.version else None
        if limit and freshness.needs_pulse(source, limit, pulse):
            if time.monotonic() > self._give_up:
                return
            try:
                pulse = self._take_pulse(source, pulse)
            except LedgerError:
                raise
            except CatalogCrawlerError as error:
                if "unwatched" not in known:
                    next_step = "Until that is mended, frozen data would go unnoticed."
                    yield Verdict("unwatched", {WHOLE: str(error)}, next_step), source.standing.published
                return
        if "unwatched" in known:
            yield Verdict("unwatched", resolution="Its data can be watched again."), known["unwatched"].since
        yield from freshness.frozen(source, limit, pulse, known.get("frozen"))

    def _take_pulse(self, source: Enrolled, before: Pulse | None) -> Pulse:
        from catalog_crawler.fleet.watching.pulse import take_pulse

        version, limit = self._workspace.ledger.versions.numbered(source.name, source.version), source.frozen_after
        assert version is not None and limit is not None
        Pulses(self._database).keep(pulse := take_pulse(self._workspace, version, source.standing, limit, before))
        return pulse


def _by_source(things: list[_OfSource]) -> dict[str, list[_OfSource]]:
    grouped = defaultdict(list)
    for thing in things:
        grouped[thing.source].append(thing)
    return grouped


@contextmanager
def _on_its_own(source: str) -> Iterator[None]:
    """What goes wrong with one source must not leave the others unwatched."""
    try:
        yield
    except LedgerError:
        raise
    except (CatalogCrawlerError, OSError) as error:
        logger.warning("%s could not be watched. %s", source, error)
    except Exception:
        with tagged(source=source):
            logger.exception("A fault in catalog-crawler kept %s from being watched", source)

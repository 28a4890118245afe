"""A Scrapyd job that claims queued runs under leases, and runs many of them in its one process."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace

from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.settings import Settings

from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.logs import tagged, trace_of
from catalog_crawler.crawling.runner import QuickToCopy
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.engine.recovery import reclaim
from catalog_crawler.fleet.chores import Chores
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.spec.timetable import timetable_of
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.database import now
from catalog_crawler.storage.leases import Lease, LeaseLost, Leases
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
# A run that has lasted this long is waiting for its site, and gives its place to another.
_SLOW_SECONDS = 5
_MOST_RUNS = 256
_IDLE_SECONDS, _IDLE_SECONDS_ALONE = 70, 3
# When it is told to stop: for the runs to end by themselves, and then for them to be handed back.
_PARTING_SECONDS = 3
# Heartbeats would keep the runs of a process that hangs for ever.
_STALL_SECONDS = 900
# Its successor is started this long before it stops claiming, so that no slot passes between the two.
_HANDOVER_SECONDS = 20
_LONGEST_WAIT_FOR_UPSTREAM = 600


@dataclass
class _Attempt:
    lease: Lease
    began: float = field(default_factory=time.monotonic)
    crawler: Crawler | None = None


class Worker:
    def __init__(self, workspace: Workspace, settings: Settings, name: str, *, alone: bool = False) -> None:
        """One that works `alone` has one run at a time, so it is known which run killed it."""
        self._workspace, self._settings, self._name, self._alone = workspace, settings, name, alone
        # From the ledger, since a node's own copy of policy.yaml may be old.
        self._commons = Commons(workspace, policy=workspace.ledger.versions.policy(None, SYSTEM))
        self._members = Members(workspace.ledger.database)
        self._versions: dict[str, Version] = {}
        self._attempts: dict[asyncio.Task[None], _Attempt] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._lost: set[str] = set()
        self._turned_at = self._busy_at = self._born_at = time.monotonic()
        self._told_to_stop_at: float | None = None
        self._next_beat, self._was_claiming, self._has_no_ledger = 0.0, False, False

    def stop(self) -> None:
        self._told_to_stop_at = self._told_to_stop_at or time.monotonic()

    async def work(self, idle_seconds: float | None = None) -> None:
        loop = asyncio.get_running_loop()
        # Long reads must not keep other runs from a thread, nor from looking up a host.
        loop.set_default_executor(ThreadPoolExecutor(2 * _MOST_RUNS))
        for number in (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ():
            loop.add_signal_handler(number, self.stop)
        patience = idle_seconds if idle_seconds is not None else _IDLE_SECONDS_ALONE if self._alone else _IDLE_SECONDS
        runner = AsyncCrawlerRunner(QuickToCopy.of(self._settings))
        with Chores() as chores:
            chores.every(0.5, "heartbeat", self._beat)
            chores.every(5, "watchdog", self._end_if_stalled)
            while self._attempts or self._may_claim:
                self._turned_at = time.monotonic()
                self._stop_the_unwanted()
                was_filled = self._may_claim and self._claim(runner)
                if self._attempts:
                    self._busy_at = self._turned_at
                elif self._turned_at - self._busy_at >= patience:
                    break
                await self._rest(is_more_waiting=was_filled)
        await asyncio.gather(*self._stopping)
        with suppress(CatalogCrawlerError):
            self._members.leave("worker", self._name)

    @property
    def _may_claim(self) -> bool:
        return self._claims_for(0)

    def _claims_for(self, ahead: float) -> bool:
        lifetime = seconds_in(self._commons.policy.fleet.worker_lifetime)
        return not self._told_to_stop_at and time.monotonic() - self._born_at < lifetime - min(ahead, lifetime / 4)

    @property
    def _places(self) -> int:
        return 1 if self._alone else max(1, self._settings.getint("CATALOG_CONCURRENT_SOURCES"))

    def _free_places(self) -> int:
        fresh = sum(time.monotonic() - attempt.began < _SLOW_SECONDS for attempt in self._attempts.values())
        return min(self._places - fresh, (1 if self._alone else _MOST_RUNS) - len(self._attempts))

    async def _rest(self, *, is_more_waiting: bool) -> None:
        """Runs are claimed in batches, so it waits for time to pass or for half of its places."""
        until = time.monotonic() + _POLL_SECONDS
        while is_more_waiting and self._attempts and self._free_places() < self._places / 2:
            if (left := until - time.monotonic()) <= 0:
                return
            await asyncio.wait(self._attempts, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.sleep(0 if is_more_waiting else _POLL_SECONDS)

    def _claim(self, runner: AsyncCrawlerRunner) -> bool:
        """Whether every place is taken now."""
        if (free := self._free_places()) <= 0:
            return True
        ledger, sites = self._workspace.ledger, Counter(a.lease.claimed.site for a in self._attempts.values())
        try:
            self._commons.policy = policy = ledger.versions.policy(None, SYSTEM)
            leases = Leases(ledger.database, policy.fleet).claim(self._name, free, alone=self._alone, sites=sites)
        except CatalogCrawlerError as error:
            if not self._has_no_ledger:
                logger.warning("No run can be claimed for now. %s", error)
            self._has_no_ledger = True
            return False
        self._has_no_ledger = False
        for attempt in map(_Attempt, leases):
            self._lost.discard(attempt.lease.run_id)
            task = asyncio.create_task(self._attempt(runner, attempt))
            self._attempts[task] = attempt
            task.add_done_callback(self._attempts.pop)
        return len(leases) == free

    async def _attempt(self, runner: AsyncCrawlerRunner, attempt: _Attempt) -> None:
        lease, outcome = attempt.lease, None
        try:
            if assignment := self._assign(lease):
                attempt.crawler = crawler = runner.create_crawler(SourceSpider)
                await runner.crawl(crawler, assignment=assignment)
                outcome = crawler.spider.outcome if isinstance(crawler.spider, SourceSpider) else None
        except CatalogCrawlerError as error:
            outcome = error
        except Exception as error:
            logger.exception("A fault in catalog-crawler ended an attempt at %s", lease.source)
            outcome = CatalogCrawlerError(f"A fault in catalog-crawler ended the run: {error!r:.300}.")
        trace_id = trace_of(lease.run_id, outcome.trace_id if isinstance(outcome, RunRecord) else None)
        with tagged(trace_id=trace_id, source=lease.source, run_id=lease.run_id):
            if outcome:
                logger.info("%s", outcome)
            await self._settle(lease, str(outcome or f"The run could not start; see the log of job {self._name}."))

    def _assign(self, lease: Lease) -> Assignment | None:
        """The attempt is bound to the version that is approved now."""
        versions = self._workspace.ledger.versions
        # The one that is kept has been parsed already.
        if (known := self._versions.get(lease.source)) is None or known.number != lease.claimed.version:
            known = self._versions[lease.source] = self._workspace.approved(lease.source)
        try:
            if lease.claimed.retired_at:
                versions.require_active(lease.source)
        except InvalidRequest as retired:
            lease.finish(
                replace(lease.record(), state=State.FAILED, finished_at=now(), diagnosis=str(retired)), is_final=True
            )
            return None
        if _gives_way(lease, known):
            lease.put_back(1)
            return None
        return replace(self._commons.bind(known, lease.claimed.window), lease=lease)

    async def _settle(self, lease: Lease, cause: str) -> None:
        """For an attempt that could not record its end. If this cannot either, the lease is left to expire."""
        give_up = time.monotonic() + 2 * seconds_in(lease.rules.lease)
        while not lease.is_settled and time.monotonic() < give_up:
            try:
                await asyncio.to_thread(reclaim, self._workspace, lease, cause)
            except LeaseLost:
                return
            except (CatalogCrawlerError, OSError):
                if lease.is_interrupted:
                    return
                await asyncio.sleep(1)

    def _stop_the_unwanted(self) -> None:
        is_parting = self._told_to_stop_at and time.monotonic() - self._told_to_stop_at > _PARTING_SECONDS
        for attempt in self._attempts.values():
            lease, crawler = attempt.lease, attempt.crawler
            if (is_parting or lease.run_id in self._lost) and not (lease.is_interrupted or lease.is_settled):
                lease.is_interrupted = True
                if crawler and crawler.crawling:
                    self._stopping.add(task := asyncio.create_task(crawler.stop_async()))
                    task.add_done_callback(self._stopping.discard)

    def _beat(self) -> None:
        """In a thread of its own, so that a run which blocks the event loop costs nobody a lease."""
        moment, rules, attempts = time.monotonic(), self._commons.policy.fleet, list(self._attempts.copy().values())
        is_full = len(attempts) >= _MOST_RUNS or (
            self._alone and any(moment - a.began > _SLOW_SECONDS for a in attempts)
        )
        is_claiming = (
            self._claims_for(_HANDOVER_SECONDS) and not is_full and moment - self._turned_at < 2 * _SLOW_SECONDS
        )
        if moment < self._next_beat and is_claiming == self._was_claiming:
            return
        held = [attempt.lease for attempt in attempts if not attempt.lease.is_settled]
        self._lost = Leases(self._workspace.ledger.database, rules).renew(held)
        self._members.report("worker", self._name, seconds_in(rules.lease), runs=len(held), is_claiming=is_claiming)
        self._next_beat, self._was_claiming = moment + seconds_in(rules.lease) / 6, is_claiming

    def _end_if_stalled(self) -> None:
        if time.monotonic() - self._turned_at > _STALL_SECONDS:
            sources = ", ".join(attempt.lease.source for attempt in self._attempts.copy().values())
            logger.error(
                "The worker has hung for %d s, and ends. Its runs will be tried alone: %s", _STALL_SECONDS, sources
            )
            os._exit(1)


def _gives_way(lease: Lease, version: Version) -> bool:
    """A source runs after those whose rows it uses, as in `run --all`, unless that might cost it a slot."""
    entry = version.source.entry
    if not (upstream := {name for name, _ in entry.upstream} - {version.name}):
        return False
    gap = timetable.gap(lease.claimed_at) if (timetable := timetable_of(entry)) else None
    patience = min(_LONGEST_WAIT_FOR_UPSTREAM, gap / 2) if gap else _LONGEST_WAIT_FOR_UPSTREAM
    return lease.claimed_at - lease.claimed.due_at < patience and lease.is_behind(upstream)


def work(settings: Settings, job: str) -> None:
    """What `scrapy crawl source -s CATALOG_WORKER=shared` does."""
    if settings["LOG_LEVEL"] != "DEBUG":
        # Scrapy would list its components and settings for every run.
        for name in ("scrapy", "spidermon"):
            logging.getLogger(name).setLevel(logging.WARNING)
    settings = settings.copy()
    # One feed or job folder cannot serve many runs.
    for name in ("FEEDS", "JOBDIR"):
        settings.delete(name, priority="cmdline")
    settings.setdict({"STATS_DUMP": False, "FEEDS": {}, "JOBDIR": None}, priority="cmdline")
    asyncio.run(Worker(Workspace.find(), settings, job, alone=settings["CATALOG_WORKER"] == "alone").work())

"""The one spider. What it fetches and how it reads is all in the approved version that it is given."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from contextvars import copy_context
from itertools import chain
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler

from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.closing import EarlyClose
from catalog_crawler.crawling.credentials import Credentials
from catalog_crawler.crawling.discovery import discover
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.overrides import keep_own_components
from catalog_crawler.crawling.transports import handlers_for
from catalog_crawler.engine.extraction import Batch
from catalog_crawler.engine.recovery import POLL_SECONDS, try_to_recover
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.artifact_rules import SPIDER_ARGUMENTS
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, InvalidRequest
from catalog_crawler.storage.errors import Undecided
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

# How long a queued run stands back when a direct run of its source is under way.
_GIVE_WAY_SECONDS = 2


class SourceSpider(Spider):
    name = "source"

    def __init__(self, assignment: Assignment) -> None:
        super().__init__()
        self.assignment = assignment
        # For feed addresses, as in -O "%(source)s.jsonl".
        self.source = assignment.version.name
        self.run: Run | None = None
        self.outcome: RunRecord | CatalogCrawlerError | None = None
        self._lock = assignment.commons.workspace.lock(self.source)
        self._is_locked, self._turn = False, asyncio.Lock()
        self._fetcher: Fetcher | None = None
        commons, entry = assignment.commons, assignment.version.source.entry
        # A preview runs in a scratch workspace, but its secrets and rotating tokens are those of the real one.
        workspace = commons.real_workspace
        self.credentials = Credentials(entry, commons.policy, workspace, lambda request: self._download(request))

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        assignment = kwargs.get("assignment")
        if not isinstance(assignment, Assignment):
            assignment = cls.assignment_from(kwargs)
        keep_own_components(crawler.settings)
        handlers = handlers_for(assignment.version.source.entry.transport)
        if assignment.recording is not None:
            handlers = dict.fromkeys(("http", "https", *handlers), "catalog_crawler.crawling.replay.ReplayHandler")
        crawler.settings["DOWNLOAD_HANDLERS"].update(handlers, priority="cmdline")
        return super().from_crawler(crawler, assignment)

    @staticmethod
    def assignment_from(arguments: dict[str, Any]) -> Assignment:
        # Scrapyd adds arguments of its own, which start with an underscore.
        given = {key: str(value) for key, value in arguments.items() if key not in SPIDER_ARGUMENTS and key[:1] != "_"}
        # Scrapyd's queue has a `name` of its own, so ours passes it on as `_name`.
        if not (name := arguments.get("name") or arguments.get("_name")):
            raise InvalidRequest("Say which source to collect: scrapy crawl source -a name=NAME")
        workspace = Workspace.find()
        workspace.approved(name)
        return Commons(workspace).assign(name, arguments.get("window"), given)

    async def start(self) -> AsyncIterator[Batch]:
        if (run := await self._begin()) is None:
            return
        seconds = self.settings.getfloat("CATALOG_MAX_RUN_TIME")
        deadline = asyncio.get_running_loop().time() + seconds
        self._download = EarlyClose(self.crawler).download
        # A replay reads no secret and makes no login.
        self._fetcher = Fetcher(run, self.credentials.download if self.assignment.recording is None else self._download)
        ceilings = (self.settings.getint(f"CONCURRENT_REQUESTS{kind}") for kind in ("", "_PER_DOMAIN"))
        concurrency = min(run.source.entry.politeness.max_concurrency, *filter(None, ceilings), 256)
        with run.guarded():
            async with aclosing(discover(run, self._fetcher, concurrency, self.assignment.recording, self)) as files:
                # A held run goes on fetching, so that its bytes can be reprocessed once the entry is mended.
                while run.error is None or run.error.exit_code == 3:
                    try:
                        async with asyncio.timeout_at(deadline):
                            file = await anext(files, None)
                    except TimeoutError:
                        raise FetchFailed(f"The run passed CATALOG_MAX_RUN_TIME, {seconds:g} s. Raise it.") from None
                    if file is None:
                        run.fetched_all = True
                        break
                    if due := run.arrived(file):
                        async for batch in self._read(run, run.outputs.read(due)):
                            yield batch
                    self.assignment.commons.on_progress(run)
        if run.fetched_all and not run.is_unchanged:
            async for batch in self._read(run, chain(run.outputs.read(run.unread()), run.outputs.finish())):
                yield batch
            if run.hearing:
                from catalog_crawler.crawling.witnessing import call_witnesses

                with run.guarded():
                    await call_witnesses(run, self.crawler)
        if self.assignment.commons.policy.agent.triage and self.assignment.stand_ins is None:
            from catalog_crawler.crawling.agent_jobs.triage import triage

            await triage(self, run)

    async def in_turn(self, step: Callable[[], None]) -> None:
        """Steps that use the zones keep their order. Where those are far away, other runs go on meanwhile."""
        await self._turn.acquire()
        if self.assignment.commons.workspace.zones.is_remote:
            # A thread cannot be cancelled, so the next step waits for its end whatever becomes of this task.
            done = asyncio.get_running_loop().run_in_executor(None, copy_context().run, step)
            done.add_done_callback(lambda _: self._turn.release())
            await asyncio.shield(done)
            return
        try:
            step()
        finally:
            self._turn.release()

    def seal_raw(self) -> None:
        if self.run and self._fetcher:
            with self.run.guarded():
                self.run.seal_raw([self._fetcher.landed[number] for number in sorted(self._fetcher.landed)])

    def conclude(self) -> None:
        try:
            if self.run:
                if error := self.run.error:
                    error.args = (self.credentials.scrub(str(error)),)
                self.outcome = self.run.conclude()
                self._count(self.outcome)
        except Undecided as error:
            self.outcome = CatalogCrawlerError(f"{self.source}: {error}")
        except (CatalogCrawlerError, OSError) as error:
            is_published = self.run is not None and self.run.record.state == State.PUBLISHED
            fate = "the rows are published" if is_published else "nothing is published"
            self.outcome = CatalogCrawlerError(f"{self.source}: {fate}, which the next run will record. {error}")
        finally:
            self._lock.release()

    async def _begin(self) -> Run | None:
        """A direct run waits for any other of its source. A queued one gives its place back instead."""
        try:
            await self.in_turn(self._try_to_begin)
            if not self.run and (lease := self.assignment.lease):
                lease.put_back(_GIVE_WAY_SECONDS)
                self.outcome = CatalogCrawlerError(
                    f"{self.source}: another run is under way, so this one stays queued."
                )
            elif not self.run:
                self.logger.warning("Another run of %s is under way; waiting for it to end.", self.source)
                while not self.run:
                    await asyncio.sleep(POLL_SECONDS)
                    await self.in_turn(self._try_to_begin)
        except (CatalogCrawlerError, OSError) as error:
            self.outcome = CatalogCrawlerError(f"{self.source}: the run could not start. {error}")
        except asyncio.CancelledError:
            self.outcome = CatalogCrawlerError(f"{self.source}: stopped before its run began.")
            raise
        return self.run

    def _try_to_begin(self) -> None:
        assignment, commons = self.assignment, self.assignment.commons
        self._is_locked = self._is_locked or self._lock.acquire(wait=False)
        try:
            if self._is_locked and try_to_recover(commons.workspace, self.source):
                self.run = Run(
                    commons.workspace,
                    assignment.version,
                    commons.policy,
                    stand_ins=assignment.stand_ins,
                    window=assignment.window,
                    arguments=assignment.arguments,
                    lease=assignment.lease,
                    is_recovered=True,
                )
                with self.run.guarded():
                    self._lock.require_held()
        finally:
            if assignment.lease:
                # Its lease keeps other runs out from here on. Unlike a lock, that can be taken from a frozen process.
                self._lock.release()

    async def _read(self, run: Run, batches: Iterator[Batch]) -> AsyncIterator[Batch]:
        """In a thread and one batch ahead, so that downloads and the pipelines go on meanwhile."""

        def read_next() -> "asyncio.Future[Batch | None]":
            return asyncio.get_running_loop().run_in_executor(None, copy_context().run, lambda: next(batches, None))

        with run.guarded():
            ahead = None if run.error else read_next()
            while ahead and (batch := await ahead):
                ahead = None if run.error else read_next()
                yield batch
                self.assignment.commons.on_progress(run)

    def _count(self, record: RunRecord) -> None:
        """Scrapy counted batches; its users expect rows."""
        stats = {"item_scraped_count": record.records, "item_dropped_count": record.quarantined}
        about: dict[str, object] = {"run_id": record.run_id, "state": record.state.value, "source": record.source}
        about |= {"files": record.files, "bytes": record.bytes, "drift_events": len(record.drift_events)}
        for key, value in (stats | {f"catalog/{key}": value for key, value in about.items()}).items():
            self.crawler.stats.set_value(key, value)
        for event in record.drift_events if record.state == State.PUBLISHED else ():
            self.logger.info("%s: %s", event.kind, event.detail)

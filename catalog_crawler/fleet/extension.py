"""Watches each crawl: tags its log, runs the monitors at its end, and sees that alerts leave."""

import asyncio
import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Self
from weakref import WeakKeyDictionary

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from catalog_crawler.crawling.assignment import Commons
from catalog_crawler.crawling.faults import report_faults
from catalog_crawler.crawling.logs import format_logs, tag_this_task, trace_of
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.outbox import Outbox
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

# Its own, since the loop's threads read the sources' files and must not wait for a mail server.
_COURIER = ThreadPoolExecutor(1, "alerts")


class _Rounds:
    """The deliveries of the crawls that share a process. No crawl waits for them, but the loop does before it ends."""

    def __init__(self) -> None:
        self._last: Future[None] | None = None

    async def ask(self, workspace: Workspace, policy: Policy) -> None:
        is_waiting = self._last is not None and not (self._last.running() or self._last.done())
        if not is_waiting and Outbox(workspace.ledger.database).has_due():
            self._last = _COURIER.submit(_deliver, workspace, policy)
            _UNDER_WAY.add(task := asyncio.create_task(_see_through(asyncio.wrap_future(self._last))))
            task.add_done_callback(_UNDER_WAY.discard)
            # A task that is cancelled before its first step never runs.
            await asyncio.sleep(0)


async def _see_through(round_: "asyncio.Future[None]") -> None:
    """A loop that ends cancels its tasks, and then waits for them."""
    try:
        await asyncio.shield(round_)
    except asyncio.CancelledError:
        await round_
        raise


_UNDER_WAY: set["asyncio.Task[None]"] = set()
_ROUNDS: WeakKeyDictionary[Commons, _Rounds] = WeakKeyDictionary()


class Monitoring:
    def __init__(self, crawler: Crawler, spider: SourceSpider) -> None:
        self._crawler, self._spider = crawler, spider
        commons = spider.assignment.commons
        self._workspace, self._policy = commons.workspace, commons.policy
        self._rounds = _ROUNDS.setdefault(commons, _Rounds())
        self._start: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = crawler.spider
        if not isinstance(spider, SourceSpider) or spider.assignment.stand_ins is not None:
            raise NotConfigured
        extension = cls(crawler, spider)
        tag_this_task(extension._tags)
        format_logs()
        report_faults()
        _import_monitors_meanwhile()
        crawler.signals.connect(extension._closed, signals.spider_closed)
        if extension._policy.alerts.lineage:
            crawler.signals.connect(extension._requested, signals.request_reached_downloader)
        return extension

    def _tags(self) -> dict[str, str]:
        if (run := self._spider.run) is None:
            lease = self._spider.assignment.lease
            return {"source": self._spider.source} | ({"run_id": lease.run_id} if lease else {})
        run_id = run.record.run_id
        return {"trace_id": trace_of(run_id, run.record.trace_id), "source": self._spider.source, "run_id": run_id}

    async def _started(self) -> None:
        if run := self._spider.run:
            with _left_to_the_watcher():
                self._announce(run.record)
                await self._rounds.ask(self._workspace, self._policy)

    def _requested(self) -> None:
        """Scrapy has no signal for the moment at which a run gets its id, and this is the next after it."""
        if self._start is None:
            self._start = asyncio.create_task(self._started())

    async def _closed(self) -> None:
        if isinstance(record := self._spider.outcome, RunRecord):
            with _left_to_the_watcher():
                self._judge(record)
                self._announce(record)
                await self._rounds.ask(self._workspace, self._policy)

    def _judge(self, record: RunRecord) -> None:
        _import_monitors_meanwhile().result()
        from catalog_crawler.fleet.watching.monitors import Terms
        from catalog_crawler.fleet.watching.suite import judge

        stats, terms = self._crawler.stats, Terms.of(self._spider.assignment.version.source.entry)
        failed = judge(self._workspace.ledger.database, self._policy, record, terms, stats.get_stats())
        stats.set_value("spidermon/failed_monitors", len(failed))
        if failed:
            logger.info("These monitors failed: %s. `catalog-crawler alerts list` has the details.", ", ".join(failed))

    def _announce(self, record: RunRecord) -> None:
        if lineage := self._policy.alerts.lineage:
            from catalog_crawler.fleet.watching.lineage import announce

            version = self._spider.assignment.version
            announce(self._workspace.ledger.database, lineage.namespace, record, lambda: version.source)


@cache
def _import_monitors_meanwhile() -> Future[object]:
    """They are not needed before the end of the first run, which mostly waits for the network."""
    return _COURIER.submit(import_module, "catalog_crawler.fleet.watching.suite")


def _deliver(workspace: Workspace, policy: Policy) -> None:
    from catalog_crawler.fleet.watching.courier import deliver

    with _left_to_the_watcher():
        deliver(workspace, policy)


@contextmanager
def _left_to_the_watcher() -> Iterator[None]:
    """The run's verdict stands, whatever becomes of its alerts."""
    try:
        yield
    except CatalogCrawlerError as error:
        logger.warning("Alerts are left to `serve` or `catalog-crawler alerts check`. %s", error)

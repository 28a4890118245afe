"""Holds each request until robots.txt and its host's budget let it go, and reports rejections to that budget."""

import asyncio
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector
from scrapy.utils.httpobj import urlparse_cached

from catalog_crawler.crawling.politeness import Admission, Turn
from catalog_crawler.crawling.spider import SourceSpider


class PolitenessMiddleware:
    def __init__(self, admission: Admission, stats: StatsCollector) -> None:
        self._admission, self._stats = admission, stats
        self._turns: dict[Request, Turn] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # A replay sends nothing, so there is nobody to wait for.
        if not isinstance(crawler.spider, SourceSpider) or crawler.spider.assignment.recording is not None:
            raise NotConfigured
        admission = Admission(
            crawler.spider.assignment,
            lambda request: crawler.engine.download_async(request),
            least_interval=crawler.settings.getfloat("DOWNLOAD_DELAY"),
            longest_wait=crawler.settings.getfloat("CATALOG_MAX_WAIT"),
        )
        middleware = cls(admission, crawler.stats)
        crawler.signals.connect(middleware.spider_closed, signals.spider_closed)
        return middleware

    async def process_request(self, request: Request) -> None:
        # A folder on this machine has no host to be gentle with.
        if host := urlparse_cached(request).hostname:
            self._turns[request] = await self._admission.admit(request, host)
            # A request that is cancelled, as when its tab closes, reaches neither of the hooks below.
            if task := asyncio.current_task():
                task.add_done_callback(lambda _: self._give_up(request))

    def process_response(self, request: Request, response: Response) -> Response:
        turn = self._turns.pop(request, None)
        if turn and turn.end(response):
            self._stats.inc_value("politeness/rejections")
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._give_up(request, exception)

    def spider_closed(self) -> None:
        """Other sources wait for the places of the requests that are still out."""
        while self._turns:
            self._turns.popitem()[1].end(None)

    def _give_up(self, request: Request, cause: Exception | None = None) -> None:
        if turn := self._turns.pop(request, None):
            turn.end(cause)

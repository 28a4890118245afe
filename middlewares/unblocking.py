"""Sends each request by the source's route, and keeps block pages, challenges and empty shells from the readers."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from catalog_crawler.crawling.routes.unblocker import Unblocker
from catalog_crawler.crawling.spider import SourceSpider


class UnblockingMiddleware:
    def __init__(self, unblocker: Unblocker) -> None:
        self._unblocker = unblocker

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = crawler.spider
        # A replay has the pages that a route brought, and needs none.
        if not isinstance(spider, SourceSpider) or spider.assignment.recording is not None:
            raise NotConfigured
        if spider.assignment.version.source.entry.transport.kind != "http":
            raise NotConfigured
        unblocker = Unblocker(spider)
        crawler.signals.connect(unblocker.close, signals.spider_closed)
        return cls(unblocker)

    async def process_request(self, request: Request) -> None:
        await self._unblocker.route(request)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        return await self._unblocker.answer(request, response)

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        return await self._unblocker.recover(request, exception)

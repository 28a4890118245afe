"""Brings the search index up to date, once the run is published."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import CatalogCrawlerError

logger = logging.getLogger(__name__)
# Sources take turns at the index, and must not wait for theirs in the threads that read files.
_INDEXER = ThreadPoolExecutor(1, "indexer")


class VectorizePipeline:
    def __init__(self, spider: SourceSpider) -> None:
        self._spider = spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = crawler.spider
        if not isinstance(spider, SourceSpider) or not spider.assignment.version.source.entry.vectorize:
            raise NotConfigured
        commons = spider.assignment.commons
        # A preview or a replay is thrown away.
        if spider.assignment.recording is not None or commons.workspace is not commons.real_workspace:
            raise NotConfigured
        pipeline = cls(spider)
        # Scrapy awaits the pipelines' own `close_spider` side by side. This signal comes after all of them.
        crawler.signals.connect(pipeline.spider_closed, signals.spider_closed)
        return pipeline

    def process_item(self, item: Any) -> Any:
        """Rows are indexed as they were published, not as they pass."""
        return item

    async def spider_closed(self) -> None:
        """Whatever became of this run, an earlier one may still be pending."""
        from catalog_crawler.operations.search import catch_up

        workspace, source = self._spider.assignment.commons.workspace, self._spider.source
        try:
            await asyncio.wrap_future(_INDEXER.submit(copy_context().run, catch_up, workspace, source))
        except (CatalogCrawlerError, OSError) as error:
            logger.warning("%s: the search index was not brought up to date. %s", source, error)

"""A look at a site while a source is being written. Its requests pass every middleware, and there is no run."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

from scrapy.crawler import AsyncCrawlerRunner

from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.closing import EarlyClose
from catalog_crawler.crawling.runner import crawl_settings
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

T = TypeVar("T")


def visit(
    workspace: Workspace, source: Source, errand: Callable[[SourceSpider], Awaitable[T]], settings: Mapping[str, str]
) -> T:
    """`source` gives the politeness, the headers and the auth. The errand sends with `spider.credentials.download`."""
    outcomes: list[T | Exception] = []

    class Visitor(SourceSpider):
        async def start(self) -> AsyncIterator[Any]:
            self._download = EarlyClose(self.crawler).download
            seconds = self.settings.getfloat("CATALOG_MAX_RUN_TIME")
            try:
                async with asyncio.timeout(seconds):
                    outcomes.append(await errand(self))
            except TimeoutError:
                outcomes.append(FetchFailed(f"The look at the site took over {seconds:g} s. Try a HAR file of it."))
            except Exception as error:  # Raised in the caller's thread, where Scrapy would only log it.
                outcomes.append(error)
            for nothing in list[Any]():
                yield nothing

        def conclude(self) -> None:
            """There is no run to conclude."""

    async def crawl() -> None:
        definition = json.dumps(source.definition)
        version = Version(source.name, 0, source.checksum, source.contract.ref, definition, "", "", "", "")
        runner = AsyncCrawlerRunner(crawl_settings(dict(settings)))
        try:
            await runner.crawl(Visitor, assignment=Assignment(version, Commons(workspace)))
        finally:
            await runner.stop()

    asyncio.run(crawl())
    if not outcomes:
        raise FetchFailed("The look at the site was stopped before it ended. Try again.")
    if isinstance(outcomes[0], Exception):
        raise outcomes[0]
    return outcomes[0]

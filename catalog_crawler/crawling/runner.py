"""Many sources in one process: one crawler each, on one event loop."""

import asyncio
import os
from collections.abc import Callable, Sequence

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.project import get_project_settings

from catalog_crawler.crawling.assignment import Assignment
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.steps import Join
from catalog_crawler.storage.runs import RunRecord

Outcome = RunRecord | CatalogCrawlerError


def crawl_settings(overrides: dict[str, str]) -> Settings:
    """Ours, or a project's own if it builds on them."""
    settings = get_project_settings() if closest_scrapy_cfg() or "SCRAPY_SETTINGS_MODULE" in os.environ else Settings()
    if "CATALOG_MAX_WAIT" not in settings:
        settings = Settings()
        settings.setmodule("catalog_crawler.crawling.settings", priority="project")
    settings.setdict({**overrides, "TWISTED_REACTOR_ENABLED": False, "STATS_DUMP": False}, priority="cmdline")
    return settings


def crawl_all(
    assignments: Sequence[Assignment], settings: Settings, on_outcome: Callable[[str, Outcome], None]
) -> None:
    asyncio.run(_crawl_all(assignments, settings, on_outcome))


async def _crawl_all(
    assignments: Sequence[Assignment], settings: Settings, on_outcome: Callable[[str, Outcome], None]
) -> None:
    runner = AsyncCrawlerRunner(settings)
    places = asyncio.Semaphore(max(1, settings.getint("CATALOG_CONCURRENT_SOURCES")))

    async def crawl(assignment: Assignment) -> None:
        async with places:
            crawler, name = runner.create_crawler(SourceSpider), assignment.version.name
            await asyncio.shield(runner.crawl(crawler, assignment=assignment))
            outcome = crawler.spider.outcome if isinstance(crawler.spider, SourceSpider) else None
            on_outcome(name, outcome or CatalogCrawlerError(f"{name}: the run could not start; see the log."))

    try:
        for wave in _in_waves(assignments):
            await asyncio.gather(*map(crawl, wave))
    finally:
        # After an interrupt, this lets each run record that it was stopped.
        await runner.stop()


def _in_waves(assignments: Sequence[Assignment]) -> list[list[Assignment]]:
    """A source runs after those that it joins with."""
    waves, waiting = [], list(assignments)
    while waiting:
        names = {assignment.version.name for assignment in waiting}
        ready = [a for a in waiting if not names & _joined_sources(a) - {a.version.name}] or waiting
        waves.append(ready)
        done = set(map(id, ready))
        waiting = [assignment for assignment in waiting if id(assignment) not in done]
    return waves


def _joined_sources(assignment: Assignment) -> set[str]:
    return {step.source for step in assignment.version.source.entry.steps if isinstance(step, Join) and step.source}

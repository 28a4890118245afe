"""Many sources in one process: one crawler each, on one event loop."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, Self

from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import BaseSettings, Settings, SettingsAttribute
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.project import get_project_settings

from catalog_crawler.crawling.assignment import Assignment
from catalog_crawler.crawling.overrides import require_readable
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.runs import RunRecord

Outcome = RunRecord | CatalogCrawlerError
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class QuickToCopy(Settings):
    """Each crawler copies the settings. Scrapy's deep copy of them takes a sixth of a small run."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        copied: Self = _copy_as(cls, settings)
        return copied

    def copy(self) -> Self:
        return self.of(self)


def _copy_as(kind: Any, settings: BaseSettings) -> Any:
    copied = kind.__new__(kind)
    copied.frozen, copied.attributes = settings.frozen, {}
    for name, attribute in settings.attributes.items():
        if not isinstance(value := attribute.value, (str, int, float, type(None))):
            value = _copy_as(type(value), value) if isinstance(value, BaseSettings) else deepcopy(value)
        own = copied.attributes[name] = SettingsAttribute.__new__(SettingsAttribute)
        own.value, own.priority = value, attribute.priority
    return copied


def crawl_settings(overrides: dict[str, str]) -> Settings:
    """Ours, or a project's own if it builds on them."""
    overrides = {name: text.upper() if name == "LOG_LEVEL" else text for name, text in overrides.items()}
    require_readable(overrides)
    settings = get_project_settings() if closest_scrapy_cfg() or "SCRAPY_SETTINGS_MODULE" in os.environ else Settings()
    if "CATALOG_MAX_WAIT" not in settings:
        settings = Settings()
        settings.setmodule("catalog_crawler.crawling.settings", priority="project")
    settings.setdict({**overrides, "TWISTED_REACTOR_ENABLED": False, "STATS_DUMP": False}, priority="cmdline")
    return settings


def crawl_all(
    assignments: Sequence[Assignment],
    settings: Settings,
    on_outcome: Callable[[str, Outcome], None],
    *,
    gives_up: Callable[[], bool] = lambda: False,
) -> None:
    """Once `gives_up` is true, the assignments that have not begun are dropped, and have no outcome."""
    asyncio.run(_crawl_all(assignments, settings, on_outcome, gives_up))


async def _crawl_all(
    assignments: Sequence[Assignment],
    settings: Settings,
    on_outcome: Callable[[str, Outcome], None],
    gives_up: Callable[[], bool],
) -> None:
    runner = AsyncCrawlerRunner(QuickToCopy.of(settings))
    places = asyncio.Semaphore(max(1, settings.getint("CATALOG_CONCURRENT_SOURCES")))
    stopping: list[asyncio.Task[None]] = []
    _on_stop_signal(lambda: stopping.append(asyncio.create_task(runner.stop())))

    async def crawl(assignment: Assignment) -> None:
        name = assignment.version.name
        async with places:
            if gives_up():
                return
            if stopping:
                on_outcome(name, CatalogCrawlerError(f"{name}: stopped before its run began."))
                return
            crawler = runner.create_crawler(SourceSpider)
            await asyncio.shield(runner.crawl(crawler, assignment=assignment))
            outcome = crawler.spider.outcome if isinstance(crawler.spider, SourceSpider) else None
            on_outcome(name, outcome or CatalogCrawlerError(f"{name}: the run could not start; see the log."))

    try:
        for wave in _in_waves(assignments):
            await asyncio.gather(*map(crawl, wave))
    finally:
        await asyncio.gather(*stopping, runner.stop())


def _on_stop_signal(stop: Callable[[], None]) -> None:
    """The first signal lets each run record that it was stopped. A second one ends the process at once."""
    loop = asyncio.get_running_loop()

    def stop_once() -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        stop()

    for number in _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
        loop.add_signal_handler(number, stop_once)


def _in_waves(assignments: Sequence[Assignment]) -> list[list[Assignment]]:
    """A source runs after those whose rows it uses."""
    waves, waiting = [], list(assignments)
    while waiting:
        names = {assignment.version.name for assignment in waiting}
        ready = [a for a in waiting if not names & _upstream(a) - {a.version.name}] or waiting
        waves.append(ready)
        done = set(map(id, ready))
        waiting = [assignment for assignment in waiting if id(assignment) not in done]
    return waves


def _upstream(assignment: Assignment) -> set[str]:
    return {name for name, _ in assignment.version.source.entry.upstream}

"""One run's browser: started when it is first needed, and gone when the spider closes."""

import asyncio
from contextlib import AsyncExitStack
from typing import Self
from weakref import WeakKeyDictionary

from playwright.async_api import Browser
from scrapy import signals
from scrapy.crawler import Crawler

from catalog_crawler.browser.launch import SETTING, launch_options
from catalog_crawler.browser.process import LocalChromium
from catalog_crawler.crawling.browsing.context import Context, ContextOptions
from catalog_crawler.crawling.browsing.faults import BrowserLost, answered
from catalog_crawler.crawling.browsing.gate import Gate
from catalog_crawler.crawling.browsing.relay import Relay

_ATTRIBUTE = "catalog_browsing"
_STAND_IN = "catalog_remote_browsing"
# Shared by the sources of one process.
_PLACES: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


class Browsing:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._starting: asyncio.Task[tuple[Browser, Gate]] | None = None
        self._cleanup = AsyncExitStack()
        self._is_closed = False
        crawler.signals.connect(self.close, signals.spider_closed)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        if not hasattr(crawler, _ATTRIBUTE):
            setattr(crawler, _ATTRIBUTE, cls(crawler))
        browsing: Self = getattr(crawler, _STAND_IN, None) or getattr(crawler, _ATTRIBUTE)
        return browsing

    @staticmethod
    def use(crawler: Crawler, remote: "Browsing | None") -> None:
        """New contexts are opened in `remote`, or in the local browser again."""
        setattr(crawler, _STAND_IN, remote)

    async def new_context(self, options: ContextOptions) -> Context:
        """Cookies and storage of its own. The first call waits for a place, and starts the browser or raises."""
        if self._is_closed:
            raise BrowserLost("The run was stopped, and its browser is closed. Run it again.")
        self._starting = self._starting or asyncio.create_task(self._start())
        browser, gate = await asyncio.shield(self._starting)
        return await answered(Context.open(browser, gate, options, self._crawler), "open a window")

    async def close(self) -> None:
        self._is_closed = True
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
        await self._cleanup.aclose()

    async def _start(self) -> tuple[Browser, Gate]:
        """The gate needs only a CDP session. A proxy is the downloader's matter: see `ContextOptions.meta`."""
        settings, loop = self._crawler.settings, asyncio.get_running_loop()
        options = launch_options(settings.get(SETTING), offline=True)
        most = max(1, settings.getint("CATALOG_CONCURRENT_BROWSERS"))
        await self._cleanup.enter_async_context(_PLACES.setdefault(loop, asyncio.Semaphore(most)))
        chromium = LocalChromium(options)
        self._cleanup.push_async_callback(chromium.stop)
        browser = await chromium.start()
        self._crawler.stats.inc_value("playwright/browser_count")
        gate = Gate(Relay(self._crawler, chromium.folder))
        self._cleanup.push_async_callback(gate.close)
        await answered(gate.guard(browser), "start")
        return browser, gate

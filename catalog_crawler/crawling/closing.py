"""Closing a spider early. Scrapy's engine expects scheduled requests, and items from callbacks; ours has neither."""

import asyncio

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from catalog_crawler.spec.errors import FetchFailed

_LOOK_AGAIN_SECONDS = 0.05


class EarlyClose:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
            crawler.signals.connect(self._after_item, signal)

    async def download(self, request: Request) -> Response:
        """While it closes, Scrapy holds back scheduled requests only."""
        try:
            if not self._is_closing:
                return await self._crawler.engine.download_async(request)
        except Exception:
            if not self._is_closing:
                raise
        raise FetchFailed("A CLOSESPIDER setting or an extension stopped the run before its end. Run it without that.")

    @property
    def _is_closing(self) -> bool:
        engine = self._crawler.engine
        return engine.needs_backout() and not engine.downloader.needs_backout()

    def _after_item(self) -> None:
        asyncio.get_running_loop().call_later(_LOOK_AGAIN_SECONDS, self._let_scraper_close)

    def _let_scraper_close(self) -> None:
        """Closed while an item from `start` is in the pipelines, Scrapy 2.19 would wait for it for ever."""
        slot, spider = self._crawler.engine.scraper.slot, self._crawler.spider
        if slot and not slot.is_idle():
            self._after_item()
        elif slot and spider and slot.closing and not slot.closing.called:
            slot.closing.callback(spider)

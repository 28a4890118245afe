"""scrapy-playwright's download handler, on plain asyncio."""

from unittest.mock import patch

from scrapy.core.downloader.handlers.http11 import HTTP11DownloadHandler
from scrapy.crawler import Crawler
from scrapy_playwright import handler as stock


class _WithoutTwisted(HTTP11DownloadHandler):
    """Stands between the two in the MRO, so Scrapy's handler, which needs a reactor, is never set up."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler


class PlaywrightHandler(stock.ScrapyPlaywrightDownloadHandler, _WithoutTwisted):  # type: ignore[misc]
    """Is given only requests to render, each with its tab. It starts no driver or browser of its own."""

    def __init__(self, crawler: Crawler) -> None:
        # All that it needs of the reactor is the asyncio loop under it, which is running.
        with patch.object(stock, "verify_installed_reactor"):
            super().__init__(crawler)
        # Either would go round the gate: headers that follow a redirect, and a second try in a tab of its own.
        self.process_request_headers = None
        self.config.target_closed_max_retries = 0

    async def _launch(self) -> None:
        """`Browsing` does that, when the first page needs it."""

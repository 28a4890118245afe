"""Hands each page of a source with `render: true` or a browser route to the browser, and passes on its DOM."""

from typing import TYPE_CHECKING, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from catalog_crawler.crawling.fetcher import REQUEST_KEY
from catalog_crawler.crawling.http import UNFRAMED
from catalog_crawler.crawling.routes import RENDER, RENDERED
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.routes import DIRECT
from catalog_crawler.spec.transport import Http

if TYPE_CHECKING:
    from catalog_crawler.crawling.browsing.rendering import Renderer


class RenderingMiddleware:
    def __init__(self, crawler: Crawler, *, trusts_end: bool) -> None:
        self._crawler, self._trusts_end = crawler, trusts_end
        self._renderer: Renderer | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # A replay has the DOM already.
        if not isinstance(crawler.spider, SourceSpider) or crawler.spider.assignment.recording is not None:
            raise NotConfigured
        entry = crawler.spider.assignment.version.source.entry
        # A flow drives its own tabs, and what it fetches beside them is to stay as it is.
        if not isinstance(transport := entry.transport, Http) or entry.flow:
            raise NotConfigured
        if not transport.render and set(entry.unblocking.routes) == {DIRECT}:
            raise NotConfigured
        return cls(crawler, trusts_end=transport.trust_connection_close)

    async def process_request(self, request: Request) -> None:
        # After a redirect, the jar may know better than the browser.
        if self._renderer and REQUEST_KEY in request.meta and "redirect_times" not in request.meta:
            await self._renderer.take_cookies(request)

    async def process_response(self, request: Request, response: Response) -> Response:
        if not request.meta.get(RENDER, True) or RENDERED in response.flags:
            return response
        from catalog_crawler.crawling.browsing.relay import Answer
        from catalog_crawler.crawling.browsing.wanted import is_cut_short, is_page

        # Only what discovery asks for has a key: not robots.txt, a login or the browser's own requests.
        if REQUEST_KEY not in request.meta or not is_page(answer := Answer.of(response, request.meta)):
            return response
        if UNFRAMED in response.flags and not self._trusts_end and is_cut_short(answer):
            # A browser would mend a page that was cut short. The fetcher refuses it.
            return response
        self._renderer = self._renderer or self._new_renderer()
        return await self._renderer.render(request, response, answer)

    def _new_renderer(self) -> "Renderer":
        from catalog_crawler.browser.launch import require_extra

        require_extra()
        from catalog_crawler.crawling.browsing.rendering import Renderer

        return Renderer(self._crawler)

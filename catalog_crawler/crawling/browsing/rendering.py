"""`render: true`. A page is fetched like any other, the browser runs it, and its DOM takes the body's place."""

import asyncio
from codecs import BOM_UTF8
from pathlib import Path
from typing import cast

from playwright.async_api import Error, Page
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import VerboseCookie
from scrapy_playwright.page import PageMethod

from catalog_crawler.browser.snapshot import dom_of
from catalog_crawler.crawling.addresses import FROM_PUBLIC, OWN_ORIGIN
from catalog_crawler.crawling.auth.grant import GRANT
from catalog_crawler.crawling.browsing.browsing import Browsing
from catalog_crawler.crawling.browsing.context import Context, ContextOptions
from catalog_crawler.crawling.browsing.faults import answered, first_line
from catalog_crawler.crawling.browsing.handler import PlaywrightHandler
from catalog_crawler.crawling.browsing.relay import Answer
from catalog_crawler.crawling.browsing.tab import Tab
from catalog_crawler.crawling.browsing.wanted import rows_of
from catalog_crawler.crawling.headers import cookies_in
from catalog_crawler.crawling.http import SPOOLED, UNFRAMED
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed

MOST_TABS = 8
_PAGES_TO_INSIST_ON = 2
# These describe the shell, which stays the same while its data changes. Without them it is never "not modified".
_UNTRUE_OF_THE_DOM = ("ETag", "Last-Modified", "Content-Length", "Transfer-Encoding", "Content-Type")


class Renderer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._spider = crawler, cast("SourceSpider", crawler.spider)
        source = self._spider.assignment.version.source
        self._rows, self._handler = rows_of(source), PlaywrightHandler(crawler)
        detail = source.entry.discovery.detail
        containers = (source.entry.container, detail and detail.container)
        # It would be applied to the DOM too, unless a byte-order mark overrules it.
        self._mark = BOM_UTF8 * any(getattr(container, "encoding", None) for container in containers)
        self._browsing: Browsing | None = None
        self._context: Context | None = None
        self._pages_without_rows = 0
        self._passed_on: dict[tuple[str, str, str], str] = {}
        self._opening, self._tabs = asyncio.Lock(), asyncio.Semaphore(MOST_TABS)

    async def take_cookies(self, request: Request) -> None:
        """Those that scripts and their requests have set go into Scrapy's jar, for the next page's own request."""
        if self._context is None:
            return
        cookies = await answered(self._context.playwright.cookies(request.url), f"give its cookies for {request.url}")
        for cookie in cookies:
            if self._passed_on.get(key := (cookie["domain"], cookie["path"], cookie["name"])) != cookie["value"]:
                self._passed_on[key] = cookie["value"]
                new: VerboseCookie = {"name": cookie["name"], "value": cookie["value"], "path": cookie["path"]}
                if cookie["domain"].startswith("."):
                    new["domain"] = cookie["domain"]
                request.cookies = [*cast("list[VerboseCookie]", request.cookies), new]

    async def render(self, request: Request, response: Response, page: Answer) -> Response:
        """`page` is `response` for the browser. Its turn with the host is over, so its own requests can have one."""
        seconds = request.meta.get("download_timeout", 30)
        async with self._tabs, await self._tab_for(request) as tab:
            tab.traffic.prepared = page
            try:
                async with tab.limit(seconds, f"Rendering {request.url}"):
                    await self._share_cookies(request, tab)
                    dom, url = await self._load(request.url, tab)
            except Error as error:
                tab.raise_faults()
                raise FetchFailed(f"{request.url} could not be rendered: {first_line(error)}. Run again.") from None
        if isinstance(page.content, Path):
            page.content.unlink()
        request.meta[SPOOLED] = None
        headers = response.headers.copy()
        for name in _UNTRUE_OF_THE_DOM:
            headers.pop(name, None)
        headers["Content-Type"] = "text/html; charset=utf-8"
        return response.replace(
            url=url,
            headers=headers,
            body=self._mark + self._spider.credentials.redactor.mark_body(dom.encode()),
            flags=[flag for flag in (*response.flags, "playwright") if flag != UNFRAMED],
            # With no address, the page counts as public, and its links may not lead to private hosts.
            ip_address=None if tab.traffic.meta[FROM_PUBLIC] else response.ip_address,
        )

    async def _tab_for(self, request: Request) -> Tab:
        async with self._opening:
            # A change of route may have brought another browser.
            if (browsing := Browsing.of(self._crawler)) is not self._browsing or self._context is None:
                self._context = await browsing.new_context(ContextOptions(request.meta.get(OWN_ORIGIN)))
                self._browsing = browsing
        tab = await self._context.new_tab()
        tab.traffic.own_meta = {key: request.meta[key] for key in (OWN_ORIGIN, GRANT, "proxy") if key in request.meta}
        return tab

    async def _share_cookies(self, request: Request, tab: Tab) -> None:
        """Those that earlier pages and redirects gave to Scrapy's jar."""
        if sent := cookies_in(request):
            context, root = tab.page.context, "/".join(request.url.split("/")[:3])
            known = {(cookie["name"], cookie["value"]) for cookie in await context.cookies(request.url)}
            for name, value in sent:
                if (name, value) not in known:
                    await context.add_cookies([{"name": name, "value": value, "url": root}])

    async def _load(self, url: str, tab: Tab) -> tuple[str, str]:
        async def leave_requests_to_the_gate(page: Page, _: Request) -> None:
            await page.unroute("**")

        async def read(page: Page) -> tuple[str, str]:
            # After a redesign no page has them, and a repair reads the DOM all the same.
            has_rows = await tab.settle(self._rows, insists=self._pages_without_rows < _PAGES_TO_INSIST_ON)
            self._pages_without_rows = 0 if has_rows else self._pages_without_rows + 1
            seen = await dom_of(page), tab.url
            # The handler goes on to wait for the load event, which a slow tracker would hold up.
            tab.traffic.refuse_the_rest()
            return seen

        meta = {
            "playwright": True,
            "playwright_page": tab.page,
            "playwright_include_page": True,
            "playwright_page_init_callback": leave_requests_to_the_gate,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [reading := PageMethod(read)],
        }
        await self._handler.download_request(Request(url, meta=meta))
        return cast("tuple[str, str]", reading.result)

"""The built-in witness: opens a saved page in the governed browser, which fetches its style sheets and nothing else."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, cast

from playwright.async_api import Error, Request, Response
from scrapy.crawler import Crawler

from catalog_crawler.browser.witness.claims import PageClaims, Verdict
from catalog_crawler.browser.witness.layout import AS_SAVED, VIEWPORT, check_layout
from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.browsing.browsing import Browsing
from catalog_crawler.crawling.browsing.context import Context, ContextOptions
from catalog_crawler.crawling.browsing.faults import first_line
from catalog_crawler.crawling.browsing.relay import Answer
from catalog_crawler.crawling.browsing.tab import Tab
from catalog_crawler.spec.errors import FetchFailed

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider

_PAGE_SECONDS = 60
_PATIENCE_WITH_STYLES = {"download_timeout": 10, "max_retry_times": 1}
# Stands for the address of a page that came by mail or as a file. Nothing is fetched for such a page.
_NOWHERE = "http://saved.invalid/"
_ONLY_LETTERING = re.compile(r"//(fonts\.|use\.typekit\.)|/[^/?]*(font|icon)[^/?]*\.css", re.IGNORECASE)


class LayoutWitness:
    def __init__(self, crawler: Crawler) -> None:
        self._pages = SavedPages(crawler)

    async def look(self, page: PageClaims) -> dict[str, Verdict]:
        opening = self._pages.opened(page.url, page.html)
        async with opening as (tab, lost), tab.limit(_PAGE_SECONDS, f"Looking at {page.url}"):
            return await check_layout(tab.page, page, lost)


class SavedPages:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._context: Context | None = None

    @asynccontextmanager
    async def opened(self, url: str, html: str) -> AsyncIterator[tuple[Tab, str | None]]:
        """With the address of a style sheet that did not load, if any."""
        is_on_the_web = url.lower().startswith(("http://", "https://"))
        policy = AS_SAVED if is_on_the_web else AS_SAVED.replace("style-src *", "style-src")
        headers = [("content-type", "text/html; charset=utf-8"), ("content-security-policy", policy)]
        missing: list[str] = []

        def note_failure(request: Request) -> None:
            if request.resource_type == "stylesheet" and not _ONLY_LETTERING.search(request.url):
                missing.append(request.url)

        def note_answer(response: Response) -> None:
            is_a_page = "html" in response.headers.get("content-type", "")
            if response.status >= 400 or (response.status == 200 and is_a_page):
                note_failure(response.request)

        async with await (await self._own_context()).new_tab() as tab:
            # The mark overrules the entry's encoding, which the text has already been decoded from.
            tab.traffic.prepared = Answer(200, headers, html.encode("utf-8-sig", errors="replace"))
            tab.page.on("requestfailed", note_failure)
            tab.page.on("response", note_answer)
            try:
                async with tab.limit(_PAGE_SECONDS, f"Looking at {url}"):
                    await tab.page.set_viewport_size(VIEWPORT)
                    await tab.goto(url if is_on_the_web else _NOWHERE)
                    await tab.page.wait_for_load_state("load")
                    lost = missing[0].removeprefix(_NOWHERE).partition("?")[0] if missing else None
                yield tab, lost
            except Error as error:
                raise FetchFailed(f"The browser could not look at {url}: {first_line(error)}.") from None

    async def _own_context(self) -> Context:
        if self._context is None:
            address = cast("SourceSpider", self._crawler.spider).assignment.version.source.entry.transport.address
            # Where a saved page came from is not kept, so it is trusted no more than a public one.
            options = ContextOptions(origin_of(address), from_public=True, meta=dict(_PATIENCE_WITH_STYLES))
            self._context = await Browsing.of(self._crawler).new_context(options)
        return self._context

"""Lets a browser run a challenge's scripts, as it would for any visitor. Nothing is solved, clicked or disguised."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Error
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from catalog_crawler.crawling.addresses import FROM_PUBLIC, OWN_ORIGIN
from catalog_crawler.crawling.auth.grant import GRANT
from catalog_crawler.crawling.browsing.browsing import Browsing
from catalog_crawler.crawling.browsing.context import ContextOptions
from catalog_crawler.crawling.browsing.faults import RequestFailed, TimedOut
from catalog_crawler.crawling.browsing.relay import Answer
from catalog_crawler.crawling.politeness import FOR_ROBOTS
from catalog_crawler.crawling.routes import IN_CHALLENGE

_MOST_SECONDS = 10
_LOOK_SECONDS = 0.1


async def cookies_earned(crawler: Crawler, request: Request, response: Response) -> dict[str, str]:
    """The cookies that a browser holds once the challenge has let it go on, or its time is up."""
    meta = {key: request.meta[key] for key in (FOR_ROBOTS, GRANT) if key in request.meta} | {IN_CHALLENGE: True}
    origin = request.meta.get(FOR_ROBOTS, request).meta.get(OWN_ORIGIN)
    options = ContextOptions(origin, from_public=bool(request.meta.get(FROM_PUBLIC)), meta=meta)
    context = await Browsing.of(crawler).new_context(options)
    try:
        async with await context.new_tab() as tab:
            tab.traffic.prepared = replace(Answer.of(response, request.meta), status=200)
            pages: list[str] = []
            tab.page.on("request", lambda sent: pages.append(sent.url) if sent.is_navigation_request() else None)
            with suppress(TimedOut, RequestFailed, Error):
                async with tab.limit(min(request.meta.get("download_timeout", 30), _MOST_SECONDS), "The challenge"):
                    await tab.goto(request.url)
                    while request.url not in pages[1:] or tab.traffic.awaited:
                        await asyncio.sleep(_LOOK_SECONDS)
            with suppress(Error):
                return {cookie["name"]: cookie["value"] for cookie in await context.playwright.cookies(request.url)}
        return {}
    finally:
        await context.close()

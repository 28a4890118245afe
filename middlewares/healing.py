"""Takes each HTML page through the evidence gate and the repair ladder as it arrives, while others download."""

import asyncio
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from http import HTTPStatus
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from catalog_crawler.crawling.browsing import FROM_BROWSER
from catalog_crawler.crawling.http import SPOOL_TO
from catalog_crawler.crawling.skimmer import Skimmer
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.healing.healer import Healer
from catalog_crawler.reading.body import Body

# A parsed page takes ten times its size until it is read, and dozens may be waiting.
_LARGEST_PAGE = 256 * 2**10
# Parsing lets go of the interpreter, so downloads go on meanwhile. More threads only contend.
_EXAMINER = ThreadPoolExecutor(1, "examiner")


class HealingMiddleware:
    """A body that is packed, large, or likely to be unchanged climbs the same ladder when it is read."""

    def __init__(self, spider: SourceSpider, skimmer: Skimmer | None) -> None:
        self._spider, self._skimmer = spider, skimmer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, SourceSpider):
            raise NotConfigured
        return cls(crawler.spider, crawler.get_extension(Skimmer))

    async def process_response(self, request: Request, response: Response) -> Response:
        run, place = self._spider.run, request.meta.get(SPOOL_TO)
        if FROM_BROWSER in request.meta:
            return response
        is_page = response.status == HTTPStatus.OK and response.body[:64].lstrip(BOM_UTF8 + b" \t\r\n").startswith(b"<")
        if is_page and len(response.body) <= _LARGEST_PAGE and place and run and run.examines_on_arrival:
            # A login page that came instead of the data is asked for again, and must not be mended.
            if self._spider.credentials.rejection(request, response):
                return response
            content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
            body = Body(place, "", response.url, content_type, content=response.body)
            with run.guarded():
                await self._examine(run.engine.healer, body)
        return response

    async def _examine(self, healer: Healer, body: Body) -> None:
        skim = await self._skimmer.skim(healer, body) if self._skimmer else None
        if not (skim and healer.accepts(body, skim)):
            examine = partial(copy_context().run, healer.examine_on_arrival, body, skim)
            await asyncio.get_running_loop().run_in_executor(_EXAMINER, examine)

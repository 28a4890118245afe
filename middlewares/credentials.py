"""Gives each request, redirects included, the credentials due to its origin, and takes secrets out of responses."""

import asyncio
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from catalog_crawler.crawling.auth.grant import GRANT, LOGIN_ORIGIN
from catalog_crawler.crawling.auth.wire import hide_cookies, mark_echoes, require_same_origin, signer
from catalog_crawler.crawling.credentials import Credentials, has_own_tls
from catalog_crawler.crawling.http import SIGN, SPOOLED, TLS
from catalog_crawler.crawling.spider import SourceSpider


class CredentialsMiddleware:
    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = crawler.spider
        if not isinstance(spider, SourceSpider) or spider.assignment.recording is not None:
            raise NotConfigured
        entry = spider.assignment.version.source.entry
        if entry.auth.mode == "anonymous" and not has_own_tls(entry):
            raise NotConfigured
        return cls(spider.credentials)

    async def process_request(self, request: Request) -> None:
        meta, grant = request.meta, request.meta.get(GRANT)
        require_same_origin(request)
        # A redirect copies the meta of the request before it, so both are decided anew.
        meta[TLS] = await self._credentials.tls_context_for(request.url)
        meta[SIGN] = signer(grant, self._credentials.redactor) if grant and grant.covers(request) else None
        if grant:
            meta["dont_cache"] = True

    async def process_response(self, request: Request, response: Response) -> Response:
        if not (grant := request.meta.get(GRANT)) or not request.url.startswith("http"):
            return response
        redactor, has_data = self._credentials.redactor, LOGIN_ORIGIN not in request.meta
        if grant.covers(request):
            hide_cookies(response, redactor)
            grant.observe(request, response)
        if request.meta.get(SPOOLED):
            return await asyncio.to_thread(mark_echoes, request, response, redactor, in_body=has_data)
        return mark_echoes(request, response, redactor, in_body=has_data)

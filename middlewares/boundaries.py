"""Keeps each request, redirects included, within what its entry and the policy allow."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from catalog_crawler.crawling import addresses
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.policy import Policy


class BoundariesMiddleware:
    def __init__(
        self, policy: Policy, own_headers: dict[str, str], default_agent: str, *, public_only: bool = False
    ) -> None:
        """With `public_only`, the entry is a stranger's, so not even its own address may be a private one."""
        self._public_only = public_only
        self._policy, self._own_headers, self._default_agent = policy, own_headers, default_agent.encode()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not isinstance(crawler.spider, SourceSpider):
            raise NotConfigured
        assignment = crawler.spider.assignment
        headers = getattr(assignment.version.source.entry.transport, "headers", {})
        agent, public_only = crawler.settings["USER_AGENT"] or "", crawler.settings.getbool("CATALOG_PUBLIC_ONLY")
        return cls(assignment.commons.policy, headers, agent, public_only=public_only)

    def process_request(self, request: Request) -> None:
        meta = request.meta
        host = addresses.require_followable(request.url, meta.get(addresses.OWN_ORIGIN), self._policy)
        is_own = addresses.is_same_site(request.url, meta.get(addresses.OWN_ORIGIN))
        is_trusted = (is_own and not self._public_only) or addresses.may_be_private(host, self._policy)
        meta[addresses.PUBLIC_ONLY] = (self._public_only or bool(meta.get(addresses.FROM_PUBLIC))) and not is_trusted
        # A flow's resource may have its own, which comes before the entry's.
        has_own_agent = request.headers.get("User-Agent") not in (None, self._default_agent)
        # A redirect copies the headers of the request before it, keys and all.
        for name, value in self._own_headers.items():
            if has_own_agent and name.lower() == "user-agent":
                continue
            if is_own or name.lower() in addresses.HARMLESS_HEADERS:
                request.headers[name] = value
            else:
                request.headers.pop(name, None)

    def process_response(self, request: Request, response: Response) -> Response:
        if 300 <= response.status < 400 and (target := response.headers.get("Location")):
            addresses.require_readable(target, request.url)
        # The redirect middleware comes next, and hands this on to the request that it makes.
        if response.ip_address is None or addresses.is_public(response.ip_address):
            request.meta[addresses.FROM_PUBLIC] = True
        return response

"""Sends a call without the browser, as a run would: through every middleware, and with no cookie but its own."""

from urllib.parse import urljoin

from scrapy import Request

from catalog_crawler.authoring.drafting.api.calls import Call
from catalog_crawler.authoring.drafting.api.exchanges import MOST_BYTES, Capture, Exchange
from catalog_crawler.authoring.drafting.api.findings import Unusable
from catalog_crawler.crawling.addresses import FROM_PUBLIC, OWN_ORIGIN, origin_of
from catalog_crawler.crawling.failures import NETWORK_ERRORS, TransferRefused
from catalog_crawler.crawling.http import KEEP_FIRST
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed

MOST_REQUESTS = 60
_MOST_REDIRECTS = 3


class Prober:
    def __init__(self, spider: SourceSpider, capture: Capture) -> None:
        self._spider, self._is_public = spider, capture.is_public
        self._own_origin = origin_of(spider.assignment.version.source.entry.transport.address)
        self._known: dict[str, Exchange] = {}
        self.sent = 0

    async def send(self, call: Call, *, anew: bool = False) -> Exchange:
        """Raises `Unusable` if it may not be sent, or the publisher asks for a rest. That says nothing of its parts."""
        key = f"{call.ask.key} {sorted(call.headers.items())} {sorted(call.cookies.items())}"
        if anew or key not in self._known:
            self._known[key] = await self._exchange(call, call.ask.url, _MOST_REDIRECTS)
        return self._known[key]

    async def _exchange(self, call: Call, url: str, redirects: int) -> Exchange:
        if self.sent == MOST_REQUESTS:
            raise Unusable(f"was not worked out within {MOST_REQUESTS} requests")
        self.sent += 1
        ask = call.ask
        headers = ({"content-type": ask.content_type} if ask.content_type else {}) | call.headers
        headers |= {"cookie": "; ".join(map("=".join, call.cookies.items()))} if call.cookies else {}
        meta = {OWN_ORIGIN: self._own_origin, FROM_PUBLIC: self._is_public, KEEP_FIRST: MOST_BYTES}
        # A redirect would take the page's tokens along to another host.
        meta |= {"dont_merge_cookies": True, "dont_redirect": True, "max_retry_times": 1}
        try:
            request = Request(url, method=ask.method, headers=headers, body=ask.body, meta=meta, dont_filter=True)
            response = await self._spider.credentials.download(request)
        except (*NETWORK_ERRORS, TransferRefused, ValueError) as error:
            raise Unusable(f"could not be fetched: {str(error).rstrip('.')}") from None
        except FetchFailed as error:
            raise Unusable(f"could not be fetched. {str(error).rstrip('.')}") from None
        if response.status == 429:
            raise Unusable("answered HTTP 429, so it was left alone")
        answered = {str(name).lower(): str(value) for name, value in response.headers.to_unicode_dict().items()}
        if 300 <= response.status < 400 and redirects and ask.method == "GET" and "location" in answered:
            target = urljoin(url, answered["location"])
            if origin_of(target) == origin_of(url):
                return await self._exchange(call, target, redirects - 1)
        return Exchange(ask.method, ask.url, {}, ask.body, response.status, answered, response.body)

"""A pool of forward proxies. A run keeps one exit address until that fails or is blocked."""

from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import urlsplit
from zlib import crc32

from aiohttp import ClientHttpProxyError, ClientProxyConnectionError
from scrapy import Request
from scrapy.exceptions import DownloadFailedError
from scrapy.http import Response

from catalog_crawler.crawling.auth.grant import Download
from catalog_crawler.crawling.failures import NETWORK_ERRORS
from catalog_crawler.crawling.headers import header
from catalog_crawler.crawling.http import SPOOLED
from catalog_crawler.crawling.pacing import retry_after_seconds
from catalog_crawler.crawling.routes.carrier import Carrier, Setting, new_session
from catalog_crawler.crawling.routes.faults import ProxyFailed, RouteFailed, VendorBusy
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.routes import ProxyPool

# A site that blocks so many addresses of a pool is not blocking by address.
MOST_BLOCKED_EXITS = 3
_OWN_ERROR = ("x-brd-error", "x-luminati-error", "x-squid-error")


@dataclass
class _Exit:
    proxy: str
    session: str = field(default_factory=new_session)
    has_answered: bool = False


class ProxyCarrier(Carrier[ProxyPool]):
    shows_challenges = takes_sockets = True

    def __init__(self, name: str, route: ProxyPool, setting: Setting) -> None:
        super().__init__(name, route, setting)
        proxies = [proxy.url for proxy in route.proxies_in(self.country)]
        # Sources spread over the pool, and each comes from the same address run after run.
        first = crc32(setting.entry.name.encode()) % len(proxies)
        self._left = proxies[first:] + proxies[:first]
        self._exit: _Exit | None = None
        self._is_gateway, self._blocked = False, 0

    async def send(self, request: Request, direct: Download) -> Response:
        host = urlsplit(request.url).hostname or ""
        exit_ = self._exit = self._exit or self._next(host)
        if exit_ is None:
            advice = f"Run again within {self.route.rest}, or add to {self.where('proxies')}."
            raise RouteFailed(f"Every proxy of the pool is resting after a failure or a block. {advice}")
        sent = request.replace(meta=request.meta | {"proxy": exit_.proxy})
        sent.headers.pop("Proxy-Authorization", None)
        if login := await self.login(self.route, exit_.session):
            self._is_gateway = exit_.session in login[0]
            sent.headers["Proxy-Authorization"] = b"Basic " + b64encode(":".join(login).encode())
        self.pay()
        try:
            response = await direct(sent)
        except NETWORK_ERRORS as error:
            if isinstance(cause := error.__context__, ClientProxyConnectionError):
                message = f"The proxy {exit_.proxy} cannot be reached. Check {self.where('proxies')}."
                raise ProxyFailed(message) from None
            if isinstance(cause, ClientHttpProxyError):
                wait = cause.headers.get("Retry-After", "") if cause.headers else ""
                raise self._refusal(exit_, host, cause.status, cause.message, wait) from None
            self._doubt(exit_, host)
            raise
        if words := _own_error(response):
            raise self._refusal(exit_, host, response.status, words, header(response, "Retry-After"))
        exit_.has_answered, request.meta[SPOOLED] = True, sent.meta.get(SPOOLED)
        return response

    def change_exit(self, host: str, *, is_broken: bool) -> bool:
        if self._exit is None:
            return False
        self._blocked += not is_broken
        if self._is_gateway and not is_broken:
            self._exit = _Exit(self._exit.proxy)
        else:
            self._rest(self._exit, "" if is_broken else host)
            self._exit = self._next(host)
        return self._exit is not None and self._blocked < MOST_BLOCKED_EXITS

    def _next(self, host: str) -> _Exit | None:
        resting = self.setting.ledger.resting(self.name, host)
        self._left = [proxy for proxy in self._left if proxy not in resting]
        return _Exit(self._left.pop(0)) if self._left else None

    def _rest(self, exit_: _Exit, host: str) -> None:
        self.setting.ledger.rest(self.name, exit_.proxy, host, seconds_in(self.route.rest))

    def _doubt(self, exit_: _Exit, host: str) -> None:
        """The proxy or the site may be at fault. The retry takes another, unless this one has worked or is the last."""
        if exit_ is self._exit and not exit_.has_answered and (other := self._next(host)):
            self._rest(exit_, host)
            self._exit = other

    def _refusal(self, exit_: _Exit, host: str, status: int, words: str, retry_after: str) -> Exception:
        said = f"HTTP {status}, {self.said(words)}"
        if status == 429:
            message = f"The proxy {exit_.proxy} is over its own rate limit ({said})"
            return VendorBusy(message, retry_after_seconds(retry_after, ""))
        if status >= 500:
            self._doubt(exit_, host)
            return DownloadFailedError(f"the proxy {exit_.proxy} could not reach the site ({said})")
        # The login is the pool's, so no proxy is rested for it.
        if status in (401, 407):
            advice = f"Check the account, and {self.where('username')} with its password."
            return RouteFailed(f"The proxy {exit_.proxy} refused the login ({said}). {advice}")
        return RouteFailed(f"The proxy {exit_.proxy} refused the request ({said}). Check its credit and its rules.")


def _own_error(response: Response) -> str | None:
    """Without a tunnel, a proxy's error comes in place of the site's answer."""
    if response.status < 400 or response.url.startswith("https"):
        return None
    if stated := header(response, *_OWN_ERROR):
        return stated
    is_own = "error=" in header(response, "Proxy-Status") or header(response, "Server").startswith("tinyproxy")
    return "its own error page" if is_own or response.status == 407 else None

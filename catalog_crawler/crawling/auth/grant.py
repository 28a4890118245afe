"""What a login gives to requests, and what every way of logging in has in common."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus

from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.addresses import OWN_ORIGIN, is_same_site
from catalog_crawler.crawling.failures import NETWORK_ERRORS, TransferRefused
from catalog_crawler.crawling.http import KEEP_FIRST
from catalog_crawler.spec.errors import FetchFailed

Download = Callable[[Request], Awaitable[Response]]
# Request meta: its grant; and, for a request that is part of a login, the origin that it was first sent to.
GRANT = "grant"
LOGIN_ORIGIN = "login_origin"
_LONGEST_ANSWER = 2**22


@dataclass(repr=False)
class Grant:
    """It is applied on the wire, so no request that is logged, cached or copied by a redirect holds a secret."""

    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    # Members of a form or JSON body.
    body: dict[str, str] = field(default_factory=dict)
    # For a handler that sends it in its own way.
    token: str = ""
    expires_at: float = math.inf
    is_proven: bool = False

    @property
    def is_over(self) -> bool:
        return time.time() >= self.expires_at

    def revoke(self) -> None:
        self.expires_at = 0

    def covers(self, request: Request) -> bool:
        return is_same_site(request.url, request.meta.get(LOGIN_ORIGIN) or request.meta.get(OWN_ORIGIN))

    def headers_for(self, request: Request) -> dict[str, str]:
        return self.headers

    def observe(self, request: Request, response: Response) -> None:
        """Sees each response to a request that it covers, redirects included."""


class LoginRefused(Exception):
    def __init__(self, server: str, reason: str) -> None:
        self.server, self.reason = server, reason


class Login:
    """As it stands, that of an entry whose requests carry nothing, or whose handler logs in by itself."""

    # How many new grants one request may use up. With none, the first grant is the only one there is.
    renewals = 0

    async def obtain(self, stale: Grant | None, own_origin: str | None) -> Grant:
        return Grant()

    def rejection(self, response: Response) -> str | None:
        """How the response shows that the grant was not accepted, if it does."""
        return "it answered HTTP 401" if response.status == HTTPStatus.UNAUTHORIZED else None


async def exchange(download: Download, request: Request, grant: Grant, origin: str) -> Response:
    """Sends one request of a login. Its answer is held in memory, and nowhere else."""
    request.meta.update({GRANT: grant, LOGIN_ORIGIN: origin, KEEP_FIRST: _LONGEST_ANSWER})
    try:
        return await download(request)
    except (*NETWORK_ERRORS, TransferRefused) as error:
        raise FetchFailed(f"The login at {request.url} failed: {error}. Check the address, or run again.") from None


def for_header(value: str, name: str) -> str:
    if not value.isprintable():
        raise FetchFailed(f"{name} has a line break or a control character, so it cannot be sent. Correct it.")
    return value.strip()

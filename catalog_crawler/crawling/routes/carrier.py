"""What every paid route has in common: the budget, and keeping the vendor's secrets in."""

import re
import secrets
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urldefrag

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from w3lib.url import safe_url_string

from catalog_crawler.crawling.auth.grant import Download, for_header
from catalog_crawler.crawling.auth.wire import mark_echoes
from catalog_crawler.crawling.credentials import Credentials
from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.http import SIGN, SPOOLED, TAKE_SOCKET
from catalog_crawler.crawling.routes.faults import RouteFailed
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import CatalogCrawlerError, quoted
from catalog_crawler.spec.routes import PaidRoute, WithLogin
from catalog_crawler.spec.secrets import Named
from catalog_crawler.storage.routes import Routes

R = TypeVar("R", bound=PaidRoute)
# Request meta: the address to which a vendor followed a redirect by itself, and what it got there.
_FOLLOWED = "followed_by_vendor"
# A vendor that fetches for us chooses these itself, and knows nothing of earlier runs.
_LEFT_TO_VENDORS = re.compile(r"user-agent|accept-encoding|if-.*|proxy-.*|sec-.*|upgrade-insecure-requests")


@dataclass(frozen=True)
class Setting:
    """What a carrier needs of its run."""

    entry: Entry
    crawler: Crawler
    credentials: Credentials
    ledger: Routes
    on_paid: Callable[[], None]

    @property
    def keeps_a_session(self) -> bool:
        """Whether the site may tie its later answers to the address that had the earlier ones."""
        return self.entry.flow is not None or self.entry.auth.mode == "form"


class Carrier(Generic[R]):
    # Whether a challenge that comes this way is ours to run. A vendor that fetches for us has tried it already.
    shows_challenges = False
    takes_sockets = False

    def __init__(self, name: str, route: R, setting: Setting) -> None:
        self.name, self.route, self.setting = name, route, setting
        self.country = setting.entry.unblocking.country

    async def carry(self, request: Request, direct: Download) -> Response:
        """Called by the HTTP handler in place of `direct`, its own way of sending."""
        followed: tuple[str, Response] | None = request.meta.pop(_FOLLOWED, None)
        if request.meta.get(TAKE_SOCKET) and not self.takes_sockets:
            raise TransferRefused(f"the route {self.name} carries no WebSocket")
        if followed and followed[0] == request.url:
            response = followed[1].replace(url=request.url)
        else:
            request.meta[SPOOLED] = None
            response = await self.send(request, direct)
        return mark_echoes(request, response, self.setting.credentials.redactor, in_body=True)

    async def ready(self) -> None:
        """For what may take long, before a request takes its turn with the site."""

    async def send(self, request: Request, direct: Download) -> Response:
        raise NotImplementedError

    def change_exit(self, host: str, *, is_broken: bool) -> bool:
        """Gives up the address that requests come from. Returns whether the route has another."""
        return False

    def enter(self) -> None:
        """The run's requests come this way from now on."""

    def leave(self) -> None:
        """They no longer do, but for those under way."""

    async def close(self, *, has_all: bool) -> None:
        """`has_all` says that the run got every file, and keeps them."""

    def pay(self) -> None:
        self.setting.ledger.spend(self.name, self.setting.entry.name, self.route.budget)
        self.setting.on_paid()

    async def secret(self, reference: str) -> str:
        try:
            return for_header(await self.setting.credentials.secret(reference), reference)
        except CatalogCrawlerError as error:
            raise RouteFailed(str(error)) from None

    async def login(self, route: WithLogin, session: str) -> tuple[str, str] | None:
        if (user := route.username) is None:
            return None
        user = await self.secret(user) if isinstance(user, Named) else user
        if "{country}" in user and not self.country:
            raise RouteFailed(f"The user name of {self.name} asks for a country. Set unblocking.country.")
        user = user.replace("{country}", self.country or "").replace("{session}", session)
        password = await self.secret(route.password) if route.password else ""
        self.hide_basic(user, password)
        return user, password

    def hide_basic(self, user: str, password: str) -> None:
        self.setting.credentials.redactor.hide("login", b64encode(f"{user}:{password}".encode()).decode().rstrip("="))

    def said(self, words: bytes | str) -> str:
        """A vendor's own words, for a message. Scrubbed before they are cut, since part of a key would be missed."""
        text = words.decode(errors="replace") if isinstance(words, bytes) else words
        return quoted(" ".join(self.setting.credentials.scrub(text).split()), most=160)

    def where(self, key: str) -> str:
        return f"unblocking.routes.{self.name}.{key} in policy.yaml"

    def headers_for_vendor(self, sent: Request) -> dict[str, str]:
        written = {name.lower() for name in getattr(self.setting.entry.transport, "headers", {})}
        return {
            str(name): str(value)
            for name, value in sent.headers.to_unicode_dict().items()
            if str(name).lower() in written or not (_LEFT_TO_VENDORS.fullmatch(str(name).lower()) or value == "*/*")
        }

    def refuse_over_limit(self, body: bytes) -> None:
        if 0 < (most := self.setting.crawler.settings.getint("DOWNLOAD_MAXSIZE")) < len(body):
            raise TransferRefused(f"the body is over {most:,} bytes. If that is right, raise DOWNLOAD_MAXSIZE")


def signed(request: Request) -> Request:
    """With the entry's credentials, if it has any for this address."""
    sent: Request = request.meta[SIGN](request) if request.meta.get(SIGN) else request
    return sent


def new_session() -> str:
    return secrets.token_hex(6)


def as_redirect(request: Request, asked: str, reached: str, response: Response) -> Response:
    """A redirect that a vendor has followed is played back, so that its target is judged like any other."""
    try:
        target = urldefrag(safe_url_string(reached)).url
    except ValueError:
        target = reached
    if target.rstrip("/") == urldefrag(asked).url.rstrip("/"):
        return response
    # The page is paid for, so the next hop is given it without another call.
    request.meta[_FOLLOWED] = (target, response) if not request.meta.get(SPOOLED) else None
    return Response(request.url, status=303, headers={"Location": target})

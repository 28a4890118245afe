"""Sends what the browser asks for through Scrapy's downloader, so that every middleware has its say."""

import asyncio
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from aiohttp import ClientWebSocketResponse
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from catalog_crawler.crawling.addresses import is_public
from catalog_crawler.crawling.auth.grant import GRANT, Download
from catalog_crawler.crawling.browsing import FROM_BROWSER
from catalog_crawler.crawling.failures import NETWORK_ERRORS, TransferRefused
from catalog_crawler.crawling.http import ABORT, SPOOL_TO, SPOOLED, TAKE_SOCKET
from catalog_crawler.spec.errors import FetchFailed

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider

_MOST_KEPT_BYTES = 64 * 2**20
# The browser keeps no cache of its own here, and the handler frames and unpacks the bodies.
_NOT_SENT = ("if-none-match", "if-modified-since", "content-length", "accept-encoding", "host", "connection")
_NOT_HANDED_ON = ("content-length", "transfer-encoding", "connection", "alt-svc")
_JSONP = re.compile(r"[?&](callback|jsonp|cb)=", re.IGNORECASE)


@dataclass(eq=False)
class Call:
    """One request of the browser. Each hop of a redirect is another."""

    url: str
    method: str
    headers: dict[str, str]
    body: bytes
    # CDP's resource type.
    kind: str
    # Whether it is the tab's own document, a popup's, or comes from a frame.
    is_page: bool = False
    is_popup: bool = False
    is_from_frame: bool = False
    # From when it is handed to the downloader until its turn comes, and between retries.
    is_waiting: bool = False
    # Its latest try, and the socket that a handshake opened.
    sent: Request | None = None
    socket: ClientWebSocketResponse | None = None


@dataclass
class Answer:
    status: int
    headers: list[tuple[str, str]] = field(default_factory=list)
    # In memory, or in a file if it is large.
    content: bytes | Path = b""
    is_from_public: bool = False

    @classmethod
    def of(cls, response: Response, meta: dict[str, Any]) -> Self:
        pairs = ((name.decode("latin-1").lower(), values) for name, values in response.headers.items())
        headers = [(name, v.decode("latin-1")) for name, values in pairs if name not in _NOT_HANDED_ON for v in values]
        content = meta[SPOOL_TO] if meta.get(SPOOLED) else response.body
        return cls(response.status, headers, content, response.ip_address is None or is_public(response.ip_address))

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    def read(self, most: int | None = None) -> bytes:
        if isinstance(self.content, bytes):
            return self.content[:most]
        with self.content.open("rb") as file:
            return file.read(most)

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")


class Relay:
    def __init__(self, crawler: Crawler, folder: Path) -> None:
        self._crawler, self._folder, self._numbers = crawler, folder, count()
        self._static: dict[str, Answer] = {}
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._kept_bytes = 0
        crawler.signals.connect(self._reached_downloader, signals.request_reached_downloader)
        crawler.signals.connect(self._left_downloader, signals.request_left_downloader)

    async def send(self, call: Call, meta: dict[str, Any]) -> Answer:
        """Raises `FetchFailed` if it is refused or lost. A static script or style is fetched once."""
        call.is_waiting = True
        try:
            if call.kind not in ("Script", "Stylesheet") or call.method != "GET" or _JSONP.search(call.url):
                return await self._download(call, meta)
            return await self._static_file(call, meta)
        finally:
            call.is_waiting = False

    def discard(self, answer: Answer) -> None:
        if isinstance(answer.content, Path) and answer.content.parent == self._folder:
            answer.content.unlink(missing_ok=True)

    async def _static_file(self, call: Call, meta: dict[str, Any]) -> Answer:
        # Servers answer CORS by the origin that asks.
        key = f"{call.headers.get('Origin', '')} {call.url}"
        try:
            async with self._fetching[key]:
                if key in self._static:
                    return self._static[key]
                answer = await self._download(call, meta)
                is_static = answer.status == 200 and "no-store" not in answer.header("cache-control")
                if is_static and self._kept_bytes + answer.size <= _MOST_KEPT_BYTES:
                    headers = [header for header in answer.headers if header[0] != "set-cookie"]
                    self._static[key] = Answer(answer.status, headers, answer.read(), answer.is_from_public)
                    self._kept_bytes += answer.size
                return answer
        finally:
            if key in self._static:
                self._fetching.pop(key, None)

    async def _download(self, call: Call, meta: dict[str, Any]) -> Answer:
        # The browser follows redirects itself, and asks again for each hop.
        meta = meta | {FROM_BROWSER: call, "dont_redirect": True, "dont_merge_cookies": True, ABORT: None}
        if call.kind == "WebSocket":
            meta |= {TAKE_SOCKET: partial(setattr, call, "socket"), "dont_cache": True}
        meta[SPOOL_TO] = self._folder / f"body-{next(self._numbers)}"
        # To send a form twice could do twice what it does.
        meta["dont_retry"] = call.kind == "Document" and call.method != "GET"
        headers = {name: value for name, value in call.headers.items() if name.lower() not in _NOT_SENT}
        try:
            request = Request(call.url, method=call.method, headers=headers, body=call.body, meta=meta)
            response = await self._sender_of(request)(request)
        except (*NETWORK_ERRORS, TransferRefused, ValueError) as error:
            raise FetchFailed(f"{call.url[:200]} could not be fetched: {error}.") from None
        except asyncio.CancelledError:
            # Scrapy stops waiting for a transfer, but lets it run.
            if call.sent and (abort := call.sent.meta[ABORT]):
                abort()
            raise
        finally:
            call.sent = None
        return Answer.of(response, response.meta)

    def _sender_of(self, request: Request) -> Download:
        """A rendered page lends its grant. The login is held until that page is done, so it cannot be asked."""
        if (grant := request.meta.get(GRANT)) and not (grant.is_proven and grant.is_over):
            return self._crawler.engine.download_async
        return cast("SourceSpider", self._crawler.spider).credentials.download

    def _reached_downloader(self, request: Request) -> None:
        if call := request.meta.get(FROM_BROWSER):
            call.is_waiting, call.sent = False, request

    def _left_downloader(self, request: Request) -> None:
        if call := request.meta.get(FROM_BROWSER):
            call.is_waiting = True

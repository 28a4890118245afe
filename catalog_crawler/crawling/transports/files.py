"""What the transports that fetch files share: addresses, the answers to GET and LIST, and the taking in of a body."""

import asyncio
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError
from scrapy.http import Response

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.http import SLOWEST_RATE, SPOOL_TO, SPOOLED
from catalog_crawler.crawling.listing import LIST, Listed, listing_body
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.crawling.spool import Spool
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, needs_extra
from catalog_crawler.spec.file_transports import keeping_dots

MOST_LISTED = 1_000_000


class Missing(Exception):
    """The file or folder is not there. The message is the server's own."""


def path_of(url: str) -> str:
    """Bytes that are not UTF-8 survive as surrogates, so that any name that a server lists can be asked for."""
    return unquote(urlsplit(url).path, errors="surrogateescape") or "/"


def url_of(path: str, beside: str) -> str:
    parts = urlsplit(beside)
    return f"{parts.scheme}://{parts.netloc}{keeping_dots(quote(as_bytes(path)))}"


def as_bytes(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def readable(name: str) -> str:
    return as_bytes(name).decode(errors="replace")


def require_library(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise FetchFailed(needs_extra("This transport", extra))


def refuse_long_listing(count: int) -> None:
    if count > MOST_LISTED:
        raise TransferRefused(f"it lists over {MOST_LISTED:,} names, which is the limit. Name a folder further down")


def timed_out(seconds: float) -> DownloadTimeoutError:
    return DownloadTimeoutError(f"timed out: the server was silent or too slow for {seconds:g} s")


def at_a_fair_rate(write: Callable[[bytes], object], seconds: float) -> Callable[[bytes], None]:
    """A server that drips is never silent for long enough to time out."""
    started, received = time.monotonic(), 0

    def checked(chunk: bytes) -> None:
        nonlocal received
        received += len(chunk)
        if time.monotonic() > started + received / SLOWEST_RATE + seconds:
            raise timed_out(seconds)
        write(chunk)

    return checked


class Intake:
    """A spool that a thread writes to, and that may be given up while the thread still runs."""

    def __init__(self, limit: int, place: Path | None) -> None:
        self.spool, self._place = Spool("", limit, place), place
        self._lock, self._is_given_up = threading.Lock(), False

    def write(self, chunk: bytes) -> None:
        with self._lock:
            if self._is_given_up:
                raise DownloadFailedError("the transfer was stopped")
            try:
                self.spool.write(chunk)
            except OSError as error:
                # Not the network's fault, so not to be retried.
                advice = "Check the free space and the permissions, then run again."
                raise CatalogCrawlerError(f"Cannot write {self._place}: {error.strerror}. {advice}") from None

    def give_up(self) -> None:
        with self._lock:
            self._is_given_up = True
            self.spool.discard()


class FileHandler:
    lazy = True

    def __init__(self, spider: SourceSpider, max_size: int, seconds: float, *, may_spool: bool) -> None:
        self._entry, self._commons = spider.assignment.version.source.entry, spider.assignment.commons
        self._credentials = spider.credentials
        self._max_size, self._may_spool = max_size, may_spool
        self._seconds = self._entry.transport.timeout or seconds
        self._is_recursive: bool = getattr(self._entry.discovery, "recursive", False)
        self._under_way: set[asyncio.Task[Any]] = set()
        self.prepare()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        assert isinstance(crawler.spider, SourceSpider)
        settings = crawler.settings
        limits = settings.getint("DOWNLOAD_MAXSIZE"), settings.getfloat("DOWNLOAD_TIMEOUT")
        # The cache stores the response object, so it needs the body in there.
        return cls(crawler.spider, *limits, may_spool=not settings.getbool("HTTPCACHE_ENABLED"))

    def prepare(self) -> None:
        """Sets up what a subclass keeps. It must not fail: Scrapy would report only that the scheme is unsupported."""

    async def list_files(self, url: str) -> list[Listed]:
        raise NotImplementedError

    async def read_file(self, url: str, intake: Intake) -> dict[str, str]:
        """The headers to keep with the body."""
        raise NotImplementedError

    async def download_request(self, request: Request) -> Response:
        task = asyncio.create_task(self._answer(request))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        try:
            return await task
        except Missing as error:
            return Response(request.url, status=404, body=as_bytes(str(error)))

    async def close(self) -> None:
        """Scrapy lets a download go on when the request that waits for it is cancelled."""
        for task in self._under_way:
            task.cancel()
        await asyncio.gather(*self._under_way, return_exceptions=True)

    async def _answer(self, request: Request) -> Response:
        if request.method == LIST:
            return Response(request.url, body=listing_body(await self.list_files(request.url)))
        if path_of(request.url).endswith("/"):
            raise TransferRefused("it is a folder. To collect its files, set discovery: listing")
        intake = Intake(self._max_size, request.meta.get(SPOOL_TO) if self._may_spool else None)
        spool = intake.spool
        try:
            headers = await self.read_file(request.url, intake)
            spool.finish()
        except BaseException:
            intake.give_up()
            raise
        request.meta[SPOOLED] = spool.size_and_hash
        return Response(request.url, headers=headers, body=spool.body)

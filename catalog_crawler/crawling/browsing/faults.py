"""How work in the browser fails, and which lost requests make a page untrustworthy."""

import asyncio
import re
from collections.abc import Awaitable
from typing import TypeVar
from urllib.parse import urlsplit

from playwright.async_api import Error

from catalog_crawler.spec.errors import FetchFailed, quoted

T = TypeVar("T")
DATA = ("XHR", "Fetch", "EventSource", "WebSocket")
_ANSWER_SECONDS = 30
_TELEMETRY = re.compile(
    r"(?<![a-z])(analytics|telemetry|beacons?|pixel|collect|track(er|ing)?|rum|ads?|gtag|gtm|matomo|piwik|sentry"
    r"|doubleclick|googletagmanager|googlesyndication|hotjar|mixpanel|amplitude|nr-data|datadoghq|plausible"
    r"|clarity\.ms|segment\.(io|com))(?![a-z])"
)


class TimedOut(FetchFailed):
    """A tab's time limit passed."""


class BrowserLost(FetchFailed):
    """The tab or the whole browser crashed or froze. Nothing more can be done in it."""


class RequestFailed(FetchFailed):
    """The page, or something that it needs, was refused or lost, or answered with the error `status`."""

    def __init__(self, message: str, url: str, status: int | None = None, *, is_page: bool = False) -> None:
        super().__init__(message)
        self.url, self.status, self.is_page = url, status, is_page


async def answered(work: Awaitable[T], what: str) -> T:
    """For what a healthy browser does at once."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await work
    except (Error, TimeoutError) as error:
        reason = first_line(error) if isinstance(error, Error) else "it did not answer"
        raise BrowserLost(f"The browser could not {what}: {reason}. Run again.") from None


def first_line(error: Error) -> str:
    return quoted(error.message.partition("\n")[0], most=200)


def is_needed(kind: str, method: str, url: str, page_url: str, asker: str) -> bool:
    """Whether the page may lack rows without it. In doubt it may, and the entry can say otherwise."""
    if _site(asker) != _site(page_url):
        # Another site's frame, such as a chat or an advert.
        return False
    is_own = _site(url) == _site(page_url)
    if kind in DATA:
        # A site's own /track/123 is more likely a parcel than a visitor.
        return (is_own and method == "GET") or not is_telemetry(url, page_url)
    return kind in ("Script", "Document", "Other") and is_own and not is_telemetry(url, page_url)


def is_telemetry(url: str, page_url: str) -> bool:
    parts = urlsplit(url.lower())
    return bool(_TELEMETRY.search(parts.path if _site(url) == _site(page_url) else f"{parts.hostname}{parts.path}"))


def _site(url: str) -> str:
    """Roughly the registered domain. Taking two sites for one only makes more requests count as needed."""
    host = urlsplit(url).hostname or ""
    return host if host[-1:].isdigit() else ".".join(host.split(".")[-2:])

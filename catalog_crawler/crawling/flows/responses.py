"""The responses that a tab has had, as far as some node may keep them."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass

from playwright.async_api import Error, Request

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.crawling.flows.moves import Capture


@dataclass(frozen=True)
class _Entry:
    request: Request
    step: int
    # It came while a list was loading on, and so adds to those before it.
    adds: bool
    answer: asyncio.Task[Capture | None]


class Responses:
    def __init__(self, patterns: Collection[str]) -> None:
        self._patterns = patterns
        self._entries: list[_Entry] = []
        self._step, self._adds = 0, False

    def next_step(self, *, adds: bool) -> None:
        self._step, self._adds = self._step + 1, adds

    def note(self, request: Request) -> None:
        if request.method != "OPTIONS" and any(re.search(pattern, request.url) for pattern in self._patterns):
            # At once, since a body is gone when its page is.
            self._entries.append(_Entry(request, self._step, self._adds, asyncio.create_task(capture_of(request))))

    def forget(self) -> None:
        for entry in self._entries:
            entry.answer.cancel()
        self._entries = []

    async def latest(self, pattern: str) -> list[Capture]:
        """Those of the last step that brought any: while filters are being set, a page asks for other data."""
        entries = [entry for entry in self._entries if re.search(pattern, entry.request.url)]
        first = max((entry.step for entry in entries if not entry.adds), default=0)
        answers: dict[object, Capture | None] = {}
        for entry in (entry for entry in entries if entry.step >= first):
            capture, asked = await entry.answer, (entry.request.url, entry.request.post_data_buffer)
            if capture is None or not 300 <= capture.status < 400:
                # A request that is sent again brings the same data, or newer; but while scrolling, maybe more.
                answers[(asked, capture and capture.content) if entry.adds else asked] = capture
        if None in answers.values():
            raise StepFailed(f"A response from `{pattern}` was lost before it could be kept. Run again.")
        captures = [capture for capture in answers.values() if capture]
        if refused := next((capture for capture in captures if capture.status >= 400), None):
            raise StepFailed(f"{refused.url} answered HTTP {refused.status}. Run again later.")
        return captures


async def capture_of(request: Request) -> Capture | None:
    try:
        if (response := await request.response()) is None:
            return None
        body = await response.body() if response.status < 300 and response.status != 204 else b""
        return Capture(request.url, body, dict(response.headers), response.status)
    except Error:
        return None

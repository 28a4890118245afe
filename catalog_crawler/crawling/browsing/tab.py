"""A Playwright page, with a clock that politeness stops and an account of its requests."""

import asyncio
import logging
import re
import shutil
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from playwright.async_api import Download, Error, Page
from scrapy.crawler import Crawler

from catalog_crawler.browser.settling import settle
from catalog_crawler.browser.snapshot import dom_of
from catalog_crawler.crawling.browsing.faults import BrowserLost, TimedOut, first_line
from catalog_crawler.crawling.browsing.gate import Gate
from catalog_crawler.crawling.browsing.sockets import connect
from catalog_crawler.crawling.browsing.traffic import Traffic
from catalog_crawler.spec.errors import FetchFailed

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider

logger = logging.getLogger(__name__)

# Past so many requests within one limit, waiting for their turns counts too. Else a page could ask for ever.
MOST_PACED_REQUESTS = 500
_TICK_SECONDS = 0.05
_CLOSE_SECONDS = 3


class Tab:
    def __init__(self, page: Page, traffic: Traffic, gate: Gate, crawler: Crawler, *, is_popup: bool = False) -> None:
        # Playwright's own timeouts are off, so use it only inside `limit`.
        self.page = page
        self.traffic = traffic
        self._gate, self._crawler, self._is_popup = gate, crawler, is_popup
        self._popups: list[Page] = []
        self._has_crashed = False
        self._seconds = 30.0
        page.on("crash", lambda _: setattr(self, "_has_crashed", True))
        page.on("popup", lambda popup: self._popups.append(popup))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @asynccontextmanager
    async def limit(self, seconds: float, what: str) -> AsyncIterator[None]:
        """Ends the block after `seconds`, not counting the time for which a request waits for its host's turn.

        `what` starts the message, as in "Step 3 (click Search)". Raises `TimedOut` or `BrowserLost`; or, since that
        is the likelier cause of a timeout, what `raise_faults` would. Playwright's other errors pass. Limits may nest.
        """
        outer, self._seconds = self._seconds, seconds
        self.traffic.note_progress()
        try:
            async with asyncio.timeout(None) as deadline:
                clock = asyncio.create_task(self._run_clock(seconds, deadline))
                try:
                    yield
                finally:
                    clock.cancel()
        except (TimeoutError, Error) as error:
            if self._is_lost:
                advice = "Run again; if it lasts, check the machine's memory."
                raise BrowserLost(f"{what} failed: the browser crashed on {self.url}. {advice}") from None
            if not deadline.expired():
                raise
            self.raise_faults()
            raise TimedOut(f"{what} took over {seconds:g} s: {self._why_slow()}") from error
        finally:
            self._seconds = outer

    @property
    def url(self) -> str:
        return self.page.url if self.page.url.startswith("http") else self.traffic.url or self.page.url

    async def goto(self, url: str) -> None:
        """Raises `RequestFailed` if the page is refused, lost or answered with an error. `settle` should follow."""
        if not url.lower().startswith(("http://", "https://")):
            raise FetchFailed(f"{url[:200]} is not an HTTP or HTTPS address, so it is not followed.")
        self.traffic.faults.clear()
        try:
            await self.page.goto(url, wait_until="commit")
        except Error as error:
            if self._is_lost:
                raise
            if "Download is starting" not in error.message:
                await self._raise_page_fault()
                raise FetchFailed(f"{url[:200]} could not be opened: {first_line(error)}. Check it.") from None
        await self._raise_page_fault()

    async def settle(self, rows: str | None = None, *, insists: bool = True) -> bool:
        """Waits until no request is out and the page has stopped changing, then calls `raise_faults`.

        With `rows`, a CSS selector as the HTML reader takes it, it waits for those, and tells whether they came.
        Unless it `insists`, it gives up on them after a few quiet seconds.
        """
        has_rows = await settle(self.page, self.traffic, rows, self._seconds, insists=insists)
        if self._is_popup and self.traffic.popup_fault:
            self.traffic.faults["page"], self.traffic.popup_fault = self.traffic.popup_fault, None
        self.raise_faults()
        if rows and not has_rows and self.traffic.lost_script:
            logger.warning("%s shows no rows, perhaps for want of a script. %s", self.url, self.traffic.lost_script)
        return has_rows

    def raise_faults(self) -> None:
        """Raises `RequestFailed`, once, if the page or a request that it needs has failed since the last `goto`."""
        faults = self.traffic.faults
        if fault := faults.get("page") or next(iter(faults.values()), None):
            faults.clear()
            raise fault

    async def snapshot(self) -> bytes:
        """The DOM as UTF-8, which it declares, with no password and none of the run's secrets."""
        credentials = cast("SourceSpider", self._crawler.spider).credentials
        marked = credentials.redactor.mark_body((await dom_of(self.page)).encode())
        return credentials.scrub(marked.decode()).encode()

    async def save_download(self, download: Download, place: Path) -> None:
        """Moves what `page.expect_download` gave to `place`, within DOWNLOAD_MAXSIZE."""
        if failure := await download.failure():
            self.raise_faults()
            raise FetchFailed(f"The download of {download.url[:200]} failed: {failure}. Run again.")
        if not (path := await download.path()).is_file():
            advice = "Use a route with a local browser, or fetch the file with a resource that has render: false."
            raise FetchFailed(f"The download from {self.url} stayed on the remote browser's machine. {advice}")
        if path.stat().st_size < 64 and (kept := self.traffic.downloads.pop(path.read_bytes(), None)):
            if isinstance(kept.content, Path):
                path = kept.content
            else:
                path.write_bytes(kept.content)
        if 0 < (most := self._crawler.settings.getint("DOWNLOAD_MAXSIZE")) < path.stat().st_size:
            path.unlink()
            advice = "If that is right, raise DOWNLOAD_MAXSIZE."
            raise FetchFailed(f"The download from {self.url} is over {most:,} bytes. {advice}")
        await asyncio.to_thread(shutil.move, path, place)

    def popup(self, page: Page) -> "Tab":
        """A tab for a page that this one opened. The two share one account of requests, and it closes with this one."""
        return Tab(page, self.traffic, self._gate, self._crawler, is_popup=True)

    async def close(self) -> None:
        """Never raises, and never hangs."""
        if not self._is_popup:
            self._gate.tabs.pop(self.traffic, None)
            self.traffic.refuse_the_rest()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await asyncio.gather(*(page.close() for page in (*self._popups, self.page)), return_exceptions=True)

    async def attach(self) -> None:
        """Tells the gate which frames are this tab's, and takes over its WebSockets."""
        session = await self.page.context.new_cdp_session(self.page)
        session.on("Page.frameAttached", lambda event: self.traffic.frames.add(event["frameId"]))
        await session.send("Page.enable")
        found = await session.send("Target.getTargetInfo")
        self.traffic.frames.add(found["targetInfo"]["targetId"])
        self.traffic.main_frame = found["targetInfo"]["targetId"]
        await self.page.route_web_socket(re.compile("^ws"), lambda route: connect(route, self.page, self.traffic))
        self._gate.tabs[self.traffic] = found["targetInfo"]["browserContextId"], self._find_frames

    @property
    def _is_lost(self) -> bool:
        browser = self.page.context.browser
        return self._has_crashed or (browser is not None and not browser.is_connected())

    async def _raise_page_fault(self) -> None:
        # The browser may report a navigation before the gate has noted how it ended.
        while any(call.is_page for call in self.traffic.awaited):
            await asyncio.sleep(0.005)
        if "page" in self.traffic.faults:
            self.raise_faults()

    async def _run_clock(self, seconds: float, deadline: asyncio.Timeout) -> None:
        traffic, most_calls = self.traffic, self.traffic.calls + MOST_PACED_REQUESTS
        while seconds > 0 and not self._is_lost:
            before = time.monotonic()
            await asyncio.sleep(_TICK_SECONDS)
            if traffic.calls > most_calls or not any(call.is_waiting for call in traffic.awaited):
                seconds -= time.monotonic() - before
        deadline.reschedule(0)

    def _why_slow(self) -> str:
        if out := self.traffic.awaited:
            advice = "Raise the timeout; or, if the page is whole without it, list it under transport.skip_requests."
            return f"{self.url} was still waiting for {out[0].url[:200]}. {advice}"
        return f"{self.url} hung, kept changing or did not show what was waited for. Check it, or raise the timeout."

    async def _find_frames(self) -> None:
        for frame in (frame for page in (self.page, *self._popups) for frame in page.frames):
            # Only a frame with a process of its own has a session.
            with suppress(Error):
                session = await frame.page.context.new_cdp_session(frame)
                self.traffic.frames.update(_frame_ids((await session.send("Page.getFrameTree"))["frameTree"]))
                await session.detach()


def _frame_ids(tree: dict[str, Any]) -> Iterator[str]:
    yield tree["frame"]["id"]
    for child in tree.get("childFrames", ()):
        yield from _frame_ids(child)

"""Pauses every request of the browser, finds the tab that made it, and hands in the answer.

It listens on the browser's own CDP session. Playwright's routes miss redirect hops and some workers.
"""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from http.client import responses as phrases
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from catalog_crawler.crawling.browsing.relay import Answer, Call, Relay
from catalog_crawler.crawling.browsing.traffic import Traffic
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed

Event = dict[str, Any]
_LOOK_SECONDS = 5


class Gate:
    _session: CDPSession

    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        # Each open tab's traffic, with the id of its context and a way to bring its frames up to date.
        self.tabs: dict[Traffic, tuple[str, Callable[[], Awaitable[None]]]] = {}
        self._tasks: set[asyncio.Task[object]] = set()

    async def guard(self, browser: Browser) -> None:
        self._session = await browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._paused)
        await self._session.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})

    async def close(self) -> None:
        self.tabs.clear()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _paused(self, event: Event) -> None:
        self._start(self._serve(event))

    def _start(self, work: Coroutine[None, None, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, event: Event) -> None:
        traffic, request = await self._owner(event["frameId"]), event["request"]
        parts = [part.get("bytes") for part in request.get("postDataEntries", ())]
        body = b"".join(b64decode(part or "") for part in parts)
        call = Call(request["url"], request["method"], request["headers"], body, event["resourceType"])
        if traffic:
            is_main, is_popup = event["frameId"] == traffic.main_frame, event["frameId"] in traffic.popups
            call.is_from_frame = not (is_main or is_popup)
            if call.kind == "Document":
                call.is_page, call.is_popup = is_main, is_popup
        if traffic is None or traffic.skips(call):
            await self._hand_in(event, None)
            return
        task = asyncio.current_task()
        assert task
        traffic.tasks.add(task)
        traffic.begin(call)
        outcome: Answer | CatalogCrawlerError | None = None
        was_taken = False
        try:
            try:
                if None in parts or (request.get("hasPostData") and not parts):
                    raise FetchFailed(f"The page sends a file or a stream to {call.url[:200]}, which is not supported.")
                outcome = await traffic.answer(call)
            except CatalogCrawlerError as error:
                outcome = error
            except Exception as error:
                outcome = FetchFailed(f"{call.url[:200]} could not be fetched: {error!r}.")
            was_taken = await self._hand_in(event, outcome if isinstance(outcome, Answer) else None)
        except asyncio.CancelledError:
            # Else the page would wait for it until it is closed.
            self._start(self._hand_in(event, None))
            raise
        finally:
            traffic.end(call, outcome, was_taken=was_taken)
            traffic.tasks.discard(task)

    async def _hand_in(self, event: Event, answer: Answer | None) -> bool:
        """Whether the page was still waiting for it."""
        reply: dict[str, Any] = {"requestId": event["requestId"]}
        try:
            if answer is None:
                await self._session.send("Fetch.failRequest", reply | {"errorReason": "BlockedByClient"})
                return True
            headers = "\0".join(f"{name}: {value}" for name, value in answer.headers).encode("latin-1")
            reply |= {"responseCode": answer.status, "responsePhrase": phrases.get(answer.status, "Unknown")}
            reply |= {"binaryResponseHeaders": b64encode(headers).decode(), "body": b64encode(answer.read()).decode()}
            await self._session.send("Fetch.fulfillRequest", reply)
        except Error:
            return False
        return True

    async def _owner(self, frame: str) -> Traffic | None:
        if owner := self._holder_of(frame) or await self._by_target(frame):
            return owner
        # A frame inside another site's frame is announced to no session of ours.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOK_SECONDS):
                await asyncio.gather(*(find_frames() for _, find_frames in self.tabs.values()))
        return self._holder_of(frame)

    def _holder_of(self, frame: str | None) -> Traffic | None:
        return next((traffic for traffic in self.tabs if frame in traffic.frames), None)

    async def _by_target(self, frame: str) -> Traffic | None:
        """A popup, a worker or another site's frame counts towards the tab that it came from."""
        try:
            target = (await self._session.send("Target.getTargetInfo", {"targetId": frame}))["targetInfo"]
        except Error:
            return None
        owner = self._holder_of(target.get("openerId") or target.get("parentFrameId"))
        in_context = (tab for tab, (context, _) in reversed(self.tabs.items()) if context == target["browserContextId"])
        # A tab that is closing may still ask for something, and must not pass for a popup of its neighbour.
        if owner := owner or (next(in_context, None) if "worker" in target["type"] else None):
            owner.frames.add(frame)
            if target["type"] == "page":
                owner.popups.add(frame)
        return owner

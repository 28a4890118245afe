"""A remote browser over CDP: the governed browser, but each request that is let through leaves from over there.

The gate pauses a request, and it passes every middleware as usual. At the wire it is resumed in the remote browser,
and paused again once it is answered. A request that no page has made, such as for a file, is made by a blank tab.
"""

import asyncio
import random
import shutil
import tempfile
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from playwright.async_api import Browser, BrowserContext, Error, async_playwright
from scrapy import Request
from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError
from scrapy.http import Headers, Response

from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.auth.grant import Download
from catalog_crawler.crawling.browsing.browsing import Browsing
from catalog_crawler.crawling.browsing.gate import Event, Gate
from catalog_crawler.crawling.browsing.relay import Answer, Call, Relay
from catalog_crawler.crawling.headers import cookies_in
from catalog_crawler.crawling.routes.carrier import Carrier, Setting, new_session, signed
from catalog_crawler.crawling.routes.faults import RouteFailed
from catalog_crawler.spec.routes import RemoteBrowser

_CONNECT_SECONDS = 60
_CLOSE_SECONDS = 5
# The address of a blank tab that tells other runs that the browser is taken.
_TAKEN = "about:blank#taken-by-catalog-crawler"
# A vendor's browser answers only once it has got past the site's defences.
_LEAST_SECONDS = 120
# Request meta: the paused request that it stands for, until that has been resumed. A retry finds the list empty.
_PAUSED = "paused_in_remote_browser"
_SERVING: ContextVar[str] = ContextVar("paused request")
_UNTRUE_OF_THE_BODY = ("content-encoding", "content-length", "transfer-encoding")


class _Relay(Relay):
    async def send(self, call: Call, meta: dict[str, Any]) -> Answer:
        return await super().send(call, meta | {_PAUSED: [_SERVING.get()]})


class _Gate(Gate):
    def __init__(self, relay: Relay) -> None:
        super().__init__(relay)
        # By request id for its answer, and by frame for a blank tab's request.
        self._awaited: dict[str, asyncio.Future[Event]] = {}
        self._own: set[str] = set()

    async def resume(self, paused: str, sent: Request) -> tuple[int, Headers, bytes]:
        """It stays paused, with its answer."""
        headers = [{"name": name, "value": value} for name, value in sent.headers.to_unicode_dict().items()]
        order = {"requestId": paused, "url": sent.url, "method": sent.method, "headers": headers}
        order |= {"postData": b64encode(sent.body).decode()} if sent.body else {}
        answered = self._expect(paused)
        await self._session.send("Fetch.continueRequest", order | {"interceptResponse": True})
        event = await answered
        if reason := event.get("responseErrorReason"):
            raise DownloadFailedError(f"the remote browser could not reach the site ({reason})")
        status, kept, body = event["responseStatusCode"], Headers(), b""
        for header in event.get("responseHeaders", ()):
            if header["name"].lower() not in _UNTRUE_OF_THE_BODY:
                kept.appendlist(header["name"], header["value"])
        if not 300 <= status < 400:
            content = await self._session.send("Fetch.getResponseBody", {"requestId": paused})
            body = b64decode(content["body"]) if content["base64Encoded"] else content["body"].encode()
            stated = {h["name"].lower(): h["value"] for h in event.get("responseHeaders", ())}
            if "content-encoding" not in stated and stated.get("content-length", "").isdecimal():
                _require_length(body, int(stated["content-length"]))
        return status, kept, body

    async def fetch(self, context: BrowserContext, sent: Request) -> tuple[int, Headers, bytes]:
        page = await context.new_page()
        try:
            session = await context.new_cdp_session(page)
            asked = self._expect((await session.send("Target.getTargetInfo"))["targetInfo"]["targetId"])
            going = asyncio.ensure_future(session.send("Page.navigate", {"url": sent.url}))
            going.add_done_callback(lambda going: going.cancelled() or going.exception())
            event = await asked
            try:
                return await self.resume(event["requestId"], sent)
            finally:
                await self._hand_in(event, Answer(204))
        finally:
            with suppress(Error):
                await page.close()

    def lose(self) -> None:
        while self._awaited:
            if not (waiting := self._awaited.popitem()[1]).done():
                waiting.set_exception(Error("The connection was closed"))

    def _expect(self, key: str) -> asyncio.Future[Event]:
        self._awaited[key] = asyncio.get_running_loop().create_future()
        return self._awaited[key]

    async def _serve(self, event: Event) -> None:
        is_answer = "responseStatusCode" in event or "responseErrorReason" in event
        if waiting := self._awaited.pop(event["requestId" if is_answer else "frameId"], None):
            if not waiting.done():
                waiting.set_result(event)
        elif await self._is_anothers(event["frameId"]):
            with suppress(Error):
                await self._session.send("Fetch.continueRequest", {"requestId": event["requestId"]})
        elif not is_answer:
            _SERVING.set(event["requestId"])
            await super()._serve(event)

    async def _is_anothers(self, frame: str) -> bool:
        """Other programs may use the same browser, and their requests are left alone."""
        self._own.update(*({context, *traffic.frames} for traffic, (context, _) in self.tabs.items()))
        if frame in self._own:
            return False
        try:
            target = await self._session.send("Target.getTargetInfo", {"targetId": frame})
        except Error:
            # A frame inside a page is no target.
            return await self._owner(frame) is None
        return target["targetInfo"]["browserContextId"] not in self._own


class _Browsing(Browsing):
    def __init__(self, carrier: "RemoteCarrier") -> None:
        super().__init__(carrier.setting.crawler)
        self._carrier = carrier

    async def _start(self) -> tuple[Browser, Gate]:
        return await self._carrier.connected()


class RemoteCarrier(Carrier[RemoteBrowser]):
    shows_challenges = True

    def __init__(self, name: str, route: RemoteBrowser, setting: Setting) -> None:
        super().__init__(name, route, setting)
        self._browsing = _Browsing(self)
        self._connecting: asyncio.Task[tuple[Browser, _Gate]] | None = None
        self._errands: BrowserContext | None = None
        self._driver: Any = None
        self._folder: Path | None = None

    def enter(self) -> None:
        Browsing.use(self.setting.crawler, self._browsing)

    def leave(self) -> None:
        Browsing.use(self.setting.crawler, None)

    async def ready(self) -> None:
        await self.connected()

    async def connected(self) -> tuple[Browser, _Gate]:
        self._connecting = self._connecting or asyncio.create_task(self._connect())
        return await asyncio.shield(self._connecting)

    async def send(self, request: Request, direct: Download) -> Response:
        sent, paused = signed(request), request.meta.get(_PAUSED)
        self.pay()
        browser, gate = await self.connected()
        seconds = max(request.meta.get("download_timeout", 0), _LEAST_SECONDS)
        try:
            async with asyncio.timeout(seconds):
                fetching = gate.resume(paused.pop(), sent) if paused else self._errand(gate, sent)
                status, headers, body = await fetching
        except TimeoutError:
            raise DownloadTimeoutError(f"timed out: the remote browser had no answer in {seconds:g} s") from None
        except Error as error:
            words = self.said(error.message.partition("\n")[0])
            if browser.is_connected():
                raise DownloadFailedError(f"the remote browser lost it ({words})") from None
            raise RouteFailed(f"The remote browser ended the session ({words}). Run again.") from None
        self.refuse_over_limit(body)
        return Response(request.url, status=status, headers=headers, body=body)

    async def close(self, *, has_all: bool) -> None:
        if self._connecting:
            self._connecting.cancel()
            (outcome,) = await asyncio.gather(self._connecting, return_exceptions=True)
            if not isinstance(outcome, BaseException):
                await outcome[1].close()
        # The contexts that were made over this connection go with it.
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await (await self._driver).stop() if self._driver else None
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    async def _errand(self, gate: _Gate, sent: Request) -> tuple[int, Headers, bytes]:
        assert self._errands
        # A browser sends the cookies that it holds, whatever the header says.
        if cookies := [{"name": name, "value": value, "url": origin_of(sent.url)} for name, value in cookies_in(sent)]:
            await self._errands.add_cookies(cookies)  # type: ignore[arg-type]
        return await gate.fetch(self._errands, sent)

    async def _connect(self) -> tuple[Browser, _Gate]:
        route, headers = self.route, {}
        self.setting.ledger.require_left(self.name, self.setting.entry.name, route.budget)
        if login := await self.login(route, new_session()):
            headers["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
        url = f"{route.url}?{urlencode({'token': await self.secret(route.token)})}" if route.token else route.url
        self._driver = asyncio.ensure_future(async_playwright().start())
        self._folder = Path(tempfile.mkdtemp(prefix="catalog-browser-"))
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                driver = await asyncio.shield(self._driver)
                browser = await driver.chromium.connect_over_cdp(url, headers=headers, timeout=0)
            await self._take_turn(browser)
            async with asyncio.timeout(_CONNECT_SECONDS):
                gate = _Gate(_Relay(self.setting.crawler, self._folder))
                await gate.guard(browser)
                self._errands = await browser.new_context(service_workers="block")
        except (Error, TimeoutError) as error:
            words = self.said(str(error).partition("\n")[0] or "it did not answer")
            advice = f"Check the account, and {self.where('url')} with its login."
            raise RouteFailed(f"The remote browser {route.url} did not let us in: {words}. {advice}") from None
        browser.on("disconnected", lambda _: gate.lose())
        return browser, gate

    async def _take_turn(self, browser: Browser) -> None:
        """Two gates on one browser would hold up and lose each other's requests, and neither would know."""
        give_up = time.monotonic() + (seconds := self.setting.crawler.settings.getfloat("CATALOG_MAX_WAIT"))
        session = await browser.new_browser_cdp_session()
        context = await session.send("Target.createBrowserContext", {"disposeOnDetach": True})

        async def takers() -> set[str]:
            tabs = (await session.send("Target.getTargets"))["targetInfos"]
            return {tab["targetId"] for tab in tabs if tab["url"] == _TAKEN}

        while time.monotonic() < give_up:
            if not await takers():
                own = await session.send("Target.createTarget", context | {"url": _TAKEN})
                # Once its own tab shows the address, the later of two runs is sure to see the other's.
                for _ in range(100):
                    if own["targetId"] in await takers():
                        break
                    await asyncio.sleep(0.02)
                if await takers() <= {own["targetId"]}:
                    return
                await session.send("Target.closeTarget", own)
            await asyncio.sleep(random.uniform(0.05, 0.5))
        raise RouteFailed(
            f"Another run has had the remote browser for {seconds:g} s. Run again, or raise CATALOG_MAX_WAIT."
        )


def _require_length(body: bytes, stated: int) -> None:
    if len(body) < stated:
        raise DownloadFailedError("the body was cut short")

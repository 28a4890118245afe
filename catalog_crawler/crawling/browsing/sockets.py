"""A page's WebSockets. The handshake is a request like any other, and messages then pass through us."""

import asyncio
from contextlib import suppress

import aiohttp
from aiohttp import WSCloseCode
from playwright.async_api import Error, Page, WebSocketRoute

from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.browsing.relay import Answer, Call
from catalog_crawler.crawling.browsing.traffic import Traffic
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed

_REFUSED = WSCloseCode.POLICY_VIOLATION
_BROKEN = (WSCloseCode.ABNORMAL_CLOSURE, WSCloseCode.MESSAGE_TOO_BIG, WSCloseCode.INTERNAL_ERROR)


async def connect(route: WebSocketRoute, page: Page, traffic: Traffic) -> None:
    """The page sees its socket open when this returns."""
    headers = {"Origin": origin_of(page.url), "Sec-WebSocket-Protocol": ",".join(route.protocols)}
    call = Call("http" + route.url.removeprefix("ws"), "GET", {}, b"", "WebSocket")
    if not traffic.skips(call):
        with suppress(Error):
            cookies = await page.context.cookies(call.url)
            headers["Cookie"] = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
        call.headers = {name: value for name, value in headers.items() if value}
        await asyncio.wait([traffic.start(_open(call, route, traffic))])
    if call.socket is None:
        await route.close(code=int(_REFUSED))


async def _open(call: Call, route: WebSocketRoute, traffic: Traffic) -> None:
    outcome: Answer | CatalogCrawlerError | None = None
    traffic.begin(call)
    try:
        outcome = await traffic.answer(call)
    except CatalogCrawlerError as error:
        outcome = error
    finally:
        traffic.end(call, outcome, was_taken=True)
    if call.socket:
        outgoing: asyncio.Queue[str | bytes | None] = asyncio.Queue()
        route.on_message(lambda message: outgoing.put_nowait(message))
        route.on_close(lambda _code, _reason: outgoing.put_nowait(None))
        traffic.start(_to_server(outgoing, call, call.socket))
        traffic.start(_to_page(call, call.socket, route, traffic))


async def _to_server(
    outgoing: asyncio.Queue[str | bytes | None], call: Call, socket: aiohttp.ClientWebSocketResponse
) -> None:
    # A lost connection is reported by the side that reads.
    with suppress(ConnectionError, aiohttp.ClientError):
        try:
            while (message := await outgoing.get()) is not None:
                await (socket.send_str(message) if isinstance(message, str) else socket.send_bytes(message))
            # The page is done with it, so it does not matter how it ends.
            call.socket = None
        finally:
            await socket.close()


async def _to_page(
    call: Call, socket: aiohttp.ClientWebSocketResponse, route: WebSocketRoute, traffic: Traffic
) -> None:
    traffic.open_sockets += 1
    try:
        async for message in socket:
            if isinstance(message.data, str | bytes):
                route.send(message.data)
    finally:
        traffic.open_sockets -= 1
    if call.socket and (socket.exception() or socket.close_code in _BROKEN):
        traffic.begin(call)
        traffic.end(call, FetchFailed(f"The WebSocket to {call.url[:200]} broke off."), was_taken=True)
    await route.close(code=int(socket.close_code or WSCloseCode.OK))

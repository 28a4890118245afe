"""A CDP endpoint on loopback that shows another process one page, as if the browser had no other.

The governed browser has no debugging port, which would open all its tabs and cookies to every user of the machine.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import WSMsgType, web
from playwright.async_api import CDPSession, Error, Page

Message = dict[str, Any]

_PAGE, _BROWSER = "page", "browser"
# What a client needs to look. The rest of its set-up is acknowledged and not done, so it intercepts no request.
_PASSED_ON = (
    *("Runtime.", "DOM.get", "DOM.describeNode", "DOM.resolveNode", "Page.enable", "Page.get"),
    *("Page.captureScreenshot", "Page.createIsolatedWorld", "Page.setLifecycleEventsEnabled"),
    "Page.addScriptToEvaluateOnNewDocument",
)
_REFUSED = ("Input.", "Storage.", "Network.get", "Page.navigate", "Target.create", "Target.close")
# Console messages may hold anything, and a dialog is for the page's owner to answer.
_UNTOLD = ("Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Page.javascriptDialog")


@asynccontextmanager
async def endpoint_for(page: Page) -> AsyncIterator[str]:
    """Its address is a secret, and serves one connection."""
    path, sockets = f"/{secrets.token_urlsafe(32)}", list[web.WebSocketResponse]()

    async def serve(request: web.BaseRequest) -> web.StreamResponse:
        if sockets or not secrets.compare_digest(request.raw_path.encode(errors="replace"), path.encode()):
            return web.Response(status=404)
        sockets.append(socket := web.WebSocketResponse(compress=False, timeout=1))
        await socket.prepare(request)
        with suppress(Error):
            await _Bridge(page, await page.context.new_cdp_session(page), socket).run()
        return socket

    runner = web.ServerRunner(web.Server(serve, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"ws://127.0.0.1:{runner.addresses[0][1]}{path}"
    finally:
        await runner.cleanup()


class _Bridge:
    def __init__(self, page: Page, session: CDPSession, socket: web.WebSocketResponse) -> None:
        self._page, self._session, self._socket = page, session, socket
        # One queue, since a client relies on the order of events and replies.
        self._out = asyncio.Queue[Message]()

    async def run(self) -> None:
        self._session.on("event", self._tell)
        tasks = {asyncio.create_task(self._write())}
        try:
            async for message in self._socket:
                if message.type == WSMsgType.TEXT:
                    tasks.add(task := asyncio.create_task(self._reply(message.json())))
                    task.add_done_callback(tasks.discard)
        finally:
            for task in tasks:
                task.cancel()
            await self._session.detach()

    async def _write(self) -> None:
        with suppress(ConnectionError):
            while True:
                await self._socket.send_json(await self._out.get())

    def _tell(self, event: Message) -> None:
        if not event["method"].startswith(_UNTOLD):
            self._out.put_nowait({"sessionId": _PAGE, "method": event["method"], "params": event.get("params") or {}})

    async def _reply(self, command: Message) -> None:
        reply: Message = {key: command[key] for key in ("id", "sessionId") if key in command}
        try:
            reply["result"] = await self._result(command["method"], command.get("params"), command.get("sessionId"))
        except Error as error:
            reply["error"] = {"code": -32000, "message": error.message}
        self._out.put_nowait(reply)

    async def _result(self, method: str, params: Message | None, session: str | None) -> Message:
        if method.startswith(_REFUSED):
            raise Error(f"{method} is not offered here.")
        if method == "Browser.getVersion" or (session == _PAGE and method.startswith(_PASSED_ON)):
            return await self._session.send(method, params)
        if method == "Target.attachToBrowserTarget":
            return {"sessionId": _BROWSER}
        if method == "Target.setAutoAttach" and session is None:
            target = (await self._session.send("Target.getTargetInfo"))["targetInfo"]
            attached = {"sessionId": _PAGE, "targetInfo": target, "waitingForDebugger": False}
            self._out.put_nowait({"method": "Target.attachedToTarget", "params": attached})
        return {}

"""Puts the recorder's script into every frame of a tab and of its popups, and hears what it tells."""

import asyncio
import json
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import CDPSession, Frame, Page
from playwright.async_api import Error as BrowserError

from catalog_crawler.authoring.log import Log
from catalog_crawler.authoring.script import BINDING, WORLD, page_script

Message = dict[str, Any]
# A page that shows a dialog, or hangs, answers nothing.
_PATIENCE_SECONDS = 5


@dataclass
class _Tab:
    number: int
    page: Page
    frame_id: str = ""
    # Whether the page asked for the navigation under way; else the address that the person typed or went back to.
    is_led_on: bool = False
    typed: str | None = None
    has_begun: bool = False
    # Frames from other sites have a process, and so a session, of their own.
    sessions: dict[Frame, CDPSession] = field(default_factory=dict)


@dataclass
class _World:
    """The script in one document."""

    tab: _Tab
    session: CDPSession
    context_id: int
    frame_id: str
    frames: list[str] | None = None

    @property
    def is_top(self) -> bool:
        return self.frame_id == self.tab.frame_id

    async def call(self, method: str, *values: object) -> Any:
        return await self.call_with(method, [{"value": value} for value in values])

    async def call_with(self, method: str, arguments: list[Message]) -> Any:
        function = f"(...given) => recorder.{method}(...given)"
        call = {"functionDeclaration": function, "arguments": arguments, "executionContextId": self.context_id}
        answer = await _ask(self.session, "Runtime.callFunctionOn", call | {"returnByValue": True})
        return answer.get("result", {}).get("value")


class Listener:
    def __init__(self, log: Log) -> None:
        self.finished = asyncio.Event()
        self._log, self._script = log, page_script()
        self._tabs: list[_Tab] = []
        self._worlds: dict[str, _World] = {}
        self._parents: dict[str, str] = {}
        self._prints: list[list[int]] = []
        self._inbox = asyncio.Queue[tuple[_World, Message]]()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._last_active: _Tab | None = None
        self._finished_in: _Tab | None = None
        self._noting = asyncio.create_task(self._note_in_order())
        self._noting.add_done_callback(lambda _: self.finished.set())

    async def watch(self, page: Page) -> None:
        tab = _Tab(len(self._tabs), page, has_begun=bool(self._tabs))
        self._tabs.append(tab)
        self._last_active = tab
        page.on("popup", lambda popup: self._start(self.watch(popup)))
        page.on("download", lambda download: self._start(self._downloaded(tab, download.suggested_filename)))
        page.on("framenavigated", lambda frame: self._start(self._enter(tab, frame)))
        if tab.number == 0:
            page.on("close", lambda _: self.finished.set())
            page.on("crash", lambda _: self.finished.set())
            page.once("load", lambda _: self._start(self._look(tab, "start")))
        for frame in page.frames:
            await self._enter(tab, frame)

    async def until_finished(self) -> None:
        await self.finished.wait()
        await asyncio.gather(*(world.call("flush") for world in list(self._worlds.values())))
        await self._all_noted()
        # The last thing that was done in a popup has its effect there, wherever the person then finished.
        ends = {tab.number: tab for tab in (self._last_active, self._finished_in) if tab and not tab.page.is_closed()}
        for tab in ends.values() or self._tabs[:1]:
            await self._look(tab, "end")
        await self._all_noted()
        for task in [self._noting, *self._tasks]:
            task.cancel()

    async def _all_noted(self) -> None:
        await asyncio.wait([asyncio.create_task(self._inbox.join()), self._noting], return_when=asyncio.FIRST_COMPLETED)
        if self._noting.done():
            self._noting.result()

    async def _enter(self, tab: _Tab, frame: Frame) -> None:
        if frame is tab.page.main_frame and frame in tab.sessions:
            return
        if frame in tab.sessions and await _ask(tab.sessions[frame], "Page.getFrameTree"):
            return
        try:
            session = await tab.page.context.new_cdp_session(frame)
        except BrowserError:
            # It is in its parent's process, whose session serves it; or it is gone.
            return
        tab.sessions[frame] = session
        tree = (await _ask(session, "Page.getFrameTree")).get("frameTree")
        if tree and frame is tab.page.main_frame:
            tab.frame_id = tree["frame"]["id"]
            self._follow_navigation(tab, session)
        self._note_frames(tree)
        self._hear(tab, session)
        await _ask(session, "Page.enable")
        await _ask(session, "Runtime.enable")
        await _ask(session, "Runtime.addBinding", {"name": BINDING, "executionContextName": WORLD})
        injection = {"source": self._script, "worldName": WORLD, "runImmediately": True}
        await _ask(session, "Page.addScriptToEvaluateOnNewDocument", injection)

    def _note_frames(self, tree: Message | None) -> None:
        if tree and (parent := tree["frame"].get("parentId")):
            self._parents[tree["frame"]["id"]] = parent
        for child in (tree or {}).get("childFrames", ()):
            self._note_frames(child)

    def _hear(self, tab: _Tab, session: CDPSession) -> None:
        worlds: dict[int, _World] = {}

        def created(said: Message) -> None:
            context = said["context"]
            worlds.pop(context["id"], None)
            if context["name"] == WORLD:
                worlds[context["id"]] = _World(tab, session, context["id"], context["auxData"]["frameId"])

        def called(said: Message) -> None:
            if said["name"] == BINDING and (world := worlds.get(said["executionContextId"])):
                self._take(world, json.loads(said["payload"]))

        session.on("Runtime.executionContextCreated", created)
        session.on("Runtime.bindingCalled", called)
        session.on("Page.frameAttached", lambda said: self._parents.update({said["frameId"]: said["parentFrameId"]}))

    def _follow_navigation(self, tab: _Tab, session: CDPSession) -> None:
        def requested(said: Message) -> None:
            tab.is_led_on |= said["frameId"] == tab.frame_id and said["disposition"] == "currentTab"

        def started(said: Message) -> None:
            if said["frameId"] != tab.frame_id:
                return
            is_theirs = tab.has_begun and not tab.is_led_on and said["url"].startswith(("http:", "https:"))
            tab.typed, tab.is_led_on, tab.has_begun = said["url"] if is_theirs else None, False, True

        session.on("Page.frameRequestedNavigation", requested)
        session.on("Page.frameStartedNavigating", started)

    def _take(self, world: _World, message: Message) -> None:
        if message["kind"] == "hello":
            self._worlds[world.frame_id] = world
            self._start(self._begin(world))
        elif message["kind"] == "fingerprints":
            self._prints += message["prints"]
            for other in self._worlds.values():
                self._start(other.call("learn", message["prints"]))
        elif message["kind"] == "marking":
            self._start(self._worlds.get(world.tab.frame_id, world).call("toggleMarking"))
        elif message["kind"] == "finish":
            self._finished_in = world.tab
            self.finished.set()
        else:
            self._inbox.put_nowait((world, message))

    async def _begin(self, world: _World) -> None:
        typed = world.tab.typed if world.is_top else None
        if typed:
            world.tab.typed = None
        await world.call("begin", self._prints, typed)

    async def _note_in_order(self) -> None:
        while True:
            world, message = await self._inbox.get()
            try:
                if message["kind"] != "at":
                    self._last_active = world.tab
                    self._log.add(world.tab.number, await self._frames_of(world), message)
                elif world.is_top:
                    self._log.arrive(world.tab.number, message["url"])
            finally:
                self._inbox.task_done()
            if self._log.is_full:
                self.finished.set()

    async def _frames_of(self, world: _World) -> list[str]:
        if world.frames is None and not world.is_top:
            parent = self._worlds.get(self._parents.get(world.frame_id, ""))
            world.frames = ["iframe"]
            if parent and (owner := await _ask(parent.session, "DOM.getFrameOwner", {"frameId": world.frame_id})):
                place = {"backendNodeId": owner["backendNodeId"], "executionContextId": parent.context_id}
                node = (await _ask(parent.session, "DOM.resolveNode", place)).get("object", {})
                selector = await parent.call_with("selectorOf", [{"objectId": node.get("objectId", "")}])
                world.frames = [*await self._frames_of(parent), selector or "iframe"]
        return world.frames or []

    async def _look(self, tab: _Tab, kind: str) -> None:
        if world := self._worlds.get(tab.frame_id):
            await world.call("look", kind)

    async def _downloaded(self, tab: _Tab, name: str) -> None:
        # The name may hold a secret, so it goes through a page like all else.
        for candidate in (tab, *self._tabs):
            if (world := self._worlds.get(candidate.frame_id)) and await world.call("downloaded", name):
                return

    def _start(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


async def _ask(session: CDPSession, method: str, given: Message | None = None) -> Message:
    """Pages come and go at the person's will, so no answer is an ordinary answer."""
    with suppress(BrowserError, TimeoutError):
        return await asyncio.wait_for(session.send(method, given), _PATIENCE_SECONDS)
    return {}

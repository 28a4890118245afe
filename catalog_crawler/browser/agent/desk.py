"""What an agent may see of a page and do to it. Every guard is here, so that it holds for each back end."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from playwright.async_api import ElementHandle, Error, Page

from catalog_crawler.browser.agent.naming import IS_SECRET, Element, element_at, element_of
from catalog_crawler.browser.agent.task import AgentFailed
from catalog_crawler.browser.agent.view import Node, Outliner, Part, walk
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.screenshot import loaded_frames
from catalog_crawler.spec.errors import listed, quoted
from catalog_crawler.spec.flow.actions import Click, Input, Reveal, Scroll, Select
from catalog_crawler.spec.flow.targets import Target
from catalog_crawler.spec.policy import is_within

Verb = Literal["click", "double_click", "hover", "type", "type_and_enter", "select", "scroll"]
Deed = Click | Input | Select | Scroll | Reveal

LONGEST_TYPED = 500
_LOOK_SECONDS = 30
_AT_POINT = """([x, y]) => {
  let found = document.elementFromPoint(x, y);
  for (let inner; (inner = found?.shadowRoot?.elementFromPoint(x, y)) && inner !== found;) found = inner;
  const controls = "a[href], button, select, summary, [role=button], [role=link], [role=tab], [role=option]";
  return found?.closest(controls) ?? found;
}"""
_HIDE = """frame => {
  const style = frame.getAttribute("style");
  frame.style.setProperty("display", "none", "important");
  return style;
}"""
_RESTORE = "(frame, style) => style === null ? frame.removeAttribute('style') : frame.setAttribute('style', style)"
_SECRET_VALUES = f"fields => fields.filter({IS_SECRET}).map(field => field.value)"
_SHOWN_VALUES = "fields => fields.filter(field => !/password|hidden/.test(field.type)).map(field => field.value)"


class Refused(Exception):
    """The action was not allowed, or did not work. The agent is told why, and may try another."""


@dataclass(frozen=True)
class Bounds:
    # With their subdomains.
    domains: tuple[str, ...]
    scrub: Callable[[str], str] = str
    # What stands in place of a secret. Typed into a form, it could be turned back on the wire.
    mark: str = "REDACTED"

    def allows(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
        except ValueError:
            return False
        return parts.scheme in ("http", "https") and any(is_within(parts.hostname or "", one) for one in self.domains)

    def is_clean(self, text: str) -> bool:
        return self.mark not in self.scrub(text)


@dataclass(frozen=True)
class Move:
    action: Deed
    element: Element | None = None


class Desk:
    """`perform` does a flow's action and waits for the page, or raises `StepFailed`. Without it, nothing is done."""

    def __init__(self, page: Page, bounds: Bounds, perform: Callable[[Deed], Awaitable[None]] | None = None) -> None:
        self.page, self.bounds, self._perform = page, bounds, perform
        self.moves: list[Move] = []
        self.refusals: list[str] = []

    async def parts(self) -> list[Part]:
        async with self._looking():
            tree = await self._tree()
            typed = sorted(await self._values(_SECRET_VALUES), key=len, reverse=True)
        for node in walk(tree):
            if node["role"] == "iframe" and not self._is_own(node.get("baseURI", "")):
                node["children"] = []

        def clean(text: str) -> str:
            """The tree gives a password as it gives any other value, and within the names of what is around it."""
            for value in filter(None, (" ".join(value.split()) for value in typed)):
                text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", self.bounds.mark, " ".join(text.split()))
            return self.bounds.scrub(text)

        return Outliner(clean, numbered=self._perform is not None).parts(tree)

    async def lines(self) -> list[str]:
        return [line for part in await self.parts() for line in part.lines]

    async def require_no_secret_shown(self) -> None:
        """Before a screenshot leaves this machine, since nothing can be taken out of one."""
        async with self._looking():
            shown = await self._values(_SHOWN_VALUES)
            for frame in loaded_frames(self.page):
                with suppress(Error):
                    shown.append(await frame.evaluate("document.documentElement.innerText ?? ''"))
            is_typed = {*shown} & {*await self._values(_SECRET_VALUES)} - {""}
        if is_typed or any(self.bounds.scrub(text) != text for text in (self.page.url, *shown)):
            raise AgentFailed("The page shows a secret, so no screenshot of it is sent. Use the built-in agent here.")

    async def act(self, verb: Verb, where: str | tuple[float, float] | None = None, text: str = "") -> str:
        """What was done, in words. `where` is a reference from `parts`, or a point in the window."""
        try:
            if self._perform is None:
                raise Refused("This page is only to be read.")
            element = await self._element(where) if where else None
            action = self._deed(verb, element, text)
            await self._perform(action)
        except (Refused, StepFailed) as refusal:
            self.refusals.append(self.bounds.scrub(str(refusal)))
            raise Refused(self.refusals[-1]) from None
        self.moves.append(Move(action, element))
        return self.bounds.scrub(action.describe())

    async def element_at(self, target: Target) -> Element | None:
        async with self._looking():
            with suppress(Error):
                element = await element_at(self.page, target)
                return None if element and element.is_secret else element
        return None

    async def repeat(self, action: Deed) -> None:
        """One that was allowed in an earlier run."""
        assert self._perform
        await self._perform(action)

    async def wheel(self, point: tuple[float, float], by: tuple[float, float]) -> None:
        """For a back end that sees only the window. It is no move, since a target is scrolled to when it is used."""
        async with self._looking():
            await self.page.mouse.move(*point)
            await self.page.mouse.wheel(*by)

    def _deed(self, verb: Verb, element: Element | None, text: str) -> Deed:
        if verb == "scroll":
            return Scroll(do="scroll")
        if element is None:
            raise Refused("Give the number of an element on the page.")
        if element.is_secret or element.is_file:
            raise Refused("The agent may not use a field for a secret or a file.")
        target, link = element.target, element.link or ""
        if verb == "hover":
            return Reveal(do="reveal", target=target, by="hover")
        if verb in ("click", "double_click"):
            if link and not link.startswith("javascript:") and not self.bounds.allows(link):
                raise Refused(f"That link leads outside the entry's domains ({listed(self.bounds.domains)}).")
            if element.options is not None:
                raise Refused(f"A list is not clicked. Give it one of: {listed(element.options, most=40)}.")
            if element.checked is not None:
                # Unlike a click, this gives the same state when it is replayed on a box that is ticked already.
                return Select(do="select", target=target, checked=not element.checked)
            return Click(do="click", target=target, double=verb == "double_click")
        if len(text) > LONGEST_TYPED or not text.isprintable() or not self.bounds.is_clean(text):
            raise Refused("That text may not be typed: it is too long, or has a secret or a line break.")
        if element.options is not None and text not in element.options:
            raise Refused(f"There is no option {quoted(text)}. It has: {listed(element.options, most=40)}.")
        if verb == "select" or element.options is not None:
            return Select(do="select", target=target, option=text)
        if not element.takes_text:
            raise Refused("Nothing can be typed there. It may open when it is clicked.")
        return Input(do="input", target=target, value=text, press="Enter" if verb == "type_and_enter" else None)

    async def _element(self, where: str | tuple[float, float]) -> Element:
        async with self._looking():
            with suppress(Error):
                handle = await self._handle(where)
                frame = await handle.owner_frame() if handle else None
                if frame and not self._is_own(frame.url):
                    raise Refused("That element is in another site's frame.")
                if handle and (element := await element_of(self.page, handle, self.bounds.is_clean)):
                    return element
        raise Refused("That element is gone, hidden or out of reach.")

    async def _handle(self, where: str | tuple[float, float]) -> ElementHandle | None:
        if isinstance(where, str):
            return next(iter(await self.page.locator(f"aria-ref={where}").element_handles()), None)
        handle = (await self.page.evaluate_handle(_AT_POINT, where)).as_element()
        if handle and (frame := await handle.content_frame()) and (box := await handle.bounding_box()):
            return (await frame.evaluate_handle(_AT_POINT, [where[0] - box["x"], where[1] - box["y"]])).as_element()
        return handle

    async def _tree(self) -> list[Node]:
        lazy = [await frame.frame_element() for frame in self.page.frames if not frame.url]
        styles = [await element.evaluate(_HIDE) for element in lazy]
        tree: list[Node] = await self.page.aria_snapshot_json(mode="ai", timeout=0)
        for element, style in zip(lazy, styles, strict=True):
            await element.evaluate(_RESTORE, style)
        return tree

    async def _values(self, script: str) -> list[str]:
        values = []
        for frame in loaded_frames(self.page):
            try:
                values += await frame.locator("input, textarea").evaluate_all(script)
            except Error:
                if not frame.is_detached():
                    raise
        return [value for value in values if value]

    def _is_own(self, url: str) -> bool:
        return url in ("", "about:blank", "about:srcdoc") or self.bounds.allows(url)

    @asynccontextmanager
    async def _looking(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_LOOK_SECONDS):
                self._require_at_home()
                yield
                self._require_at_home()
        except (Error, TimeoutError) as error:
            reason = quoted(self.bounds.scrub(str(error)).partition("\n")[0] or "it hung", most=200)
            raise AgentFailed(f"The agent could not read the page: {reason}. Run again.") from None

    def _require_at_home(self) -> None:
        if not self._is_own(self.page.url):
            cause = self.refusals[-1] if self.refusals else "The page has left the entry's domains."
            raise AgentFailed(f"{cause} The agent works on {listed(self.bounds.domains)} only, so it was stopped.")

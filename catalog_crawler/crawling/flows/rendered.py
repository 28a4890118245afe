"""A walk in the browser: one governed tab, and the popups that it opens."""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from playwright.async_api import Download as Downloaded
from playwright.async_api import Error, Frame, Page, Request

from catalog_crawler.browser import actions, targets
from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.browser.checks import unmet
from catalog_crawler.browser.failures import StateUnmet, StepFailed
from catalog_crawler.browser.found import Found
from catalog_crawler.browser.hands import Hands
from catalog_crawler.browser.screenshot import screenshot
from catalog_crawler.browser.scrolling import ScrolledList
from catalog_crawler.crawling.addresses import FROM_PUBLIC
from catalog_crawler.crawling.browsing.faults import RequestFailed, TimedOut, first_line
from catalog_crawler.crawling.browsing.tab import Tab
from catalog_crawler.crawling.browsing.traffic import Traffic
from catalog_crawler.crawling.flows import markup
from catalog_crawler.crawling.flows.loading import load_all
from catalog_crawler.crawling.flows.moves import Capture, Deed, Enter, Lane, LoadAll, Missing, Open, Sight, Turn
from catalog_crawler.crawling.flows.responses import Responses, capture_of
from catalog_crawler.crawling.flows.surfer import rows_shown, whole_address
from catalog_crawler.reading.containers.markup import parse_html
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.flow.actions import BaseAction, Download, Wait
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.targets import State, Target

_EVIDENCE_SECONDS = 15
_KEPT_NAVIGATIONS = 20
# A tab keeps some memory of every page that it has shown.
_PAGES_PER_TAB = 50
_LOGIN_REFUSALS = (400, 401, 403, 422)
_FINGERPRINT = """() => JSON.stringify([
  location.href, document.body?.innerText, [...document.links].map(link => link.href),
  [...document.querySelectorAll("input:not([type=hidden]), select, textarea")].map(one => [one.value, one.checked]),
])"""


@dataclass(frozen=True)
class Means:
    """What a session lends its surfers."""

    flow: Flow
    new_tab: Callable[[Lane], Awaitable[Tab]]
    secret_for: Callable[[str, str], Awaitable[str]]
    typed: Sequence[str]
    # Where a download waits until its node keeps it.
    folder: Path
    instruct: Callable[["BrowserSurfer", Instruction, Sequence[Target]], Awaitable[None]]


class BrowserSurfer:
    _hands: Hands

    def __init__(self, means: Means, lane: Lane) -> None:
        self._means, self._lane = means, lane
        # The last is the one in use; the others opened it.
        self._tabs: list[Tab] = []
        self._popups: list[Page] = []
        self._downloads: list[Downloaded] = []
        self._files: list[Capture] = []
        # The latest navigations by address. They are heard on the context, since a popup's first precedes its page.
        self._navigations: dict[str, Request] = {}
        self._loads = self._opened = 0
        self._responses = Responses({node.response for node in means.flow.nodes.values() if node.response})
        self._list: ScrolledList | None = None
        self._spared: Sequence[Target] = ()
        self.at: Sight | None = None
        # A site turns down all sorts of requests until the login is done.
        self.is_logging_in = False

    @property
    def url(self) -> str:
        return self._tabs[-1].url if self._tabs else ""

    @property
    def page(self) -> Page:
        return self._tabs[-1].page

    @property
    def traffic(self) -> Traffic:
        return self._tabs[-1].traffic

    @property
    def is_public(self) -> bool:
        return bool(self._tabs and self._tabs[-1].traffic.meta[FROM_PUBLIC])

    def begin(self, *, is_acting: bool) -> None:
        self._files = []
        if is_acting:
            self._responses.forget()

    async def do(self, deed: Deed, spared: Sequence[Target] = ()) -> None:
        self._spared = spared
        if not isinstance(deed, State | Wait):
            self._list = None
            self._responses.next_step(adds=isinstance(deed, LoadAll))
        if isinstance(deed, State):
            await self._require(deed)
        elif isinstance(deed, Instruction):
            await self._means.instruct(self, deed, spared)
        elif isinstance(deed, Wait):
            await asyncio.sleep(seconds_in(deed.time or "0s"))
        elif isinstance(deed, LoadAll):
            self._list = await load_all(self._hands, deed, self.limit)
        elif isinstance(deed, Open | Enter):
            await self._open(whole_address(deed.url if isinstance(deed, Open) else deed.ask.url, self.url))
        else:
            async with self.limit():
                await (self._turn(deed) if isinstance(deed, Turn) else self._act(deed))

    async def text(self) -> str:
        async with self.limit():
            return await targets.PageView(self.page).text()

    async def texts(self, target: Target) -> list[str]:
        async with self.limit():
            return await targets.PageView(self.page).texts(target)

    async def survey(self, target: Target, rows: Sequence[str] = ()) -> list[Found]:
        async with self.limit():
            if not (self._list and self._list.drops_rows):
                return await targets.survey(self.page, target, rows)
            root = parse_html((await self._dom()).decode(), self.url)
        found = markup.survey(root, self.url, target, rows) if target.css else []
        if not found or not all(one.link for one in found):
            raise StepFailed("The list drops its rows, so only links can be followed. Target them by css, or consume.")
        return found

    async def options(self, target: Target) -> list[str]:
        async with self.limit():
            return await actions.options_of(self._hands, target)

    async def captures(self, response: str | None) -> list[Capture]:
        async with self.limit():
            if response:
                async for _ in self._hands.looks():
                    if found := await self._responses.latest(response):
                        return found
                    self._hands.obstacle = f"no response came from `{response}`"
            if files := self._files or await self._shown_file():
                return files
            return [Capture(self.url, await self._dom(), {"content-type": "text/html; charset=utf-8"})]

    async def token(self) -> object:
        async with self.limit():
            # Rows that the page has dropped are part of the sight, and are forgotten with the next action.
            dropped = self._list and self._list.drops_rows and len(self._list)
            shown = f"{dropped or 0} {await self.page.evaluate(_FINGERPRINT)}"
        return hashlib.sha256(shown.encode(errors="replace")).digest()

    async def returns_to(self, sight: Sight) -> bool:
        """By leaving things as they are, or by its address; but only if it then looks just the same."""
        if not self._tabs:
            return False
        with suppress(StepFailed, CatalogCrawlerError):
            await self._close_popups()
            if await self.token() == sight.token:
                return True
            if sum(isinstance(move.deed, Turn) for move in sight.trail) > 1 and self.url != sight.url:
                await self.do(Open(sight.url))
                return await self.token() == sight.token
        return False

    async def leave_evidence(self, stem: Path) -> list[Path]:
        left: list[Path] = []
        with suppress(Error, TimeoutError, OSError):
            async with asyncio.timeout(_EVIDENCE_SECONDS):
                if self._tabs:
                    stem.with_suffix(".html").write_bytes(_without(await self._tabs[-1].snapshot(), self._means.typed))
                    left.append(stem.with_suffix(".html"))
                    stem.with_suffix(".png").write_bytes(await screenshot(self.page, self._means.typed))
                    left.append(stem.with_suffix(".png"))
        return left

    async def close(self) -> None:
        self._responses.forget()
        tabs, self._tabs, self._popups, self._downloads = self._tabs, [], [], []
        self.at = self._list = None
        if tabs:
            tabs[0].page.context.remove_listener("request", self._note_navigation)
        for tab in reversed(tabs):
            await tab.close()

    @asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """The lane's time limit, and failures in the words of a step."""
        hands = self._hands
        hands.spared, outer = self._spared, hands.obstacle
        try:
            async with self._tabs[-1].limit(self._lane.timeout, "It"):
                yield
        except TimedOut:
            if hands.obstacle is None:
                raise
            advice = "Check the page; if it is only slow, raise the timeout."
            raise StepFailed(f"After {self._lane.timeout:g} s on {self.url}, {hands.obstacle}. {advice}") from None
        except RequestFailed as error:
            if error.is_page and error.status in (404, 410):
                raise Missing(str(error), Capture(error.url, b"", status=error.status)) from None
            raise
        except Error as error:
            # The lines after the first are a log of the call, with what was typed.
            raise StepFailed(f"The browser says {first_line(error)}. Check the step against the page.") from None
        finally:
            hands.obstacle = outer

    async def _open(self, url: str) -> None:
        self._opened += 1
        if self._lane.depth and self._opened % _PAGES_PER_TAB == 0:
            await self.close()
        if not self._tabs:
            self._use(await self._means.new_tab(self._lane))
        await self._close_popups()
        self._responses.forget()
        self._downloads = []
        async with self.limit():
            if "#" in url:
                # Else only the fragment would change, and the page would stay as the last steps left it.
                await self.page.goto("about:blank")
            loads = self._loads
            try:
                await self._tabs[-1].goto(url)
            except RequestFailed as error:
                if not (self.is_logging_in and error.status in _LOGIN_REFUSALS):
                    raise
            await self._settle()
            if self._loads == loads:
                await self._await_file(loads)
            await self._hands.clear(modals=False)

    async def _act(self, action: BaseAction) -> None:
        loads, self._downloads = self._loads, []
        await actions.perform(self._hands, action)
        await self._settle()
        if isinstance(action, Download):
            await self._await_file(loads)
        elif self._loads != loads:
            await self._hands.clear(modals=False)

    async def _turn(self, turn: Turn) -> None:
        before = await rows_shown(self, turn.rows)
        await self._hands.click(turn.control)
        await self._settle()
        while turn.must_advance and await rows_shown(self, turn.rows) == before:
            self._hands.obstacle = "the page still has the same rows, so paging is not advancing"
            await self._settle()

    async def _require(self, state: State) -> None:
        has_waited = False
        try:
            async with self.limit():
                async for _ in self._hands.looks():
                    try:
                        clause = await unmet(targets.PageView(self.page), state)
                    except Error as error:
                        if "navigat" not in error.message:
                            raise
                        clause = "the page is still loading"
                    if clause is None:
                        break
                    self._hands.obstacle, has_waited = clause, True
                if has_waited:
                    self._hands.obstacle = None
                    await self._settle()
        except StepFailed as error:
            raise StateUnmet(str(error)) from None

    async def _settle(self) -> None:
        while True:
            try:
                await self._tabs[-1].settle()
            except RequestFailed as error:
                if not (self.is_logging_in and error.status in _LOGIN_REFUSALS):
                    raise
            except Error:
                if not (self.page.is_closed() and len(self._tabs) > 1):
                    raise
                self._tabs.pop()
                self._hands.page = self.page
                continue
            opened = [page for page in self._popups if not page.is_closed() and page.url.startswith("http")]
            if not opened:
                return
            self._popups = []
            self._use(self._tabs[-1].popup(opened[-1]))

    def _use(self, tab: Tab) -> None:
        if not self._tabs:
            flow = self._means.flow
            self._hands = Hands(tab.page, self._settle, self._means.secret_for, flow.human, flow.dismiss)
            self._watch(tab.page)
            tab.page.context.on("request", self._note_navigation)
        self._tabs.append(tab)
        self._loads += 1
        self._hands.page = tab.page

    def _watch(self, page: Page) -> None:
        def on_navigated(frame: Frame) -> None:
            self._loads += frame.parent_frame is None

        def on_popup(popup: Page) -> None:
            self._popups.append(popup)
            self._watch(popup)

        page.on("request", lambda request: self._responses.note(request))
        page.on("framenavigated", on_navigated)
        page.on("popup", on_popup)
        page.on("download", lambda download: self._downloads.append(download))

    def _note_navigation(self, request: Request) -> None:
        if request.is_navigation_request():
            self._navigations = dict([*self._navigations.items()][-_KEPT_NAVIGATIONS:]) | {request.url: request}

    async def _close_popups(self) -> None:
        while len(self._tabs) > 1:
            await self._tabs.pop().close()
        self._hands.page, self._popups = self.page, []

    async def _await_file(self, loads: int) -> None:
        async for _ in self._hands.looks():
            self._tabs[-1].raise_faults()
            if self._downloads or (self._loads != loads and await self._shown_file()):
                break
            self._hands.obstacle = "no file has come"
        self._hands.obstacle = None
        self._files += [await self._saved(one) for one in self._downloads] or await self._shown_file()
        self._downloads = []

    async def _saved(self, download: Downloaded) -> Capture:
        self._means.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._means.folder, delete=False) as file:
            place = Path(file.name)
        await self._tabs[-1].save_download(download, place)
        name = Message()
        name.add_header("content-disposition", "attachment", filename=download.suggested_filename)
        headers = {}
        # A tab that was opened for the file is gone by now.
        with suppress(Error):
            if (asked := self._navigations.get(download.url)) and (response := await asked.response()):
                headers["content-type"] = response.headers.get("content-type", "")
        # A script's own file has an address that is new each time, and may be as long as the file.
        url = download.url if download.url.startswith("http") else self.url
        return Capture(url, place, headers | {"content-disposition": str(name["content-disposition"])})

    async def _shown_file(self) -> list[Capture]:
        """A browser shows JSON and plain text in a page of its own making, which is not what was sent."""
        if "html" in (kind := await self.page.evaluate("document.contentType")):
            return []
        asked = self._navigations.get(self.url.partition("#")[0])
        capture = await capture_of(asked) if asked else None
        # Of a PDF, it has only its viewer's page.
        if capture is None or "pdf" in kind:
            raise StepFailed(f"The browser did not keep {self.url}. Fetch it with a resource that has render: false.")
        return [capture]

    async def _dom(self) -> bytes:
        dom = await self._tabs[-1].snapshot()
        return self._list.whole(dom) if self._list else dom


def _without(dom: bytes, secrets: Sequence[str]) -> bytes:
    """Evidence is not data, so even a secret that is a common word can go."""
    for secret in filter(None, secrets):
        dom = dom.replace(secret.encode(), b"REDACTED")
    return dom

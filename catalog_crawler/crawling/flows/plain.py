"""A walk with no browser: pages are fetched like any others, and their links are followed."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urldefrag

from catalog_crawler.browser.checks import unmet
from catalog_crawler.browser.failures import StateUnmet, StepFailed
from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.failures import BadStatus
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.flows import markup
from catalog_crawler.crawling.flows.moves import Capture, Deed, Enter, Lane, Missing, Open, Sight, Turn
from catalog_crawler.crawling.flows.surfer import whole_address
from catalog_crawler.crawling.requests import COLLECTED, WRITTEN, Ask
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import Element, parse_html, readable_text
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.flow.actions import Wait
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.storage.raw import RawFile

CookiesFor = Callable[[str], Awaitable[dict[str, str]]]


class PlainSurfer:
    def __init__(
        self, fetcher: Fetcher, lane: Lane, origin: str, cookies_for: CookiesFor, encoding: str | None
    ) -> None:
        self._fetcher, self._lane, self._origin = fetcher, lane, origin
        self._cookies_for, self._encoding = cookies_for, encoding
        self._file: RawFile | None = None
        self._parsed: Element | None = None
        self.at: Sight | None = None

    @property
    def url(self) -> str:
        return self._file.final_url if self._file else ""

    @property
    def is_public(self) -> bool:
        return self._fetcher.is_public_page(self.url)

    @property
    def was_redirected_to_page(self) -> bool:
        file = self._file
        return file is not None and file.final_url != file.url and "html" in file.headers.get("content-type", "")

    def begin(self, *, is_acting: bool) -> None:
        """It holds one page, and nothing else."""

    async def do(self, deed: Deed, spared: Sequence[Target] = ()) -> None:
        if isinstance(deed, Enter):
            await self._fetch(replace(deed.ask, validators={}))
        elif isinstance(deed, Open):
            await self._open(deed.url, is_from_public=deed.is_from_public)
        elif isinstance(deed, Turn) and deed.link:
            await self._open(deed.link, is_from_public=self.is_public)
        elif isinstance(deed, State):
            if clause := await unmet(self, deed):
                raise StateUnmet(f"On {self.url}, {clause}. Check the page; if a script draws it, set render: true.")
        elif isinstance(deed, Wait):
            await asyncio.sleep(seconds_in(deed.time or "0s"))
        else:
            raise StepFailed("It is no link, and only a browser can click it. Set render: true.")

    async def text(self) -> str:
        body = self._root.find("body")
        return readable_text(self._root if body is None else body)

    async def texts(self, target: Target) -> list[str]:
        return [found.text for found in await self.survey(target) if found.is_visible]

    async def survey(self, target: Target, rows: Sequence[str] = ()) -> list[Found]:
        return markup.survey(self._root, self.url, target, rows)

    async def options(self, target: Target) -> list[str]:
        raise StepFailed("Only a browser can choose from a list. Set render: true.")

    async def captures(self, response: str | None) -> list[Capture]:
        assert self._file is not None
        return [Capture(self.url, self._file)]

    async def token(self) -> object:
        return self._file

    async def returns_to(self, sight: Sight) -> bool:
        assert isinstance(sight.token, RawFile)
        self._file, self._parsed = sight.token, None
        return True

    async def leave_evidence(self, stem: Path) -> list[Path]:
        return [Path(shutil.copyfile(self._file.path, stem.with_suffix(".html")))] if self._file else []

    async def close(self) -> None:
        self._file = self._parsed = self.at = None

    @property
    def _root(self) -> Element:
        assert self._file is not None
        if self._parsed is None:
            body = Body(self._file.path, self._file.given_name, self.url, self._file.headers.get("content-type", ""))
            self._parsed = parse_html(body.text(self._encoding, markup=True), body)
        return self._parsed

    async def _open(self, url: str, *, is_from_public: bool) -> None:
        address = urldefrag(whole_address(url, self.url)).url
        await self._fetch(Ask(address, referrer=COLLECTED if is_from_public else WRITTEN))

    async def _fetch(self, ask: Ask) -> None:
        lane, cookies = self._lane, await self._cookies_for(ask.url)
        ask = replace(ask, own_origin=self._origin, cookies=cookies, user_agent=lane.user_agent, timeout=lane.timeout)
        self._file = self._parsed = None
        try:
            self._file = await self._fetcher.fetch(ask)
        except BadStatus as error:
            self._file = error.file
            raise Missing(str(error), Capture(ask.url, error.file)) if error.is_missing else error from None
        # Until a node keeps it, it was only on the way.
        self._file.is_data = False

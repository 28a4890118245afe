"""A walk's tabs, and the cookies and storage that they share."""

import json
import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.crawling.addresses import is_same_site, origin_of
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.flows.moves import Lane
from catalog_crawler.crawling.flows.plain import PlainSurfer
from catalog_crawler.crawling.flows.surfer import Surfer
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.spec.flow.targets import Target

if TYPE_CHECKING:
    from catalog_crawler.crawling.agent_jobs.instructing import FlowInstructor
    from catalog_crawler.crawling.browsing.context import Context
    from catalog_crawler.crawling.browsing.tab import Tab
    from catalog_crawler.crawling.flows.rendered import BrowserSurfer
    from catalog_crawler.crawling.spider import SourceSpider

# A new tab has no session storage, and many sites keep their login there.
_RESTORE = """(([origin, items]) => {
  if (location.origin === origin && !sessionStorage.length) for (const item of items) sessionStorage.setItem(...item);
})(%s)"""


class Session:
    """One visitor. The browser is started when a lane first needs it."""

    def __init__(self, spider: "SourceSpider", run: Run, fetcher: Fetcher, flow: Flow, address: str) -> None:
        self._spider, self._run, self._fetcher, self._flow = spider, run, fetcher, flow
        self.origin = origin_of(address)
        commons = spider.assignment.commons
        self.keyring = Keyring(run.source.entry, commons.policy, commons.real_workspace.home)
        self.storage_state: dict[str, Any] | None = None
        self.session_storage: list[Any] | None = None
        self.typed: list[str] = []
        self._surfers: dict[Lane, Surfer] = {}
        self._contexts: dict[object, Context] = {}
        self._instructor: FlowInstructor | None = None
        self._downloads = run.folders.raw.path / ".downloads"

    def surfer(self, lane: Lane) -> Surfer:
        if lane not in self._surfers:
            self._surfers[lane] = self._in_browser(lane) if lane.render else self._plain(lane)
        return self._surfers[lane]

    async def state(self) -> dict[str, Any] | None:
        first = next(iter(self._contexts.values()), None)
        return await first.storage_state() if first else self.storage_state

    async def secret(self, reference: str) -> str:
        return await self._spider.credentials.secret(reference)

    def scrub(self, text: str) -> str:
        return self._spider.credentials.scrub(text)

    async def close(self) -> None:
        shutil.rmtree(self._downloads, ignore_errors=True)
        for surfer in self._surfers.values():
            await surfer.close()
        for context in self._contexts.values():
            await context.close()

    def _plain(self, lane: Lane) -> Surfer:
        encoding = getattr(self._run.source.entry.container, "encoding", None)
        return PlainSurfer(self._fetcher, lane, self.origin, self._cookies_for, encoding)

    def _in_browser(self, lane: Lane) -> Surfer:
        from catalog_crawler.browser.launch import require_extra

        require_extra()
        from catalog_crawler.crawling.flows.rendered import BrowserSurfer, Means

        means = Means(self._flow, self._new_tab, self._secret_for, self.typed, self._downloads, self._instruct)
        return BrowserSurfer(means, lane)

    async def _instruct(self, surfer: "BrowserSurfer", instruction: Instruction, spared: Sequence[Target]) -> None:
        from catalog_crawler.crawling.agent_jobs.instructing import FlowInstructor

        self._instructor = self._instructor or FlowInstructor(self._spider, self.origin, self.typed)
        await self._instructor.follow(surfer, instruction, spared)

    async def _new_tab(self, lane: Lane) -> "Tab":
        from catalog_crawler.crawling.browsing.browsing import Browsing
        from catalog_crawler.crawling.browsing.context import ContextOptions
        from catalog_crawler.crawling.browsing.faults import answered

        if (key := (lane.user_agent, lane.is_from_public, lane.timeout)) not in self._contexts:
            options = ContextOptions(
                self.origin,
                lane.user_agent,
                storage_state=await self.state(),
                from_public=lane.is_from_public,
                meta={"download_timeout": lane.timeout},
            )
            self._contexts[key] = await Browsing.of(self._spider.crawler).new_context(options)
        context, first = self._contexts[key], next(iter(self._contexts.values()))
        if context is not first and (state := await self.state()):
            # A login may have been renewed since this one was made.
            await answered(context.playwright.add_cookies(state["cookies"]), "take cookies")
        tab = await context.new_tab()
        if self.session_storage:
            await tab.page.add_init_script(_RESTORE % json.dumps(self.session_storage))
        return tab

    async def _cookies_for(self, url: str) -> dict[str, str]:
        """A login in the browser holds for pages that are only fetched, too."""
        if (first := next(iter(self._contexts.values()), None)) is None:
            return {}
        from catalog_crawler.crawling.browsing.faults import answered

        cookies = await answered(first.playwright.cookies(url), "give its cookies")
        return {cookie["name"]: cookie["value"] for cookie in cookies}

    async def _secret_for(self, reference: str, url: str) -> str:
        login = self._flow.login
        if not may_type_secrets(url, [self.origin, *([origin_of(login.url)] if login and login.url else [])]):
            raise StepFailed(
                f"The field is on {origin_of(url)}, which the entry does not name, so {reference} was not typed. "
                "If that is the publisher's own login, give it as login.url."
            )
        self.keyring.require_allowed(reference, [urlsplit(url).hostname or ""])
        if (text := await self.secret(reference)) not in self.typed:
            self.typed.append(text)
        return text


def may_type_secrets(url: str, origins: list[str]) -> bool:
    return any(is_same_site(url, origin) for origin in origins)

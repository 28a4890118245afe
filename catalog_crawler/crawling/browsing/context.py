"""A visitor: cookies, storage and a user agent, shared by its tabs."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self, cast

from playwright.async_api import Browser, BrowserContext
from scrapy.crawler import Crawler

from catalog_crawler.browser.settling import WATCH_TIMERS
from catalog_crawler.crawling.browsing.faults import BrowserLost, answered
from catalog_crawler.crawling.browsing.gate import Gate
from catalog_crawler.crawling.browsing.tab import Tab
from catalog_crawler.crawling.browsing.traffic import Rules, Traffic
from catalog_crawler.spec.transport import Http

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider


@dataclass(frozen=True)
class ContextOptions:
    # As `addresses.origin_of` gives it. It alone gets the entry's headers, cookies and auth, and may be private.
    own_origin: str | None
    # Default: the entry's User-Agent header, else the setting.
    user_agent: str | None = None
    # Default: the entry's, if that is a named zone, else UTC.
    timezone: str | None = None
    # What `Context.storage_state` gave in an earlier run.
    storage_state: dict[str, Any] | None = None
    # The first address came from a public page or from collected rows, so it may not be a private one.
    from_public: bool = False
    # Load images and fonts too.
    pictures: bool = False
    # Added to the meta of each request, such as a `proxy` or a `download_timeout`.
    meta: dict[str, Any] = field(default_factory=dict)


class Context:
    def __init__(self, playwright: BrowserContext, gate: Gate, rules: Rules, crawler: Crawler) -> None:
        self.playwright = playwright
        self._gate, self._rules, self._crawler = gate, rules, crawler

    @classmethod
    async def open(cls, browser: Browser, gate: Gate, options: ContextOptions, crawler: Crawler) -> Self:
        entry = cast("SourceSpider", crawler.spider).assignment.version.source.entry
        transport = entry.transport if isinstance(entry.transport, Http) else Http.model_construct()
        own_agent = next((value for name, value in transport.headers.items() if name.lower() == "user-agent"), None)
        agent = options.user_agent or own_agent or crawler.settings["USER_AGENT"]
        zone = options.timezone or entry.timezone or ""
        playwright = await browser.new_context(
            user_agent=agent,
            # The machine's own zone and language would make two nodes see different pages.
            timezone_id=zone if "/" in zone else "UTC",
            locale="en-US",
            storage_state=cast("Any", options.storage_state),
            service_workers="block",
        )
        # Playwright's own clock would run on while a request waits for its turn. `Tab.limit` takes its place.
        playwright.set_default_timeout(0)
        await playwright.add_init_script(WATCH_TIMERS)
        if options.own_origin and (cookies := transport.all_cookies.items()):
            await playwright.add_cookies([{"name": n, "value": v, "url": options.own_origin} for n, v in cookies])
        meta = ({"download_timeout": transport.timeout} if transport.timeout else {}) | options.meta
        skip, encoding = tuple(transport.skip_requests), getattr(entry.container, "encoding", None)
        rules = Rules(options.own_origin, agent, skip, options.pictures, options.from_public, meta, encoding)
        return cls(playwright, gate, rules, crawler)

    async def new_tab(self) -> Tab:
        """Close it when done, or use it with `async with`."""
        return await answered(self._new_tab(), "open a tab")

    async def storage_state(self) -> dict[str, Any]:
        """Cookies and local storage. It lets its holder in, so keep it like a secret."""
        return dict(await answered(self.playwright.storage_state(), "give its cookies"))

    async def close(self) -> None:
        """Optional: it goes with the browser at the end of the run."""
        with suppress(BrowserLost):
            await answered(self.playwright.close(), "close a window")

    async def _new_tab(self) -> Tab:
        tab = Tab(await self.playwright.new_page(), Traffic(self._gate.relay, self._rules), self._gate, self._crawler)
        await tab.attach()
        return tab

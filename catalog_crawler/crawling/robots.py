"""robots.txt by RFC 9309: absent allows all, unreachable forbids all."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from protego import Protego

from catalog_crawler.spec.errors import FetchFailed

# The RFC asks for at least 500 KiB, and for five redirects.
MOST_BYTES = 2**20
MOST_REDIRECTS = 5
_KEEP_SECONDS = 24 * 3600
_KEEP_FAILURE_SECONDS = 30


@dataclass(frozen=True)
class Robots:
    url: str
    rules: Protego | None = None
    unreachable: str | None = None
    # Whether the answer is the same for everyone. A refusal, or a page in the file's place, may depend on the route.
    is_for_all: bool = False
    fetched_at: float = field(default_factory=time.monotonic)

    @classmethod
    def from_response(cls, url: str, status: int, body: bytes) -> "Robots":
        if 200 <= status < 300:
            text = body.decode("utf-8-sig", errors="replace")
            return cls(url, Protego.parse(text), is_for_all=not text.lstrip().startswith("<"))
        if status in (404, 410):
            return cls(url, is_for_all=True)
        # 429 is a 4xx, but it says "not now" rather than "there is none".
        return cls(url, unreachable=f"the server answered {status}" if status >= 500 or status == 429 else None)

    def require_permission(self, url: str, agent: str) -> None:
        if self.unreachable:
            raise FetchFailed(
                f"{self.url} could not be fetched: {self.unreachable}. Until it can be, all of the site counts as "
                "forbidden. Check that the server is up, and run again."
            )
        if self.rules and not self.rules.can_fetch(url, agent):
            advice = "With the publisher's consent, set politeness.respect_robots: false."
            raise FetchFailed(f"{self.url} forbids {url}. {advice}")

    def delay(self, agent: str) -> float:
        seconds = (self.rules and self.rules.crawl_delay(agent)) or 0
        return 0 if math.isnan(seconds) else seconds

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self.fetched_at > (_KEEP_FAILURE_SECONDS if self.unreachable else _KEEP_SECONDS)


class RobotsCache:
    def __init__(self) -> None:
        self._known: dict[tuple[str, str | None], Robots] = {}
        self._fetching: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def of(self, origin: str, fetch: Callable[[str], Awaitable[Robots]], route: str = "") -> Robots:
        if robots := self._fresh(origin, route):
            return robots
        async with self._fetching[origin]:
            robots = self._fresh(origin, route) or await fetch(f"{origin}/robots.txt")
            self._known[origin, None if robots.is_for_all else route] = robots
            return robots

    def known(self, origin: str) -> Robots | None:
        """As it was last fetched, by any route."""
        return next((robots for (own, _), robots in self._known.items() if own == origin), None)

    def _fresh(self, origin: str, route: str) -> Robots | None:
        known = (self._known.get(key) for key in ((origin, None), (origin, route)))
        return next((robots for robots in known if robots and not robots.is_stale), None)

"""How one source's requests are admitted: robots.txt first, then the strictest rate that applies."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from scrapy import Request
from scrapy.exceptions import DownloadFailedError, DownloadTimeoutError, IgnoreRequest
from scrapy.http import Response

from catalog_crawler.crawling import robots
from catalog_crawler.crawling.addresses import FROM_PUBLIC, origin_of
from catalog_crawler.crawling.assignment import Assignment
from catalog_crawler.crawling.auth.grant import LOGIN_ORIGIN
from catalog_crawler.crawling.circuit import Circuit
from catalog_crawler.crawling.credentials import has_own_tls
from catalog_crawler.crawling.failures import NETWORK_ERRORS
from catalog_crawler.crawling.http import CARRY, KEEP_FIRST
from catalog_crawler.crawling.pacing import Pacer, retry_after_seconds
from catalog_crawler.crawling.robots import Robots, RobotsCache
from catalog_crawler.crawling.routes import STEP
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.policy import BreakerPolicy

# Request meta: it is for robots.txt, on behalf of this other request.
FOR_ROBOTS = "for_robots_txt"
_REJECTIONS = (429, 503)
_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 30


@dataclass(frozen=True)
class Turn:
    pacer: Pacer
    interval: float
    sent_at: float
    circuit: Circuit
    breaker: BreakerPolicy

    def end(self, outcome: Response | Exception | None) -> bool:
        """Whether the host rejected the request. A request that was given up has no outcome."""
        self.pacer.done()
        is_rejection = isinstance(outcome, Response) and outcome.status >= 400 and self._slows_down(outcome)
        if is_rejection or isinstance(outcome, DownloadFailedError | DownloadTimeoutError):
            self.circuit.failed(self.sent_at, self.breaker)
        elif isinstance(outcome, Response):
            self.circuit.answered()
        return is_rejection

    def _slows_down(self, response: Response) -> bool:
        retry_after, date = ((response.headers.get(name) or b"").decode("latin-1") for name in ("Retry-After", "Date"))
        if is_rejection := response.status in _REJECTIONS or bool(retry_after):
            self.pacer.rejected(self.interval, self.sent_at, retry_after_seconds(retry_after, date))
        return is_rejection


class Admission:
    def __init__(
        self,
        assignment: Assignment,
        download: Callable[[Request], Awaitable[Response]],
        *,
        least_interval: float,
        longest_wait: float,
    ) -> None:
        self._commons, self._entry = assignment.commons, assignment.version.source.entry
        self._download, self._least_interval, self._longest_wait = download, least_interval, longest_wait
        # What another source could fetch without this one's certificates says nothing here.
        self._robots = RobotsCache() if has_own_tls(self._entry) else self._commons.robots

    async def admit(self, request: Request, host: str) -> Turn:
        own = self._entry.politeness
        budget, ceilings = self._commons.policy.budget_of(host)
        interval = max(self._least_interval, 1 / min(own.max_rps, *(c.max_rps or own.max_rps for c in ceilings)))
        concurrency = min(own.max_concurrency, *(c.max_concurrency or own.max_concurrency for c in ceilings))
        is_login = LOGIN_ORIGIN in request.meta
        if is_login and self._entry.transport.kind != "http":
            # The request that waits for this token has a turn, perhaps the host's only one.
            concurrency = sys.maxsize
        has_robots_txt = request.url.startswith("http") and not request.meta.get(FOR_ROBOTS) and not is_login
        if has_robots_txt and (own.respect_robots or any(c.respect_robots for c in ceilings)):
            interval = max(interval, await self._crawl_delay(request))
        if retries := request.meta.get("retry_times", 0):
            await asyncio.sleep(min(_LONGEST_BACKOFF_SECONDS, _FIRST_BACKOFF_SECONDS * 2 ** min(retries - 1, 10)))
        pacers, limits = self._commons.pacers, self._commons.policy.rate_limits
        pacer, circuit = pacers.of(budget), pacers.circuit(_site_of(request))
        await circuit.require_closed()
        wider = partial(pacers.wait_for_worker_and_fleet, limits) if limits.fleet_rps or limits.worker_rps else None
        await pacer.take_turn(interval, concurrency, self._longest_wait, wider)
        return Turn(pacer, interval, time.time(), circuit, self._commons.policy.breaker)

    async def _crawl_delay(self, request: Request) -> float:
        async def fetch(url: str) -> Robots:
            meta = {key: request.meta[key] for key in (FROM_PUBLIC, "download_timeout") if key in request.meta}
            meta |= {FOR_ROBOTS: request, KEEP_FIRST: robots.MOST_BYTES, "redirect_ttl": robots.MOST_REDIRECTS}
            try:
                response = await self._download(Request(url, meta=meta, dont_filter=True))
            except IgnoreRequest:
                # Too many redirects, which the RFC counts as absent.
                return Robots(url)
            except NETWORK_ERRORS as error:
                return Robots(url, unreachable=str(error))
            return Robots.from_response(url, response.status, response.body)

        rules = await self._robots.of(origin_of(request.url), fetch, request.meta.get(STEP, ""))
        agent = (request.headers.get("User-Agent") or b"").decode("latin-1")
        rules.require_permission(request.url, agent)
        if (delay := rules.delay(agent)) > self._longest_wait:
            raise FetchFailed(f"{rules.url} asks for a Crawl-delay of {delay:g} s. To wait, raise CATALOG_MAX_WAIT.")
        return delay


def _site_of(request: Request) -> str:
    """A dead proxy says nothing about the site, nor does a block of our own address about a vendor's."""
    return origin_of(request.url) + (" through a proxy or vendor" if request.meta.get(CARRY) else "")

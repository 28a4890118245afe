"""Sends each request by the run's route, and decides what follows a block or a route's failure."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.browsing import FROM_BROWSER
from catalog_crawler.crawling.headers import cookies_in
from catalog_crawler.crawling.http import CARRY, SPOOL_TO
from catalog_crawler.crawling.politeness import FOR_ROBOTS
from catalog_crawler.crawling.routes import RENDER, STEP
from catalog_crawler.crawling.routes.blocks import Block, Kind
from catalog_crawler.crawling.routes.carrier import Setting
from catalog_crawler.crawling.routes.faults import (
    BlockedByStatus,
    BlockedInDisguise,
    ProxyFailed,
    RouteFailed,
    VendorBusy,
)
from catalog_crawler.crawling.routes.judge import Judge, is_judged
from catalog_crawler.crawling.routes.ladder import Ladder
from catalog_crawler.crawling.spider import SourceSpider
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.routes import BROWSER, DIRECT
from catalog_crawler.storage.routes import BudgetSpent
from catalog_crawler.storage.runs import Event

MOST_TRIES_WHILE_BUSY = 6
_FIRST_PAUSE_SECONDS = 0.25
_FIRST_BUSY_SECONDS = 2
# Request meta: the step that it was sent on; what has been tried for it; the cookies that a challenge gave for it.
_SENT_ON = "sent_on_step"
_TRIED = "tried_on_routes"
_EARNED = "cookies_earned"
_ADVICE = {
    Kind.BLOCK: "Ask the publisher for access, or list {other} route under unblocking.routes.",
    Kind.CHALLENGE: "List browser, or {other} route of the policy, under unblocking.routes; or ask for access.",
    Kind.SHELL: "Set transport.render: true, or name the address that its scripts take the data from.",
    Kind.RATE_LIMIT: "Lower politeness.max_rps, and run again later.",
}


class Unblocker:
    def __init__(self, spider: SourceSpider) -> None:
        self._spider, commons = spider, spider.assignment.commons
        source = spider.assignment.version.source
        self._renders_anyway = bool(getattr(source.entry.transport, "render", False))
        ledger = commons.real_workspace.ledger.routes
        setting = Setting(source.entry, spider.crawler, spider.credentials, ledger, self._count_paid)
        self._ladder = Ladder(commons.policy.unblocking, setting, self._tell)
        self._judge = Judge(source, spider.credentials, has_routes=not self._ladder.is_plain)
        self._in_challenge = asyncio.Lock()
        self._earned: dict[str, dict[str, str]] = {}

    async def route(self, request: Request) -> None:
        ladder, meta = self._ladder, request.meta
        meta[_SENT_ON] = ladder.step
        name = self._route_of(request)
        if self._spider.run:
            self._spider.run.record.route = ladder.dataset or name or None
        if ladder.is_plain:
            return
        if ladder.stopped or not {name, ladder.dataset or name} <= {DIRECT, BROWSER, *ladder.carriers}:
            raise FetchFailed(ladder.stopped or f"No route can be used. {self._reasons()}")
        carrier = ladder.carriers.get(name)
        meta[STEP] = ladder.step if is_judged(request) else ""
        meta[CARRY] = carrier.carry if carrier else None
        meta[RENDER] = self._renders_anyway or (name != ladder.dataset and ladder.is_on_browser)
        if carrier:
            await carrier.ready()

    async def answer(self, request: Request, response: Response) -> Request | Response:
        """The response if it is what was asked for, or else the request to send again."""
        if self._route_of(request) == self._ladder.dataset:
            return response
        if block := self._judge.block_in(request, response):
            return await self._get_past(block, request, response)
        if response.status < 400 and self._is_current(request) and not request.meta.get(FOR_ROBOTS):
            self._ladder.delivered()
        for name, value in request.meta.get(_EARNED, {}).items():
            response.headers.appendlist("Set-Cookie", f"{name}={value}; Path=/")
        return response

    async def recover(self, request: Request, error: Exception) -> Request | None:
        if not isinstance(error, RouteFailed | VendorBusy | BudgetSpent):
            return None
        ladder, name = self._ladder, self._route_of(request)
        if not self._is_current(request):
            return self._again(request)
        tries = _count_try(request, f"{ladder.step} {type(error).__name__}")
        if isinstance(error, VendorBusy):
            pause = _FIRST_BUSY_SECONDS * 2 ** (tries - 1) if error.retry_after is None else error.retry_after
            if tries >= MOST_TRIES_WHILE_BUSY or pause > self._spider.settings.getfloat("CATALOG_MAX_WAIT"):
                raise FetchFailed(f"{error}, on the route {name}. The site is not at fault. Run again later.")
            await asyncio.sleep(pause)
            return self._again(request)
        if isinstance(error, RouteFailed) and tries < error.tries and _may_repeat(request):
            await asyncio.sleep(_FIRST_PAUSE_SECONDS * 2**tries)
            return self._again(request)
        if name == ladder.dataset:
            raise FetchFailed(f"{request.url} could not be fetched on the route {name}. {error}")
        has_exit = isinstance(error, ProxyFailed) and ladder.change_exit(_host(request), str(error), is_broken=True)
        has_route = has_exit or ladder.climb(str(error), only_cheaper=isinstance(error, BudgetSpent))
        # A call that failed on its way may still have reached the site.
        if has_route and (_may_repeat(request) or getattr(error, "tries", 1) == 1):
            return self._again(request)
        raise FetchFailed(f"{request.url} could not be fetched. {self._reasons()}")

    async def close(self) -> None:
        run, is_kept = self._spider.run, self._spider.assignment.stand_ins is None
        await self._ladder.close(has_all=bool(run and run.fetched_all and is_kept))

    async def _get_past(self, block: Block, request: Request, response: Response) -> Request | Response:
        ladder = self._ladder
        why = f"{request.url} answered HTTP {response.status} with {block}."
        if block.kind == Kind.RATE_LIMIT:
            raise self._blocked(block, why, request, response)
        if block.kind == Kind.CHALLENGE and self._is_current(request):
            if ladder.route == DIRECT and ladder.has_browser and not self._runs_scripts(request):
                ladder.climb(why, block.kind)
                request.meta[_SENT_ON] = ladder.step
            if self._runs_scripts(request):
                await self._run_challenge(request, response)
        if block.kind == Kind.SHELL and (ladder.route == BROWSER or ladder.has_browser):
            if ladder.route == DIRECT:
                ladder.climb(why, block.kind)
            ladder.delivered()
            request.meta[RENDER] = True
            return response
        if self._is_current(request):
            has_exit = block.kind != Kind.SHELL and ladder.change_exit(_host(request), why, is_broken=False)
            if not (has_exit or ladder.climb(why, block.kind)):
                raise self._blocked(block, why, request, response)
        return self._again(request)

    def _runs_scripts(self, request: Request) -> bool:
        ladder = self._ladder
        if (carrier := ladder.carriers.get(ladder.route)) and not carrier.shows_challenges:
            return False
        is_in_browser = self._renders_anyway or FROM_BROWSER in request.meta
        return is_in_browser or ladder.is_on_browser or (ladder.route != DIRECT and ladder.has_browser)

    async def _run_challenge(self, request: Request, response: Response) -> None:
        """One at a time, since its cookies serve all. robots.txt goes first, as a challenge may be waiting for it."""
        from catalog_crawler.browser.launch import require_extra

        require_extra()
        from catalog_crawler.crawling.routes.challenge import cookies_earned

        async with nullcontext() if request.meta.get(FOR_ROBOTS) else self._in_challenge:
            is_first_try = _count_try(request, f"{self._ladder.route} challenge") == 1
            if not (is_first_try and self._is_current(request)):
                return
            if cookies := await cookies_earned(self._spider.crawler, request, response):
                self._earned[origin_of(request.url)] = cookies
                self._ladder.renew()

    def _again(self, request: Request) -> Request:
        if isinstance(place := request.meta.get(SPOOL_TO), Path):
            place.unlink(missing_ok=True)
        again = request.replace(meta=request.meta | {"retry_times": 0, "dont_cache": True}, dont_filter=True)
        if not (earned := self._earned.get(origin_of(request.url))):
            return again
        if FROM_BROWSER not in request.meta:
            return again.replace(cookies=[{"name": n, "value": v, "path": "/"} for n, v in earned.items()])
        # A browser's request does not use the jar, so the browser is given them with the answer.
        cookies = dict(cookies_in(again)) | earned
        again.headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        again.meta[_EARNED] = earned
        return again

    def _blocked(self, block: Block, why: str, request: Request, response: Response) -> Exception:
        ladder = self._ladder
        parts = [why]
        if request.meta.get(FOR_ROBOTS):
            parts.append("Until it can be read, all of the site counts as forbidden.")
        if not ladder.is_plain and block.kind != Kind.RATE_LIMIT:
            parts[0] = f"On the route {ladder.route}, {why}"
            parts.append(self._reasons(but=ladder.route))
        parts.append(_ADVICE[block.kind].format(other="a" if ladder.is_plain else "another"))
        if response.status < 400 and not block.is_marked:
            parts.append("If it is an ordinary page, set unblocking.recognise: false.")
        is_page_of_run = not (request.meta.get(FOR_ROBOTS) or FROM_BROWSER in request.meta)
        failure = BlockedInDisguise if response.status < 400 and is_page_of_run else BlockedByStatus
        return failure(" ".join(filter(None, parts)), response.replace(request=request))

    def _reasons(self, but: str = "") -> str:
        return " ".join(f"Route {name}: {why}" for name, why in self._ladder.reasons.items() if name != but)

    def _route_of(self, request: Request) -> str:
        return (not request.meta.get(FOR_ROBOTS) and self._ladder.dataset) or self._ladder.route

    def _is_current(self, request: Request) -> bool:
        return bool(request.meta.get(_SENT_ON) == self._ladder.step)

    def _count_paid(self) -> None:
        self._spider.crawler.stats.inc_value("unblocking/paid_requests")
        if self._spider.run:
            self._spider.run.record.paid_requests += 1

    def _tell(self, kind: str, detail: str) -> None:
        if self._spider.run:
            self._spider.run.record.drift_events.append(Event(kind, "", "warn", self._spider.credentials.scrub(detail)))


def _count_try(request: Request, what: str) -> int:
    tried: Counter[str] = request.meta.setdefault(_TRIED, Counter())
    tried[what] += 1
    return tried[what]


def _may_repeat(request: Request) -> bool:
    return not request.meta.get("dont_retry")


def _host(request: Request) -> str:
    return urlsplit(request.url).hostname or ""

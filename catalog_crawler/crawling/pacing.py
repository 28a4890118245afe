"""Spaces this process's requests to a host within the time that it has reserved in the ledger."""

import asyncio
import re
import sys
import time
from collections.abc import Awaitable, Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

from catalog_crawler.crawling.circuit import Circuit, NotBefore
from catalog_crawler.spec.policy import RateLimits
from catalog_crawler.storage.breakers import Breakers
from catalog_crawler.storage.budgets import Budgets, Reservation

# How late a request may leave. Any later, and it could crowd the next process's.
_LATENESS = 0.02
# The budget that all requests draw on. No host has this name.
_FLEET = "*"


class Pacer:
    def __init__(self, host: str, budgets: Budgets) -> None:
        self._host, self._budgets = host, budgets
        self._turn = asyncio.Lock()
        self._vacancy = asyncio.Event()
        self._in_flight = 0
        self._reserved: Reservation | None = None
        self._last_sent = self._last_interval = 0.0

    async def take_turn(
        self, interval: float, concurrency: int, longest_wait: float, wider: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """Returns when the request may leave. `done` must follow.

        `wider` waits for the limits above this one. It comes first, so that its delays cannot crowd these requests.
        """
        while True:
            while self._in_flight >= concurrency:
                self._vacancy.clear()
                await self._vacancy.wait()
            async with self._turn:
                if self._in_flight < concurrency:
                    await _sleep_until(self._last_sent + max(interval, self._last_interval))
                    if wider:
                        await wider()
                    await self._wait_for_slot(interval, longest_wait)
                    self._in_flight += 1
                    return

    def done(self) -> None:
        self._in_flight -= 1
        self._vacancy.set()

    def rejected(self, interval: float, sent_at: float, retry_after: float | None) -> None:
        self._reserved = None
        self._budgets.reject(self._host, interval, sent_at, retry_after)

    async def _wait_for_slot(self, interval: float, longest_wait: float) -> None:
        while not self._may_send(interval):
            self._refuse_long_pause(longest_wait)
            self._reserved = reserved = self._budgets.reserve(self._host, interval)
            if reserved.start > time.time():
                await _sleep_until(reserved.start)
                # Meanwhile, another process may have been told to stay away.
                if self._budgets.read(self._host).paused_until > reserved.start:
                    self._reserved = None
        assert self._reserved
        self._last_sent, self._last_interval = time.time(), self._reserved.interval

    def _may_send(self, interval: float) -> bool:
        reserved = self._reserved
        if reserved is None or reserved.interval < interval:
            return False
        is_unused = self._last_sent < reserved.start
        leeway = max(_LATENESS, reserved.interval / 10) if is_unused else 0
        return time.time() <= reserved.end - reserved.interval + leeway

    def _refuse_long_pause(self, longest_wait: float) -> None:
        until = self._budgets.read(self._host).paused_until
        if until - time.time() > longest_wait:
            raise NotBefore(f"{self._host} asked, with Retry-After, to be left alone", until)


class Pacers:
    """The three tiers: each host's budget and the fleet's are in the ledger, and a worker's is this process's own."""

    def __init__(self, budgets: Budgets) -> None:
        self._budgets = budgets
        self._pacers: dict[str, Pacer] = {}
        self._circuits: dict[str, Circuit] = {}
        self._worker_turn, self._worker_sent = asyncio.Lock(), 0.0

    def of(self, host: str) -> Pacer:
        if host not in self._pacers:
            self._pacers[host] = Pacer(host, self._budgets)
        return self._pacers[host]

    def circuit(self, site: str) -> Circuit:
        if site not in self._circuits:
            self._circuits[site] = Circuit(site, Breakers(self._budgets.database))
        return self._circuits[site]

    async def wait_for_worker_and_fleet(self, limits: RateLimits) -> None:
        async with self._worker_turn:
            if limits.worker_rps:
                await _sleep_until(self._worker_sent + 1 / limits.worker_rps)
            if limits.fleet_rps:
                await self.of(_FLEET).take_turn(1 / limits.fleet_rps, sys.maxsize, longest_wait=0)
                self.of(_FLEET).done()
            self._worker_sent = time.time()


def retry_after_seconds(header: str, date: str) -> float | None:
    """A moment is counted from the response's own date, since the server's clock may differ from ours."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    until = _timestamp(header)
    return None if until is None else max(0.0, until - (_timestamp(date) or time.time()))


def _timestamp(header: str) -> float | None:
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


async def _sleep_until(moment: float) -> None:
    if (remaining := moment - time.time()) > 0:
        await asyncio.sleep(remaining)

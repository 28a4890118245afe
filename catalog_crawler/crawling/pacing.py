"""Spaces this process's requests to a host within the time that it has reserved in the ledger."""

import asyncio
import re
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.budgets import Budgets, Reservation

# How late a request may leave. Any later, and it could crowd the next process's.
_LATENESS = 0.02


class Pacer:
    def __init__(self, host: str, budgets: Budgets) -> None:
        self._host, self._budgets = host, budgets
        self._turn = asyncio.Lock()
        self._vacancy = asyncio.Event()
        self._in_flight = 0
        self._reserved: Reservation | None = None
        self._last_sent = self._last_interval = 0.0

    async def take_turn(self, interval: float, concurrency: int, longest_wait: float) -> None:
        """Returns when the request may leave. `done` must follow."""
        while True:
            while self._in_flight >= concurrency:
                self._vacancy.clear()
                await self._vacancy.wait()
            async with self._turn:
                if self._in_flight < concurrency:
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
        await _sleep_until(self._last_sent + max(interval, self._last_interval))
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
            moment = datetime.fromtimestamp(until, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
            raise FetchFailed(f"{self._host} asked, with Retry-After, to be left alone until {moment}. Run again then.")


class Pacers:
    def __init__(self, budgets: Budgets) -> None:
        self._budgets = budgets
        self._pacers: dict[str, Pacer] = {}

    def of(self, host: str) -> Pacer:
        if host not in self._pacers:
            self._pacers[host] = Pacer(host, self._budgets)
        return self._pacers[host]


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

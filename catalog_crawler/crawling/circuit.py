"""Keeps this process from a site that has stopped answering, and lets one request find out when it is back."""

import asyncio
import time
from datetime import UTC, datetime

from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.policy import BreakerPolicy
from catalog_crawler.storage.breakers import Breaker, Breakers

# How old this process's view of a breaker may be, so that the ledger is not asked for every request.
_FRESH_SECONDS = 1.0
_TRIAL_POLL_SECONDS = 0.2


class NotBefore(FetchFailed):
    """No request is sent to the site before `retry_at`, in seconds since the epoch."""

    def __init__(self, cause: str, retry_at: float) -> None:
        super().__init__(
            f"{cause} until {datetime.fromtimestamp(retry_at, UTC):%Y-%m-%d %H:%M:%S} UTC. Run again then."
        )
        self.retry_at = retry_at


class Circuit:
    def __init__(self, site: str, breakers: Breakers) -> None:
        self._site, self._breakers = site, breakers
        self._known, self._read_at = Breaker(site), -_FRESH_SECONDS

    async def require_closed(self) -> None:
        while (breaker := self._current()).openings:
            if breaker.open_until > time.time():
                cause = f"{self._site} refused or did not answer {breaker.failures} requests in a row"
                raise NotBefore(f"{cause}, so its circuit breaker is open", breaker.open_until)
            if breaker.trial_until <= time.time() and self._breakers.claim_trial(self._site):
                return
            await asyncio.sleep(_TRIAL_POLL_SECONDS)

    def answered(self) -> None:
        if self._known.failures:
            self._breakers.close(self._site)
            self._known = Breaker(self._site)

    def failed(self, sent_at: float, rule: BreakerPolicy) -> None:
        self._known = self._breakers.fail(self._site, sent_at, rule)

    def _current(self) -> Breaker:
        if self._known.openings or time.monotonic() - self._read_at > _FRESH_SECONDS:
            self._known, self._read_at = self._breakers.read(self._site), time.monotonic()
        return self._known

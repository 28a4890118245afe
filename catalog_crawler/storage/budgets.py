"""Each host's request budget, shared by every process through the ledger.

The bucket holds one token: a process reserves the next free stretch of time and spaces its requests within it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from sqlalchemy import insert, select, update

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.tables import budgets

# Fast sources reserve this much time at once, so that the ledger is not asked for every request.
BLOCK_SECONDS = 0.1
SLOWEST_INTERVAL = 60.0
FIRST_SLOWDOWN = 0.25
# A cooling-off window lasts this long, or this many slowed requests if that is longer.
COOLING_SECONDS = 10.0
COOLING_REQUESTS = 5
LONGEST_PAUSE = 86_400.0


@dataclass
class Budget:
    host: str
    free_at: float = 0
    paused_until: float = 0
    rejected_at: float = 0
    slowed_to: float = 0

    def interval(self, wanted: float, at: float) -> float:
        """A slowdown halves with every cooling-off window that passes, after the pause, without a rejection."""
        windows = max(0.0, at - self.paused_until) // max(COOLING_SECONDS, COOLING_REQUESTS * self.slowed_to)
        slowed = self.slowed_to * 0.5 ** min(windows, 64)
        return max(wanted, slowed) if slowed >= FIRST_SLOWDOWN else wanted


@dataclass(frozen=True)
class Reservation:
    start: float
    end: float
    interval: float


class Budgets:
    def __init__(self, database: Database) -> None:
        self.database = database

    def read(self, host: str) -> Budget:
        with self.database.reading() as connection:
            row = connection.execute(select(budgets).where(budgets.c.host == host)).first()
        return Budget(*row) if row else Budget(host)

    def reserve(self, host: str, interval: float) -> Reservation:
        with self._changing(host) as budget:
            start = max(time.time(), budget.free_at, budget.paused_until)
            interval = budget.interval(interval, start)
            budget.free_at = start + interval * max(1, BLOCK_SECONDS // interval)
        return Reservation(start, budget.free_at, interval)

    def reject(self, host: str, interval: float, sent_at: float, retry_after: float | None) -> None:
        with self._changing(host) as budget:
            moment = time.time()
            # Requests that were already under way tell nothing about the slower pace.
            if sent_at >= budget.rejected_at:
                budget.slowed_to = min(SLOWEST_INTERVAL, max(FIRST_SLOWDOWN, 2 * budget.interval(interval, moment)))
                budget.rejected_at = moment
            pause = min(max(retry_after or 0, budget.slowed_to), LONGEST_PAUSE)
            budget.paused_until = max(budget.paused_until, moment + pause)

    @contextmanager
    def _changing(self, host: str) -> Iterator[Budget]:
        with self.database.writing(durable=False, scope=f"host:{host}") as connection:
            row = connection.execute(select(budgets).where(budgets.c.host == host)).first()
            budget = Budget(*row) if row else Budget(host)
            yield budget
            change = update(budgets).where(budgets.c.host == host) if row else insert(budgets)
            connection.execute(change, asdict(budget))

"""What all processes must know of routes: requests paid for, what worked, resting proxies and dataset jobs."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, func, insert, select, update

from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.storage.database import Database, now
from catalog_crawler.storage.tables import dataset_jobs, proxy_rests, route_choices, route_spending

if TYPE_CHECKING:
    from catalog_crawler.spec.routes import RouteBudget


class BudgetSpent(FetchFailed):
    """The policy allows no more requests on this route for now."""


@dataclass(frozen=True)
class Choice:
    route: str
    # When the cheaper routes were last found wanting, in seconds since the epoch.
    since: float


@dataclass(frozen=True)
class Job:
    # None from just before it is triggered until the vendor's answer is known.
    snapshot: str | None
    triggered_at: float


class Routes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def spend(self, route: str, source: str, budget: RouteBudget) -> None:
        """One request, before it is sent. Checked and written in one transaction, so no two take the last one."""
        day, line = now()[:10], route_spending.c
        with self._database.writing(durable=False, scope=f"spending:{route}") as connection:
            if reason := _shortfall(connection, route, source, budget, day):
                raise BudgetSpent(reason)
            own = update(route_spending).where(line.route == route, line.day == day, line.source == source)
            if not connection.execute(own.values(requests=line.requests + 1)).rowcount:
                connection.execute(insert(route_spending).values(route=route, day=day, source=source, requests=1))

    def require_left(self, route: str, source: str, budget: RouteBudget) -> None:
        """Before something that a vendor may bill besides the requests, such as a browser's session."""
        with self._database.reading() as connection:
            if reason := _shortfall(connection, route, source, budget, now()[:10]):
                raise BudgetSpent(reason)

    def choice(self, source: str) -> Choice | None:
        query = select(route_choices.c.route, route_choices.c.since).where(route_choices.c.source == source)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        return Choice(*row) if row else None

    def choose(self, source: str, route: str | None) -> None:
        with self._database.writing(durable=False, scope=f"route:{source}") as connection:
            connection.execute(delete(route_choices).where(route_choices.c.source == source))
            if route:
                connection.execute(insert(route_choices).values(source=source, route=route, since=time.time()))

    def rest(self, route: str, proxy: str, host: str, seconds: float) -> None:
        """With no host, it rests for all."""
        with self._database.writing(durable=False) as connection:
            connection.execute(delete(proxy_rests).where(proxy_rests.c.until <= time.time()))
            line = {"route": route, "proxy": proxy, "host": host, "until": time.time() + seconds}
            connection.execute(insert(proxy_rests).values(line))

    def resting(self, route: str, host: str) -> set[str]:
        line = proxy_rests.c
        query = select(line.proxy).where(line.route == route, line.host.in_(("", host)), line.until > time.time())
        with self._database.reading() as connection:
            return set(connection.execute(query).scalars())

    def claim_job(self, key: str, *, unknown_for: float, known_for: float) -> Job | None:
        """The job that was triggered for this input, if it is that recent. If none was, the caller must trigger it."""
        line = dataset_jobs.c
        with self._database.writing() as connection:
            row = connection.execute(select(line.snapshot, line.triggered_at).where(line.key == key)).first()
            if row and time.time() - row.triggered_at < (known_for if row.snapshot else unknown_for):
                return Job(*row)
            connection.execute(delete(dataset_jobs).where(line.key == key))
            connection.execute(insert(dataset_jobs).values(key=key, triggered_at=time.time()))
        return None

    def name_job(self, key: str, snapshot: str) -> None:
        with self._database.writing() as connection:
            connection.execute(update(dataset_jobs).where(dataset_jobs.c.key == key).values(snapshot=snapshot))

    def end_job(self, key: str) -> None:
        with self._database.writing(durable=False) as connection:
            connection.execute(delete(dataset_jobs).where(dataset_jobs.c.key == key))


def _shortfall(connection: Connection, route: str, source: str, budget: RouteBudget, day: str) -> str | None:
    line = route_spending.c
    spent = select(func.coalesce(func.sum(line.requests), 0)).where(line.route == route)
    today = spent.where(line.day == day)
    for key, allowed, query, when, until in (
        ("per_month", budget.per_month, spent.where(line.day >= day[:7]), "this month", "the next month"),
        ("per_day", budget.per_day, today, "today", "midnight UTC"),
        ("per_source_per_day", budget.per_source_per_day, today.where(line.source == source), "today", "midnight UTC"),
    ):
        if allowed is not None and (used := connection.execute(query).scalar_one()) >= allowed:
            return (
                f"The budget of the route {route} is spent: {used:,} of {allowed:,} requests are used {when}. "
                f"Wait for {until}, or raise unblocking.routes.{route}.budget.{key} in policy.yaml."
            )
    return None

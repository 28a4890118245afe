"""Each site's circuit breaker, shared by every process through the ledger."""

import time
from dataclasses import asdict, dataclass

from sqlalchemy import Column, Connection, Double, Integer, String, Table, delete, insert, select, update

from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.policy import BreakerPolicy
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.tables import metadata

LONGEST_OPEN = 3600.0
# A trial request that is not heard of for this long has died with its process.
TRIAL_SECONDS = 45.0

# A site that answers has no row. Times are seconds since the epoch.
breakers = Table(
    "breakers",
    metadata,
    Column("site", String, primary_key=True),
    Column("failures", Integer, nullable=False),
    Column("openings", Integer, nullable=False),
    *(Column(name, Double, nullable=False) for name in ("first_at", "last_at", "open_until", "trial_until")),
)


@dataclass
class Breaker:
    site: str
    failures: int = 0
    openings: int = 0
    first_at: float = 0
    last_at: float = 0
    open_until: float = 0
    trial_until: float = 0


class Breakers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, site: str) -> Breaker:
        with self._database.reading() as connection:
            return _read(connection, site)

    def open_now(self) -> list[Breaker]:
        query = select(breakers).where(breakers.c.open_until > time.time()).order_by(breakers.c.site)
        with self._database.reading() as connection:
            return [Breaker(*row) for row in connection.execute(query)]

    def fail(self, site: str, sent_at: float, rule: BreakerPolicy) -> Breaker:
        with self._database.writing(durable=False, scope=f"site:{site}") as connection:
            breaker, moment = _read(connection, site), time.time()
            # Requests that were under way together count as one.
            if sent_at < breaker.last_at:
                return breaker
            change = update(breakers).where(breakers.c.site == site) if breaker.failures else insert(breakers)
            breaker.failures, breaker.first_at, breaker.last_at = (
                breaker.failures + 1,
                breaker.first_at or moment,
                moment,
            )
            has_lasted = moment - breaker.first_at >= seconds_in(rule.lasting)
            if breaker.failures >= rule.failures and has_lasted:
                first = seconds_in(rule.open_for)
                breaker.open_until = moment + min(first * 2 ** min(breaker.openings, 32), max(first, LONGEST_OPEN))
                breaker.openings, breaker.trial_until = breaker.openings + 1, 0
            connection.execute(change, asdict(breaker))
        return breaker

    def claim_trial(self, site: str) -> bool:
        """Of all who ask once the pause is over, one may send a request."""
        moment, own = time.time(), breakers.c
        claim = update(breakers).where(own.site == site, own.open_until <= moment, own.trial_until <= moment)
        with self._database.writing(durable=False, scope=f"site:{site}") as connection:
            return connection.execute(claim, {"trial_until": moment + TRIAL_SECONDS}).rowcount == 1

    def close(self, site: str) -> None:
        with self._database.writing(durable=False, scope=f"site:{site}") as connection:
            connection.execute(delete(breakers).where(breakers.c.site == site))


def _read(connection: Connection, site: str) -> Breaker:
    row = connection.execute(select(breakers).where(breakers.c.site == site)).first()
    return Breaker(*row) if row else Breaker(site)

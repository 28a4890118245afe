"""Who is there: schedulers, Scrapyd nodes and workers, by their last sign of life."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import delete, insert, select, update

from catalog_crawler.storage.database import Database
from catalog_crawler.storage.fleet_tables import clock, members, moment

Kind = Literal["scheduler", "node", "worker"]
# A node that no scheduler has asked after for so long has left the fleet.
_REMEMBERED_SECONDS = 600


@dataclass(frozen=True)
class Member:
    kind: str
    name: str
    is_alive: bool
    seen_at: str
    # Of a node: its `error`, or how many jobs are `running`. Of a worker: `runs` and `is_claiming`.
    detail: dict[str, Any]


class Members:
    def __init__(self, database: Database) -> None:
        self._database = database

    def report(self, kind: Kind, name: str, alive_for: float, **detail: Any) -> None:
        with self._database.writing(durable=False) as connection:
            now = clock(connection)
            news = {"seen_at": now, "alive_until": now + alive_for, "detail": detail}
            known = update(members).where(members.c.kind == kind, members.c.name == name)
            if not connection.execute(known, news).rowcount:
                connection.execute(insert(members), news | {"kind": kind, "name": name})

    def leave(self, kind: Kind, name: str) -> None:
        with self._database.writing(durable=False) as connection:
            connection.execute(delete(members).where(members.c.kind == kind, members.c.name == name))

    def all(self, kind: Kind | None = None) -> list[Member]:
        query = select(members).order_by(members.c.kind, members.c.name)
        with self._database.reading() as connection:
            now = clock(connection)
            rows = connection.execute(query.where(members.c.kind == kind) if kind else query)
            return [Member(r.kind, r.name, r.alive_until > now, moment(r.seen_at), r.detail) for r in rows]

    def forget_the_gone(self) -> None:
        with self._database.writing(durable=False) as connection:
            connection.execute(delete(members).where(members.c.alive_until < clock(connection) - _REMEMBERED_SECONDS))

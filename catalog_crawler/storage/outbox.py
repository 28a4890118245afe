"""Messages that wait to be delivered. Each is stored with its cause, and sent by whichever process claims it."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import JSON, Column, Connection, Double, Index, Integer, String, Table, Text, func, select, update

from catalog_crawler.storage.database import Database, now, stamp
from catalog_crawler.storage.tables import metadata

LINEAGE = "lineage"
# Longer than any one delivery may take. After it, another process takes over.
CLAIM_SECONDS = 120
_BATCH = 50
_BACKOFF_SECONDS = (0, 15, 30, 60, 120, 300, 600, 900)
_KEPT = timedelta(days=1)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    # An incident or a run. Its messages to one place leave in order.
    Column("topic", String, nullable=False),
    Column("event", String, nullable=False),
    Column("owner", String, nullable=False),
    Column("channel", String, nullable=False),
    Column("content", JSON, nullable=False),
    Column("created_at", String, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("due_at", Double, nullable=False, default=0),
    Column("claimed_until", Double, nullable=False, default=0),
    Column("error", Text),
    Column("done_at", String),
    Index("ix_outbox_topic", "topic"),
    Index("ix_outbox_done", "done_at"),
)
_WAITS = outbox.c.done_at.is_(None)
_earlier = outbox.alias("earlier")
_IS_BEHIND = (
    select(_earlier.c.id)
    .where(*(_earlier.c[key] == outbox.c[key] for key in ("topic", "owner", "channel")), _earlier.c.id < outbox.c.id)
    # Not `IS NULL`, for which SQLite would take the index of all that wait rather than the topic's.
    .where(func.coalesce(_earlier.c.done_at, "") == "")
    .exists()
)
_FIRST_DUE = select(func.min(outbox.c.due_at)).where(_WAITS)


class Message(NamedTuple):
    id: int
    topic: str
    event: str
    owner: str
    channel: str
    content: dict[str, Any]
    created_at: str
    attempts: int
    due_at: float
    claimed_until: float
    error: str | None
    done_at: str | None


def post(connection: Connection, topic: str, event: str, owner: str, channel: str, content: dict[str, Any]) -> None:
    line = {"topic": topic, "event": event, "owner": owner, "channel": channel, "content": content}
    connection.execute(outbox.insert(), line | {"created_at": now()})


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def events_of(self, topic: str) -> set[str]:
        with self._database.reading() as connection:
            return set(connection.scalars(select(outbox.c.event).where(outbox.c.topic == topic)))

    def post_once(self, topic: str, channel: str, contents: dict[str, dict[str, Any]]) -> None:
        """Each of these events, unless the topic has had it."""
        with self._database.writing(durable=False) as connection:
            posted = set(connection.scalars(select(outbox.c.event).where(outbox.c.topic == topic)))
            for event, content in contents.items():
                if event not in posted:
                    post(connection, topic, event, "", channel, content)

    def has_due(self) -> bool:
        with self._database.reading() as connection:
            first: float | None = connection.scalar(_FIRST_DUE)
        return first is not None and first <= time.time()

    def places(self) -> list[tuple[str, str]]:
        """The owners and channels for which something is due."""
        query = select(outbox.c.owner, outbox.c.channel).where(_WAITS, outbox.c.due_at <= time.time()).distinct()
        with self._database.reading() as connection:
            return [(owner, channel) for owner, channel in connection.execute(query)]

    def claim(self, owner: str, channel: str) -> list[Message]:
        """Those that were never tried come first, so that one which is always refused blocks no other."""
        moment = time.time()
        query = select(outbox).where(_WAITS, outbox.c.owner == owner, outbox.c.channel == channel, ~_IS_BEHIND)
        query = query.where(outbox.c.due_at <= moment, outbox.c.claimed_until <= moment)
        with self._database.writing(durable=False) as connection:
            rows = connection.execute(query.order_by(outbox.c.attempts, outbox.c.id).limit(_BATCH))
            found = [Message(*row) for row in rows]
            _change(connection, found, claimed_until=moment + CLAIM_SECONDS)
        return found

    def done(self, messages: Sequence[Message], dropped_because: str | None = None) -> None:
        with self._database.writing(durable=False) as connection:
            _change(connection, messages, done_at=now(), error=dropped_because, content={})
            connection.execute(outbox.delete().where(outbox.c.done_at < stamp(datetime.now(UTC) - _KEPT)))

    def failed(self, messages: Sequence[Message], error: str) -> None:
        """The rest for that place waits as long as these do."""
        first = messages[0]
        due_at = time.time() + _BACKOFF_SECONDS[min(first.attempts, len(_BACKOFF_SECONDS) - 1)]
        same_place = update(outbox).where(_WAITS, outbox.c.owner == first.owner, outbox.c.channel == first.channel)
        with self._database.writing(durable=False) as connection:
            _change(connection, messages, attempts=outbox.c.attempts + 1, error=error)
            connection.execute(same_place.where(outbox.c.due_at < due_at).values(due_at=due_at))

    def give_back(self, messages: Sequence[Message]) -> None:
        with self._database.writing(durable=False) as connection:
            _change(connection, messages, claimed_until=0)

    def hasten(self) -> None:
        with self._database.writing(durable=False) as connection:
            connection.execute(update(outbox).where(_WAITS).values(due_at=0))

    def waiting(self, limit: int) -> list[Message]:
        with self._database.reading() as connection:
            rows = connection.execute(select(outbox).where(_WAITS).order_by(outbox.c.id).limit(limit))
            return [Message(*row) for row in rows]

    def count_waiting(self) -> dict[str, int]:
        query = select(outbox.c.channel, func.count()).where(_WAITS).group_by(outbox.c.channel)
        with self._database.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(query)}


def _change(connection: Connection, messages: Sequence[Message], **values: Any) -> None:
    if messages:
        connection.execute(update(outbox).where(outbox.c.id.in_([message.id for message in messages])).values(values))

"""PostgreSQL, made to behave as the SQLite ledger does. Imported only where it is used."""

import hashlib
import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.pq import TransactionStatus
from sqlalchemy import URL, Column, Connection, Engine, String, create_engine, event
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler
from sqlalchemy.exc import DisconnectionError, OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

# The server ends a transaction whose client has been silent this long, which is sooner than others stop waiting.
FROZEN_SECONDS = 20
WAIT_SECONDS = 30
_KEPT_CONNECTIONS, _MOST_CONNECTIONS = 2, 6
# Fewer than the connections, so that writers who wait for a lock never leave its holder without one to read with.
_WRITERS = threading.BoundedSemaphore(_MOST_CONNECTIONS - 2)
# A connection that answered so lately is not asked whether it is alive, which would be a third of all round trips.
_TRUSTED_SECONDS = 0.1
_NETWORK = {
    "application_name": "catalog-crawler",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# JSON has no NaN or Infinity, and PostgreSQL insists on that.
_ODD_NUMBER = "catalog_crawler.number"


@cache
def engine_for(url: URL) -> Engine:
    """One pool for a process, however many workspaces it opens."""
    # Transactions are begun by hand, so that a reader never holds one open.
    options = {key: value for key, value in _NETWORK.items() if key not in url.query}
    engine = create_engine(
        url,
        connect_args=options | {"autocommit": True, "client_encoding": "utf8"},
        pool_use_lifo=True,
        pool_size=_KEPT_CONNECTIONS,
        max_overflow=_MOST_CONNECTIONS - _KEPT_CONNECTIONS,
        pool_timeout=2 * WAIT_SECONDS,
        json_serializer=_to_json,
        json_deserializer=_from_json,
        use_native_hstore=False,
    )
    engine.dialect.ddl_compiler = _InByteOrder
    event.listen(engine, "connect", _adapt)
    event.listen(engine, "checkin", _note_use)
    event.listen(engine, "checkout", _replace_if_dead)
    return engine


@contextmanager
def turn_to_write() -> Iterator[None]:
    with _WRITERS:
        yield


def begin(connection: Connection, scope: str | None) -> None:
    """Each later statement sees all that was committed before the locks were granted."""
    ledger = lock_key("ledger")
    locks = f"SELECT pg_advisory_xact_lock({ledger})"
    if scope is not None:
        locks = f"SELECT pg_advisory_xact_lock_shared({ledger}); SELECT pg_advisory_xact_lock({lock_key('w', scope)})"
    connection.exec_driver_sql(
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{WAIT_SECONDS}s'; "
        f"SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'; {locks}"
    )


def require_whole(connection: Connection) -> None:
    """After a failed statement, PostgreSQL answers COMMIT with a rollback and no error."""
    driver: Any = connection.connection.dbapi_connection
    if driver.info.transaction_status != TransactionStatus.INTRANS:
        raise OperationalError("COMMIT", None, psycopg.OperationalError("a statement of the transaction had failed"))


def lock_key(*name: str) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps(["catalog-crawler", *name]).encode()).digest()[:8]) >> 1


class _InByteOrder(PGDDLCompiler):
    """Ids and times are compared as text, which must not depend on the database's locale."""

    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        written: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        return f'{written} COLLATE "C"' if isinstance(column.type, String) else written


class _Text(Dumper):
    def dump(self, text: str) -> bytes:
        return text.replace("\0", "\N{SYMBOL FOR NULL}").encode(errors="replace")


class _Number(Loader):
    """Sums and averages, which would otherwise be Decimals."""

    def load(self, data: Buffer) -> int | float:
        return int(digits) if (digits := bytes(data)).lstrip(b"-").isdigit() else float(digits)


def _adapt(driver: psycopg.Connection[Any], entry: ConnectionPoolEntry) -> None:
    _note_use(driver, entry)
    driver.adapters.register_dumper(str, _Text)
    driver.adapters.register_loader("numeric", _Number)


def _note_use(_: object, entry: ConnectionPoolEntry) -> None:
    entry.info["used_at"] = time.monotonic()


def _replace_if_dead(driver: psycopg.Connection[Any], entry: ConnectionPoolEntry, _: object) -> None:
    if time.monotonic() - entry.info["used_at"] > _TRUSTED_SECONDS:
        try:
            driver.execute("SELECT 1")
        except psycopg.Error as error:
            raise DisconnectionError from error


def _to_json(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda name: {_ODD_NUMBER: name}))


def _from_json(text: str | bytes) -> Any:
    text = text if isinstance(text, str) else text.decode()
    return json.loads(text, object_hook=_with_odd_number if _ODD_NUMBER in text else None)


def _with_odd_number(found: dict[str, Any]) -> Any:
    is_odd = len(found) == 1 and found.get(_ODD_NUMBER) in ("NaN", "Infinity", "-Infinity")
    return float(found[_ODD_NUMBER]) if is_odd else found

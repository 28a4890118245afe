"""Locks that are held for long, and that are freed when their process dies."""

import fcntl
import os
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO

from sqlalchemy import URL, Connection

from catalog_crawler.storage.database import Database, LedgerError

# Beside those of the sources, whose names have no dot: it keeps retention from removing what a backup copies.
REMOVALS = ".removals"
_POLL_SECONDS = 0.2
# So that the server notices within half a minute that a machine is gone.
_SESSION = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class Lock(ABC):
    def __enter__(self) -> None:
        self.acquire(wait=True)

    def __exit__(self, *_: object) -> None:
        self.release()

    @abstractmethod
    def acquire(self, *, wait: bool) -> bool: ...

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def require_held(self) -> None:
        """That nobody else can have had it since this process acquired it, through this object or another."""


class FileLock(Lock):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: IO[bytes] | None = None

    def acquire(self, *, wait: bool) -> bool:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            self.release()
        return self._file is not None

    def release(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def require_held(self) -> None:
        """Only the end of its process takes it away."""


class _Session:
    """One connection holds all of a process's locks. It could take one twice, so it also notes which it has."""

    def __init__(self) -> None:
        self.turn = threading.Lock()
        self.connection: Connection | None = None
        self.holders: dict[int, LedgerLock] = {}

    def ask(self, database: Database, statement: str) -> bool:
        try:
            with database.explaining():
                if self.connection is None:
                    self.connection = database.engine.connect()
                    self.connection.detach()
                    self.connection.exec_driver_sql(_SESSION)
                return bool(self.connection.exec_driver_sql(statement).scalar())
        except BaseException:
            if self.connection:
                self.connection.invalidate()
            self.connection = None
            raise


@cache
def _session_of(place: Path | URL, process: int) -> _Session:
    return _Session()


class LedgerLock(Lock):
    """An advisory lock of PostgreSQL, which holds across machines. A restart of the server takes it away."""

    def __init__(self, database: Database, *name: str) -> None:
        from catalog_crawler.storage.postgres import lock_key

        self._database, self._name, self._key = database, name[-1], lock_key("lock", *name)
        self._session = _session_of(database.place, os.getpid())
        self._held_on: Connection | None = None

    def acquire(self, *, wait: bool) -> bool:
        while not (is_held := self._try()) and wait:
            time.sleep(_POLL_SECONDS)
        return is_held

    def release(self) -> None:
        session = self._session
        with session.turn, suppress(LedgerError):
            if session.holders.get(self._key) is self:
                del session.holders[self._key]
                held_on, self._held_on = self._held_on, None
                if held_on is session.connection:
                    session.ask(self._database, f"SELECT pg_advisory_unlock({self._key})")

    def require_held(self) -> None:
        session = self._session
        with session.turn, suppress(LedgerError):
            held_on = session.holders.get(self._key, self)._held_on
            if held_on and held_on is session.connection and session.ask(self._database, "SELECT 1"):
                return
        raise LedgerError(f"The lock of {self._name} was lost with the connection to the ledger. Run it again.")

    def _try(self) -> bool:
        session, statement = self._session, f"SELECT pg_try_advisory_lock({self._key})"
        with session.turn:
            if self._key in session.holders:
                return False
            may_be_stale = session.connection is not None
            try:
                is_held = session.ask(self._database, statement)
            except LedgerError:
                if not may_be_stale:
                    raise
                is_held = session.ask(self._database, statement)
            if is_held:
                session.holders[self._key], self._held_on = self, session.connection
            return is_held

"""A conversation with a file server, and the pool that keeps a run's few."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

from scrapy.exceptions import DownloadFailedError

from catalog_crawler.crawling.failures import NETWORK_ERRORS, TransferRefused
from catalog_crawler.crawling.transports.files import Missing
from catalog_crawler.spec.errors import FetchFailed

T = TypeVar("T")


@dataclass(frozen=True)
class Node:
    """A file or folder as a server describes it. What the server does not say exactly is None."""

    name: str
    kind: Literal["file", "folder", "link", "other"] = "file"
    size: int | None = None
    modified: float | None = None
    # The last change of any sort, which unlike `modified` cannot be set back.
    touched: float | None = None
    # The same for a folder by whichever way it is reached.
    identity: str | None = None

    @property
    def state(self) -> tuple[int | None, float | None, float | None]:
        return self.size, self.modified, self.touched


class ConnectionLost(DownloadFailedError):
    """The connection was gone, and no transfer was under way."""


class TurnedDown(Exception):
    """A login failed once the secret was on its way. Some servers just hang up, which leaves the cause uncertain."""

    def __init__(self, reason: str, *, is_certain: bool) -> None:
        super().__init__(reason)
        self.is_certain = is_certain


class Session(Protocol):
    async def scan(self, folder: str, is_wanted: Callable[[str], bool]) -> list[Node]:
        """Links to files count as files. Only wanted files need a size and a time, which may cost a question each."""

    async def stat(self, path: str) -> Node: ...

    async def read(self, path: str, write: Callable[[bytes], None]) -> None: ...

    async def close(self, *, gently: bool) -> None: ...


class Pool:
    """Logins take turns, so that one refusal is known before the next is tried."""

    def __init__(
        self, log_in: Callable[[], Awaitable[Session]], refused: Callable[[TurnedDown], Exception], most: int
    ) -> None:
        self._log_in, self._refused, self._most = log_in, refused, most
        self._idle: list[Session] = []
        self._open = 0
        self._turn, self._returned = asyncio.Lock(), asyncio.Event()
        self._refusal: Exception | None = None

    async def use(self, work: Callable[[Session], Awaitable[T]]) -> T:
        while True:
            session, was_idle = await self._take()
            is_sound = False
            try:
                result = await work(session)
                is_sound = True
                return result
            except Missing:
                is_sound = True
                raise
            except ConnectionLost:
                if not was_idle:
                    raise
            finally:
                await self._give_back(session, is_sound)

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        await asyncio.gather(*(session.close(gently=True) for session in idle))

    async def _take(self) -> tuple[Session, bool]:
        async with self._turn:
            while not self._idle:
                if self._refusal:
                    raise self._refusal
                if self._open >= self._most:
                    self._returned.clear()
                    await self._returned.wait()
                elif session := await self._another():
                    self._open += 1
                    return session, False
            return self._idle.pop(), True

    async def _another(self) -> Session | None:
        try:
            return await self._log_in()
        except (*NETWORK_ERRORS, FetchFailed, TransferRefused, TurnedDown) as error:
            if self._open:
                # Whatever its words, a server that took the same login a moment ago is saying that it is full.
                self._most = self._open
                return None
            if isinstance(error, NETWORK_ERRORS):
                raise
            self._refusal = self._refused(error) if isinstance(error, TurnedDown) else error
            raise self._refusal from None

    async def _give_back(self, session: Session, is_sound: bool) -> None:
        try:
            if is_sound:
                self._idle.append(session)
            else:
                await session.close(gently=False)
        finally:
            self._open -= not is_sound
            self._returned.set()

"""Files and folders over one SSH connection."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Self

import asyncssh
from asyncssh.constants import (
    FILEXFER_TYPE_DIRECTORY,
    FILEXFER_TYPE_REGULAR,
    FILEXFER_TYPE_SYMLINK,
    FILEXFER_TYPE_UNKNOWN,
)
from scrapy.exceptions import DownloadFailedError

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.files import Missing, as_bytes, refuse_long_listing, timed_out
from catalog_crawler.crawling.transports.sessions import ConnectionLost, Node
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.file_transports import HOME

_LEAST_READ, _MOST_READ = 2**15, 2**21
_GOODBYE_SECONDS = 2
_ABSENT = (asyncssh.SFTPNoSuchFile, asyncssh.SFTPNoSuchPath, asyncssh.SFTPNotADirectory)
_LOST = (asyncssh.SFTPConnectionLost, asyncssh.SFTPNoConnection)


class SftpSession:
    def __init__(self, connection: asyncssh.SSHClientConnection, client: asyncssh.SFTPClient, seconds: float) -> None:
        self._connection, self._client, self._seconds = connection, client, seconds

    @classmethod
    async def over(cls, connection: asyncssh.SSHClientConnection, seconds: float) -> Self:
        try:
            async with _answered(seconds):
                return cls(connection, await connection.start_sftp_client(path_encoding=None), seconds)
        except BaseException:
            connection.abort()
            raise

    async def scan(self, folder: str, is_wanted: Callable[[str], bool]) -> list[Node]:
        nodes: list[Node] = []
        async with _answered(self._seconds) as heard:
            async for entry in self._client.scandir(_remote(folder)):
                assert isinstance(entry.filename, bytes)
                nodes.append(_node(entry.filename.decode(errors="surrogateescape"), entry.attrs))
                refuse_long_listing(len(nodes))
                heard()
        return [await self._followed(folder, n) if n.kind == "link" and is_wanted(n.name) else n for n in nodes]

    async def stat(self, path: str) -> Node:
        async with _answered(self._seconds):
            return _node(path, await self._client.stat(_remote(path)))

    async def read(self, path: str, write: Callable[[bytes], None]) -> None:
        async with _answered(self._seconds) as heard:
            # After a failure the connection is dropped, so the file needs no closing, which might never be answered.
            file = await self._client.open(_remote(path), "rb")
            size, asked = _LEAST_READ, time.monotonic()
            while chunk := await file.read(size):
                assert isinstance(chunk, bytes)
                write(chunk)
                heard()
                # A large read is many requests at once, but on a slow line it would look like silence.
                is_quick, asked = time.monotonic() - asked < self._seconds / 10, time.monotonic()
                size = min(_MOST_READ, size * 2) if is_quick else max(_LEAST_READ, size // 2)
            await file.close()

    async def close(self, *, gently: bool) -> None:
        if gently:
            self._connection.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._connection.wait_closed(), _GOODBYE_SECONDS)
        self._connection.abort()

    async def _followed(self, folder: str, link: Node) -> Node:
        try:
            target = await self.stat(folder + link.name)
        except Missing:
            # A broken link is listed, so that the run reports it.
            return Node(link.name)
        return Node(link.name, "file", target.size, target.modified) if target.kind == "file" else link


def _remote(path: str) -> bytes:
    if "\0" in path:
        raise TransferRefused("no file has a NUL in its name. Check the address")
    return as_bytes(f"./{path.removeprefix(HOME)}" if path.startswith(HOME) else path).rstrip(b"/") or b"/"


def _node(name: str, attributes: asyncssh.SFTPAttrs) -> Node:
    if attributes.type in (FILEXFER_TYPE_REGULAR, FILEXFER_TYPE_UNKNOWN):
        return Node(name, "file", attributes.size, attributes.mtime or None)
    if attributes.type == FILEXFER_TYPE_SYMLINK:
        return Node(name, "link")
    return Node(name, "folder" if attributes.type == FILEXFER_TYPE_DIRECTORY else "other")


@asynccontextmanager
async def _answered(seconds: float) -> AsyncIterator[Callable[[], None]]:
    """Gives a function that says that the server was heard from, which starts the time anew."""
    clock = asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(seconds) as deadline:
            yield lambda: deadline.reschedule(clock() + seconds)
    except TimeoutError:
        raise timed_out(seconds) from None
    except _ABSENT as error:
        raise Missing(error.reason) from None
    except asyncssh.SFTPPermissionDenied as error:
        raise TransferRefused(f"the server withholds it ({quoted(error.reason)}). Ask for access") from None
    except (asyncssh.Error, OSError) as error:
        if isinstance(error, asyncssh.SFTPError | asyncssh.ChannelOpenError) and not isinstance(error, _LOST):
            raise DownloadFailedError(f"the server answered {quoted(error.reason)}") from None
        raise ConnectionLost(f"the connection was lost ({quoted(error)})") from None

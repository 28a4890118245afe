"""The drop folder: files on this machine, below the folders that the policy names. They are only ever read."""

import asyncio
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import SplitResult

from catalog_crawler.crawling.failures import TransferRefused
from catalog_crawler.crawling.transports.files import Missing
from catalog_crawler.crawling.transports.sessions import Node, Session
from catalog_crawler.crawling.transports.tree import TreeHandler
from catalog_crawler.spec.file_transports import HOME

_CHUNK = 2**20
# Opening a pipe would otherwise wait for its writer.
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class FolderHandler(TreeHandler):
    async def log_in(self, address: SplitResult) -> Session:
        return _Disk(self._commons.workspace.home, self._commons.policy.drop_folders)


class _Disk:
    def __init__(self, home: Path, allowed: list[str]) -> None:
        self._home = home
        self._roots = [Path(os.path.realpath(home / folder)) for folder in allowed if folder]

    async def scan(self, folder: str, is_wanted: Callable[[str], bool]) -> list[Node]:
        return await asyncio.to_thread(self._scan, folder)

    async def stat(self, path: str) -> Node:
        with _explained():
            return _node(path, self._allowed(path)[1].stat())

    async def read(self, path: str, write: Callable[[bytes], None]) -> None:
        await asyncio.to_thread(self._read, path, write)

    async def close(self, *, gently: bool) -> None:
        """Nothing stays open."""

    def _scan(self, folder: str) -> list[Node]:
        with _explained(), self._opened(folder) as descriptor, os.scandir(descriptor) as entries:
            return [node for entry in entries if (node := _described(entry))]

    def _read(self, path: str, write: Callable[[bytes], None]) -> None:
        with _explained(), self._opened(path) as descriptor:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise TransferRefused("it is not a regular file")
            while chunk := os.read(descriptor, _CHUNK):
                write(chunk)

    def _allowed(self, path: str) -> tuple[Path, Path]:
        """The drop folder that holds the path, and the path without links."""
        if "\0" in path:
            raise TransferRefused("no file has a NUL in its name. Check the address")
        real = Path(os.path.realpath(self._home / path.removeprefix(HOME)))
        for root in self._roots:
            if real.is_relative_to(root):
                return root, real
        raise TransferRefused(
            "it is not below drop_folders in policy.yaml, or is a link that leads out of them. Ask who keeps the policy"
        )

    @contextmanager
    def _opened(self, path: str) -> Iterator[int]:
        """Step by step and through no link, so that one that is swapped in after the check leads nowhere."""
        root, real = self._allowed(path)
        descriptor = os.open(root, _FLAGS)
        try:
            for name in real.relative_to(root).parts:
                outer, descriptor = descriptor, os.open(name, _FLAGS, dir_fd=descriptor)
                os.close(outer)
            yield descriptor
        finally:
            os.close(descriptor)


def _described(entry: os.DirEntry[str]) -> Node | None:
    try:
        node = _node(entry.name, entry.stat())
    except OSError as error:
        # A broken link is listed, so that the run reports it. A file that has just been taken away is not.
        return None if isinstance(error, FileNotFoundError) and not entry.is_symlink() else Node(entry.name)
    return None if node.kind == "folder" and entry.is_symlink() else node


def _node(name: str, status: os.stat_result) -> Node:
    if stat.S_ISREG(status.st_mode):
        return Node(name, "file", status.st_size, status.st_mtime, status.st_ctime)
    return Node(name, "folder" if stat.S_ISDIR(status.st_mode) else "other")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Missing(error.strerror) from None
    except OSError as error:
        raise TransferRefused(f"it cannot be read ({error.strerror}). Check it, and its permissions") from None

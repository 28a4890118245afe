"""Keeps `data/cache/` within bounds. It has the layout of the zones, and a run's folder goes as a whole."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import runs

SIZE_SETTING = "CATALOG_CACHE_MB"
DEFAULT_MB = 2048
# A reader has only paths, and may open them this much later.
IN_USE_SECONDS = 3600
TRIM_EVERY_SECONDS = 300
# Each folder counts for at least this much, which bounds their number too.
_SMALLEST = 2**18
_FOLDERS = ("raw/*/*/run_id=*", "quarantine/*/*/run_id=*", "curated/*/*/*/run_id=*", "staging/*/*")


class Cache:
    def __init__(self, root: Path, database: Database) -> None:
        self.root, self._database = root, database
        if not (size := os.environ.get(SIZE_SETTING) or str(DEFAULT_MB)).isdecimal():
            raise InvalidRequest(f"{SIZE_SETTING} must be a whole number of megabytes, such as {DEFAULT_MB}.")
        self._most = int(size) * 2**20

    def use(self, folder: Path) -> None:
        """Before looking at what it holds."""
        with suppress(FileNotFoundError):
            os.utime(folder)
        self.trim_if_due()

    def trim_if_due(self) -> None:
        stamp = self.root / ".trimmed"
        with suppress(FileNotFoundError):
            if time.time() - stamp.stat().st_mtime < TRIM_EVERY_SECONDS:
                return
        self.root.mkdir(parents=True, exist_ok=True)
        stamp.touch()
        folders = sorted((_last_use(path), _size(path), path) for glob in _FOLDERS for path in self.root.glob(glob))
        excess = sum(size for _, size, _ in folders) - self._most
        for _, size, folder in folders:
            if excess > 0 and time.time() - _last_use(folder) > IN_USE_SECONDS and not self._is_running(folder):
                shutil.rmtree(folder, ignore_errors=True)
                excess -= size

    def _is_running(self, folder: Path) -> bool:
        run_id = re.sub(r"^run_id=|\..*", "", folder.name)
        with self._database.reading() as connection:
            return bool(connection.scalar(select(runs.c.state).where(runs.c.run_id == run_id)) == State.RUNNING)


def _last_use(folder: Path) -> float:
    with suppress(FileNotFoundError):
        return folder.stat().st_mtime
    return 0


def _size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return max(_SMALLEST, sum(path.stat().st_size for path in folder.rglob("*")))
    return 0

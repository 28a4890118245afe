"""`data/private/`: what logins must remember between runs. Only its owner can read it, and it is not in the ledger."""

import asyncio
import fcntl
import hashlib
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from catalog_crawler.storage.stored import FORMAT_VERSION, flush_to_disk, read_stored

FOLDER = "private"
_LOCK_POLL_SECONDS = 0.02


class PrivateFile:
    def __init__(self, data: Path, kind: str, *identity: str | None) -> None:
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
        self.path = data / FOLDER / f"{kind}-{name}.json"

    def read(self) -> dict[str, Any]:
        return read_stored(self.path) if self.path.is_file() else {}

    def write(self, content: dict[str, Any]) -> None:
        """Whole or not at all, and on disk when it returns: a rotated token cannot be had again."""
        draft = self.path.with_suffix(f".{os.getpid()}.part")
        with open(draft, "w", encoding="utf-8", opener=self._open) as file:
            json.dump({"format_version": FORMAT_VERSION} | content, file)
        flush_to_disk(draft)
        draft.replace(self.path)
        flush_to_disk(self.path.parent)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Against other sources and other processes."""
        with open(self.path.with_suffix(".lock"), "ab", opener=self._open) as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    await asyncio.sleep(_LOCK_POLL_SECONDS)
            yield

    def _open(self, path: str, flags: int) -> int:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.open(path, flags, 0o600)

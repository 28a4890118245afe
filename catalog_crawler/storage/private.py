"""What logins must remember between runs.

On one machine it is in `data/private/`, which only its owner can read. For several it is in the ledger, where
whatever opens a door is encrypted with a secret that the ledger does not have.
"""

import asyncio
import hashlib
import json
import os
import time
from base64 import urlsafe_b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.locks import FileLock, LedgerLock, Lock
from catalog_crawler.storage.memos import Memos
from catalog_crawler.storage.stored import FORMAT_VERSION, flush_to_disk, read_stored

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

FOLDER = "private"
# For how long a write waits for the ledger to come back, so that no other machine sends a token that is spent.
OUTAGE_SECONDS = 20
_LOCK_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Private:
    data: Path
    memos: Memos | None = None

    def file(self, kind: str, *identity: str | None) -> "PrivateFile":
        name = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]
        path = self.data / FOLDER / f"{kind}-{name}.json"
        return SharedFile(path, self.memos) if self.memos else PrivateFile(path)


class PrivateFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def __str__(self) -> str:
        return str(self.path)

    def protect_with(self, secret: str | None) -> None:
        """For content that is not encrypted already. It then leaves this machine only under that secret, if any."""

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

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    @asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        """Against other sources and other processes."""
        lock = self._lock()
        while not lock.acquire(wait=False):
            await asyncio.sleep(_LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()

    def _lock(self) -> Lock:
        os.close(self._open(str(path := self.path.with_suffix(".lock")), os.O_CREAT))
        return FileLock(path)

    def _open(self, path: str, flags: int) -> int:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.open(path, flags, 0o600)


class SharedFile(PrivateFile):
    """The file itself holds only what the ledger was not there to take, or must not have."""

    def __init__(self, path: Path, memos: Memos) -> None:
        super().__init__(path)
        self._memos, self._name = memos, f"{FOLDER}/{path.name}"
        self._cipher: Fernet | None = None
        self._stays_here = False

    def __str__(self) -> str:
        return f"The ledger's memo {self._name}"

    def protect_with(self, secret: str | None) -> None:
        from cryptography.fernet import Fernet

        self._stays_here = secret is None
        if secret is not None:
            key = hashlib.scrypt(secret.encode(), salt=self._name.encode(), n=2**14, r=8, p=1, dklen=32)
            self._cipher = Fernet(urlsafe_b64encode(key))

    def read(self) -> dict[str, Any]:
        from cryptography.fernet import InvalidToken

        if self._stays_here:
            return super().read()
        content = self._memos.read(self._name)
        if (left := super().read()).get("written_at", 0) > content.get("written_at", 0):
            self._memos.write(self._name, content := left)
            super().forget()
        try:
            return dict(json.loads(self._cipher.decrypt(content.get("encrypted", "")))) if self._cipher else content
        except InvalidToken:
            return {}

    def write(self, content: dict[str, Any]) -> None:
        if self._stays_here:
            return super().write(content)
        if self._cipher:
            content = {"encrypted": self._cipher.encrypt(json.dumps(content).encode()).decode()}
        content, give_up = content | {"written_at": time.time()}, time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                self._memos.write(self._name, content)
                return super().forget()
            except LedgerError:
                super().write(content)
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.5)

    def forget(self) -> None:
        super().forget()
        self._memos.forget(self._name)

    def _lock(self) -> Lock:
        return LedgerLock(self._memos.database, "memo", self._name)

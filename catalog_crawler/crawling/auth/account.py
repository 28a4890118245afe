"""Remembers that a server refused an account's password, so that scheduled runs do not lock the account."""

import hashlib
import json
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.placeholders import PLACEHOLDER
from catalog_crawler.storage.private import Private


class Account:
    def __init__(self, keyring: Keyring, private: Private) -> None:
        entry, self._keyring = keyring.entry, keyring
        server = origin_of(PLACEHOLDER.sub("*", (*entry.auth.login_urls, entry.transport.address)[0]))
        self._reference: str = getattr(entry.auth, "secret", "")
        self._username: str = getattr(entry.auth, "username", None) or ""
        self._file = private.file("account", server, self._username)
        self._cooling = seconds_in(keyring.policy.secrets.retry_refused_after)
        self._began = time.time()

    @asynccontextmanager
    async def trial(self) -> AsyncIterator[None]:
        """Around a run's first try. Sources that share the account wait for it, rather than all trying at once."""
        # A refusal is told of in a place that cannot wait for the secrets to be read.
        await self._read_secrets()
        async with self._file.locked():
            await self.require_not_refused()
            if self._file.read().get("accepted_at", 0) < self._began:
                yield
                return
        yield

    async def require_not_refused(self) -> None:
        for refusal in self._refusals():
            await self._read_secrets()
            if refusal["check"] == self._check(refusal["salt"]):
                raise FetchFailed(
                    f"The login with {self._reference} was refused at {_moment(refusal['at'])}, and was not tried "
                    f"again. {self.advice(refusal['at'])}"
                )

    def advice(self, refused_at: float) -> str:
        return (
            f"So that the account is not locked, the same secret is not sent before "
            f"{_moment(refused_at + self._cooling)}. Correct it, or to try at once, run "
            f"`catalog-crawler doctor {self._keyring.entry.name} --forget-refusals`."
        )

    def accepted(self) -> None:
        self._file.write({"refusals": self._refusals(), "accepted_at": time.time()})

    def refused(self) -> None:
        salt = secrets.token_hex(16)
        refusal = {"at": time.time(), "salt": salt, "check": self._check(salt)}
        self._file.write({"refusals": [*self._refusals(), refusal]})

    def forget(self) -> None:
        self._file.forget()

    async def _read_secrets(self) -> None:
        await self._keyring.text(self._reference)
        await self._keyring.resolved(self._username)

    def _refusals(self) -> list[dict[str, Any]]:
        return [one for one in self._file.read().get("refusals", []) if time.time() < one["at"] + self._cooling]

    def _check(self, salt: str) -> str:
        """Slow and short: enough to know the same try again, and of little use for guessing a password."""
        keyring = self._keyring
        settings = keyring.entry.auth.model_dump(exclude={"secret"}, exclude_defaults=True)
        tried = json.dumps([keyring.known(self._reference), keyring.known(self._username), settings])
        return hashlib.scrypt(tried.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=3).hex()


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"

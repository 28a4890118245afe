"""One run's secrets, read when they are first needed."""

import os
import ssl

from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import FetchFailed


class Credentials:
    def __init__(self, entry: Entry) -> None:
        self._entry = entry

    async def secret(self, reference: str) -> str:
        if (value := os.environ.get(reference.removeprefix("env:"))) is None:
            raise FetchFailed(f"The secret {reference} is not set. Set it, and run again.")
        return value

    async def tls_context(self) -> ssl.SSLContext:
        """Trusts the transport's `ca` if it names one, else the system's authorities."""
        authority = getattr(self._entry.transport, "ca", None)
        return ssl.create_default_context(cadata=await self.secret(authority) if authority else None)

    def refused(self, reference: str, server: str, reason: str) -> FetchFailed:
        """The error to raise when a server turns a login down."""
        return FetchFailed(f"{server} refused the login with {reference}: {reason}. Check the secret and the account.")

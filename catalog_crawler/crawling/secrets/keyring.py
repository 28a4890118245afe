"""The secrets that one entry has read, each once, within the policy's bindings."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path

from catalog_crawler.crawling.secrets.bindings import objection
from catalog_crawler.crawling.secrets.redaction import Redactor
from catalog_crawler.crawling.secrets.stores import as_text, read_bytes
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import Named, references_in

# Kept beside secrets, but no secrets themselves. An account's name may well be in the data.
_NOT_SECRET = ("username", "client_id", "ca", "certificate", "known_hosts")
# A reference under another name, such as a tenant's, is kept out of messages but left in the data.
_SURELY_SECRET = re.compile("secret|pass|token|key|assertion", re.IGNORECASE)


class Keyring:
    def __init__(self, entry: Entry, policy: Policy, home: Path) -> None:
        self.entry, self.policy, self.home = entry, policy, home
        self.redactor = Redactor()
        self._labels: dict[str, str | None] = {}
        for keys, reference in references_in(entry):
            label = None if keys[-1] in _NOT_SECRET else str(keys[-1])
            self._labels[reference] = self._labels.get(reference) or label
        self._contents: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}
        self._reading = asyncio.Lock()

    def require_allowed(self, reference: str, hosts: Iterable[str] = ()) -> None:
        is_the_policys = reference not in self._labels and reference in self.policy.own_secrets
        if not is_the_policys and (reason := objection(reference, self.entry, self.policy, self.home, hosts)):
            raise FetchFailed(reason)

    async def content(self, reference: str) -> bytes:
        async with self._reading:
            if reference not in self._contents:
                self.require_allowed(reference)
                self._contents[reference] = await asyncio.to_thread(read_bytes, reference, self.home)
        return self._contents[reference]

    async def text(self, reference: str) -> str:
        if reference not in self._texts:
            self._texts[reference] = text = as_text(reference, await self.content(reference))
            if label := self._labels.get(reference, "key"):
                self._hide(label, text)
        return self._texts[reference]

    async def resolved(self, text: str) -> str:
        """For a key that takes either a reference or the value itself."""
        return await self.text(text) if isinstance(text, Named) else text

    def known(self, reference: str) -> str | None:
        return self._texts.get(reference)

    def _hide(self, label: str, text: str) -> None:
        if "\n" not in text:
            self.redactor.hide(label, text.strip(), in_bodies=bool(_SURELY_SECRET.search(label)))
            return
        # Line by line, since the line breaks of a private key are written in many ways.
        for number, line in enumerate(text.splitlines()):
            if len(line) >= 8 and not line.startswith("-----"):
                self.redactor.hide(f"{label}-{number}", line.strip(), in_bodies=False)

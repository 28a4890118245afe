"""Which sources are hidden from a caller. One that uses the rows of a hidden source is hidden too."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from catalog_crawler.operations.identity.callers import EVERYTHING, Caller
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.catalog import entry_path
from catalog_crawler.storage.listings import Listings
from catalog_crawler.storage.overview import Overview
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Terms:
    """What an entry, valid or not, says about who may see it."""

    entitlement: str | None = None
    upstream: frozenset[str] = frozenset()
    contracts: frozenset[str] = frozenset()

    @classmethod
    def of(cls, entry: Any) -> "Terms":
        entry = _mapping(entry)
        parts = [entry, *map(_mapping, _mapping(entry.get("artifacts")).values())]
        steps = [step for part in parts if isinstance(part.get("steps"), list) for step in part["steps"]]
        params = _mapping(_mapping(entry.get("discovery")).get("params")).values()
        # No deeper: in a lookup table or a join's `on`, "source" is a column.
        upstream = frozenset(str(name) for user in (*steps, *params) if (name := _mapping(user).get("source")))
        refs = frozenset(ref for part in parts if isinstance(ref := part.get("schema_ref"), str))
        entitlement = entry.get("entitlement")
        return cls(None if entitlement is None else str(entitlement), upstream, refs)

    def admit(self, caller: Caller, hidden: frozenset[str] | set[str]) -> bool:
        return caller.holds(self.entitlement) and self.upstream.isdisjoint(hidden)


# By checksum.
_APPROVED: dict[str, Terms] = {}


def approved_terms(workspace: Workspace) -> dict[str, Terms]:
    database = workspace.ledger.database
    while True:
        checksums = Listings(database).checksums()
        for checksum, definition in Overview(database).definitions(_unread(checksums)).items() if checksums else ():
            _APPROVED[checksum] = Terms.of(json.loads(definition)["entry"])
        # Else one was approved anew between the two queries.
        if not _unread(checksums):
            return {name: _APPROVED[checksum] for name, checksum in checksums.items()}


def unapproved_entries(workspace: Workspace, approved: dict[str, Terms]) -> Iterator[tuple[str, str]]:
    """The name and text of every draft and file of the sources that have no version."""
    yield from Listings(workspace.ledger.database).entries_never_approved()
    for name in set(workspace.entry_names()) - approved.keys():
        with suppress(InvalidRequest):
            yield name, workspace.read(entry_path(name))


def hidden_from(caller: Caller, workspace: Workspace, approved: dict[str, Terms]) -> frozenset[str]:
    if caller.sees_all:
        return frozenset()
    unapproved = (
        (name, terms_in(text)) for name, text in unapproved_entries(workspace, approved) if may_restrict(text)
    )
    # The runs of an earlier version still hold the rows that it took from others.
    earlier = ((name, _borrowing(text)) for name, text in Listings(workspace.ledger.database).earlier_definitions())
    known = (*approved.items(), *unapproved, *earlier)
    restricted = [(name, own) for name, own in known if own.entitlement or own.upstream]
    hidden: set[str] = set()
    while more := {name for name, own in restricted if name not in hidden and not own.admit(caller, hidden)}:
        hidden |= more
    return frozenset(hidden)


def may_restrict(entry_text: str) -> bool:
    """Parsing YAML is slow, and most entries need none for this. An escape could spell either key."""
    return any(word in entry_text for word in ("entitlement", "source", "\\"))


@lru_cache(maxsize=4096)
def terms_in(entry_text: str) -> Terms:
    try:
        return Terms.of(Document.parse("", entry_text).data)
    except InvalidRequest:
        # What it asks for cannot be told.
        return Terms(EVERYTHING if "entitlement" in entry_text else None)


@lru_cache(maxsize=1024)
def _borrowing(definition: str) -> Terms:
    return Terms(upstream=Terms.of(json.loads(definition)["entry"]).upstream)


def _unread(checksums: dict[str, str]) -> list[str]:
    return [name for name, checksum in checksums.items() if checksum not in _APPROVED]


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}

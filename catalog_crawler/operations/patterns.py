"""The named patterns, and the sources that follow each."""

from contextlib import suppress
from typing import Any

from catalog_crawler.operations.history import known_sources
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.patterns import PATTERNS, Pattern
from catalog_crawler.storage.workspace import Workspace


def patterns(workspace: Workspace) -> list[dict[str, Any]]:
    users: dict[str | None, list[str]] = {}
    for name in known_sources(workspace):
        version = workspace.ledger.versions.current(name) if workspace.has_ledger else None
        with suppress(InvalidRequest):
            users.setdefault(pattern_of((version or workspace.draft(name)).source.entry), []).append(name)
    return [
        {"name": name, "description": pattern.description, "preset": pattern.under({}), "sources": users.get(name, [])}
        for name, pattern in PATTERNS.items()
    ]


def pattern_of(entry: Entry) -> str | None:
    """The one that it names, or else the one that it spells out."""
    return entry.pattern or next((name for name, pattern in PATTERNS.items() if _fits(entry, pattern)), None)


def _fits(entry: Entry, pattern: Pattern) -> bool:
    is_reached_so = all(getattr(entry.transport, key, None) == value for key, value in pattern.transport.items())
    is_dated = entry.calendar is not None or "params" not in pattern.discovery
    is_read_so = pattern.container in (None, entry.container.kind)
    return is_reached_so and is_dated and is_read_so and entry.discovery.kind == pattern.discovery["kind"]

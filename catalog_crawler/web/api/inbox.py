"""All that waits for a person."""

from collections import Counter
from dataclasses import dataclass

from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.operations.inbox import Item, Kind, inbox
from catalog_crawler.web.api.routing import Cursor, Limit, Word, operation, page_of
from catalog_crawler.web.callers import SignedIn

OneKind = Kind | None


@dataclass(frozen=True)
class Inbox:
    items: list[Item]
    next: str | None
    total: int | None
    # Of each kind, whichever was asked for.
    counts: dict[str, int]


@operation("GET", "/inbox", Permission.INSPECT)
def get_inbox(
    access: SignedIn, kind: OneKind = None, source: Word = None, cursor: Cursor = None, limit: Limit = 100
) -> Inbox:
    """Held runs, dead letters, repairs, records in review, patches and drafts, in that order."""
    items = inbox(access.workspace, access.drafts(), lambda name: name not in access.hidden)
    items = [item for item in items if source in (None, item.source)]
    page = page_of([item for item in items if kind in (None, item.kind)], cursor, limit)
    return Inbox(page.items, page.next, page.total, dict(Counter(item.kind for item in items)))

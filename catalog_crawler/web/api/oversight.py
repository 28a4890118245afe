"""Alerts, and the audit trail."""

from typing import Annotated, Any

from fastapi import Query

from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.storage.incidents import Incident
from catalog_crawler.web.api.routing import Cursor, Limit, Page, SerialCursor, Word, operation, page_by_key
from catalog_crawler.web.callers import SignedIn


@operation("GET", "/alerts", Permission.INSPECT)
def list_alerts(
    access: SignedIn, source: Word = None, open_only: bool = True, cursor: Cursor = None, limit: Limit = 100
) -> Page[Incident]:
    """What is wrong with sources, or was. Newest first."""
    name = access.source(source).name if source else None
    found = access.listings.incidents(name, int(cursor or 0), limit + 1, open_only=open_only)
    return page_by_key(found, limit, lambda incident: incident.id)


@operation("GET", "/audit", Permission.INSPECT)
def list_audit(
    access: SignedIn,
    subject: Annotated[Word, Query(description="A source, for most lines.")] = None,
    actor: Word = None,
    action: Word = None,
    cursor: SerialCursor = None,
    limit: Limit = 100,
) -> Page[dict[str, Any]]:
    """Who did what, newest first. Lines about tokens, sign-ins and the workspace are for admins."""
    equal = {key: value for key, value in (("subject", subject), ("actor", actor), ("action", action)) if value}
    lines = access.listings.audit(equal, int(cursor or 0), limit + 1, whole=access.caller.may(Permission.ADMINISTER))
    return page_by_key(lines, limit, lambda line: line["id"])

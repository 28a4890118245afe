"""The first page: what needs me now, and every source."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response

from catalog_crawler.web.api.inbox import get_inbox
from catalog_crawler.web.api.routing import Cursor, Word, mirrors
from catalog_crawler.web.api.sources import Health, get_fleet, list_sources
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.showing import page

router = APIRouter()


@router.get("/")
@mirrors(get_fleet, list_sources, get_inbox)
def fleet(
    request: Request,
    access: SignedIn,
    q: Word = None,
    owner: Word = None,
    pattern: Word = None,
    health: Health | Literal[""] = "",
    cursor: Cursor = None,
) -> Response:
    is_filtered = bool(q or owner or pattern or health)
    sources = list_sources(access, q, owner, health or None, pattern, "health", cursor, 50)
    inbox = None if is_filtered or cursor else get_inbox(access, limit=5)
    return page(request, "fleet", fleet=get_fleet(access), sources=sources, inbox=inbox, is_filtered=is_filtered)

"""Search, the audit trail and spending."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from catalog_crawler.web.api import data
from catalog_crawler.web.api.oversight import list_audit
from catalog_crawler.web.api.routing import SerialCursor, Word, mirrors
from catalog_crawler.web.api.spending import get_spending
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.drawing import Bar, bars, short
from catalog_crawler.web.console.showing import attempt, page

router = APIRouter()

_MOST_SPENDERS = 50


@router.get("/search")
@mirrors(data.search)
def search(request: Request, access: SignedIn, q: str = "", source: Word = None) -> Response:
    hits, problem = None, None
    if q.strip():
        hits, problem = attempt(
            request, lambda: data.search(access, q, [source] if source else None, limit=20)["items"]
        )
    return page(request, "search", hits=hits, problem=problem)


@router.get("/audit")
@mirrors(list_audit)
def audit(
    request: Request,
    access: SignedIn,
    subject: Word = None,
    actor: Word = None,
    action: Word = None,
    cursor: SerialCursor = None,
) -> Response:
    return page(request, "audit", lines=list_audit(access, subject, actor, action, cursor, 50))


@router.get("/spending")
@mirrors(get_spending)
def spending(request: Request, access: SignedIn, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Response:
    found = get_spending(access, days)
    parts = {kind: _summed(found, kind, unit) for kind, unit in (("model", "tokens"), ("vendor", "requests"))}
    return page(request, "spending", days=days, budgets=found["budgets"], parts=parts)


def _summed(spending: dict[str, Any], kind: str, unit: str) -> dict[str, Any]:
    by_day, by_spender, calls = Counter[str](), Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for line in (line for line in spending["lines"] if line["kind"] == kind):
        by_day[line["day"]] += line[unit]
        by_spender[line["source"], line["name"]] += line[unit]
        calls[line["source"], line["name"]] += line["requests"]
    chart = bars([Bar(day, by_day[day]) for day in spending["days"]], short)
    spenders = [(*who, calls[who], amount) for who, amount in by_spender.most_common(_MOST_SPENDERS)]
    return {"chart": chart, "total": by_day.total(), "spenders": spenders, "others": len(by_spender) - len(spenders)}

"""Spending on models and vendors."""

from typing import Annotated

from fastapi import Query

from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.operations.spending import Spending, spending
from catalog_crawler.web.api.routing import operation
from catalog_crawler.web.callers import SignedIn


@operation("GET", "/spending", Permission.INSPECT)
def get_spending(access: SignedIn, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Spending:
    """Calls, tokens and paid requests by day (UTC) and source, and how much of each budget is used."""
    return spending(access.workspace, days, lambda name: name not in access.hidden)

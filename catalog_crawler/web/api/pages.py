"""Saved pages, made inert, with fields outlined."""

from typing import Annotated, Literal

from fastapi import Query

from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.operations.saved import pages
from catalog_crawler.spec.names import MAIN
from catalog_crawler.web.api.routing import Number, Word, operation
from catalog_crawler.web.callers import SignedIn

Position = Annotated[int | None, Query(ge=1, lt=2**31, description="A row's `_position`: outline it alone.")]


@operation("GET", "/runs/{run_id}/files/{file}/page", Permission.INSPECT)
def get_run_page(
    access: SignedIn, run_id: str, file: str, artifact: str = MAIN, field: Word = None, position: Position = None
) -> pages.SavedPage:
    """A raw file, with the fields outlined where the run read them."""
    run_id = access.run(run_id).run_id
    return pages.run_page(access.workspace, run_id, file, artifact=artifact, field=field, position=position)


@operation("GET", "/repairs/{number}/pages/{side}", Permission.INSPECT)
def get_repair_page(
    access: SignedIn, number: Number, side: Literal["before", "after"], field: Word = None
) -> pages.SavedPage:
    """The last page that was published before a repair, or the one on which it was found."""
    return pages.repair_page(access.workspace, access.repair(number).id, side, field)

"""A close look at runs."""

from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import Response

from catalog_crawler.operations import inspection
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.spec.names import MAIN
from catalog_crawler.web.api.files import attachment
from catalog_crawler.web.api.routing import Cursor, Limit, Page, operation
from catalog_crawler.web.callers import SignedIn

Offset = Annotated[int, Query(ge=0, lt=2**31, description="From 0.")]


@operation("GET", "/sources/{name}/trend", Permission.READ)
def get_trend(access: SignedIn, name: str, limit: Limit = 60) -> list[inspection.Point]:
    """The rows, duration and field fill of the latest runs, oldest first."""
    return inspection.trend(access.workspace, access.source(name).name, limit)


@operation("GET", "/runs/{run_id}/rows", Permission.INSPECT)
def list_run_rows(
    access: SignedIn, run_id: str, artifact: str = MAIN, offset: Offset = 0, limit: Limit = 100
) -> inspection.Rows:
    """What a run published; or, of a held run, what its first files give."""
    return inspection.rows_of(access.workspace, access.run(run_id).run_id, artifact, offset, limit)


@operation("GET", "/runs/{run_id}/rejects", Permission.INSPECT)
def list_rejects(access: SignedIn, run_id: str, cursor: Cursor = None, limit: Limit = 100) -> Page[dict[str, Any]]:
    """The rows that broke a rule, each with its reason."""
    start = int(cursor or 0)
    found = inspection.rejects_of(access.workspace, access.run(run_id).run_id, start, limit + 1)
    return Page(found[:limit], str(start + limit) if len(found) > limit else None)


@operation("GET", "/runs/{run_id}/origin", Permission.INSPECT)
def get_origin(access: SignedIn, run_id: str, row: Offset, field: str, artifact: str = MAIN) -> inspection.Origin:
    """Where one value of a run's published rows came from."""
    return inspection.origin_of(access.workspace, access.run(run_id).run_id, row, field, artifact)


@operation("GET", "/runs/{run_id}/files/{file}", Permission.INSPECT)
def get_raw_file(access: SignedIn, run_id: str, file: str) -> Response:
    """A body as it was fetched, as a download."""
    found = inspection.raw_file(access.workspace, access.run(run_id).run_id, file)
    return attachment(found.path, found.path.name)

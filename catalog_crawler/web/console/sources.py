"""One source: how it is doing, its data and its versions, and steering it."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import Response

from catalog_crawler.spec.names import MAIN
from catalog_crawler.web.api import data, inspection, proposals, runs, sources, versions
from catalog_crawler.web.api.inbox import get_inbox
from catalog_crawler.web.api.routing import Word, mirrors
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.drawing import run_charts
from catalog_crawler.web.console.showing import Flag, Text, WholeForm, attempt, go, page, texts_in

router = APIRouter(prefix="/sources/{name}")


@router.get("")
@mirrors(sources.get_source, inspection.get_trend, runs.list_runs, get_inbox)
def overview(request: Request, access: SignedIn, name: str, cursor: Word = None) -> Response:
    source, charts = sources.get_source(access, name), run_charts(inspection.get_trend(access, name))
    listed, inbox = runs.list_runs(access, name, cursor=cursor, limit=15), get_inbox(access, source=name, limit=5)
    return page(request, "source", source=source, charts=charts, runs=listed, inbox=inbox)


@router.get("/data")
@mirrors(sources.get_source, inspection.list_run_rows, data.export_rows)
def published(
    request: Request, access: SignedIn, name: str, artifact: str = MAIN, offset: inspection.Offset = 0
) -> Response:
    source, rows, problem = sources.get_source(access, name), None, None
    if run := source["last_published"]:
        rows, problem = attempt(request, lambda: inspection.list_run_rows(access, run["run_id"], artifact, offset, 50))
    return page(request, "source_data", source=source, rows=rows, problem=problem, artifact=artifact)


@router.get("/versions")
@mirrors(sources.get_source, versions.list_versions, versions.get_version)
def history(
    request: Request, access: SignedIn, name: str, number: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    source = sources.get_source(access, name)
    version = versions.get_version(access, name, number or source["version"])
    lines = versions.list_versions(access, name)["items"]
    return page(request, "source_versions", source=source, version=version, lines=lines)


@router.post("/run")
@mirrors(sources.trigger)
def run(access: SignedIn, name: str) -> Response:
    return go("runs", sources.trigger(access, name)["run_id"])


@router.post("/backfill")
@mirrors(sources.backfill)
def backfill(access: SignedIn, name: str, start: Text, end: Text, again: Flag = False) -> Response:
    queued = sources.backfill(access, name, sources.Backfill(start=start, end=end, per_run=1, again=again))
    return go("sources", name, done="backfill" if queued["items"] else "nothing_missing")


@router.post("/pause")
@mirrors(sources.pause)
def pause(access: SignedIn, name: str, reason: Text = "") -> Response:
    sources.pause(access, name, sources.Pause(reason=reason or None))
    return go("sources", name, done="paused")


@router.post("/resume")
@mirrors(sources.resume)
def resume(access: SignedIn, name: str) -> Response:
    sources.resume(access, name)
    return go("sources", name, done="resumed")


@router.post("/retire")
@mirrors(versions.retire)
def retire(access: SignedIn, name: str, reason: Text = "") -> Response:
    versions.retire(access, name, versions.Retire(reason=reason))
    return go("sources", name, done="retired")


@router.post("/reinstate")
@mirrors(versions.reinstate)
def reinstate(access: SignedIn, name: str) -> Response:
    versions.reinstate(access, name)
    return go("sources", name, done="reinstated")


@router.post("/rollback")
@mirrors(versions.rollback)
def rollback(
    access: SignedIn, name: str, to: Annotated[int, Form()], seen: Annotated[int, Form()], keep_contract: Flag = False
) -> Response:
    versions.rollback(access, name, versions.Rollback(to=to, keep_contract=keep_contract, base_version=seen))
    return go("sources", name, "versions", done="rolled_back")


@router.post("/yaml")
@mirrors(proposals.propose_change)
def change(access: SignedIn, name: str, seen: Annotated[int, Form()], form: WholeForm) -> Response:
    draft = proposals.propose_change(access, name, proposals.Change(**texts_in(form), base_version=seen))
    return go("drafts", draft["id"], done="saved")

"""One run, its raw files, and where a value came from."""

from datetime import datetime

from fastapi import APIRouter, Request
from fastapi.responses import Response

from catalog_crawler.spec.names import MAIN
from catalog_crawler.web.api import inspection, pages, runs
from catalog_crawler.web.api.decisions import list_dead_letters
from catalog_crawler.web.api.routing import Cursor, Word, mirrors
from catalog_crawler.web.api.sources import get_fleet
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.console.showing import attempt, frame, go, page

router = APIRouter(prefix="/runs/{run_id}")


@router.get("")
@mirrors(
    runs.get_run,
    inspection.list_run_rows,
    inspection.list_rejects,
    inspection.get_raw_file,
    get_fleet,
    list_dead_letters,
)
def run(
    request: Request,
    access: SignedIn,
    run_id: str,
    artifact: str = MAIN,
    offset: inspection.Offset = 0,
    files: inspection.Offset = 0,
    cursor: Cursor = None,
) -> Response:
    about, rows, problem = runs.get_run(access, run_id), None, None
    rejects = inspection.list_rejects(access, run_id, cursor, 20)
    if about["state"] in ("published", "superseded", "quarantined"):
        rows, problem = attempt(request, lambda: inspection.list_run_rows(access, run_id, artifact, offset, 20))
    began, ended = about["started_at"], about["decision"] != "released" and about["finished_at"]
    seconds = (datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds() if ended else None
    is_stuck = about["state"] == "queued" and not get_fleet(access)["is_served"]
    letters = list_dead_letters(access, about["source"], limit=1000)["items"] if about["state"] == "failed" else []
    is_dead = any(letter["run_id"] == run_id for letter in letters)
    shown = {"rows": rows, "problem": problem, "rejects": rejects, "artifact": artifact, "first_file": files}
    return page(request, "run", run=about, seconds=seconds, is_stuck=is_stuck, is_dead=is_dead, **shown)


@router.get("/origin")
@mirrors(inspection.get_origin, inspection.get_raw_file)
def origin(
    request: Request, access: SignedIn, run_id: str, row: inspection.Offset, field: str, artifact: str = MAIN
) -> Response:
    return page(request, "origin", origin=inspection.get_origin(access, run_id, row, field, artifact))


@router.get("/files/{file}")
@mirrors(runs.get_run, pages.get_run_page, inspection.get_raw_file)
def raw_file(request: Request, access: SignedIn, run_id: str, file: str) -> Response:
    about = runs.get_run(access, run_id)
    listed = next((one for one in about.get("raw_files", ()) if one["file"] == file), None)
    # It says why there is none.
    listed = listed or pages.get_run_page(access, run_id, file)
    return page(request, "raw_file", run=about, file=listed)


@router.get("/files/{file}/page")
@mirrors(pages.get_run_page)
def saved_page(
    request: Request,
    access: SignedIn,
    run_id: str,
    file: str,
    artifact: str = MAIN,
    field: Word = None,
    position: pages.Position = None,
) -> Response:
    return frame(request, lambda: pages.get_run_page(access, run_id, file, artifact, field, position))


@router.post("/release")
@mirrors(runs.release_run)
def release(access: SignedIn, run_id: str) -> Response:
    released = runs.release_run(access, run_id)
    return go("runs", released["run_id"], **({"done": "released"} if released["state"] == "published" else {}))


@router.post("/reject")
@mirrors(runs.reject_run)
def reject(access: SignedIn, run_id: str) -> Response:
    runs.reject_run(access, run_id)
    return go("inbox", done="rejected")

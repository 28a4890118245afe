"""Every refusal and failure as one shape, RFC 9457's, which names the fields at fault."""

import math
from dataclasses import asdict, dataclass, field
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from catalog_crawler.operations.access.gate import NotFound
from catalog_crawler.operations.access.telling import OUTAGES, public_message, told
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.identity.callers import NotSignedIn, ProviderDown
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, Held, InvalidDocument, InvalidRequest
from catalog_crawler.storage.drafts import Conflict
from catalog_crawler.storage.queue import TooManyTriggers
from catalog_crawler.storage.workspace import Workspace

REFUSALS = (CatalogCrawlerError, RequestValidationError, ValidationError, HTTPException)
FOR_PROGRAMS = ("/api/", "/mcp", "/metrics")
_MOST_FIELDS = 50
# The first that fits. Any other failure, such as files that are gone, lies in the state of things: 409.
_STATUSES = (
    (NotSignedIn, 401),
    (NotAllowed, 403),
    (NotFound, 404),
    (Conflict, 409),
    (TooManyTriggers, 429),
    ((ProviderDown, *OUTAGES), 503),
    ((InvalidRequest, FetchFailed, Held), 422),
)


@dataclass(frozen=True)
class FieldProblem:
    field: str
    message: str
    # In an entry or a contract.
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Problem:
    status: int
    title: str
    detail: str
    errors: list[FieldProblem] = field(default_factory=list)
    trace_id: str | None = None


def problem_of(request: Request, error: Exception) -> Problem:
    workspace = request.app.state.workspace
    status, detail, errors = explained(workspace, error)
    errors = [FieldProblem(_safe(e.field), _safe(told(workspace, e.message)), e.file, e.line) for e in errors]
    trace_id = getattr(request.state, "trace_id", None)
    return Problem(status, HTTPStatus(status).phrase, _safe(detail), errors[:_MOST_FIELDS], trace_id)


def explained(workspace: Workspace, error: Exception) -> tuple[int, str, list[FieldProblem]]:
    if isinstance(error, HTTPException):
        return error.status_code, str(error.detail), []
    if isinstance(error, RequestValidationError | ValidationError):
        # Never the input, which may be a secret.
        errors = [FieldProblem(_field_at(one["loc"], one["type"]), one["msg"]) for one in error.errors()[:_MOST_FIELDS]]
        return 422, " ".join(f"{one.field}: {one.message.rstrip('.')}." for one in errors), errors
    if not isinstance(error, CatalogCrawlerError):
        return 500, "A fault in catalog-crawler. The server's log has it, under this trace id.", []
    status = next((status for kinds, status in _STATUSES if isinstance(error, kinds)), 409)
    named, message = vars(error).get("field"), public_message(workspace, error)
    if isinstance(error, InvalidDocument):
        errors = [FieldProblem(one.key or named or "", one.message, one.path, one.line) for one in error.mistakes]
        return status, message, errors
    return status, message, [FieldProblem(named, message)] if named and status in (404, 409, 422) else []


def answer(request: Request, error: Exception) -> Response:
    """For people, `state.error_page(request, problem)` makes the page, if the app has one."""
    problem, page = problem_of(request, error), getattr(request.app.state, "error_page", None)
    path = request.scope["path"]
    is_for_people = not path.startswith(FOR_PROGRAMS) and "text/html" in request.headers.get("accept", "")
    if is_for_people and problem.status == 401 and not path.startswith("/sign-in"):
        place = path + (f"?{query}" if (query := request.scope["query_string"].decode("latin-1")) else "")
        return RedirectResponse("/sign-in?" + urlencode({"next": place if request.method == "GET" else "/"}), 303)
    response: Response = (
        page(request, problem)
        if page and is_for_people
        else JSONResponse(asdict(problem), problem.status, media_type="application/problem+json")
    )
    response.headers.update((error.headers or {}) if isinstance(error, HTTPException) else {})
    if problem.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, TooManyTriggers):
        response.headers["Retry-After"] = str(math.ceil(error.retry_after))
    return response


def handle_refusals(app: FastAPI) -> None:
    for kind in REFUSALS:
        app.add_exception_handler(kind, answer)


def _field_at(location: tuple[int | str, ...], kind: str) -> str:
    steps = location[1:] if location[:1] in (("body",), ("query",), ("path",), ("header",)) else location
    return "body" if kind == "json_invalid" or not steps else ".".join(str(step)[:100] for step in steps)


def _safe(text: str) -> str:
    return text.encode(errors="replace").decode()

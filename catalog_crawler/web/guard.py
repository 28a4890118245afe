"""Before any route: who calls, how much they may send, their trace, and the headers that every answer has."""

import logging
import secrets
from dataclasses import replace

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from catalog_crawler.crawling.logs import tagged, trace_id_in
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.identity import tokens
from catalog_crawler.operations.identity.callers import Caller, NotSignedIn
from catalog_crawler.web.problems import REFUSALS, answer

logger = logging.getLogger(__name__)

SESSION_COOKIE = "catalog_session"
MOST_BODY_BYTES, MOST_UPLOAD_BYTES, MOST_ANONYMOUS_BYTES = 8 * 2**20, 64 * 2**20, 2**14
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_OPEN = ("/healthz", "/readyz", "/sign-in", "/sign-in/link", "/sign-in/provider", "/sign-in/callback")
# A route may set its own in their place.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_open(path: str) -> bool:
    return path in _OPEN or path.startswith("/static/")


class Guard:
    """Every path that is not open needs a caller, so a new route cannot be left unguarded."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self.app(scope, receive, send)
            return
        request, has_begun = Request(scope), False
        trace_id = request.state.trace_id = trace_id_in(request.headers.get("traceparent")) or secrets.token_hex(16)
        request.state.caller = request.state.session = None

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun, headers = True, MutableHeaders(scope=message)
                for name, value in (_HEADERS | {"X-Trace-Id": trace_id}).items():
                    headers.setdefault(name, value)
            await send(message)

        with tagged(trace_id=trace_id):
            try:
                if not is_open(scope["path"]):
                    request.state.caller = replace(await run_in_threadpool(_identify, request), trace_id=trace_id)
                _require_sound(request)
                await self.app(scope, _limited(request, receive), send_with_headers)
            except Exception as error:
                if has_begun:
                    raise
                if not isinstance(error, REFUSALS):
                    logger.exception("A fault in %s %r, trace %s", request.method, scope["path"], trace_id)
                await (await run_in_threadpool(answer, request, error))(scope, receive, send_with_headers)


def _identify(request: Request) -> Caller:
    workspace = request.app.state.workspace
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return tokens.caller_with_token(workspace, bearer.strip())
    # The agent tools have no check against forged forms, so a cookie does not open them.
    if (session := request.cookies.get(SESSION_COOKIE)) and not request.scope["path"].startswith("/mcp"):
        caller = tokens.caller_with_session(workspace, session)
        request.state.session = session
        return caller
    raise NotSignedIn("Send `Authorization: Bearer TOKEN`, or sign in. `catalog-crawler tokens create` makes a token.")


def _require_sound(request: Request) -> None:
    # No name has one, and PostgreSQL takes none.
    for name, value in (("path", request.scope["path"]), *request.query_params.multi_items()):
        if "\0" in value:
            raise HTTPException(400, f"{name[:100]}: has a NUL character. Remove it.")
    is_from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    is_by_token = request.state.caller and not request.state.session
    if is_from_elsewhere and request.method not in SAFE_METHODS and not is_by_token:
        raise NotAllowed("The form was sent from another site. Open the console, and send it there.")


def _limited(request: Request, receive: Receive) -> Receive:
    """A stated length is refused before any of the body is read, and an unstated one as it arrives."""
    caller, received = request.state.caller, 0
    is_upload = caller and caller.may("propose") and request.headers.get("content-type", "").startswith("multipart/")
    most = MOST_UPLOAD_BYTES if is_upload else MOST_BODY_BYTES if caller else MOST_ANONYMOUS_BYTES
    advice = "Upload the first part of the file." if is_upload else "Send less at once."
    too_large = HTTPException(413, f"{'file' if is_upload else 'body'}: over {most:,} bytes, the limit. {advice}")
    if (stated := request.headers.get("content-length", "")).isdecimal() and (len(stated) > 18 or int(stated) > most):
        raise too_large

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        if (received := received + len(message.get("body", b""))) > most:
            raise too_large
        return message

    return counting

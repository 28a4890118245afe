"""The dependencies by which a route gets its caller's access."""

import hmac
from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request

from catalog_crawler.operations.access.gate import Access
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.identity.callers import NotSignedIn, Permission
from catalog_crawler.web.guard import SAFE_METHODS

CSRF_FIELD, CSRF_HEADER = "csrf_token", "X-CSRF-Token"


def csrf_token(request: Request) -> str:
    """What a session's forms and scripts send back. Empty without a session."""
    session = getattr(request.state, "session", None)
    return hmac.new(session.encode(), b"csrf", "sha256").hexdigest() if session else ""


async def _access(request: Request) -> Access:
    if request.state.caller is None:
        raise NotSignedIn("Sign in first.")
    if request.state.session and request.method not in SAFE_METHODS:
        is_form = "form" in request.headers.get("content-type", "")
        given = request.headers.get(CSRF_HEADER) or (is_form and (await request.form()).get(CSRF_FIELD))
        if not hmac.compare_digest(str(given).encode(errors="replace"), csrf_token(request).encode()):
            raise NotAllowed(f"{CSRF_FIELD}: missing, or of another session. Load the page again, and send it there.")
    return Access(request.app.state.workspace, request.state.caller)


SignedIn = Annotated[Access, Depends(_access)]


def needs(permission: Permission) -> Callable[[Access], None]:
    """A dependency, so that a caller without the permission is refused before the request is validated."""

    def require(access: SignedIn) -> None:
        access.require(permission)

    return require

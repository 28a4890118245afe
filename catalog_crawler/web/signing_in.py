"""Beginning and ending a session: by a link, a token, or the organisation's provider."""

import re
import secrets
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, Request
from fastapi.responses import RedirectResponse, Response

from catalog_crawler.operations.access.gate import NotFound
from catalog_crawler.operations.identity import tokens
from catalog_crawler.operations.identity.callers import NotSignedIn
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.identity import Oidc
from catalog_crawler.web.callers import SignedIn
from catalog_crawler.web.guard import SESSION_COOKIE

router = APIRouter(include_in_schema=False)

_ATTEMPT_COOKIE, _CALLBACK, _ATTEMPT_SECONDS = "catalog_sign_in", "/sign-in/callback", 600


def has_provider(request: Request) -> bool:
    """Whether a page should offer /sign-in/provider."""
    provider = tokens.rules(request.app.state.workspace).oidc
    return bool(provider and provider.client_id)


@router.get(tokens.LINK_PATH)
def with_link(request: Request, code: str = "", next: str = "/") -> Response:
    return _signed_in(request, tokens.sign_in_with_link(request.app.state.workspace, code), next)


@router.post("/sign-in")
def with_token(request: Request, token: Annotated[str, Form()], next: Annotated[str, Form()] = "/") -> Response:
    return _signed_in(request, tokens.sign_in_with_token(request.app.state.workspace, token), next)


@router.get("/sign-in/provider")
def to_provider(request: Request, next: str = "/") -> Response:
    from catalog_crawler.operations.identity.oidc import authorization_url

    attempt = secrets.token_urlsafe(32)
    response = RedirectResponse(authorization_url(_provider(request), attempt, _own_url(request) + _CALLBACK), 303)
    _set(request, response, _ATTEMPT_COOKIE, f"{attempt}.{quote(_within(next), safe='')}", _ATTEMPT_SECONDS)
    return response


@router.get(_CALLBACK)
def from_provider(request: Request, code: str = "", state: str = "", error: str = "") -> Response:
    from catalog_crawler.operations.identity.oidc import person_with

    workspace, provider = request.app.state.workspace, _provider(request)
    if error:
        raise NotSignedIn(f"The provider refused the sign-in: {quoted(error, 40)}. Try again.")
    attempt, _, place = request.cookies.get(_ATTEMPT_COOKIE, "").partition(".")
    person = person_with(provider, workspace.home, attempt, _own_url(request) + _CALLBACK, code, state)
    response = _signed_in(request, tokens.begin_session(workspace, person), unquote(place))
    response.delete_cookie(_ATTEMPT_COOKIE)
    return response


@router.post("/sign-out")
def sign_out(request: Request, access: SignedIn) -> Response:
    tokens.sign_out(access.workspace, request.state.session or "")
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _signed_in(request: Request, session: tokens.Issued, place: str) -> Response:
    response = RedirectResponse(_within(place), 303)
    _set(request, response, SESSION_COOKIE, session.secret, None)
    return response


def _set(request: Request, response: Response, name: str, value: str, seconds: int | None) -> None:
    is_secure = _own_url(request).startswith("https:")
    response.set_cookie(name, value, max_age=seconds, httponly=True, samesite="lax", secure=is_secure)


def _within(place: str) -> str:
    """Browsers take `//host` and `/\\host` for another site, and drop tabs and line breaks first."""
    return place if re.fullmatch(r"/(?!/)[!-\[\]-~]{0,2000}", place) else "/"


def _own_url(request: Request) -> str:
    return (tokens.rules(request.app.state.workspace).public_url or str(request.base_url)).rstrip("/")


def _provider(request: Request) -> Oidc:
    if (provider := tokens.rules(request.app.state.workspace).oidc) is None or not provider.client_id:
        raise NotFound("No provider signs people in here. Set identity.oidc in policy.yaml, or use a link or a token.")
    return provider

"""An OpenID Connect provider: the code flow for people, and bearer tokens for agents."""

import hashlib
import hmac
import logging
import time
from base64 import urlsafe_b64encode
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote_plus

import httpx
import jwt

from catalog_crawler.crawling.secrets.stores import as_text, read_bytes
from catalog_crawler.operations.admission import NotAllowed
from catalog_crawler.operations.identity.callers import Caller, NotSignedIn, ProviderDown, audited_name
from catalog_crawler.spec.errors import FetchFailed, InvalidRequest, quoted
from catalog_crawler.spec.identity import Oidc, PersonRole, check_private_channel

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS, _LEEWAY_SECONDS, _KEPT_SECONDS = 10, 60, 600
# An unknown key may be a new one. But anyone can send one, and must not make us flood the provider.
_LEAST_SECONDS_BETWEEN_ASKS = 10
_DOWN = "The identity provider gave no usable answer. Try again; the server's log has the cause."
_documents: dict[str, tuple[float, dict[str, Any] | None]] = {}


def authorization_url(provider: Oidc, attempt: str, redirect_uri: str) -> str:
    """`attempt` is a secret that only this browser has. State, nonce and verifier all follow from it."""
    challenge = _base64(hashlib.sha256(_derived(attempt, "verifier").encode()).digest())
    scope = " ".join(dict.fromkeys(["openid", *provider.scopes]))
    query = {"response_type": "code", "client_id": provider.client_id, "redirect_uri": redirect_uri, "scope": scope}
    query |= {"state": _derived(attempt, "state"), "nonce": _derived(attempt, "nonce")}
    query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
    return str(httpx.URL(_endpoint(provider, "authorization_endpoint")).copy_merge_params(query))


def person_with(provider: Oidc, home: Path, attempt: str, redirect_uri: str, code: str, state: str) -> Caller:
    if not attempt or not _is(state, attempt, "state"):
        raise NotSignedIn("This sign-in began in another browser, or too long ago. Sign in again.")
    claims = _claims(provider, _id_token(provider, home, attempt, redirect_uri, code), provider.client_id)
    if not _is(claims.get("nonce"), attempt, "nonce") or claims.get("azp", provider.client_id) != provider.client_id:
        raise NotSignedIn("The provider's answer belongs to another sign-in. Sign in again.")
    if not isinstance(name := claims.get(provider.name_claim), str):
        raise NotSignedIn(f"The provider gave no {provider.name_claim}. Check identity.oidc's scopes and name_claim.")
    if provider.name_claim == "email" and claims.get("email_verified") in (False, "false"):
        raise NotSignedIn(f"The provider has not verified {quoted(name)}. Verify it there, and sign in again.")
    groups = _groups(provider, claims)
    roles = {provider.default_role, *(provider.roles.get(group) for group in groups)}
    if (role := next((role for role in reversed(get_args(PersonRole)) if role in roles), None)) is None:
        raise NotAllowed(f"{quoted(name)} is in no group that has a role here. Ask who keeps policy.yaml.")
    return Caller(audited_name(name, role), role, _entitlements(provider, groups))


def agent_with(provider: Oidc, token: str) -> Caller:
    """Whatever its groups, it is an agent."""
    claims = _claims(provider, token, provider.agent_audience)
    try:
        return Caller(audited_name(claims["sub"], "agent"), "agent", _entitlements(provider, _groups(provider, claims)))
    except InvalidRequest as refusal:
        raise NotSignedIn(f"The token's sub is refused. {refusal}") from None


def _id_token(provider: Oidc, home: Path, attempt: str, redirect_uri: str, code: str) -> str:
    client, login = provider.client_id or "", None
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": redirect_uri, "client_id": client}
    form["code_verifier"] = _derived(attempt, "verifier")
    try:
        if reference := provider.client_secret:
            secret = as_text(reference, read_bytes(reference, home))
            basic = "client_secret_basic"
            if basic in _configuration(provider).get("token_endpoint_auth_methods_supported", [basic]):
                login = quote_plus(client), quote_plus(secret)
            else:
                form["client_secret"] = secret
        answer = httpx.post(_endpoint(provider, "token_endpoint"), data=form, auth=login, timeout=_TIMEOUT_SECONDS)
        if answer.is_client_error:
            logger.warning("The identity provider refused a code: %s", quoted(answer.json().get("error")))
            raise NotSignedIn("The provider refused the sign-in. Try again; the server's log has the cause.")
        return str(answer.raise_for_status().json()["id_token"])
    except (httpx.HTTPError, FetchFailed, ValueError, KeyError, TypeError, AttributeError) as error:
        logger.warning("No ID token from %s: %r", provider.issuer, error)
        raise ProviderDown(_DOWN) from None


def _claims(provider: Oidc, token: str, audience: str | None) -> dict[str, Any]:
    try:
        header = jwt.get_unverified_header(token)
        if (algorithm := header.get("alg")) not in provider.algorithms:
            raise NotSignedIn("The token is not signed with one of identity.oidc.algorithms.")
        return jwt.decode(
            token,
            jwt.PyJWK(_key(provider, header.get("kid")), algorithm),
            algorithms=[*provider.algorithms],
            audience=audience,
            issuer=provider.issuer,
            leeway=_LEEWAY_SECONDS,
            options={"require": ["iss", "aud", "exp", "sub"]},
        )
    except (jwt.PyJWTError, ValueError, TypeError, RecursionError) as error:
        raise NotSignedIn(f"The provider's token is refused: {quoted(error)}. Get a new one.") from None


def _key(provider: Oidc, named: str | None) -> dict[str, Any]:
    for oldest in (_KEPT_SECONDS, _LEAST_SECONDS_BETWEEN_ASKS):
        keys: list[dict[str, Any]] = _document(_endpoint(provider, "jwks_uri"), oldest).get("keys", [])
        signing = [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]
        if found := [key for key in signing if key.get("kid") == named or (named is None and len(signing) == 1)]:
            return found[0]
    raise NotSignedIn("The token is not signed with a key of the provider. Get a new one.")


def _configuration(provider: Oidc) -> dict[str, Any]:
    found = _document(f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration", _KEPT_SECONDS)
    if found.get("issuer") != provider.issuer:
        logger.warning(
            "The identity provider calls itself %s. Set identity.oidc.issuer so.", quoted(found.get("issuer"))
        )
        raise ProviderDown(_DOWN)
    return found


def _endpoint(provider: Oidc, name: str) -> str:
    url = str(_configuration(provider).get(name))
    try:
        check_private_channel(url)
    except ValueError as error:
        logger.warning("The identity provider's %s %s", name, error)
        raise ProviderDown(_DOWN) from None
    return url


def _document(url: str, oldest: float) -> dict[str, Any]:
    asked_at, found = _documents.get(url, (float("-inf"), None))
    if time.monotonic() - asked_at > (oldest if found else _LEAST_SECONDS_BETWEEN_ASKS):
        try:
            found = {**httpx.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()}
        except (httpx.HTTPError, ValueError, TypeError) as error:
            logger.warning("%s gave no document: %r", url, error)
            # What is still fresh outlives a failed look for a new key.
            found = found if oldest < _KEPT_SECONDS else None
        _documents[url] = time.monotonic(), found
    if found is None:
        raise ProviderDown(_DOWN)
    return found


def _groups(provider: Oidc, claims: dict[str, Any]) -> list[str]:
    found: Any = claims
    for step in [provider.groups_claim] if provider.groups_claim in claims else provider.groups_claim.split("."):
        found = found.get(step) if isinstance(found, dict) else None
    return [group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)]


def _entitlements(provider: Oidc, groups: list[str]) -> frozenset[str]:
    return frozenset(one for group in groups for one in provider.entitlements.get(group, ()))


def _is(given: object, attempt: str, purpose: str) -> bool:
    return hmac.compare_digest(str(given).encode(errors="replace"), _derived(attempt, purpose).encode())


def _derived(attempt: str, purpose: str) -> str:
    return _base64(hmac.digest(attempt.encode(errors="replace"), purpose.encode(), "sha256"))


def _base64(content: bytes) -> str:
    return urlsafe_b64encode(content).rstrip(b"=").decode()

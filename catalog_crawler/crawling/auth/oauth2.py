"""OAuth 2 access tokens, from client credentials or from a refresh token that may rotate."""

import asyncio
import hashlib
import json
import math
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode

from cryptography.fernet import Fernet, InvalidToken
from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.auth.fixed import basic_header
from catalog_crawler.crawling.auth.grant import Download, Grant, Login, exchange, for_header
from catalog_crawler.crawling.headers import header
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.spec.auth import TokenClient
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.storage.private import Private

_EARLY_SECONDS = 60
# For how long other runs use a stored access token whose lifetime was not stated.
_SHARED_SECONDS = 600
_HEADERS = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
# The client was recognised, so its secret need not be offered in another way.
_NOT_ABOUT_THE_CLIENT = ("invalid_grant", "invalid_scope", "invalid_target", "unsupported_grant_type")


class OAuth2Login(Login):
    # The first may be a stored token that the server has since revoked.
    renewals = 2

    def __init__(self, auth: TokenClient, keyring: Keyring, private: Private, download: Download) -> None:
        self._auth, self._keyring, self._private, self._download = auth, keyring, private, download

    async def obtain(self, stale: Grant | None, own_origin: str | None) -> Grant:
        auth = self._auth
        form = {"scope": auth.scope if isinstance(auth.scope, str) else " ".join(auth.scope)} if auth.scope else {}
        form |= {name: await self._keyring.resolved(value) for name, value in auth.params.items()}
        if not auth.refresh_token:
            return self._token(*_access_in(await self._ask({"grant_type": "client_credentials"} | form)))
        # Once the old refresh token is spent, the new one must be stored, even if the run is being stopped.
        return await asyncio.shield(self._refresh(await self._keyring.text(auth.refresh_token), form, stale))

    async def _refresh(self, first: str, form: dict[str, str], stale: Grant | None) -> Grant:
        """Sources that start from one refresh token share its successors, and the access tokens too."""
        chain, purpose = _Chain(self._private, first), json.dumps([self._auth.token_url, form], sort_keys=True)
        async with chain.file.locked():
            kept = chain.read()
            value, expires_at = kept["access"].get(purpose, ("", 0))
            if time.time() < expires_at and not (stale and stale.token == value):
                return self._token(value, expires_at)
            self._keyring.redactor.hide("refresh_token", kept["refresh"])
            answer = await self._ask(form | {"grant_type": "refresh_token", "refresh_token": kept["refresh"]})
            kept["refresh"] = str(answer.get("refresh_token") or kept["refresh"])
            value, expires_at = _access_in(answer)
            kept["access"][purpose] = (value, time.time() + _SHARED_SECONDS if math.isinf(expires_at) else expires_at)
            chain.write(kept)
            return self._token(value, expires_at)

    async def _ask(self, form: dict[str, str]) -> dict[str, Any]:
        auth, keyring = self._auth, self._keyring
        client = await keyring.resolved(auth.client_id)
        secret = await keyring.text(auth.secret) if auth.secret else None
        memory = self._private.file("client", auth.token_url, client)
        styles, remembered = self._styles(client, secret), memory.read().get("style")
        for style in [remembered] if remembered in styles else styles:
            response = await self._post(form, style, client, secret)
            answer = _members(response)
            for name in ("access_token", "refresh_token", "id_token"):
                keyring.redactor.hide(name, str(answer.get(name) or ""))
            if response.status < 300 and answer.get("access_token"):
                if style != remembered and len(styles) > 1:
                    memory.write({"style": style})
                return answer
            is_refusal = response.status in (400, 401, 403) or (response.status < 300 and "error" in answer)
            if not is_refusal or answer.get("error") in _NOT_ABOUT_THE_CLIENT:
                break
        else:
            # The server may have changed its ways, which the next run then finds out.
            memory.forget()
        raise self._failure(response, answer, is_refusal=is_refusal)

    def _styles(self, client: str, secret: str | None) -> list[str]:
        if secret is None or self._auth.client_auth == "body":
            return ["body"]
        # The standard has both parts URL-encoded within Basic, and many servers do not decode them.
        is_ambiguous = ":" in client or any(char in client + secret for char in "+%")
        basic = ["basic_encoded", "basic"] if is_ambiguous else ["basic"]
        return basic if self._auth.client_auth == "basic" else [basic[0], "body", *basic[1:]]

    async def _post(self, form: dict[str, str], style: str, client: str, secret: str | None) -> Response:
        if style == "body":
            grant, form = Grant(), form | {"client_id": client} | ({"client_secret": secret} if secret else {})
        else:
            encode = quote_plus if style == "basic_encoded" else str
            grant = Grant(basic_header(encode(client), encode(secret or ""), self._keyring.redactor))
        request = Request(self._auth.token_url, method="POST", body=urlencode(form), headers=_HEADERS, dont_filter=True)
        request.meta["dont_redirect"] = True
        response = await exchange(self._download, request, grant, origin_of(request.url))
        if response.status in (307, 308) and (target := response.headers.get("Location")):
            moved = request.replace(url=response.urljoin(target.decode("latin-1")))
            if grant.covers(moved):
                return await exchange(self._download, moved, grant, origin_of(request.url))
        return response

    def _token(self, value: str, expires_at: float) -> Grant:
        self._keyring.redactor.hide("access_token", value)
        header = f"Bearer {for_header(value, f'The token from {self._auth.token_url}')}"
        return Grant({"Authorization": header}, expires_at=expires_at, token=value)

    def _failure(self, response: Response, answer: dict[str, Any], *, is_refusal: bool) -> FetchFailed:
        auth, scrub = self._auth, self._keyring.redactor.scrub
        said = ": ".join(str(answer[key]) for key in ("error", "error_description") if answer.get(key))
        cause = f"HTTP {response.status}" + (f", {quoted(scrub(said), most=200)}" if said else "")
        if target := response.headers.get("Location"):
            cause += f", redirecting to {quoted(scrub(target.decode('latin-1')))}, which is not followed"
        if not is_refusal:
            return FetchFailed(f"{auth.token_url} gave no access token ({cause}). Check token_url, or run again later.")
        if auth.refresh_token and answer.get("error") == "invalid_grant":
            advice = "It has expired or was revoked. Authorise the client again, and store the new refresh token there."
            return FetchFailed(f"{auth.token_url} refused the refresh token {auth.refresh_token} ({cause}). {advice}")
        reference, advice = auth.secret or auth.refresh_token, "Check the secret, client_id and scope."
        return FetchFailed(f"{auth.token_url} refused the login with {reference} ({cause}). {advice}")


class _Chain:
    """The tokens that came of one refresh token. They are encrypted with it, so what is stored opens nothing."""

    def __init__(self, private: Private, first: str) -> None:
        self.file, self._first = private.file("tokens", first), first
        self._cipher = Fernet(urlsafe_b64encode(hashlib.sha256(f"key of {first}".encode()).digest()))

    def read(self) -> dict[str, Any]:
        if not (stored := self.file.read()):
            return {"refresh": self._first, "access": {}}
        try:
            return dict(json.loads(self._cipher.decrypt(stored["tokens"])))
        except (InvalidToken, KeyError, TypeError):
            raise FetchFailed(f"{self.file} is damaged. Restore it, or store a new refresh token.") from None

    def write(self, tokens: dict[str, Any]) -> None:
        self.file.write({"tokens": self._cipher.encrypt(json.dumps(tokens).encode()).decode()})


def _members(response: Response) -> dict[str, Any]:
    with suppress(ValueError, TypeError, RecursionError):
        return {**json.loads(response.body)}
    is_form = "urlencoded" in header(response, "Content-Type")
    return dict(parse_qsl(response.body.decode(errors="replace"))) if is_form else {}


def _access_in(answer: dict[str, Any]) -> tuple[str, float]:
    """The token, and when to stop using it: early, since a request may wait for its turn."""
    expires_at = math.inf
    with suppress(ValueError, TypeError, KeyError, OverflowError):
        if 0 < (lifetime := float(answer["expires_in"])) < math.inf:
            expires_at = time.time() + lifetime - min(_EARLY_SECONDS, lifetime / 2)
    return str(answer["access_token"]), expires_at

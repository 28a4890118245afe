"""One run's secrets, read when they are first needed, and the login that its requests go under."""

import asyncio
import re
import ssl
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from catalog_crawler.crawling.addresses import OWN_ORIGIN, is_same_site, origin_of
from catalog_crawler.crawling.auth.account import Account
from catalog_crawler.crawling.auth.fixed import FixedLogin
from catalog_crawler.crawling.auth.grant import GRANT, Download, Grant, Login, LoginRefused
from catalog_crawler.crawling.http import SPOOL_TO
from catalog_crawler.crawling.secrets.keyring import Keyring
from catalog_crawler.crawling.secrets.redaction import MARK
from catalog_crawler.spec.auth import ApiKey, Basic, Bearer, Form, HttpAuth, TokenClient
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.secrets import references_in
from catalog_crawler.storage.workspace import Workspace


class Credentials:
    def __init__(self, entry: Entry, policy: Policy, workspace: Workspace, download: Download) -> None:
        self._entry, self._auth, self._private, self._download = entry, entry.auth, workspace.private, download
        self._keyring = Keyring(entry, policy, workspace.home)
        self.redactor = self._keyring.redactor
        self._account = Account(self._keyring, workspace.private) if entry.auth.can_lock else None
        self._grant: Grant | None = None
        self._token: Grant | None = None
        self._going_alone, self._renewing, self._loading = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()
        self._own_origins: set[str] = set()
        self._contexts: dict[tuple[bool, bool], ssl.SSLContext] = {}
        self._was_accepted = False
        # Once a login has failed, nothing more is tried in this run.
        self._failure: str | None = None

    async def secret(self, reference: str) -> str:
        """One that the entry names, if the policy's bindings allow it; or one that the policy itself names."""
        if self._failure and reference == getattr(self._auth, "secret", None):
            raise FetchFailed(self._failure)
        return await self._keyring.text(reference)

    async def access_token(self, renew: bool = False) -> str:
        """For a handler that logs in by itself. `renew` says that the server turned the last one down."""
        seen = self._token
        async with self._renewing:
            if self._token is None or self._token.is_over or (renew and self._token is seen):
                self._token = await self._obtained(self._oauth2.obtain, self._token, None)
        return self._token.token

    async def tls_context(self) -> ssl.SSLContext:
        """Trusts the transport's `ca` if it names one, else the system's authorities."""
        return await self._context(is_own=True, with_certificate=True)

    async def tls_context_for(self, url: str) -> ssl.SSLContext | None:
        """None where the defaults do. The client's certificate goes to its own origin and its login, if they ask."""
        if not has_own_tls(self._entry) or not url.startswith("https"):
            return None
        is_own = any(is_same_site(url, origin) for origin in self._own_origins)
        is_login = any(is_same_site(url, origin_of(login)) for login in self._auth.login_urls)
        return await self._context(is_own=is_own, with_certificate=is_own or is_login)

    def scrub(self, text: str) -> str:
        """Without the secrets that this run has read or been given."""
        return self.redactor.scrub(text)

    def refused(self, reference: str, server: str, reason: str, *, remember: bool = True) -> FetchFailed:
        """The error to raise when a server turns a login down. After one that worked, the password is not to blame."""
        return self._refusal(reference, server, reason, remember=remember and not self._was_accepted)

    def rejection(self, request: Request | None, response: Response) -> str | None:
        """How the response shows that the request's credentials were not accepted, if it does."""
        return self._login.rejection(response) if self._had_credentials(request) else None

    async def download(self, request: Request) -> Response:
        """Logs in first if need be, and again if the login has lapsed."""
        origin = request.meta.get(OWN_ORIGIN)
        if origin and origin not in self._own_origins:
            self._admit(origin)
        if self._auth.mode == "anonymous":
            return await self._download(request)
        if not is_same_site(request.url, origin):
            return await self._send(request, self._grant)
        async with self._going_alone:
            if (grant := self._grant) is None or grant.is_over or not grant.is_proven:
                return await self._send_alone(request)
        response = await self._send(request, grant)
        if not (reason := self.rejection(response.request, response)):
            return response
        grant.revoke()
        if not self._login.renewals:
            # The pages before it may have been open to all.
            _discard(request)
            raise self._refusal(self._reference, response.url, reason, remember=True)
        async with self._going_alone:
            return await self._send_alone(request)

    def _admit(self, origin: str) -> None:
        """A parameter may have chosen the host, which approval could not check."""
        hosts = [urlsplit(origin).hostname or ""] if self._entry.transport.kind != "s3" else []
        for _, reference in references_in(self._entry):
            self._keyring.require_allowed(reference, hosts)
        self._own_origins.add(origin)

    async def _send_alone(self, request: Request) -> Response:
        """Until a grant is known to be good, one request tries it while the others wait."""
        if self._failure:
            raise FetchFailed(self._failure)
        obtained = 0
        async with self._account.trial() if self._account and not self._was_accepted else nullcontext():
            while True:
                if self._grant is None or self._grant.is_over:
                    self._grant = await self._obtained(self._login.obtain, self._grant, request.meta[OWN_ORIGIN])
                    obtained += 1
                response = await self._send(request, self._grant)
                reason = self.rejection(response.request, response)
                if not reason or obtained >= self._login.renewals:
                    break
                self._grant.revoke()
            # A 403 may be about this one address, so it does not count against the password.
            is_forbidden = response.status == HTTPStatus.FORBIDDEN and self._had_credentials(response.request)
            if reason or is_forbidden:
                _discard(request)
                reason = reason or "it answered HTTP 403"
                remember = not (is_forbidden or self._was_accepted)
                raise self._refusal(self._reference, response.url, reason, remember=remember)
            if response.status < 400 or (self._login.renewals and response.status in (404, 410)):
                self._accept(self._grant)
        return response

    def _refusal(self, reference: str, server: str, reason: str, *, remember: bool) -> FetchFailed:
        if self._failure is None:
            if value := self._keyring.known(reference):
                reason = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MARK, reason)
            advice = "Check the secret and the account."
            if self._account and remember:
                self._account.refused()
                advice = self._account.advice(time.time())
            self._failure = self.scrub(f"{server} refused the login with {reference}: {reason}. {advice}")
        return FetchFailed(self._failure)

    def _accept(self, grant: Grant) -> None:
        if self._account and not self._was_accepted:
            self._account.accepted()
        grant.is_proven = self._was_accepted = True

    async def _send(self, request: Request, grant: Grant | None) -> Response:
        _discard(request)
        return await self._download(request.replace(meta=request.meta | {GRANT: grant}))

    async def _obtained(
        self, obtain: Callable[[Grant | None, str | None], Awaitable[Grant]], stale: Grant | None, origin: str | None
    ) -> Grant:
        if self._failure:
            raise FetchFailed(self._failure)
        try:
            return await obtain(stale, origin)
        except LoginRefused as refusal:
            raise self._refusal(self._reference, refusal.server, refusal.reason, remember=True) from None
        except FetchFailed as error:
            self._failure = self.scrub(str(error))
            raise FetchFailed(self._failure) from None

    def _had_credentials(self, request: Request | None) -> bool:
        if request is None or not isinstance(self._auth, HttpAuth):
            return False
        return bool((grant := request.meta.get(GRANT)) and grant.covers(request))

    @property
    def _reference(self) -> str:
        names = (getattr(self._auth, key, None) for key in ("secret", "refresh_token", "certificate"))
        return str(next(filter(None, names), ""))

    @cached_property
    def _login(self) -> Login:
        if isinstance(self._auth, ApiKey | Basic | Bearer):
            return FixedLogin(self._auth, self._keyring)
        if isinstance(self._auth, Form):
            from catalog_crawler.crawling.auth.form import FormLogin

            return FormLogin(self._auth, self._keyring, self._download)
        return self._oauth2 if self._auth.mode == "oauth2" else Login()

    @cached_property
    def _oauth2(self) -> Login:
        from catalog_crawler.crawling.auth.oauth2 import OAuth2Login

        assert isinstance(self._auth, TokenClient)
        return OAuth2Login(self._auth, self._keyring, self._private, self._download)

    async def _context(self, *, is_own: bool, with_certificate: bool) -> ssl.SSLContext:
        from catalog_crawler.crawling.auth import tls

        async with self._loading:
            if (key := (is_own, with_certificate)) not in self._contexts:
                auth, authority = self._auth, getattr(self._entry.transport, "ca", None)
                trusted = await tls.authorities(self._keyring, authority) if authority else []
                client = None
                if with_certificate and isinstance(auth, HttpAuth) and auth.certificate:
                    client = await tls.identity(self._keyring, auth)
                self._contexts[key] = tls.context(trusted, client, trusts_system=not is_own)
        return self._contexts[key]


def has_own_tls(entry: Entry) -> bool:
    return bool(getattr(entry.transport, "ca", None) or getattr(entry.auth, "certificate", None))


def _discard(request: Request) -> None:
    """A large body that was turned down is on disk already."""
    if isinstance(place := request.meta.get(SPOOL_TO), Path):
        place.unlink(missing_ok=True)

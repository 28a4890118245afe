"""Logs in when the site asks for it, and keeps the login between runs."""

import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from catalog_crawler.browser.checks import unmet
from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.crawling.addresses import origin_of
from catalog_crawler.crawling.auth.account import Account
from catalog_crawler.crawling.flows.moves import Move, Open, Stumble
from catalog_crawler.crawling.flows.plain import PlainSurfer
from catalog_crawler.crawling.flows.session import Session, may_type_secrets
from catalog_crawler.crawling.flows.surfer import Surfer
from catalog_crawler.spec.flow.actions import Input
from catalog_crawler.spec.flow.steps import Step
from catalog_crawler.spec.flow.targets import State, Target
from catalog_crawler.storage.private import Private

if TYPE_CHECKING:
    from catalog_crawler.crawling.flows.rendered import BrowserSurfer

Make = Callable[["BrowserSurfer", Move], Awaitable[None]]
_PASSWORD = Target.model_construct(css="input[type=password]")
_SESSION_STORAGE = "[location.origin, Object.entries(sessionStorage)]"


class _FlowAccount(Account):
    """An account that is known by the secrets that a login types."""

    def __init__(self, session: Session, private: Private, secrets: dict[str, str], moves: str) -> None:
        super().__init__(session.keyring, private)
        self._reference, self._tried = " and ".join(secrets), json.dumps([secrets, moves])

    def mark(self, salt: str, length: int) -> str:
        return hashlib.scrypt(self._tried.encode(), salt=salt.encode(), n=2**14, r=8, p=1, dklen=length).hex()

    async def _read_secrets(self) -> None:
        """They have been read."""

    def _check(self, salt: str) -> str:
        return self.mark(salt, 3)


class Doorman:
    def __init__(
        self,
        session: Session,
        private: Private,
        opening: Step,
        url: str | None,
        moves: Sequence[Move],
        proof: State | None,
    ) -> None:
        """`moves` are the login's own, and `proof` is its `skip_when`."""
        self._session, self._private, self._opening = session, private, opening
        self._url, self._moves, self._proof = url, moves, proof
        self.identity = repr([session.origin, url, [move.deed for move in moves]])
        self._file = private.file("login", session.keyring.entry.name, self.identity)
        self.is_in = self._has_logged_in = False
        # Where the login leads, if the transport's address is the login page itself.
        self._home: str | None = None
        self._survives_reload = True

    async def recall(self) -> None:
        """The state of an earlier run, unless a secret has changed since: it may be another account's."""
        references = [move.deed.secret for move in self._moves if isinstance(move.deed, Input) and move.deed.secret]
        self._secrets = {str(reference): await self._session.secret(reference) for reference in references}
        self._account = _FlowAccount(self._session, self._private, self._secrets, self.identity)
        self._mark = self._account.mark(self._file.path.name, 3)
        self._file.protect_with(repr(sorted(self._secrets.values())) if self._secrets else None)
        if self._proof and (kept := self._file.read()).get("account") == self._mark:
            self._session.storage_state, self._home = kept["storage"], kept["home"]
            self._session.session_storage = kept["session_storage"]

    async def remember(self) -> None:
        if self._proof and self.is_in:
            storage = {"storage": await self._session.state(), "session_storage": self._session.session_storage}
            self._file.write({"account": self._mark, "home": self._home, **storage})

    async def enter(self, surfer: "BrowserSurfer", address: str, spared: tuple[Target, ...], make: Make) -> None:
        async def open_(url: str) -> None:
            await make(surfer, Move(self._opening, Open(url), spared=(*spared, *self._moves[0].spared)))

        surfer.is_logging_in = True
        try:
            await open_(self._home or address)
            if not await self._is_out(surfer):
                self.is_in = True
                return
            if self._home:
                await open_(address)
            await self._log_in(surfer, make)
            if (landing := surfer.url) != address and self._survives_reload:
                await open_(address)
                if await self._shows_form(surfer):
                    await open_(landing)
                    self._home = landing
                if await self._shows_form(surfer):
                    self._home, self._survives_reload = None, False
                    await open_(address)
                    await self._log_in(surfer, make)
            await self.remember()
        finally:
            surfer.is_logging_in = False

    async def require_still_in(self, surfer: Surfer) -> None:
        """The login page has no rows and no next button, so it would pass for an empty page or a list's end."""
        if self.is_in and await self._is_turned_away(surfer):
            advice = "To log in again and go on, give the node retry: 1."
            raise StepFailed(f"The session has ended: the site asks for the login again, on {surfer.url}. {advice}")

    async def _is_turned_away(self, surfer: Surfer) -> bool:
        if not may_type_secrets(surfer.url, [self._session.origin, *([origin_of(self._url)] if self._url else [])]):
            return False
        if isinstance(surfer, PlainSurfer):
            return surfer.was_redirected_to_page and bool(await surfer.texts(_PASSWORD))
        # Some ask for the name first, and for the password on a page of its own.
        is_at_login = self._url is not None and surfer.url.partition("?")[0] == self._url.partition("?")[0]
        if not (is_at_login or await surfer.texts(_PASSWORD)) or (self._proof and not await unmet(surfer, self._proof)):
            return False
        fields = [move.deed.target for move in self._moves if isinstance(move.deed, Input)]
        return any([bool(await surfer.texts(field)) for field in fields])

    async def _is_out(self, surfer: "BrowserSurfer") -> bool:
        if self.is_in:
            return await self._shows_form(surfer)
        return self._proof is None or await unmet(surfer, self._proof) is not None

    async def _shows_form(self, surfer: "BrowserSurfer") -> bool:
        if self._proof and not await unmet(surfer, self._proof):
            return False
        first = next(filter(None, (getattr(move.deed, "target", None) for move in self._moves)), None)
        return any([bool(await surfer.texts(target)) for target in (first, _PASSWORD) if target])

    async def _log_in(self, surfer: "BrowserSurfer", make: Make) -> None:
        self.is_in = False
        if self._url and not await self._shows_form(surfer):
            await make(surfer, Move(self._opening, Open(self._url), spared=self._moves[0].spared))
        async with self._account.trial() if self._secrets and not self._has_logged_in else nullcontext():
            try:
                for move in self._moves:
                    await make(surfer, move)
                if not self._proof and self._secrets and await surfer.texts(_PASSWORD):
                    raise Stumble(self._moves[-1].step, "The page still asks for a password.", surfer, is_unmet=True)
            except Stumble as stumble:
                raise self._refusal(stumble) from None
            if self._secrets:
                self._account.accepted()
        self.is_in = self._has_logged_in = True
        async with surfer.limit():
            self._session.session_storage = await surfer.page.evaluate(_SESSION_STORAGE)

    def _refusal(self, stumble: Stumble) -> Stumble:
        """Whatever went wrong, no retry may type the secrets again."""
        is_refused = stumble.is_unmet and self._secrets and set(self._secrets.values()) <= set(self._session.typed)
        if is_refused:
            self._account.refused()
            refused = f"The login with {' and '.join(self._secrets)} seems to be refused."
            stumble = replace(stumble, cause=f"{refused} {stumble.cause} {self._account.advice(time.time())}")
        return replace(stumble, is_final=True)

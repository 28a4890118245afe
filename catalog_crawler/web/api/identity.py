"""The caller, and tokens."""

from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import Field

from catalog_crawler.operations.access.gate import NotFound
from catalog_crawler.operations.identity import tokens
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.identity import Role
from catalog_crawler.storage.identity import Credential
from catalog_crawler.web.api.routing import Body, Cursor, Limit, Page, operation, page_of
from catalog_crawler.web.callers import SignedIn


@dataclass(frozen=True)
class Me:
    name: str
    role: Role
    entitlements: list[str]
    permissions: list[Permission]


@dataclass(frozen=True)
class IssuedToken(Credential):
    # Shown this once.
    token: str = ""


class NewToken(Body):
    name: str = Field(min_length=1, max_length=200, description="Of its holder, for the audit trail.")
    role: Role
    entitlements: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field(default=[], max_length=200)
    expires: str | None = Field(default=None, max_length=20, description="Such as 90d. Default: never.")


@operation("GET", "/me", Permission.READ)
def get_me(access: SignedIn) -> Me:
    caller = access.caller
    return Me(caller.name, caller.role, sorted(caller.entitlements), [one for one in Permission if caller.may(one)])


@operation("GET", "/tokens", Permission.ADMINISTER)
def list_tokens(
    access: SignedIn, ended_too: bool = False, cursor: Cursor = None, limit: Limit = 100
) -> Page[Credential]:
    """Tokens, sign-in links and sessions, oldest first."""
    return page_of(tokens.credentials(access.workspace, ended_too=ended_too), cursor, limit)


@operation("POST", "/tokens", Permission.ADMINISTER, 201)
def create_token(access: SignedIn, body: NewToken) -> IssuedToken:
    made = tokens.create_token(access.workspace, **body.model_dump(), by=access.by)
    return IssuedToken(**asdict(made.credential), token=made.secret)


@operation("DELETE", "/tokens/{token}", Permission.ADMINISTER)
def revoke_token(access: SignedIn, token: str) -> Page[Credential]:
    """By its id, with the sessions that it began; or by a holder's name, all that they have."""
    if not (ended := tokens.revoke(access.workspace, token, by=access.by)):
        raise NotFound(f"No valid token, link or session has the id or name {quoted(token)}.")
    return Page(ended, None, len(ended))

"""Tokens for programs, one-time links for people, and the sessions that either begins."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from catalog_crawler.operations.access.gate import about
from catalog_crawler.operations.identity.callers import Caller, NotSignedIn, audited_name
from catalog_crawler.operations.identity.local import local_user
from catalog_crawler.spec.base import parse_duration
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.identity import Identity, Role
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.identity import Credential, Credentials, Kind
from catalog_crawler.storage.workspace import Workspace

LINK_PATH, LINK_LIFETIME = "/sign-in/link", "1h"
# A mark by which scanners can find a secret that has leaked.
_PREFIXES: dict[Kind, str] = {"token": "cct_", "link": "ccl_", "session": "ccs_"}
_LONGEST = timedelta(days=3660)
_NEW_LINK = "`catalog-crawler tokens link` makes a new one."


@dataclass(frozen=True)
class Issued:
    credential: Credential
    # It is given out this once.
    secret: str = field(repr=False)


def rules(workspace: Workspace) -> Identity:
    """From the ledger, where `serve` keeps the policy up to date, so that a request parses no file."""
    return workspace.ledger.versions.policy(None, SYSTEM).identity


def create_token(
    workspace: Workspace,
    name: str,
    role: Role,
    entitlements: Iterable[str] = (),
    *,
    by: str,
    expires: str | None = None,
) -> Issued:
    return _issue(workspace, "token", _holder(name, role, entitlements), by, _lifetime(expires) if expires else None)


def create_link(
    workspace: Workspace,
    name: str,
    role: Role = "admin",
    entitlements: Iterable[str] = (),
    *,
    by: str,
    expires: str | None = None,
) -> Issued:
    """`link_url` makes its address."""
    if role == "agent":
        raise InvalidRequest("An agent does not sign in to the console. Give it a token.")
    return _issue(workspace, "link", _holder(name, role, entitlements), by, _lifetime(expires or LINK_LIFETIME))


def link_url(workspace: Workspace, link: Issued, served_at: str) -> str:
    return link_at(rules(workspace).public_url or served_at, link)


def link_at(url: str, link: Issued) -> str:
    return f"{url.rstrip('/')}{LINK_PATH}?code={link.secret}"


def first_link(workspace: Workspace) -> Issued | None:
    """For whoever starts the server, until someone has signed in. It replaces that of the last start."""
    store = _store(workspace)
    if store.has_seen_a_sign_in():
        return None
    store.end([one.id for one in store.all() if one.created_by == SYSTEM], SYSTEM, "revoke")
    return create_link(workspace, local_user().replace(SYSTEM, "admin"), by=SYSTEM)


def credentials(workspace: Workspace, *, ended_too: bool = False) -> list[Credential]:
    return _store(workspace).all(ended_too=ended_too)


def revoke(workspace: Workspace, id_or_name: str, *, by: str) -> list[Credential]:
    """A token with its sessions; or by a name, all of its tokens, links and sessions. Empty if none was valid."""
    known = _store(workspace).all(ended_too=True)
    named = [one for one in known if id_or_name in (one.id, one.name) or one.name == f"agent:{id_or_name}"]
    exact = [one for one in named if id_or_name in (one.id, one.name)]
    return _store(workspace).end([one.id for one in exact or named], by, "revoke")


def caller_with_token(workspace: Workspace, bearer: str) -> Caller:
    """One of ours, or one that the provider gave an agent."""
    if bearer.count(".") == 2 and (provider := rules(workspace).oidc) and provider.agent_audience:
        from catalog_crawler.operations.identity.oidc import agent_with

        return agent_with(provider, bearer)
    return _caller(_valid_token(workspace, bearer))


def caller_with_session(workspace: Workspace, secret: str) -> Caller:
    if (session := _store(workspace).opened_by(secret, "session")) is None:
        raise NotSignedIn("The session has ended. Sign in again.")
    return _caller(session)


def sign_in_with_link(workspace: Workspace, code: str) -> Issued:
    if (link := _store(workspace).opened_by(code, "link")) is None:
        raise NotSignedIn(f"The link was used already, or has expired. {_NEW_LINK}")
    return begin_session(workspace, _caller(link), link)


def sign_in_with_token(workspace: Workspace, secret: str) -> Issued:
    token = _valid_token(workspace, secret.strip())
    if token.role == "agent":
        raise NotSignedIn("An agent's token is for the API and the agent tools. Sign in with a person's.")
    return begin_session(workspace, _caller(token), token)


def begin_session(workspace: Workspace, caller: Caller, parent: Credential | None = None) -> Issued:
    lifetime = parse_duration(rules(workspace).session_lifetime)
    if parent and parent.kind == "token" and parent.expires_at:
        lifetime = min(lifetime, datetime.fromisoformat(parent.expires_at) - datetime.now(UTC))
    return _issue(workspace, "session", caller, caller.name, min(lifetime, _LONGEST), parent)


def sign_out(workspace: Workspace, secret: str) -> None:
    if session := _store(workspace).opened_by(secret, "session"):
        _store(workspace).end([session.id], session.name, "sign_out")


def _valid_token(workspace: Workspace, secret: str) -> Credential:
    if (token := _store(workspace).opened_by(secret, "token")) is None:
        raise NotSignedIn("The token is unknown, expired or revoked. `catalog-crawler tokens create` makes one.")
    return token


def _issue(
    workspace: Workspace,
    kind: Kind,
    holder: Caller,
    by: str,
    lifetime: timedelta | None,
    parent: Credential | None = None,
) -> Issued:
    moment, secret = datetime.now(UTC), _PREFIXES[kind] + secrets.token_urlsafe(32)
    times = stamp(moment), None if lifetime is None else stamp(moment + lifetime)
    who = holder.name, holder.role, sorted(holder.entitlements)
    made = Credential(secrets.token_hex(6), kind, *who, by, *times, parent=parent.id if parent else None)
    action = "sign_in" if kind == "session" else f"create_{kind}"
    if not _store(workspace).add(made, secret, action, uses_up=parent.id if parent and parent.kind == "link" else None):
        raise NotSignedIn(f"It was used or revoked a moment ago. {_NEW_LINK}")
    return Issued(made, secret)


def _holder(name: str, role: Role, entitlements: Iterable[str]) -> Caller:
    held = frozenset(one.strip() for one in entitlements)
    if odd := [one for one in held if not (one and one.isprintable())]:
        with about("entitlements"):
            raise InvalidRequest(f"{quoted(odd[0])} is no entitlement. Write it as in the entries, or * for all.")
    with about("name"):
        return Caller(audited_name(name, role), role, held)


def _lifetime(text: str) -> timedelta:
    try:
        lifetime = parse_duration(text)
    except ValueError:
        lifetime = timedelta()
    if not timedelta() < lifetime <= _LONGEST:
        with about("expires"):
            raise InvalidRequest(f"{quoted(text)} is no lifetime. Write it like 12h or 90d, up to {_LONGEST.days}d.")
    return lifetime


def _caller(credential: Credential) -> Caller:
    return Caller(credential.name, credential.role, frozenset(credential.entitlements))


def _store(workspace: Workspace) -> Credentials:
    return Credentials(workspace.ledger.database)

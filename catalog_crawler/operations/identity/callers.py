"""A caller, and what each role may do."""

import secrets
from dataclasses import dataclass, field
from enum import StrEnum

from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest, quoted
from catalog_crawler.spec.identity import Role
from catalog_crawler.storage.audit import SYSTEM

EVERYTHING, AGENT_MARK = "*", "agent:"


class NotSignedIn(InvalidRequest):
    """Who is calling is not known."""


class ProviderDown(CatalogCrawlerError):
    """The identity provider gave no usable answer."""


class Permission(StrEnum):
    # Sources, runs' states and search.
    READ = "read"
    # Rows, raw files, versions, the inbox, the audit trail and spending.
    INSPECT = "inspect"
    TRIGGER = "trigger"
    PROPOSE = "propose"
    # Change a draft or offer a change to a source, and ask a model.
    EDIT = "edit"
    # Backfill, pause, resume, and dead letters.
    STEER = "steer"
    # Whatever changes what runs or what is published.
    DECIDE = "decide"
    ADMINISTER = "administer"


_VIEWER = frozenset({Permission.READ, Permission.INSPECT})
_AUTHOR = _VIEWER | {Permission.TRIGGER, Permission.PROPOSE, Permission.EDIT, Permission.STEER}
PERMISSIONS: dict[Role, frozenset[Permission]] = {
    "viewer": _VIEWER,
    "author": _AUTHOR,
    "approver": _AUTHOR | {Permission.DECIDE},
    "admin": frozenset(Permission),
    "agent": frozenset({Permission.READ, Permission.TRIGGER, Permission.PROPOSE}),
}


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    entitlements: frozenset[str] = frozenset()
    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def is_agent(self) -> bool:
        return self.role == "agent"

    @property
    def sees_all(self) -> bool:
        """An admin could make a token with any entitlement."""
        return self.role == "admin" or EVERYTHING in self.entitlements

    def may(self, permission: Permission | str) -> bool:
        return permission in PERMISSIONS[self.role]

    def holds(self, entitlement: str | None) -> bool:
        return entitlement is None or self.sees_all or entitlement in self.entitlements


def audited_name(name: str, role: Role) -> str:
    """The audit trail tells agents, people and the system apart by their names."""
    name = name.strip()
    if role == "agent":
        name = name.removeprefix(AGENT_MARK)
    elif name.casefold().startswith((AGENT_MARK, "model:")) or name.casefold() == SYSTEM:
        raise InvalidRequest(f"{quoted(name)} cannot be a person's name. Choose another, or the role agent.")
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise InvalidRequest("A name has 1 to 200 printable characters.")
    return AGENT_MARK + name if role == "agent" else name

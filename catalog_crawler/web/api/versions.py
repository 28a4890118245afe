"""A source's versions, going back to one, and retiring the source."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from catalog_crawler.operations import lifecycle
from catalog_crawler.operations.access.gate import NotFound, about
from catalog_crawler.operations.approval import Approval
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.web.api.routing import Body, Cursor, Limit, Number, Page, operation, page_of
from catalog_crawler.web.callers import SignedIn


@dataclass(frozen=True)
class VersionDetail:
    source: str
    version: int
    checksum: str
    approved_by: str
    approved_at: str
    entry_text: str
    contracts: dict[str, str]
    diff: str


class Rollback(Body):
    to: int | None = Field(default=None, ge=1, lt=2**31, description="Default: the version before the current one.")
    keep_contract: bool = Field(default=False, description="Roll back the entry alone.")
    base_version: int | None = Field(default=None, description="The version that was current when you looked.")


class Retire(Body):
    reason: str = Field(default="", max_length=1000)


@operation("GET", "/sources/{name}/versions", Permission.INSPECT)
def list_versions(access: SignedIn, name: str, cursor: Cursor = None, limit: Limit = 100) -> Page[dict[str, Any]]:
    """What was proposed and decided, newest first. An approval or a rollback has its `version`."""
    return page_of(lifecycle.history(access.workspace, access.source(name).name), cursor, limit)


@operation("GET", "/sources/{name}/versions/{number}", Permission.INSPECT)
def get_version(
    access: SignedIn,
    name: str,
    number: Number,
    against: Annotated[int | None, Query(ge=0, lt=2**31, description="Default: the version before.")] = None,
) -> VersionDetail:
    current, versions = access.source(name), access.workspace.ledger.versions
    if (version := versions.numbered(name, number)) is None:
        raise NotFound(f"{name} has no version {number}. Its versions go from 1 to {current.number}.")
    with about("against"):
        diff = lifecycle.version_diff(access.workspace, name, number, against)
    approval = version.checksum, version.approved_by, version.approved_at
    return VersionDetail(name, number, *approval, version.entry_text, versions.contract_texts(version), diff)


@operation("POST", "/sources/{name}/rollback", Permission.DECIDE)
def rollback(access: SignedIn, name: str, body: Rollback) -> Approval:
    """An earlier version's texts become the next version."""
    access.source(name, as_seen=body.base_version)
    with about("to"), access.naming_no_hidden_source():
        return lifecycle.rollback(access.workspace, name, access.by, body.to, keep_contract=body.keep_contract)


@operation("POST", "/sources/{name}/retire", Permission.DECIDE)
def retire(access: SignedIn, name: str, body: Retire | None = None) -> dict[str, Any]:
    """It runs no more. Its data and history stay."""
    ended = lifecycle.retire(access.workspace, access.source(name).name, access.by, body.reason if body else "")
    return ended | {"used_by": [user for user in ended["used_by"] if user not in access.hidden]}


@operation("POST", "/sources/{name}/reinstate", Permission.DECIDE)
def reinstate(access: SignedIn, name: str) -> dict[str, Any]:
    return lifecycle.reinstate(access.workspace, access.source(name).name, access.by)

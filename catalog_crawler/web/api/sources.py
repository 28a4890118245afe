"""Approved sources: their health, and when they run."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import Field

from catalog_crawler.operations import fleet, flows, status
from catalog_crawler.operations.access import collected
from catalog_crawler.operations.access.gate import NotFound, about
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.storage.schedules import Standing
from catalog_crawler.web.api.routing import Body, Cursor, Limit, Page, Word, operation, page_of
from catalog_crawler.web.callers import SignedIn

Health = Literal["failing", "held", "stale", "frozen", "warning", "paused", "new", "healthy", "retired"]


@dataclass(frozen=True)
class SourceDetail(status.SourceStatus):
    entry_text: str
    contracts: dict[str, str]
    # The main contract's, as it writes them.
    fields: list[dict[str, Any]]
    # The outputs that are published.
    artifacts: list[str]
    approved_by: str
    approved_at: str
    has_flow: bool
    # Whether it has periods, and so takes a window and a backfill.
    has_periods: bool
    paused_at: str | None


class Trigger(Body):
    window: str | None = Field(
        default=None, max_length=100, description="The periods FROM/TO, instead of those that are due."
    )


class Backfill(Body):
    start: str = Field(max_length=50, examples=["2026-07-01"])
    end: str = Field(max_length=50, examples=["2026-07-31"])
    per_run: int = Field(default=1, ge=1, le=10_000, description="Periods in each run.")
    again: bool = Field(default=False, description="Also the periods that are collected already.")


class Pause(Body):
    reason: str | None = Field(default=None, max_length=1000)


@operation("GET", "/fleet", Permission.READ)
def get_fleet(access: SignedIn) -> dict[str, Any]:
    """Sources by health. With the entitlement `*`, also the queue, the nodes and the open breakers."""
    return collected.fleet_summary(access)


@operation("GET", "/sources", Permission.READ)
def list_sources(
    access: SignedIn,
    q: Annotated[Word, Query(description="Words in the name, owner, pattern or description.")] = None,
    owner: Word = None,
    health: Health | None = None,
    pattern: Word = None,
    sort: Annotated[Literal["name", "health"], Query(description="`health` puts the gravest first.")] = "name",
    cursor: Cursor = None,
    limit: Limit = 100,
) -> Page[status.SourceStatus]:
    found = collected.statuses(access, q, owner=owner, pattern=pattern, health=[health] if health else [])
    if sort == "health":
        found.sort(key=lambda one: status.HEALTHS.index(one.health))
    return page_of(found, cursor, limit)


@operation("GET", "/sources/{name}", Permission.READ)
def get_source(access: SignedIn, name: str) -> SourceDetail:
    version, workspace = access.source(name), access.workspace
    (own,), source, standing = status.sources(workspace, [name]), version.source, fleet.standings(workspace, name)
    return SourceDetail(
        **asdict(own),
        entry_text=version.entry_text,
        contracts=workspace.ledger.versions.contract_texts(version),
        fields=[field.model_dump(mode="json", exclude_unset=True, by_alias=True) for field in source.contract.fields],
        artifacts=list(source.published),
        approved_by=version.approved_by,
        approved_at=version.approved_at,
        has_flow=source.entry.flow is not None,
        has_periods=source.entry.calendar is not None,
        paused_at=standing[name].paused_at if name in standing else None,
    )


@operation("GET", "/sources/{name}/flow", Permission.INSPECT)
def get_source_flow(access: SignedIn, name: str) -> dict[str, Any]:
    """The approved flow as numbered steps, as a graph, and as it is written."""
    version = access.source(name)
    if (flow := version.source.entry.flow) is None:
        raise NotFound(f"{name} has no flow.")
    outline = flows.outline_of(version.source.entry, flow)
    return asdict(outline) | {"drawn": outline.drawn(), "entry_text": version.entry_text}


@operation("POST", "/sources/{name}/runs", Permission.TRIGGER, 202)
def trigger(access: SignedIn, name: str, body: Trigger | None = None) -> fleet.Accepted:
    """Queues a run, and returns at once."""
    return collected.trigger(access, name, body.window if body else None)


@operation("POST", "/sources/{name}/backfill", Permission.STEER, 202)
def backfill(access: SignedIn, name: str, body: Backfill) -> Page[fleet.Accepted]:
    """Queues a run for each stretch that is missing. All are in the one page."""
    access.source(name)
    with about("start, end"):
        asked = {"by": access.by, "trace_id": access.caller.trace_id, **body.model_dump()}
        queued = fleet.queue_backfill(access.workspace, name, **asked)
    return Page(queued, None, len(queued))


@operation("POST", "/sources/{name}/pause", Permission.STEER)
def pause(access: SignedIn, name: str, body: Pause | None = None) -> Standing:
    return fleet.pause(access.workspace, access.source(name).name, by=access.by, reason=body.reason if body else None)


@operation("POST", "/sources/{name}/resume", Permission.STEER)
def resume(access: SignedIn, name: str) -> Standing:
    return fleet.resume(access.workspace, access.source(name).name, by=access.by)

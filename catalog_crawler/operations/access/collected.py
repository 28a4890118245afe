"""What the API and the agent tools both ask about sources, and their runs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from catalog_crawler.operations import fleet, status
from catalog_crawler.operations.access.gate import Access, about
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.spec.errors import InvalidRequest

if TYPE_CHECKING:
    from catalog_crawler.operations.search import Hit


def statuses(
    access: Access,
    text: str | None = None,
    *,
    owner: str | None = None,
    pattern: str | None = None,
    health: Sequence[str] = (),
) -> list[status.SourceStatus]:
    """Every word of `text` is in the name, the owner, the pattern or the description, or is the health."""
    access.require(Permission.READ)
    words = (text or "").casefold().split()

    def fits(one: status.SourceStatus) -> bool:
        said = f"{one.name} {one.owner} {one.pattern or ''} {one.description or ''}".casefold()
        is_chosen = (not owner or one.owner == owner) and (not pattern or one.pattern == pattern)
        return is_chosen and (not health or one.health in health) and all(w in said or w == one.health for w in words)

    # In this order, a source that is approved meanwhile is left out rather than shown unjudged.
    shown = set(access.sources)
    return [one for one in status.sources(access.workspace) if one.name in shown and fits(one)]


def fleet_summary(access: Access) -> dict[str, Any]:
    """The queue, the nodes and the breakers tell of every source, so only a caller who sees them all gets those."""
    summary = status.fleet(access.workspace, own := statuses(access))
    shown = summary if access.caller.sees_all else {key: summary[key] for key in ("health", "incidents", "watched_at")}
    choices = {key: sorted({getattr(one, key[:-1]) for one in own} - {None}) for key in ("owners", "patterns")}
    return shown | choices | {"is_served": fleet.is_served(access.workspace)}


def trigger(access: Access, name: str, window: str | None) -> fleet.Accepted:
    access.require(Permission.TRIGGER)
    version = access.source(name)
    with about("name" if window is None else "window"):
        if window is not None and version.source.entry.calendar is None:
            raise InvalidRequest(f"{name} is not a series of periods, so it has no windows. Leave the window out.")
        return fleet.trigger(access.workspace, name, window, by=access.by, trace_id=access.caller.trace_id)


def search(access: Access, query: str, **options: Any) -> "list[Hit]":
    """The options are those of `operations.search.search`."""
    from catalog_crawler.operations import search as searching

    access.require(Permission.READ)
    return searching.search(access.workspace, query, allowed=set(access.sources), **options)

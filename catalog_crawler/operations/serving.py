"""Running the fleet: the scheduler, its nodes and the periodic chores."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from catalog_crawler.fleet.chores import Chores
from catalog_crawler.fleet.nodes import Keeper, Node
from catalog_crawler.fleet.scheduler import Scheduler
from catalog_crawler.fleet.scrapyd import is_loopback
from catalog_crawler.fleet.scrapyd.local import LocalScrapyd
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.storage.workspace import Workspace

_SCRAPYD_START_SECONDS = 60


@dataclass(frozen=True)
class Running:
    local: LocalScrapyd | None
    nodes: list[str]
    # Each gives the reason why that part is not ready, or None.
    readiness: dict[str, Callable[[], str | None]]


@contextmanager
def running_fleet(workspace: Workspace, addresses: Sequence[str] = (), scrapyd_port: int = 0) -> Iterator[Running]:
    """With no addresses of nodes, it has a Scrapyd of its own."""
    listed = (address for text in addresses for address in re.split(r"[,\s]+", text) if address)
    nodes = list({node.url: node for node in map(Node, listed)}.values())
    if not workspace.ledger.database.is_shared and (far := [node for node in nodes if not is_loopback(node.host)]):
        advice = "Put it on PostgreSQL first, with `catalog-crawler move`."
        raise InvalidRequest(f"{far[0].url} cannot reach a ledger that is a file on this machine. {advice}")
    scheduler = Scheduler(workspace)
    with ExitStack() as stack:
        stack.callback(_if_possible, scheduler.leave)
        local = None if nodes else stack.enter_context(LocalScrapyd(workspace, scrapyd_port))
        keepers = [Keeper(node, scheduler) for node in nodes]
        if local:
            keepers = [Keeper(Node(local.url, local.login), scheduler, time.monotonic() + _SCRAPYD_START_SECONDS)]
            stack.callback(_if_possible, keepers[0].leave)
        for keeper in keepers:
            stack.callback(keeper.node.close)
        chores = stack.enter_context(Chores())
        chores.every(0.25, "scheduler", scheduler.tick)
        chores.every(1, "reading of the catalog", scheduler.follow_catalog)
        chores.every(2, "reading of the policy", scheduler.follow_policy)
        chores.every(1, "sweeper", scheduler.sweep)
        chores.every(300, "tidying of the queue", scheduler.tidy)
        for keeper in keepers:
            chores.every(0.5, f"keeper of {keeper.node.url}", keeper.keep)
        if local:
            chores.every(2, "supervisor of Scrapyd", local.revive)
        _add_upkeep(chores, workspace)

        def without_nodes() -> str | None:
            return None if any(not keeper.trouble for keeper in keepers) else f"No node works. {keepers[0].trouble}"

        readiness = {"scheduler": scheduler.trouble, "scrapyd": without_nodes}
        yield Running(local, [keeper.node.url for keeper in keepers], readiness)


def _add_upkeep(chores: Chores, workspace: Workspace) -> None:
    """Each is imported in its own thread, so that none delays the start."""

    def watch() -> None:
        from catalog_crawler.fleet.watching.chores import watch

        watch(workspace)

    def prune() -> None:
        from catalog_crawler.operations.retention import prune

        prune(workspace)

    def index() -> None:
        from catalog_crawler.operations.search import catch_up

        catch_up(workspace, wait=False)

    chores.every(15, "watch over the sources", watch, first_after=5)
    chores.every(60, "indexing for search", index, first_after=60)
    chores.every(86_400, "pruning", prune, first_after=600)


def _if_possible(step: Callable[[], None]) -> None:
    with suppress(CatalogCrawlerError):
        step()

"""What a spider is given: its approved version, and what it shares with the other spiders of its process."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from catalog_crawler.crawling.discovery.timeline import released_in
from catalog_crawler.crawling.pacing import Pacers
from catalog_crawler.crawling.robots import RobotsCache
from catalog_crawler.engine.hooks import load_all
from catalog_crawler.engine.run import Run, StandIns
from catalog_crawler.spec.artifact_rules import arguments_for
from catalog_crawler.spec.flow.steps import Step
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

if TYPE_CHECKING:
    from catalog_crawler.storage.leases import Lease

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    version: Version
    commons: "Commons"
    # Saved responses that stand in for the network.
    recording: list[RawFile] | None = None
    stand_ins: StandIns | None = None
    window: str | None = None
    # Values for the entry's declared parameters.
    arguments: Mapping[str, str] = field(default_factory=dict)
    # For an attempt at a queued run.
    lease: "Lease | None" = None


class Commons:
    """Hosts' budgets and robots.txt hold across sources, so they live outside any one crawler."""

    def __init__(
        self,
        workspace: Workspace,
        on_progress: Callable[[Run], None] = lambda run: None,
        on_step: Callable[[Step, str], None] = lambda step, url: None,
        policy: Policy | None = None,
    ) -> None:
        """`on_step` hears of each step of a flow that succeeds, with the address of the page after it."""
        self.workspace, self.on_progress, self.on_step = workspace, on_progress, on_step
        # A preview puts a scratch workspace in the place of `workspace`. Its secrets are still this one's.
        self.real_workspace = workspace
        self.policy = policy or workspace.policy()
        self.pacers = Pacers(workspace.ledger.budgets)
        self.robots = RobotsCache()

    def assign(self, name: str, window: str | None = None, arguments: Mapping[str, str] = {}) -> Assignment:
        version = self.workspace.approved(name)
        self.workspace.ledger.versions.require_active(name)
        assignment = self.bind(version, window, arguments)
        if self.workspace.is_edited(version):
            logger.warning(
                "The files of %s were edited since approval. Version %d runs until you `catalog-crawler approve` them.",
                name,
                version.number,
            )
        return assignment

    def bind(self, version: Version, window: str | None = None, arguments: Mapping[str, str] = {}) -> Assignment:
        arguments = arguments_for(version.source.entry, arguments)
        load_all(version.source.entry)
        if window is not None:
            released_in(version.source.entry, window, datetime.now(UTC))
        return Assignment(version, self, window=window, arguments=arguments)

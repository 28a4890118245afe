"""`instruct` steps, in a walk's own tab."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from catalog_crawler.browser.agent.desk import Deed, Desk
from catalog_crawler.browser.agent.instructing import Instructor
from catalog_crawler.browser.agent.instruction import Instruction
from catalog_crawler.browser.agent.lessons import Lessons
from catalog_crawler.browser.checks import unmet
from catalog_crawler.crawling.agent_jobs.hiring import agent_for, bounds_for
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.flow.targets import Target

if TYPE_CHECKING:
    from catalog_crawler.crawling.flows.rendered import BrowserSurfer
    from catalog_crawler.crawling.spider import SourceSpider


class FlowInstructor:
    def __init__(self, spider: "SourceSpider", origin: str, typed: Sequence[str]) -> None:
        assert spider.run
        commons, zone = spider.assignment.commons, parse_zone(spider.run.source.entry.timezone or "UTC")
        today = datetime.fromisoformat(spider.run.record.collected_at).astimezone(zone).date()
        folder = commons.real_workspace.data / "instructions" / spider.source
        lessons = Lessons(
            folder, commons.real_workspace.private.memos, read_only=spider.assignment.stand_ins is not None
        )
        self._instructor = Instructor(agent_for(spider), lessons, today)
        self._bounds = bounds_for(spider, origin, typed)

    async def follow(self, surfer: "BrowserSurfer", instruction: Instruction, spared: Sequence[Target]) -> None:
        async def perform(action: Deed) -> None:
            # A date picker is often a modal, which must not be dismissed under the agent's hand.
            await surfer.do(action, (*spared, *filter(None, [action.target])))
            desk.page = surfer.page

        desk, traffic = Desk(surfer.page, self._bounds, perform), surfer.traffic
        # The desk turns down links. This stops what it cannot foresee: a script, a form or a redirect.
        traffic.may_open = self._bounds.allows
        try:
            await self._instructor.follow(instruction, desk, lambda: unmet(surfer, instruction.proof))
        finally:
            traffic.may_open = None

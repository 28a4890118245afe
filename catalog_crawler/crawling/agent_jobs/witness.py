"""The agent as a witness, on the page as it was saved."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from scrapy.crawler import Crawler

from catalog_crawler.browser.agent.desk import Desk
from catalog_crawler.browser.agent.witness import question_agent
from catalog_crawler.browser.witness.claims import Outcome, PageClaims, Verdict
from catalog_crawler.crawling.agent_jobs.hiring import agent_for, bounds_for
from catalog_crawler.crawling.witnessing.saved_page import SavedPages

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider


class AgentWitness:
    def __init__(self, crawler: Crawler) -> None:
        self._spider, self._pages = cast("SourceSpider", crawler.spider), SavedPages(crawler)

    async def look(self, page: PageClaims) -> dict[str, Verdict]:
        async with self._pages.opened(page.url, page.html) as (tab, lost_style):
            desk = Desk(tab.page, bounds_for(self._spider, tab.page.url))
            verdicts = await question_agent(agent_for(self._spider), desk, page)
            async with tab.limit(30, f"Picturing {page.url}"):
                picture = await tab.page.screenshot(caret="initial")
        for name, verdict in verdicts.items():
            if verdict.outcome == Outcome.WRONG and lost_style:
                doubt = f"The style sheet {lost_style[:200]} could not be loaded, so it may have seen what is hidden."
                verdict = Verdict(Outcome.INCONCLUSIVE, f"{verdict.reason} {doubt}")
            verdicts[name] = replace(verdict, pictures=(picture,))
        return verdicts

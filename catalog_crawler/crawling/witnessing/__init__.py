"""Calls the witnesses of a run that has read all its files. Playwright is imported only when one has to look."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from scrapy.crawler import Crawler

from catalog_crawler.browser.launch import require_extra
from catalog_crawler.browser.witness.claims import Outcome, Verdict, Witness
from catalog_crawler.engine.run import Run
from catalog_crawler.spec import witness as spec
from catalog_crawler.spec.errors import CatalogCrawlerError

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider


def _layout(crawler: Crawler, _: spec.Witness) -> Witness:
    require_extra()
    from catalog_crawler.crawling.witnessing.saved_page import LayoutWitness

    return LayoutWitness(crawler)


def _agent(crawler: Crawler, _: spec.Witness) -> Witness:
    require_extra()
    from catalog_crawler.crawling.agent_jobs.witness import AgentWitness

    return AgentWitness(crawler)


_KINDS: dict[str, Callable[[Crawler, spec.Witness], Witness]] = {"layout": _layout, "agent": _agent}


async def call_witnesses(run: Run, crawler: Crawler) -> None:
    """The verdicts go to `run.hearing`, which the run asks when it is audited."""
    hearing = run.hearing
    if hearing is None or run.error or not hearing.is_due:
        return
    exhibits = await asyncio.to_thread(hearing.exhibits, run.files)
    scrub = cast("SourceSpider", crawler.spider).credentials.scrub
    for setting in hearing.terms.witnesses if exhibits else ():
        waiting = list(exhibits)
        try:
            witness = _KINDS[setting.kind](crawler, setting)
            async with asyncio.timeout(hearing.terms.seconds):
                while waiting:
                    verdicts = await witness.look(waiting[0].page)
                    hearing.hear(setting.kind, waiting.pop(0), verdicts)
        except (CatalogCrawlerError, TimeoutError) as error:
            late = f"It needed over {hearing.terms.seconds:g} s. Raise witness.timeout."
            absent = Verdict(Outcome.UNAVAILABLE, late if isinstance(error, TimeoutError) else scrub(str(error)))
            for exhibit in waiting:
                hearing.hear(setting.kind, exhibit, dict.fromkeys(exhibit.matters, absent))
    hearing.is_over = True

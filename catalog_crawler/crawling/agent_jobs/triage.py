"""After the ladder has failed: pictures of the page before and after, and the agent's account of the change."""

import asyncio
import logging
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from catalog_crawler.browser.launch import require_extra
from catalog_crawler.engine.engine import Engine
from catalog_crawler.engine.run import Run
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, quoted
from catalog_crawler.storage.triage import Triage

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider

logger = logging.getLogger(__name__)

MOST_SECONDS = 300
_TALLEST_PICTURE = 4000
_LONGEST_ACCOUNT = 1000
_SHOWN_CHARACTERS = 2500
_GOAL = (
    "A publisher changed this page, and a program can no longer read it. `diagnosis` is the program's own message. "
    "`lines_gone` were on the page when it was last read, and `lines_new` were not. Values change all the time, so "
    "ignore that. In two or three plain sentences, say what has changed in the page's labels, units or layout, and "
    "where the missing data seems to be now, if it is there at all."
)


async def triage(spider: "SourceSpider", run: Run) -> None:
    """Never raises, and leaves the run's verdict alone."""
    report = Triage(run.folders.quarantine)
    try:
        if not (broken := _broken_page(run)):
            return
        try:
            async with asyncio.timeout(MOST_SECONDS):
                await _look(spider, run, report, *broken)
        except (CatalogCrawlerError, TimeoutError) as error:
            report.notes.append(spider.credentials.scrub(str(error)) or f"It was stopped after {MOST_SECONDS} s.")
        report.save()
    except Exception:
        logger.exception("The triage of %s failed. The run's own diagnosis stands.", run.source.name)


def _broken_page(run: Run) -> tuple[str, Engine, Body, str] | None:
    """The first that holds the run: its artifact, that artifact's engine, the page and the diagnosis."""
    if run.error and not isinstance(run.error, Held):
        return None
    for artifact, engine in run.outputs.engines.items():
        report = engine.healer.report
        for name, (body, diagnosis) in report.diagnosed.items():
            holds = report.unproven[name].holds_the_run if name in report.unproven else run.error is not None
            if holds and isinstance(engine.extraction.plan.container, Html):
                return artifact, engine, body, diagnosis
    return None


async def _look(
    spider: "SourceSpider", run: Run, report: Triage, artifact: str, engine: Engine, held: Body, diagnosis: str
) -> None:
    require_extra()
    from catalog_crawler.browser.agent.desk import Desk
    from catalog_crawler.browser.agent.task import Task
    from catalog_crawler.crawling.agent_jobs.hiring import agent_for, bounds_for
    from catalog_crawler.crawling.witnessing.saved_page import SavedPages

    pages, encoding = SavedPages(spider.crawler), getattr(engine.extraction.plan.container, "encoding", None)
    report.url = spider.credentials.scrub(held.url)
    shown: dict[str, list[str]] = {"before": []}
    for when, body in (("before", _last_good(run, report, artifact, held)), ("after", held)):
        if body is None:
            continue
        async with pages.opened(body.url, body.text(encoding, markup=True)) as (tab, _):
            async with tab.limit(60, f"Picturing {body.url}"):
                size = {"x": 0, "y": 0, "width": _TALLEST_PICTURE, "height": _TALLEST_PICTURE}
                report.add_picture(when, await tab.page.screenshot(full_page=True, clip=size, caret="initial"))  # type: ignore[arg-type]
            desk = Desk(tab.page, bounds_for(spider, tab.page.url))
            shown[when] = await desk.lines()
            if body is held:
                agent = agent_for(spider)
                facts = {"diagnosis": desk.bounds.scrub(diagnosis), **_changes(shown["before"], shown["after"])}
                if account := (await agent.work(Task(_GOAL, facts), desk) or "").strip():
                    report.model, report.account = agent.name, quoted(account, _LONGEST_ACCOUNT)[1:-1]
                else:
                    report.notes.append("The agent could not say what has changed.")


def _last_good(run: Run, report: Triage, artifact: str, held: Body) -> Body | None:
    """The page at the same address, or else the first that fed the same artifact."""
    good = run.workspace.ledger.runs.last_published(run.source.name, with_rows=True)
    files = run.workspace.folders(good).raw.files() if good else []
    files = [file for file in files if file.is_data and file.is_in_place and artifact in file.artifacts]
    if not (good and files):
        report.notes.append("No good run has left a page to compare it with.")
        return None
    file = next((file for file in files if file.final_url == held.url), files[0])
    report.compared_with = good.run_id
    return Body(file.path, file.given_name, file.final_url, file.headers.get("content-type", ""))


def _changes(before: list[str], after: list[str]) -> dict[str, list[str]]:
    """The start of each stretch that differs, since a table's header says more than its thousandth row."""
    changes: dict[str, list[str]] = {"lines_gone": [], "lines_new": []}
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before[:2000], after[:2000]).get_opcodes():
        for lines, stretch in zip(changes.values(), (before[start:end], after[new_start:new_end]), strict=True):
            for line in stretch[:12] if kind != "equal" else ():
                lines += [line[:200]] if sum(map(len, lines)) < _SHOWN_CHARACTERS else []
    return changes

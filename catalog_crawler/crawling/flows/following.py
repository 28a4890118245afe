"""A flow as a source of files: one walk per combination of parameters, or else a recording of them."""

import shutil
from collections.abc import Iterable
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.flows.guide import Guide
from catalog_crawler.crawling.flows.keeping import Keeper
from catalog_crawler.crawling.flows.login import Doorman
from catalog_crawler.crawling.flows.moves import Stumble
from catalog_crawler.crawling.flows.scope import Scope
from catalog_crawler.crawling.flows.script import Script
from catalog_crawler.crawling.flows.session import Session
from catalog_crawler.crawling.flows.walk import Files, Walk
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.flow.graph import Flow
from catalog_crawler.storage.raw import RawFile

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider


async def follow_flow(spider: "SourceSpider", run: Run, fetcher: Fetcher, flow: Flow, firsts: Iterable[Ask]) -> Files:
    entry = run.source.entry
    script, guide = Script(flow, entry.transport.address), None
    collected = {name for name, spec in entry.discovery.params.items() if spec.source or spec.default is not None}
    try:
        for first in firsts:
            scope = Scope(flow.selectors, first.given, collected, {})
            fresh = _guide(spider, run, Session(spider, run, fetcher, flow, first.url), script, scope)
            # Parameters may choose the host or the account, and then it is another visitor.
            if guide is None or _identity(guide) != _identity(fresh):
                await _leave(guide)
                guide = fresh
                if guide.doorman:
                    await guide.doorman.recall()
            walk = Walk(run, flow, script, guide, Keeper(run, fetcher, first, guide.session.scrub), first)
            async with aclosing(walk.files(scope)) as files:
                async for file in files:
                    yield file
        await _leave(guide)
    except Stumble as stumble:
        raise await _failure(run, stumble) from None
    finally:
        if guide:
            await guide.session.close()


async def replay_flow(fetcher: Fetcher, recording: list[RawFile]) -> Files:
    """The captures as they were kept, with no walk and no browser."""
    names: dict[str, str] = {}
    for saved in recording:
        file = replace(saved, records=0, ancestors=[(names.get(name, name), at) for name, at in saved.ancestors])
        shutil.copyfile(saved.path, fetcher.admit(file))
        names[saved.path.name] = file.path.name
        if file.is_data:
            yield file


def _guide(spider: "SourceSpider", run: Run, session: Session, script: Script, scope: Scope) -> Guide:
    flow = run.source.entry.flow
    assert flow is not None
    guide = Guide(session, flow.human, spider.assignment.commons.on_step)
    if login := flow.login:
        moves = script.sparing(None, scope, script.actions(None, scope))
        url, proof = login.url and scope.address(login.url).url, scope.filled(login.skip_when)
        guide.doorman = Doorman(session, run.workspace.private, script.step(None, "open"), url, moves, proof)
    return guide


def _identity(guide: Guide) -> str:
    return guide.doorman.identity if guide.doorman else guide.session.origin


async def _leave(guide: Guide | None) -> None:
    if guide and guide.doorman:
        # A site may have renewed its cookies on the way.
        await guide.doorman.remember()
    if guide:
        await guide.session.close()


async def _failure(run: Run, stumble: Stumble) -> FetchFailed:
    left, folder = [], run.folders.quarantine
    with suppress(OSError):
        if stumble.surfer:
            folder.mkdir(parents=True, exist_ok=True)
            left = await stumble.surfer.leave_evidence(folder / f"step-{stumble.step.number}")
    address = run.workspace.zones.address_of(folder)
    evidence = f" The page is in {address}: {' and '.join(path.name for path in left)}." if left else ""
    return FetchFailed(f"{stumble.step} failed. {stumble.cause}{evidence}")

"""Discovery: turns an entry's rule into the files of a run, in the source's order."""

from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING

from catalog_crawler.crawling.discovery.firsts import first_requests
from catalog_crawler.crawling.discovery.hooked import after_hooks
from catalog_crawler.crawling.discovery.increments import Increments
from catalog_crawler.crawling.discovery.known import fetch_in_order, numbers_pages, refusing_repeats
from catalog_crawler.crawling.discovery.pages import follow_pages
from catalog_crawler.crawling.failures import BadStatus
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.paging import Counted, Pages
from catalog_crawler.spec.steps import Dedupe
from catalog_crawler.storage.raw import RawFile

if TYPE_CHECKING:
    from catalog_crawler.crawling.spider import SourceSpider

Files = AsyncGenerator[RawFile, None]


async def discover(
    run: Run, fetcher: Fetcher, concurrency: int, recording: list[RawFile] | None, spider: "SourceSpider"
) -> Files:
    entry, increments, firsts = run.source.entry, Increments(run, recording), first_requests(run, recording)
    if entry.flow:
        from catalog_crawler.crawling.flows.following import follow_flow, replay_flow

        if recording is not None:
            files = replay_flow(fetcher, recording)
        else:
            files = follow_flow(spider, run, fetcher, entry.flow, increments.wanted(firsts))
    elif entry.discovery.detail:
        from catalog_crawler.crawling.discovery.detail import DetailLinks

        links = DetailLinks(run, entry.discovery.detail)
        # A list is read in every run: that it has not changed says nothing about its pages.
        asks = await links.requests(_Finder(run, fetcher, concurrency, links.extraction, iter).files(firsts))
        files = fetch_in_order(links.wanted(list(after_hooks(run, asks)), increments), fetcher, concurrency)
    else:

        def wanted(asks: Iterable[Ask]) -> Iterable[Ask]:
            # The requests that the entry itself names have been through the hooks already.
            return increments.wanted(after_hooks(run, asks) if isinstance(entry.discovery, Selection) else asks)

        files = _Finder(run, fetcher, concurrency, run.engine.extraction, wanted).files(firsts)
    async with aclosing(increments.only_new(files) if entry.is_incremental else files) as found:
        async for file in found:
            yield file
    # A run with nothing new is not audited, and a list that is in doubt must not pass for one.
    if entry.is_incremental and not run.files and (doubt := run.engine.healer.paging.doubt):
        raise Held(doubt)


class _Finder:
    """The files that a rule names: the data, or the lists that lead to it. `extraction` can read them."""

    def __init__(
        self,
        run: Run,
        fetcher: Fetcher,
        concurrency: int,
        extraction: Extraction,
        wanted: Callable[[Iterable[Ask]], Iterable[Ask]],
    ) -> None:
        self._entry, self._watch = run.source.entry, run.engine.healer.paging
        self._fetcher, self._concurrency, self._extraction, self._wanted = fetcher, concurrency, extraction, wanted

    def files(self, firsts: Iterable[Ask]) -> Files:
        spec = self._entry.discovery
        if isinstance(spec, Selection):
            return self._for_each(firsts, self._selected)
        if isinstance(spec, Pages):
            # A first page that has not changed says nothing about the others.
            firsts = (replace(first, validators={}) for first in self._wanted(firsts))
            if isinstance(spec, Counted):
                return self._counted(spec, firsts)
            return self._for_each(
                firsts, lambda ask: follow_pages(spec, ask, self._fetcher, self._extraction, self._watch)
            )
        files = fetch_in_order(self._wanted(firsts), self._fetcher, self._concurrency)
        return refusing_repeats(files, self._extraction.examine) if numbers_pages(self._entry) else files

    async def _selected(self, first: Ask) -> Files:
        from catalog_crawler.crawling.discovery.selection import selected

        asks = await selected(self._entry, first, self._fetcher)
        async with aclosing(fetch_in_order(self._wanted(asks), self._fetcher, self._concurrency)) as files:
            async for file in files:
                yield file

    async def _counted(self, spec: Counted, firsts: Iterable[Ask]) -> Files:
        from catalog_crawler.crawling.discovery.counted import CountedLists

        drops_repeats = any(isinstance(step, Dedupe) for step in self._entry.steps)
        lists = CountedLists(spec, self._fetcher, self._extraction, drops_repeats=drops_repeats)
        async with aclosing(self._for_each(firsts, lists.follow)) as files:
            async for file in files:
                yield file
        lists.require_advance()

    async def _for_each(self, firsts: Iterable[Ask], expand: Callable[[Ask], Files]) -> Files:
        for first in firsts:
            next_number = len(self._fetcher.landed) + 1
            try:
                async with aclosing(expand(first)) as files:
                    async for file in files:
                        yield file
            except BadStatus as error:
                # A list may be absent as a whole, but not from its second page on.
                if len(self._fetcher.landed) > next_number or not self._fetcher.passes_over(error):
                    raise

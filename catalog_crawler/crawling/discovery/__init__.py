"""Discovery: turns an entry's rule into the files of a run, in the source's order."""

from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import replace

from catalog_crawler.crawling.discovery.firsts import first_requests
from catalog_crawler.crawling.discovery.increments import Increments
from catalog_crawler.crawling.discovery.known import fetch_in_order, numbers_pages, refusing_repeats
from catalog_crawler.crawling.discovery.pages import follow_pages
from catalog_crawler.crawling.discovery.selection import choose
from catalog_crawler.crawling.failures import BadStatus
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.listing import LIST, read_listing
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.paging import Cursor, NextLink, Pages
from catalog_crawler.storage.raw import RawFile

Files = AsyncGenerator[RawFile, None]


def discover(run: Run, fetcher: Fetcher, concurrency: int, recording: list[RawFile] | None) -> Files:
    entry, spec, increments = run.source.entry, run.source.entry.discovery, Increments(run, recording)
    firsts = first_requests(run, recording)

    async def selected(first: Ask) -> Files:
        index = await fetcher.fetch(replace(first, method=LIST))
        index.is_data = False
        asks = choose(entry, read_listing(index), first, index.final_url)
        async with aclosing(fetch_in_order(increments.wanted(asks), fetcher, concurrency)) as files:
            async for file in files:
                yield file

    def paged(first: Ask) -> Files:
        assert isinstance(spec, NextLink | Cursor)
        # A first page that has not changed says nothing about the others.
        return follow_pages(spec, replace(first, validators={}), fetcher, run.engine.extraction)

    if isinstance(spec, Selection):
        files = _for_each(firsts, selected, fetcher)
    elif isinstance(spec, Pages):
        files = _for_each(increments.wanted(firsts), paged, fetcher)
    else:
        files = fetch_in_order(increments.wanted(firsts), fetcher, concurrency)
        files = refusing_repeats(files, run.engine.extraction.examine) if numbers_pages(entry) else files
    return increments.only_new(files) if entry.is_incremental else files


async def _for_each(firsts: Iterable[Ask], expand: Callable[[Ask], Files], fetcher: Fetcher) -> Files:
    for first in firsts:
        next_number = len(fetcher.landed) + 1
        try:
            async with aclosing(expand(first)) as files:
                async for file in files:
                    yield file
        except BadStatus as error:
            # A list may be absent as a whole, but not from its second page on.
            if len(fetcher.landed) > next_number or not fetcher.passes_over(error):
                raise

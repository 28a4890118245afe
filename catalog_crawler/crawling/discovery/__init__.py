"""Discovery: each kind yields a run's files in the source's order, fetching them as it goes."""

from collections.abc import AsyncGenerator

from catalog_crawler.crawling.discovery.known import fetch_in_order, known_requests, numbers_pages, refusing_repeats
from catalog_crawler.crawling.discovery.pages import follow_pages
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.discovery import Cursor, NextLink
from catalog_crawler.storage.raw import RawFile


def discover(run: Run, fetcher: Fetcher, concurrency: int) -> AsyncGenerator[RawFile, None]:
    entry = run.source.entry
    if isinstance(entry.discovery, NextLink | Cursor):
        return follow_pages(entry.discovery, entry.transport, fetcher, run.engine.extraction)
    files = fetch_in_order(known_requests(entry.discovery, entry.transport), fetcher, concurrency)
    is_paged = numbers_pages(entry.discovery, entry.transport)
    return refusing_repeats(files, run.engine.extraction.examine) if is_paged else files

"""Requests that are known before the first is sent, and so can be under way together."""

import asyncio
import json
import re
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing

from catalog_crawler.crawling.failures import BadStatus
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import FetchFailed, listed
from catalog_crawler.storage.raw import RawFile

# Bodies wait on disk, so fetching may run this many rounds ahead of reading.
_ROUNDS_AHEAD = 4
# As in ?page={n}, /page/{n}, "offset": "{n}" and /{page}.csv.
_PAGE_NUMBER = re.compile(r"""(?:page(?:_?(?:no|num|number))?|offset)(?:[\]=/_"': -]*\{\w+)?\}""", re.IGNORECASE)


def numbers_pages(entry: Entry) -> bool:
    """Whether the requests are pages of one list. Other files, such as two days', may well be alike."""
    is_one_list = len(entry.discovery.params) == 1 and not entry.discovery.detail
    return is_one_list and bool(_PAGE_NUMBER.search(entry.transport.address + json.dumps(entry.transport.bodies)))


async def refusing_repeats(
    files: AsyncGenerator[RawFile, None], examine: Callable[[RawFile], list[Table]]
) -> AsyncGenerator[RawFile, None]:
    first_urls: dict[str, str] = {}
    async with aclosing(files):
        async for file in files:
            if file.sha256 in first_urls and any(map(len, await asyncio.to_thread(examine, file))):
                raise FetchFailed(
                    f"{file.url} has the same rows as {first_urls[file.sha256]}, so paging is not advancing. "
                    "Check the parameter's name and its range."
                )
            first_urls.setdefault(file.sha256, file.url)
            yield file


async def fetch_in_order(asks: Iterable[Ask], fetcher: Fetcher, concurrency: int) -> AsyncGenerator[RawFile, None]:
    """Leaves out what is no data: a file that has not changed, or is missing and may be."""
    places = asyncio.Semaphore(concurrency)
    under_way: deque[asyncio.Task[RawFile]] = deque()
    missing: list[BadStatus] = []

    async def fetch(ask: Ask) -> RawFile:
        await places.acquire()
        try:
            file = await fetcher.fetch(ask)
        except BadStatus as error:
            # A file server is asked for the rest all the same, so that the report names all that is gone.
            if not fetcher.passes_over(error):
                if ask.url.startswith("http") or not error.is_missing:
                    raise
                missing.append(error)
            file = error.file
        # A failure keeps its place: the run is lost, so later requests would only burden the publisher.
        places.release()
        return file

    try:
        for ask in asks:
            under_way.append(asyncio.create_task(fetch(ask)))
            if len(under_way) >= concurrency * _ROUNDS_AHEAD and (file := await under_way.popleft()).is_data:
                yield file
        while under_way:
            if (file := await under_way.popleft()).is_data:
                yield file
    finally:
        for task in under_way:
            task.cancel()
        await asyncio.gather(*under_way, return_exceptions=True)
    if missing:
        others = [error.file.url for error in missing[1:]]
        raise FetchFailed(f"{missing[0]} Also missing: {listed(others)}.") if others else missing[0]

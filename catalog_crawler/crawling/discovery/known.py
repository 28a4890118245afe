"""Requests that are known before the first is sent, and so can be under way together."""

import asyncio
import json
import re
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing
from itertools import product

from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.discovery import Parameter, StaticPath, Template
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.transport import Transport
from catalog_crawler.storage.raw import RawFile

# Bodies wait on disk, so fetching may run this many rounds ahead of reading.
_ROUNDS_AHEAD = 4
# As in ?page={n}, /page/{n}, "offset": "{n}" and /{page}.csv.
_PAGE_NUMBER = re.compile(r"""(?:page(?:_?(?:no|num|number))?|offset)(?:[\]=/_"': -]*\{\w+)?\}""", re.IGNORECASE)


def known_requests(discovery: StaticPath | Template, transport: Transport) -> Iterator[Ask]:
    params = discovery.params if isinstance(discovery, Template) else {}
    for values in product(*map(_values, params.values())):
        yield Ask.of(transport, dict(zip(params, values, strict=True)))


def numbers_pages(discovery: StaticPath | Template, transport: Transport) -> bool:
    """Whether the requests are pages of one list. Other files, such as two days', may well be alike."""
    is_one_list = isinstance(discovery, Template) and len(discovery.params) == 1
    return is_one_list and bool(_PAGE_NUMBER.search(transport.address + json.dumps(transport.bodies)))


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


def _values(parameter: Parameter) -> Sequence[str | int]:
    if parameter.range is None:
        return list(dict.fromkeys(parameter.values))
    return range(parameter.range[0], parameter.range[1] + 1, parameter.step)


async def fetch_in_order(asks: Iterable[Ask], fetcher: Fetcher, concurrency: int) -> AsyncGenerator[RawFile, None]:
    places = asyncio.Semaphore(concurrency)
    under_way: deque[asyncio.Task[RawFile]] = deque()

    async def fetch(number: int, ask: Ask) -> RawFile:
        await places.acquire()
        file = await fetcher.fetch(number, ask)
        # A failure keeps its place: the run is lost, so later requests would only burden the publisher.
        places.release()
        return file

    try:
        for number, ask in enumerate(asks, 1):
            under_way.append(asyncio.create_task(fetch(number, ask)))
            if len(under_way) >= concurrency * _ROUNDS_AHEAD:
                yield await under_way.popleft()
        while under_way:
            yield await under_way.popleft()
    finally:
        for task in under_way:
            task.cancel()
        await asyncio.gather(*under_way, return_exceptions=True)

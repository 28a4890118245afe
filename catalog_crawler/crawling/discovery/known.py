"""Requests that are known before the first is sent, and so can be under way together."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from itertools import product

from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.spec.discovery import Parameter, StaticPath, Template
from catalog_crawler.spec.transport import Transport
from catalog_crawler.storage.raw import RawFile

# Bodies wait on disk, so fetching may run this many rounds ahead of reading.
_ROUNDS_AHEAD = 4


def known_requests(discovery: StaticPath | Template, transport: Transport) -> Iterator[Ask]:
    params = discovery.params if isinstance(discovery, Template) else {}
    for values in product(*map(_values, params.values())):
        yield Ask.of(transport, dict(zip(params, values, strict=True)))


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

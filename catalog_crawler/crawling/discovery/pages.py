"""Pages that each name the next."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Callable
from http import HTTPStatus

from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.discovery import Cursor, NextLink
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.transport import Transport
from catalog_crawler.storage.raw import RawFile

# Some APIs give a fresh cursor for ever; others give a few empty pages and then go on.
MOST_EMPTY_PAGES = 5


async def follow_pages(
    spec: NextLink | Cursor, transport: Transport, fetcher: Fetcher, examine: Callable[[RawFile], list[Table]]
) -> AsyncGenerator[RawFile, None]:
    from catalog_crawler.crawling.discovery.cursor import after_cursor
    from catalog_crawler.crawling.discovery.next_link import after_link

    first = ask = Ask.of(transport)
    asked: list[str] = []
    pages_by_rows: dict[str, int] = {}
    empty_pages = 0
    for number in range(1, spec.max_pages + 1):
        file = await fetcher.fetch(number, ask)
        asked.append(ask.key)
        if number > 1 and file.status == HTTPStatus.NO_CONTENT:
            file.is_data = False
            return
        tables = await asyncio.to_thread(examine, file)
        has_rows = any(map(len, tables))
        if isinstance(spec, NextLink):
            following, promises_more = after_link(spec, file, tables[0]), False
        else:
            following, promises_more = after_cursor(spec, file, tables[0].document, first)
        earlier = pages_by_rows.setdefault(_digest(tables), number) if has_rows else number
        if earlier != number:
            # The last page gave back its own cursor, and has come again for it.
            if asked[-1] == asked[-2] and not promises_more:
                file.is_data = False
                return
            raise FetchFailed(
                f"Page {number} ({ask.url}) has the same rows as page {earlier}, so paging is not advancing. "
                "Check next and param in the entry."
            )
        yield file
        empty_pages = 0 if has_rows else empty_pages + 1
        is_spent = not has_rows and following is not None and following.key in asked
        if following is None or ((is_spent or empty_pages >= MOST_EMPTY_PAGES) and not promises_more):
            return
        if is_spent or (following.key in asked and following.key != ask.key):
            raise FetchFailed(f"Page {number} ({ask.url}) leads back to an earlier page. Check next in the entry.")
        ask = following
    raise FetchFailed(f"There are more than {spec.max_pages:,} pages. If that is right, raise discovery.max_pages.")


def _digest(tables: list[Table]) -> str:
    cells = [
        [list(column) for name, column in table.columns.items() if name not in table.whole_file] for table in tables
    ]
    return hashlib.sha256(repr(cells).encode()).hexdigest()

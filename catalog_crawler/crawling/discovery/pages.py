"""Pages that each name the next."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace
from http import HTTPStatus

from catalog_crawler.crawling.discovery.link_header import after_header
from catalog_crawler.crawling.discovery.totals import Totals
from catalog_crawler.crawling.failures import BadStatus
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.healing.paging import PagingWatch
from catalog_crawler.reading.table import POSITION, Table
from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.paging import Cursor, LinkHeader, NextLink, Pages
from catalog_crawler.storage.raw import RawFile

# Some APIs give a fresh cursor for ever; others give a few empty pages and then go on.
MOST_EMPTY_PAGES = 5
_PAST_THE_END = (HTTPStatus.NOT_FOUND, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)


async def follow_pages(
    spec: Pages, first: Ask, fetcher: Fetcher, extraction: Extraction, watch: PagingWatch
) -> AsyncGenerator[RawFile, None]:
    watch.start_list(first.item)
    trail = _Trail(spec, first, watch)
    needs_headers = isinstance(spec, LinkHeader) or trail.totals.need_headers
    for number in range(1, spec.max_pages + 1):
        if trail.ask is None:
            break
        ask = replace(trail.ask, values=first.values, item=first.item, period=first.period, needs_headers=needs_headers)
        try:
            file = await fetcher.fetch(ask)
        except BadStatus as error:
            if error.status not in _PAST_THE_END or not trail.has_run_dry:
                raise
            file = error.file
        if file.status == HTTPStatus.NO_CONTENT or file.status in _PAST_THE_END:
            file.is_data, trail.ask = False, None
        elif number > 1 and not file.size:
            raise FetchFailed(f"Page {number} ({file.url}) came with an empty body. Run again later.")
        else:
            trail.advance(number, file, await asyncio.to_thread(extraction.examine, file))
        if file.is_data:
            yield file
    if trail.ask is not None:
        raise too_many_pages(spec)
    trail.totals.require(first.url)


def too_many_pages(spec: Pages) -> FetchFailed:
    return FetchFailed(f"There are more than {spec.max_pages:,} pages. If that is right, raise discovery.max_pages.")


def row_marks(tables: list[Table]) -> list[int]:
    """A number per row, the same for rows that are alike."""
    marks: list[int] = []
    for table in tables:
        cells = [column for name, column in table.columns.items() if name not in (POSITION, *table.whole_file)]
        marks += map(hash, zip(*cells or [table.columns[POSITION]], strict=True))
    return marks


class _Trail:
    """What the pages so far have shown, and from that the next request: None at the end of the list."""

    def __init__(self, spec: Pages, first: Ask, watch: PagingWatch) -> None:
        self._spec, self._first, self._watch = spec, first, watch
        self.ask: Ask | None = first
        if isinstance(spec, Cursor) and spec.param and spec.first is not None:
            self.ask = first.with_parameter(spec.param, spec.first)
        self.totals = Totals(spec)
        self._asked: set[str] = set()
        self._pages_by_rows: dict[int, int] = {}
        self._empty_pages = 0
        self._was_promised_more = False

    @property
    def has_run_dry(self) -> bool:
        return self._empty_pages > 0 and not self._was_promised_more

    def advance(self, number: int, file: RawFile, tables: list[Table]) -> None:
        is_asked_again = file.request_key in self._asked
        self._asked.add(file.request_key)
        rows = sum(map(len, tables))
        page = tables[0] if tables else Table({POSITION: []})
        following, promises_more = self._following(file, page, rows)
        earlier = self._pages_by_rows.setdefault(hash(tuple(row_marks(tables))), number) if rows else number
        if earlier != number:
            if not is_asked_again or earlier != number - 1 or promises_more:
                raise FetchFailed(
                    f"Page {number} ({file.url}) has the same rows as page {earlier}, so paging is not advancing. "
                    "Check next and param in the entry."
                )
            # The last page gave back its own cursor, and has come again for it.
            file.is_data, self.ask = False, None
            return
        self.totals.add(file, page.document, rows)
        self._empty_pages, self._was_promised_more = 0 if rows else self._empty_pages + 1, promises_more
        is_known = following is not None and following.key in self._asked
        if self.has_run_dry and (is_known or self._empty_pages >= MOST_EMPTY_PAGES):
            following = None
        elif following and is_known and (not rows or following.key != file.request_key):
            raise FetchFailed(f"Page {number} ({file.url}) leads back to an earlier page. Check next in the entry.")
        self.ask = following

    def _following(self, file: RawFile, page: Table, rows: int) -> tuple[Ask | None, bool]:
        from catalog_crawler.crawling.discovery.cursor import after_cursor, look_up, refuse_error_page, refuse_false_end
        from catalog_crawler.crawling.discovery.next_link import after_link

        if isinstance(self._spec, NextLink):
            return after_link(self._watch, file, page), False
        if not rows:
            refuse_error_page(file, page.document)
        if isinstance(self._spec, Cursor):
            self._watch.cursor(page, file.url, is_there=bool(look_up(self._spec.next, page.document)))
            following, promises_more = after_cursor(self._spec, file, page.document, self._first)
            # Where an earlier run shows that the cursor has moved, the run is held instead.
            if following is None and not self._pages_by_rows and not self._watch.doubt:
                refuse_false_end(self._spec, file, page.document, rows)
            return following, promises_more
        following = after_header(file, self._first)
        self._watch.link_header(page, file.url, is_there="link" in file.headers, leads_on=following is not None)
        return following, False

"""Pages by number or by offset. No page names the next, so the end of the list has to be told from a lost page."""

import asyncio
import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any

from catalog_crawler.crawling.discovery.cursor import more_flag, refuse_error_page
from catalog_crawler.crawling.discovery.pages import MOST_EMPTY_PAGES, row_marks, too_many_pages
from catalog_crawler.crawling.discovery.totals import Totals
from catalog_crawler.crawling.failures import BadStatus
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.reading.containers.xml import NO_MATCH
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, Held
from catalog_crawler.spec.paging import Counted, Offset
from catalog_crawler.storage.raw import RawFile

_NOT_THERE = (404, 410, 416)
# These also answer a request that is too deep for the server, so they end only a list that has shown its end.
_REFUSED = (400, 422)
_NO_ROWS = re.compile(
    r"\bno (?:more |matching |further )?(?:results?|records?|items?|entries|rows|data|matches|products|posts)\b"
    r"|nothing (?:was )?found|invalid page|out of range",
    re.IGNORECASE,
)
# Unless they say so, as WordPress does.
_PAST_THE_LAST = re.compile(rb"invalid_page_number|larger than the number of pages")
_UNSEEN = re.compile(r"(?is)<(script|style|template)\b.*?(?:</\1>|$)|<[^>]*>?")
_LARGEST_NOTICE = 2**20
_LINES_OF_TEXT = ("csv", "fixed_width", "jsonl")


@dataclass
class _Page:
    file: RawFile
    rows: list[int] = field(default_factory=list)
    document: Any = None
    more: bool | None = None
    # What is wrong with it, unless it lies past the end.
    error: CatalogCrawlerError | None = None


def _is_bare_envelope(page: _Page, before: _Page) -> bool:
    """Sound XML with no rows, and no name or word that the page before lacked. A notice of an error has its own."""
    own, earlier = (set(re.findall(rb"[A-Za-z]{2,}", each.file.path.read_bytes())) for each in (page, before))
    return NO_MATCH in str(page.error) and bool(own) and own <= earlier


class CountedLists:
    """The lists of one run."""

    def __init__(self, spec: Counted, fetcher: Fetcher, extraction: Extraction, *, drops_repeats: bool) -> None:
        self._spec, self._fetcher, self._extraction, self._drops_repeats = spec, fetcher, extraction, drops_repeats
        self._has_advanced = False
        self._stuck_at: str | None = None

    async def follow(self, first: Ask) -> AsyncGenerator[RawFile, None]:
        spec, so_far = self._spec, _SoFar(self._spec, self._extraction.plan.container.kind)
        first, position = replace(first, needs_headers=so_far.totals.need_headers), spec.first
        while True:
            page = await self._look(first.with_parameter(spec.param, position), so_far.last)
            if not so_far.goes_on_with(page):
                await self._require_end(so_far, page, first.with_parameter(spec.param, position + so_far.stride))
                break
            if so_far.pages == spec.max_pages:
                raise too_many_pages(spec)
            if not self._drops_repeats:
                so_far.refuse_overlap(page)
            self._has_advanced |= bool(so_far.pages and page.rows)
            so_far.add(page)
            if page.file.is_data:
                yield page.file
            if so_far.has_ended:
                break
            position += len(page.rows) if isinstance(spec, Offset) else 1
        so_far.totals.require(so_far.url)

    def require_advance(self) -> None:
        """One list that advances shows that the parameter works, and that the others have but one page."""
        if self._stuck_at and not (self._has_advanced or self._spec.repeats_last_page):
            raise FetchFailed(
                f"{self._stuck_at} has the same rows as page 1, so paging is not advancing. Check param and first; "
                "if the list has one page, which the server gives for any later one, set total or repeats_last_page."
            )

    async def _look(self, ask: Ask, last: _Page | None) -> _Page:
        try:
            file = await self._fetcher.fetch(ask)
        except BadStatus as error:
            return _Page(error.file, error=error)
        page = _Page(file)
        if last and (file.status, file.sha256) == (last.file.status, last.file.sha256):
            return replace(last, file=file)
        if file.status == HTTPStatus.NO_CONTENT:
            file.is_data = False
            return page
        if last and not file.size:
            return _Page(file, error=FetchFailed(f"{file.url} came with an empty body. Run again later."))
        try:
            tables = await asyncio.to_thread(self._extraction.examine, file)
            page.rows, page.document = row_marks(tables), tables[0].document if tables else None
            page.more = more_flag(page.document, self._spec.more)
            if not page.rows:
                refuse_error_page(file, page.document)
        except (Held, FetchFailed) as error:
            page.error = error
        return page

    async def _require_end(self, so_far: "_SoFar", page: _Page, further: Ask) -> None:
        """`page` has nothing new."""
        if so_far.last is None:
            assert page.error
            raise page.error
        page.file.is_data = False
        if so_far.totals.are_met and not so_far.last.more:
            return
        so_far.require_mark_of_end(page)
        if page.rows and so_far.pages == 1:
            self._stuck_at = self._stuck_at or page.file.url
        elif page.error or not (so_far.is_short or page.more is False):
            beyond = await self._look(further, page)
            beyond.file.is_data = False
            if beyond.rows and not so_far.has(beyond):
                gap = f"{page.error}" if page.error else f"{page.file.url} has no new rows."
                raise FetchFailed(f"A page is lost, for {further.url} goes on after it. {gap}")
            so_far.require_mark_of_end(beyond)


class _SoFar:
    """The pages of one list that have come."""

    def __init__(self, spec: Counted, container: str) -> None:
        self._spec, self._container, self.totals = spec, container, Totals(spec)
        self.last: _Page | None = None
        self.url = ""
        self.pages = self._empty_pages = 0
        self._numbers: dict[int, int] = {}
        self._sizes: set[int] = set()
        self._tail: list[int] = []
        # After pages of one size, a smaller one. A server may cap the size, so what was asked for does not count.
        self.is_short = False

    @property
    def stride(self) -> int:
        return max(self._sizes, default=1) if isinstance(self._spec, Offset) else 1

    @property
    def has_ended(self) -> bool:
        assert self.last
        if self.last.more is not None:
            return not self.last.more
        # After a full page the next is asked for all the same, in case the total is stale or counts one page only.
        return not self.last.rows or (self.is_short and self.totals.are_met)

    def has(self, page: _Page) -> bool:
        return hash(tuple(page.rows)) in self._numbers or self._ends_with(page)

    def goes_on_with(self, page: _Page) -> bool:
        if page.error or page.rows:
            return not (page.error or self.has(page))
        if page.more and (isinstance(self._spec, Offset) or self._empty_pages >= MOST_EMPTY_PAGES):
            raise FetchFailed(f"{page.file.url} has no rows, yet says that more follows. Run again later.")
        return bool(page.more) or not self.pages

    def add(self, page: _Page) -> None:
        self.totals.add(page.file, page.document, len(page.rows))
        self.is_short = len(self._sizes) == 1 and len(page.rows) < max(self._sizes) and not page.more
        self._tail = (self.last.rows if self.last else []) + page.rows
        self.last, self.url, self.pages = page, self.url or page.file.url, self.pages + 1
        self._empty_pages = 0 if page.rows else self._empty_pages + 1
        if page.rows:
            self._numbers[hash(tuple(page.rows))] = self.pages
            self._sizes.add(len(page.rows))

    def refuse_overlap(self, page: _Page) -> None:
        """Where rows are otherwise all different, a page that starts with the end of the last one repeats them."""
        before, rows = self.last.rows if self.last else [], page.rows
        if rows and rows[0] in before and len(set(before)) == len(before) > 1 and len(set(rows)) == len(rows):
            shared = before[before.index(rows[0]) :]
            if rows[: len(shared)] == shared:
                raise FetchFailed(
                    f"{page.file.url} starts with {len(shared):,} of the rows of the page before. If the list grew "
                    "while it was read, run again or add a dedupe step; else check first."
                )

    def require_mark_of_end(self, page: _Page) -> None:
        assert self.last
        is_promised = self.last.more and page.more is not False
        if page.error and (is_promised or not self._may_mark_end(page)):
            if page.file.status in _REFUSED and not is_promised:
                raise FetchFailed(f"{page.error} If that is how the list ends, set total or total_pages.")
            raise page.error
        # Past their end, some sites start again; but so do those whose session has run out.
        if page.rows and (is_promised or not (self._ends_with(page) or self.is_short)):
            raise FetchFailed(
                f"{page.file.url} has the same rows as page {self._numbers.get(hash(tuple(page.rows)), self.pages)}, "
                "so paging is not advancing. Check param; if the list ends there, set total."
            )

    def _ends_with(self, page: _Page) -> bool:
        """The last page again; or, for an offset past the end, a last page's worth of rows."""
        is_whole = self.last is not None and len(page.rows) >= len(self.last.rows)
        return is_whole and bool(page.rows) and self._tail[-len(page.rows) :] == page.rows

    def _may_mark_end(self, page: _Page) -> bool:
        if isinstance(page.error, BadStatus):
            if page.file.status in _REFUSED and page.file.size <= _LARGEST_NOTICE:
                return self.is_short or bool(_PAST_THE_LAST.search(page.file.path.read_bytes()))
            return page.file.status in _NOT_THERE
        if not page.file.size:
            return self.is_short or self._container in _LINES_OF_TEXT
        if page.file.size > _LARGEST_NOTICE:
            return False
        if self._container == "xml" and self.last and _is_bare_envelope(page, self.last):
            return True
        words = _UNSEEN.sub(" ", page.file.path.read_text(errors="replace"))
        return bool(_NO_ROWS.search(words)) or (self.is_short and isinstance(page.error, Held))

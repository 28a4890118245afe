"""What a list says of its own length, against what has come."""

import re
from typing import Any

from catalog_crawler.spec.errors import FetchFailed
from catalog_crawler.spec.paging import Counted, Cursor, Pages, Stated
from catalog_crawler.storage.raw import RawFile

_WHOLE_NUMBER = re.compile(r"[0-9]{1,3}(?:[,.'’\s][0-9]{3}){1,5}(?![0-9])|[0-9]{1,18}")


class Totals:
    def __init__(self, spec: Pages) -> None:
        self._spec = spec
        self._places = {unit: place for unit, place in (("rows", spec.total), ("pages", spec.total_pages)) if place}
        self._stated: dict[str, int] = {}
        self._come = {"rows": 0, "pages": 0}

    @property
    def need_headers(self) -> bool:
        return any(place.header for place in self._places.values())

    @property
    def are_met(self) -> bool:
        """A total that was passed is no total, and says nothing about the end."""
        return bool(self._places) and all(self._stated.get(unit) == self._come[unit] for unit in self._places)

    def add(self, file: RawFile, document: Any, rows: int) -> None:
        self._come["rows"] += rows
        self._come["pages"] += 1
        for unit, place in self._places.items():
            # An empty page often states 0.
            if (count := _count_at(place, file, document)) is not None and (rows or unit not in self._stated):
                # A list may change while it is read. Where pages are counted, one that shrinks slips a row past.
                least = self._stated.get(unit, 0) if isinstance(self._spec, Counted) else 0
                self._stated[unit] = max(count, least)

    def require(self, url: str) -> None:
        for unit, place in self._places.items():
            if unit not in self._stated and self._come["rows"]:
                key = "total" if unit == "rows" else "total_pages"
                raise FetchFailed(f"No page of {url} has a whole number at {key} {place}. Check it in the entry.")
            if self._come[unit] < self._stated.get(unit, 0):
                raise FetchFailed(
                    f"The list at {url} ended after {self._come[unit]:,} {unit} of a stated {self._stated[unit]:,}. "
                    f"{self._advice}"
                )

    @property
    def _advice(self) -> str:
        if isinstance(self._spec, Cursor):
            return "Check next and param; if the API needs a cursor to start with, set first."
        if isinstance(self._spec, Counted):
            return "Run again; if it lasts, check param and first, and ask for no larger pages than the server gives."
        return "Run again; if it lasts, check how its last page leads on."


def _count_at(place: Stated, file: RawFile, document: Any) -> int | None:
    text = _text_at(place, file, document)
    if place.regex:
        match = re.search(place.regex, text)
        text = (match[min(1, match.re.groups)] or "") if match else ""
    # APIs state -1 for a count that they do not know.
    numbers = [] if text.startswith("-") else _WHOLE_NUMBER.findall(text)
    return max((int(re.sub(r"\D", "", number)) for number in numbers), default=None)


def _text_at(place: Stated, file: RawFile, document: Any) -> str:
    if place.header:
        return file.headers.get(place.header.lower(), "")
    if document is None:
        return ""
    if place.selector:
        from catalog_crawler.reading.containers.html_fields import value_of
        from catalog_crawler.reading.containers.markup import select_css

        return "; ".join(value_of(match, None) or "" for match in select_css(document, place.selector))
    from catalog_crawler.crawling.discovery.cursor import look_up
    from catalog_crawler.reading.containers.json_values import cell_text

    value = next((value for value, _ in look_up(place.path or "", document)), None)
    return "" if isinstance(value, dict | list) else cell_text(value) or ""

"""What an answer says about the rest of its list."""

import re
from functools import cached_property
from typing import Any

from catalog_crawler.authoring.drafting.api.exchanges import Exchange
from catalog_crawler.authoring.drafting.api.records import Keys, Place, around, path_of
from catalog_crawler.authoring.drafting.paging_names import (
    MORE,
    NEXT,
    PAGE_COUNTS,
    TOTALS,
    links_onward,
    plain,
    total_in,
)

_LAST = re.compile(r"(?:is)?last(?:page)?")
_ABOUT_PAGING = re.compile(
    r"meta(?:data)?|pagination|paging|page(?:info|able)?|links|info|cursors?|next|total|responsemetadata|summary"
)


def is_address(value: object) -> bool:
    return isinstance(value, str) and bool(re.match(r"https?://|/[^?]*\?|/\w+/|\?", value))


class Hints:
    def __init__(self, exchange: Exchange, place: Place) -> None:
        self.exchange, self.place = exchange, place
        self.records = place.records_in(exchange.document) or []

    @cached_property
    def values(self) -> dict[Keys, Any]:
        """Those beside the list or above it, and in members about paging. Another list's total is not this one's."""
        found = {}
        for keys, value in around(self.exchange.document, self.place):
            own = next((n for n, key in enumerate(keys) if self.place.keys[n : n + 1] != (key,)), len(keys))
            if keys and all(_ABOUT_PAGING.fullmatch(plain(key)) for key in keys[own:-1]):
                found[keys] = value
        return found

    @cached_property
    def total(self) -> tuple[Any, int] | None:
        """As an entry writes its place, and the count."""
        if stated := total_in(self.exchange.answer_headers):
            return stated
        counts = [count for count in self._counts(TOTALS) if count[1] >= len(self.records)]
        # `count` is as often this page's as the whole list's.
        return next((count for count in counts if count[1] > len(self.records)), next(iter(counts), None))

    @cached_property
    def pages(self) -> tuple[str, int] | None:
        return next(iter(self._counts(PAGE_COUNTS)), None)

    @cached_property
    def more(self) -> tuple[str | None, bool] | None:
        """The path of a flag that is true while more follows, if it is one of those, and whether more does."""
        for keys, value in self.values.items():
            if isinstance(value, bool) and MORE.fullmatch(plain(keys[-1])):
                return path_of(keys), value
            if isinstance(value, bool) and _LAST.fullmatch(plain(keys[-1])):
                return None, not value
        return None

    @cached_property
    def onward(self) -> dict[Keys, Any]:
        """Cursors and addresses of the next page, empty ones too. Those that say `next` come first."""
        found = {
            keys: value
            for keys, value in self.values.items()
            if not isinstance(value, bool)
            and (NEXT.fullmatch(plain(keys[-1])) or (len(keys) > 1 and plain(keys[-2]) == "next"))
        }
        return dict(sorted(found.items(), key=lambda pair: "next" not in plain(pair[0])))

    @property
    def promise(self) -> str | None:
        """Why more rows evidently exist."""
        if self.total and self.total[1] > len(self.records):
            return f"it states {self.total[1]:,} rows"
        if self.pages and self.pages[1] > 1:
            return f"it states {self.pages[1]:,} pages"
        if self.more:
            return "it says that more follows" if self.more[1] else None
        return (
            "it names a next page" if any(self.onward.values()) or links_onward(self.exchange.answer_headers) else None
        )

    def _counts(self, patterns: tuple[str, ...]) -> list[tuple[str, int]]:
        return [
            (path_of(keys), int(value))
            for pattern in patterns
            for keys, value in self.values.items()
            if re.fullmatch(r"[0-9]{1,12}", str(value))
            and re.fullmatch(pattern, plain(keys[-2] if keys[-2:] == ("total", "value") else keys[-1]))
        ]

"""Fields within the rows of a page."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.reading.containers.html_labels import (
    after_label,
    cell_under,
    header_of,
    plain_label,
    under_heading,
)
from catalog_crawler.reading.containers.markup import Element, markup, readable_text, select, select_css
from catalog_crawler.spec.extract import CssSelector, Extract, TextAnchor, XPathSelector, members_of
from catalog_crawler.spec.selectors import css_to_xpath

Selector = CssSelector | XPathSelector | TextAnchor
Match = Element | str
Outline = tuple[tuple[Any, ...], ...]
# Per field, which of a row's nodes is its first match.
Places = dict[str, int | None]

# Tags, classes and descent: what such a selector finds in a row depends on nothing but the row's outline.
_OUTLINE_ONLY = re.compile(r"(?::scope)?[\w\s.>-]*")
_MOST_OUTLINES = 1000
_LARGEST_OUTLINE = 200


class Text(str):
    """Bare text that follows a label, and the label's element."""

    beside: Element

    @classmethod
    def of(cls, text: str, beside: Element) -> "Text":
        made = cls(text)
        made.beside = beside
        return made


@dataclass
class Found:
    """Per field, each row's value and the first match, from which it was taken."""

    values: dict[str, list[str | None]]
    matches: dict[str, list[Match | None]]
    outlines: set[int] = field(default_factory=set)


class FieldSelectors:
    """Rows come from a template, so each outline is searched once, and like rows are read by position."""

    def __init__(self, extracts: Mapping[str, Extract | None], lists: set[str], section: str | None = None) -> None:
        self.selectors = {name: e for name, e in extracts.items() if isinstance(e, Selector)}
        self._lists, self._section = lists, section
        self._groups = {name for name, extract in self.selectors.items() if members_of(extract)}
        self._by_outline = {
            name
            for name, extract in self.selectors.items()
            if isinstance(extract, CssSelector) and name not in lists and _OUTLINE_ONLY.fullmatch(extract.selector)
            if name not in self._groups
        }
        self._places: dict[Outline, Places] = {}
        self._table: Element | None = None
        self._header: tuple[list[str], list[Element]] = ([], [])

    def read(self, rows: list[Element]) -> Found:
        found = Found({}, {})
        placed = self._placed(rows, found.outlines) if len(rows) > 1 else []
        for name, extract in self.selectors.items():
            firsts: list[Match | None]
            if placed and name in self._by_outline:
                firsts = [None if (place := places[name]) is None else nodes[place] for nodes, places in placed]
            else:
                matched = [self.matches(row, extract) for row in rows]
                firsts = [next(iter(of_row), None) for of_row in matched]
            found.matches[name], attr = firsts, extract.attr
            if name in self._groups:
                groups = (self._taken(of_row, extract, name) for of_row in matched)
                found.values[name] = [group and json.dumps(group, ensure_ascii=False) for group in groups]
            elif name in self._lists:
                lists = (list(filter(None, (value_of(match, attr) for match in of_row))) for of_row in matched)
                found.values[name] = [json.dumps(texts) if texts else None for texts in lists]
            else:
                found.values[name] = [None if first is None else value_of(first, attr) for first in firsts]
        return found

    def matches(self, row: Element, extract: Selector) -> list[Match]:
        found = self._anchored(row, extract) if isinstance(extract, TextAnchor) else select(row, _xpath_of(extract))
        if self._section is None:
            return found
        return [match for match in found if under_heading([element_of(match, row)], self._section)]

    def _taken(self, matched: list[Match], extract: Selector, path: str) -> Any:
        """A group's value, or a member's. A match in which no member is found, such as a header row, is none."""
        is_list, members = path in self._lists, members_of(extract)
        values = [
            self._group(match, members, path) if members else value_of(match, extract.attr)
            for match in (matched if is_list else matched[:1])
        ]
        found = list(filter(None, values))
        return (found if is_list else found[0]) if found else None

    def _group(self, match: Match, members: Mapping[str, Selector], path: str) -> dict[str, Any]:
        if isinstance(match, str):
            return {}
        taken = {name: self._taken(self.matches(match, e), e, f"{path}.{name}") for name, e in members.items()}
        return {name: value for name, value in taken.items() if value}

    def _anchored(self, row: Element, anchor: TextAnchor) -> list[Match]:
        labels, header_rows = self._header_over(row) if row.tag == "tr" else ([], [])
        if row in header_rows:
            return []
        found: list[Match] = [*cell_under(row, labels, anchor.label)] if labels else []
        found = found or [v if not isinstance(v, str) else Text.of(v, at) for at, v in after_label(row, anchor.label)]
        if anchor.selector is None:
            return found
        return [inner for match in found if not isinstance(match, str) for inner in select_css(match, anchor.selector)]

    def _header_over(self, row: Element) -> tuple[list[str], list[Element]]:
        table = next(row.iterancestors("table"), None)
        if table is not self._table:
            labels, rows = ([], []) if table is None else header_of(table)
            self._table, self._header = table, (list(map(plain_label, labels)), rows)
        return self._header

    def _placed(self, rows: list[Element], outlines: set[int]) -> list[tuple[list[Element], Places]]:
        placed, earlier, places = [], None, Places()
        for row in rows:
            nodes = list(row.iter())
            outline = [node.tag for node in nodes], [node.get(b"class") for node in nodes], list(map(len, nodes))
            if outline != earlier:
                earlier = outline
                key: Outline = tuple(tuple(part) for part in outline)
                outlines.add(hash(key))
                places = self._places.get(key) or self._search(row, nodes, key)
            placed.append((nodes, places))
        return placed

    def _search(self, row: Element, nodes: list[Element], outline: Outline) -> Places:
        hits: dict[str, list[Any]] = {name: self.matches(row, self.selectors[name]) for name in self._by_outline}
        places = {name: nodes.index(matched[0]) if matched else None for name, matched in hits.items()}
        if len(self._places) < _MOST_OUTLINES and len(nodes) <= _LARGEST_OUTLINE:
            self._places[outline] = places
        return places


def _xpath_of(extract: CssSelector | XPathSelector) -> str:
    return css_to_xpath(extract.selector) if isinstance(extract, CssSelector) else extract.selector


def element_of(match: Match, row: Element) -> Element:
    return match.beside if isinstance(match, Text) else row if isinstance(match, str) else match


def value_of(match: Match, attr: str | None) -> str | None:
    if isinstance(match, str):
        return " ".join(match.split()) or None
    if attr in ("innerHTML", "outerHTML"):
        return markup(match, is_inner=attr == "innerHTML").strip() or None
    return ((match.get(attr) or "").strip() if attr else readable_text(match)) or None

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
        self._positions: dict[Outline, dict[str, int | None]] = {}
        self._table: Element | None = None
        self._header: tuple[list[str], list[Element]] = ([], [])

    def read(self, rows: list[Element]) -> Found:
        found = Found({name: [] for name in self.selectors}, {name: [] for name in self.selectors})
        fields = [(n, getattr(e, "attr", None), found.values[n], found.matches[n]) for n, e in self.selectors.items()]
        for row in rows:
            nodes, positions = self._known_positions(row, found) if len(rows) > 1 else ([], {})
            for name, attr, values, firsts in fields:
                first: Match | None
                if name in positions:
                    first = None if (position := positions[name]) is None else nodes[position]
                else:
                    first = next(iter(matched := self.matches(row, self.selectors[name])), None)
                firsts.append(first)
                if name in self._groups:
                    grouped = self._taken(matched, self.selectors[name], name)
                    values.append(grouped and json.dumps(grouped, ensure_ascii=False))
                elif name in self._lists:
                    texts = list(filter(None, (value_of(match, attr) for match in matched)))
                    values.append(json.dumps(texts) if texts else None)
                else:
                    values.append(None if first is None else value_of(first, attr))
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

    def _known_positions(self, row: Element, found: Found) -> tuple[list[Element], dict[str, int | None]]:
        nodes = list(row.iter())
        outline = tuple([(node.tag, node.get("class"), len(node)) for node in nodes])
        found.outlines.add(hash(outline))
        if (positions := self._positions.get(outline)) is None:
            hits: dict[str, list[Any]] = {name: self.matches(row, self.selectors[name]) for name in self._by_outline}
            positions = {name: nodes.index(matched[0]) if matched else None for name, matched in hits.items()}
            if len(self._positions) < _MOST_OUTLINES and len(nodes) <= _LARGEST_OUTLINE:
                self._positions[outline] = positions
        return nodes, positions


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

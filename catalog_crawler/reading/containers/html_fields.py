"""Fields within the rows of a page."""

import json
import re
from typing import Any

from catalog_crawler.reading.containers.markup import Element, readable_text, select
from catalog_crawler.spec.extract import CssSelector, Extract, TextAnchor, XPathSelector
from catalog_crawler.spec.selectors import css_to_xpath

Selector = CssSelector | XPathSelector | TextAnchor

# Tags, classes and descent: what such a selector finds in a row depends on nothing but the row's outline.
_OUTLINE_ONLY = re.compile(r"(?::scope)?[\w\s.>-]*")
_MOST_OUTLINES = 1000
_LARGEST_OUTLINE = 200


class FieldSelectors:
    """Rows come from a template, so each outline is searched once, and like rows are read by position."""

    def __init__(self, extracts: dict[str, Extract], lists: set[str]) -> None:
        self.selectors = {name: e for name, e in extracts.items() if isinstance(e, Selector)}
        self._lists = lists
        self._by_outline = {
            name
            for name, extract in self.selectors.items()
            if isinstance(extract, CssSelector) and name not in lists and _OUTLINE_ONLY.fullmatch(extract.selector)
        }
        self._positions: dict[tuple[Any, ...], dict[str, int | None]] = {}

    def read(self, rows: list[Element]) -> dict[str, list[str | None]]:
        columns: dict[str, list[str | None]] = {name: [] for name in self.selectors}
        fields = [(name, e, getattr(e, "attr", None), columns[name]) for name, e in self.selectors.items()]
        for row in rows:
            nodes, positions = self._known_positions(row) if len(rows) > 1 and self._by_outline else ([], {})
            for name, extract, attr, column in fields:
                if name in positions:
                    position = positions[name]
                    column.append(None if position is None else value_of(nodes[position], attr))
                elif name in self._lists:
                    values = list(filter(None, (value_of(match, attr) for match in matches(row, extract))))
                    column.append(json.dumps(values) if values else None)
                else:
                    found = matches(row, extract)
                    column.append(value_of(found[0], attr) if found else None)
        return columns

    def _known_positions(self, row: Element) -> tuple[list[Element], dict[str, int | None]]:
        nodes = list(row.iter())
        if len(nodes) > _LARGEST_OUTLINE:
            return nodes, {}
        outline = tuple([(node.tag, node.get("class"), len(node)) for node in nodes])
        if (positions := self._positions.get(outline)) is None:
            found = {name: matches(row, self.selectors[name]) for name in self._by_outline}
            positions = {name: nodes.index(hits[0]) if hits else None for name, hits in found.items()}
            if len(self._positions) < _MOST_OUTLINES:
                self._positions[outline] = positions
        return nodes, positions


def matches(row: Element, extract: Selector) -> list[Any]:
    if isinstance(extract, TextAnchor):
        return _after_label(row, extract.label)
    return select(row, css_to_xpath(extract.selector) if isinstance(extract, CssSelector) else extract.selector)


def value_of(match: Element | str, attr: str | None) -> str | None:
    if isinstance(match, str):
        return " ".join(match.split()) or None
    return ((match.get(attr) or "").strip() if attr else readable_text(match)) or None


def _after_label(row: Element, label: str) -> list[Any]:
    """What stands after the label: the rest of its own text, the text beside its element, or the next element."""
    words = r"\s+".join(map(re.escape, label.rstrip(": ").split()))
    pattern = re.compile(rf"\s*{words}\s*(?::(.*)|)", re.IGNORECASE | re.DOTALL)
    for element in row.iter("*"):
        if element.tag in ("script", "style", "title"):
            continue
        places = [(element.text, next(iter(element), None)), *((child.tail, child.getnext()) for child in element)]
        for text, following in places:
            if not text or not (match := pattern.fullmatch(text)):
                continue
            if (match[1] or "").strip():
                return [match[1]]
            return _next_to(element, row) if following is None else [following]
    return []


def _next_to(label: Element, row: Element) -> list[Any]:
    # The label may be wrapped, as in <th><b>Depth</b></th>; a wrapper with other text is the end of the search.
    text, node = readable_text(label), label
    while node is not row:
        if tail := (node.tail or "").strip().removeprefix(":").strip():
            return [tail]
        if (sibling := next(node.itersiblings("*"), None)) is not None:
            return [] if sibling.tag == node.tag and sibling.tag in ("dt", "th") else [sibling]
        parent = node.getparent()
        if parent is None or node.tag in ("p", "li", "div", "td", "th", "dt") or readable_text(parent) != text:
            break
        node = parent
    return []

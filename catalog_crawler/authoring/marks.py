"""How a page is read: its rows and fields, from the values that a person marked, or else from its main list."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from catalog_crawler.authoring.columns import Column, Reading
from catalog_crawler.authoring.recording import HIDDEN, MADE_UP, MARK, Event
from catalog_crawler.healing.baseline import Firmness
from catalog_crawler.healing.blocks import repeating_blocks
from catalog_crawler.healing.candidates import columns_of
from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.locators import field_extracts, row_containers
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import classes_of, is_aside, leaf_texts, markup_of, path_to
from catalog_crawler.reading.containers.html_fields import value_of
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.reading.containers.markup import Element, parse_html, readable_text
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.selectors import css_to_xpath

_MOST_UNMARKED = 30


@dataclass(frozen=True)
class _Wanted:
    node: Element
    name: str | None = None


def reading_of(html: str, marks: Sequence[Event] = ()) -> Reading | None:
    page = Page(_without_made_up_names(parse_html(html, "The page")))
    blocks = list(repeating_blocks(page, 1))
    places = ((page.root.find(f".//*[@{MARK}='{mark.number}']"), mark.name) for mark in marks)
    wanted = [_Wanted(node, name) for node, name in places if node is not None]
    rows = _rows_around(page, blocks, wanted) if wanted else _main_list(blocks)
    wanted = wanted or list(_values_in(page, rows))
    container = next(row_containers(page, rows), None) if rows else {}
    if container is None:
        raise InvalidRequest("No selector takes the marked rows and nothing else. Mark a value in another row too.")
    columns: dict[str, Column] = {}
    for one in wanted:
        found = list(_columns_for(page, rows, one))
        if marks and not found:
            raise InvalidRequest(f"The mark on {quoted(readable_text(one.node))} gives no value. Mark its text alone.")
        for column in found:
            columns.setdefault(repr(column.extract), column)
    written = {"kind": "html", **{key: value for key, value in container.items() if value}}
    return Reading(written, list(columns.values())) if columns else None


def _without_made_up_names(root: Element) -> Element:
    """So that no selector leans on them. One that is found without them means the same with them."""
    for node in root.iter("*"):
        for attribute in ("class", "id"):
            if names := node.get(attribute):
                node.set(attribute, " ".join(name for name in names.split() if not re.search(MADE_UP, name)))
    return root


def _row_of(node: Element, rows: Sequence[Element]) -> Element | None:
    line = {node, *node.iterancestors()}
    return next((row for row in rows if row in line), None)


def _rows_around(page: Page, blocks: list[list[Element]], wanted: list[_Wanted]) -> list[Element]:
    """The list that has the most marks, in the fewest and smallest rows. None if the page is one record."""

    def fitness(rows: list[Element]) -> tuple[int, int, bool, int, int]:
        homes = [
            row
            for one in wanted
            if (row := _row_of(one.node, rows)) is not None and _repeats(page, one.node, row, rows)
        ]
        depth = len(list(rows[0].iterancestors()))
        is_record = len(list(leaf_texts(homes[0]))) > 1 or rows[0].tag in ("li", "tr", "article") if homes else False
        return len(homes), -len(set(homes)), is_record, depth, len(rows)

    best = max(blocks, key=fitness, default=[])
    return best if best and fitness(best)[0] else []


def _repeats(page: Page, node: Element, row: Element, rows: list[Element]) -> bool:
    """Whether the other rows have its like. In a list of facts, each has a label of its own and is another field."""
    twins = [(other, twin) for other, twin in zip(rows, _twins(node, row, rows), strict=True) if twin is not None]
    if len(twins) < max(2, len(rows) / 4) and not page.headers.over(node, row).text:
        return False
    if page.headers.over(node, row).text:
        return True
    scopes = (other if twin is not other else page.root for other, twin in twins[:20])
    labels = [page.labels_at(twin, scope)[1] for (_, twin), scope in zip(twins, scopes, strict=False)]
    names = [label.text for label in labels if label.firmness > 1]
    is_labelled = len(names) == len(labels) and len(set(names)) == len(names)
    return not is_labelled and not (node is row and row.tag in ("p", "dd", "dt") and not classes_of(row))


def _twins(node: Element, row: Element, rows: list[Element]) -> Iterator[Element | None]:
    path, markup = path_to(node, row), markup_of(node)
    for other in rows:
        alike = [inner for inner in other.iter(node.tag) if markup_of(inner) == markup]
        in_place = next((inner for inner in alike if path_to(inner, other) == path), None)
        yield alike[0] if in_place is None and alike and classes_of(node) else in_place


def _main_list(blocks: list[list[Element]]) -> list[Element]:
    def weight(rows: list[Element]) -> tuple[bool, bool, int, int]:
        is_made_for_it = rows[0].tag in ("tr", "li", "article") or len(rows) > 2
        return rows[0].tag == "tr", is_made_for_it, sum(len(list(leaf_texts(row))) for row in rows), -len(rows)

    shown = [rows for rows in blocks if all(one.get(HIDDEN) is None for one in (rows[0], *rows[0].iterancestors()))]
    content = [rows for rows in shown if not is_aside(rows[0]) and next(rows[0].iter("input", "select"), None) is None]
    return max(content, key=weight, default=[])


def _values_in(page: Page, rows: list[Element]) -> Iterator[_Wanted]:
    if rows and rows[0].tag == "tr":
        nodes = list(rows[0].iterchildren("td", "th"))
    else:
        candidates = rows[0].iter("*") if rows else page.root.iter("h1", "dd")
        nodes = [
            node for node in candidates if (node.text or "").strip() and node.tag not in ("button", "script", "style")
        ]
    return map(_Wanted, nodes[:_MOST_UNMARKED])


def _columns_for(page: Page, rows: list[Element], wanted: _Wanted) -> Iterator[Column]:
    """A link gives its text and its address, and an image its address."""
    node = wanted.node
    link = next((one for one in (node, *node.iterancestors("a")) if one.tag == "a" and one.get("href")), None)
    own = _column(page, rows, node, "src" if node.tag == "img" else None, wanted.name)
    yield from [own] if own else []
    if link is not None and not link.get("href", "").startswith(("#", "javascript:")):
        name = "url" if own and own.label in ("name", "title") else f"{own.label} url" if own else wanted.name
        yield from filter(None, [_column(page, rows, link, "href", name)])


def _column(page: Page, rows: list[Element], node: Element, attr: str | None, name: str | None) -> Column | None:
    row = _row_of(node, rows)
    scopes = [page.root] if row is None else rows
    for seen in _sightings(page, scopes, page.root if row is None else row, node, attr):
        if seen.look.label in (readable_text(title) for title in page.root.iter("h1", "h2")) and classes_of(node):
            # The title of a record stands before its first value, and is no label of it.
            seen.look.label, seen.look.aliases, seen.look.firmness = "", [], Firmness.WEAK
        extracts = field_extracts(page, scopes, seen)
        if extract := next(filter(None, map(_from_any_row, extracts)) if rows and row is None else extracts, None):
            extract = {"strategy": extract["strategy"]} | dict(
                sorted(extract.items(), key=lambda pair: pair[0] == "attr")
            )
            return Column(name or _name_for(node, seen), extract, list(seen.values), is_address=attr is not None)
    return None


def _sightings(page: Page, rows: list[Element], row: Element, node: Element, attr: str | None) -> list[Sighting]:
    """The columns that have the node's value in its place: those with a label first, then the fullest."""
    index, value = rows.index(row), value_of(node, attr)
    line = {node, *node.iterancestors(), *node.iterdescendants()}
    twins = [node] if row is page.root else list(_twins(node, row, rows))
    own = page.sight(rows, twins, [None if twin is None else value_of(twin, attr) for twin in twins], attr)
    others = [] if row is page.root else columns_of(page, rows, {attr} if attr else set())
    found = [
        seen for seen in others if seen.attr == attr and seen.values[index] == value and seen.places[index] in line
    ]
    found += [own] if any(own.values) else []
    return sorted(
        found,
        key=lambda seen: (bool(seen.other_label), not seen.look.firmness, seen is not own and not seen.look.firmness),
    )


def _from_any_row(extract: dict[str, Any]) -> dict[str, Any] | None:
    """A value outside the list, such as its date, goes into every row."""
    if extract["strategy"] == "text_anchor":
        return None
    path = css_to_xpath(extract["selector"]) if extract["strategy"] == "css" else extract["selector"]
    start = "//" if path.startswith(("descendant-or-self::", ".//")) else "/html/"
    return extract | {"strategy": "xpath", "selector": start + re.sub(r"^descendant-or-self::|^\.//", "", path)}


def _name_for(node: Element, seen: Sighting) -> str:
    if seen.look.firmness:
        return seen.look.label
    own = node.get("itemprop") or node.get("data-field") or node.get("id") or max(classes_of(node), key=len, default="")
    by_tag = {"a": "name", "img": "image", "time": "time", **dict.fromkeys(HEADINGS, "title")}
    return own or by_tag.get(str(node.tag), "value")

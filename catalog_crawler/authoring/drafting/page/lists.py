"""A page's tables and repeating blocks, and the container that reads each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from catalog_crawler.authoring.drafting.page.selecting import names_of, tag_of
from catalog_crawler.authoring.drafting.page.tables import grid_of
from catalog_crawler.authoring.frailty import frailty, is_about_looks
from catalog_crawler.healing.blocks import repeating_blocks
from catalog_crawler.healing.locators import row_containers
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import is_label, leaf_texts
from catalog_crawler.reading.containers.html import rows_in
from catalog_crawler.reading.containers.html_labels import ASIDES, headings_over
from catalog_crawler.reading.containers.markup import Element, select, select_css
from catalog_crawler.spec.containers import Html

_SAMPLED = 60
_MOST_TEXTS_IN_A_BLOCK = 40
_FURNITURE = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|menubar|breadcrumbs?|pagination|pager|sidebar|footer|contentinfo"
    r"|complementary|cookies?|share|social|related|comments?|commentlist|tablist)(?:$|[\s_-])",
    re.IGNORECASE,
)


@dataclass
class Listing:
    page: Page
    rows: list[Element]

    @cached_property
    def table(self) -> Element | None:
        return next(self.rows[0].iterancestors("table"), None) if self.rows[0].tag == "tr" else None

    @cached_property
    def header(self) -> list[str]:
        labels = grid_of(self.page, self.rows[0]).labels
        return labels if any(labels) else []

    @property
    def heading(self) -> str:
        return next(headings_over(self.rows[0]), "")

    def sample(self, *including: Element) -> list[Element]:
        """Selectors are chosen on these: the first rows, and others from all along the list."""
        chosen = {*self.rows[: _SAMPLED // 2], *self.rows[:: 2 * len(self.rows) // _SAMPLED + 1], *including}
        return [row for row in self.rows if row in chosen]

    @cached_property
    def is_pairs(self) -> bool:
        """Each row is a label and its value, so together they are one record."""
        if self.header:
            return False
        texts = [list(islice(leaf_texts(row), 6)) for row in self.rows[:_SAMPLED]]
        firsts = [parts[0] for parts in texts if parts]
        marked = sum(
            parts[0].endswith(":")
            or (len(row.findall("th")) == len(row.findall("td")) == 1)
            or any(n.tag == "dt" or "label" in n.get("class", "") for n in islice(row.iter("*"), 1, 3))
            for row, parts in zip(self.rows, texts, strict=False)
            if parts and is_label(parts[0])
        )
        return marked > 0.6 * len(texts) and len(set(firsts)) > 0.6 * len(firsts)

    @property
    def is_layout(self) -> bool:
        """Its blocks hold tables, lists or much text, and so are parts of the page rather than records."""
        rows = self.rows[:_SAMPLED]
        has_table = any(
            select(row, "descendant-or-self::tr[th[2] or count(td) > 2]/following-sibling::tr[1]") and row.tag != "tr"
            for row in rows
        )
        sizes = sorted(len(list(islice(leaf_texts(row), 4 * _MOST_TEXTS_IN_A_BLOCK))) for row in rows)
        is_uneven = sizes[-1] > max(_MOST_TEXTS_IN_A_BLOCK, 3 * sizes[(len(sizes) - 1) // 2])
        return not self.header and (has_table or is_uneven or sizes[len(sizes) // 2] > _MOST_TEXTS_IN_A_BLOCK)

    def containers(self) -> Iterator[dict[str, Any]]:
        """By selector, the best anchored first. One may match other blocks too, such as a header row."""
        wanted, headers = self.rows, self.page.headers
        for selector in self._named_rows():
            if [row for row in select_css(self.page.root, selector) if not headers.is_header(row)] == wanted:
                yield {"kind": "html", "rows": selector}
        found = list(islice(row_containers(self.page, wanted), 12))
        for written in sorted(found, key=lambda written: (self._extra(written) > 0, frailty(written["rows"]))):
            yield {"kind": "html"} | {key: value for key, value in written.items() if value}

    def _extra(self, written: dict[str, Any]) -> int:
        matched = rows_in(self.page.root, Html(kind="html", rows=written["rows"], section=written["section"]))
        return sum(not self.page.headers.is_header(row) for row in matched) - len(self.rows)

    def _named_rows(self) -> Iterator[str]:
        row, tag = self.rows[0], tag_of(self.rows[0])
        kind = re.search(r"/\w+$", row.get("itemtype", ""))
        own = [f'[itemtype$="{kind[0]}"]'] if kind else []
        own += [f"{tag}{name}" for name in names_of(row) if not is_about_looks(name[1:])]
        outers = [name for outer in islice(row.iterancestors(), 6) for name in names_of(outer)[:2]]
        cells = "tr:has(td)" if tag == "tr" else tag
        options = [*own, *(f"{outer} {inner}" for outer in outers for inner in own)]
        options += [f"{outer} {joint}{cells}" for outer in outers for joint in ("> ", "")]
        options += [f"{outer} tbody tr" for outer in outers if tag == "tr"]
        # With no name of its own, a row is known by what it has in it.
        marks = [name for inner in islice(row.iterdescendants("*"), 12) for name in names_of(inner)[:1]]
        options += [f"{tag}:has({mark})" for mark in marks if mark[0] == "."]
        return (option for option in options if not frailty(option))


def listings(page: Page) -> list[Listing]:
    found = (rows for rows in repeating_blocks(page, 1) if rows and rows[0].tag not in ("head", "body"))
    return [Listing(page, rows) for rows in found]


def is_furniture(node: Element) -> bool:
    """Whether it is part of what surrounds a page's content: menus, sidebars, comments."""
    for part in (node, *node.iterancestors()):
        if part.tag in ("main", "body") or part.get("role") == "main":
            return False
        parent = part.getparent()
        if part.tag in ASIDES or (part.tag == "header" and parent is not None and parent.tag == "body"):
            return True
        names = " ".join(part.get(name, "") for name in ("class", "id", "role"))
        # A wrapper of the whole page may be called `has-sidebar`.
        if _FURNITURE.search(names) and next(part.iter("h1", "main", "table"), None) is None:
            return True
    return False

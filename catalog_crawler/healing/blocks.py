"""The repeating blocks of a page, any of which may be the rows."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice
from statistics import median

from catalog_crawler.healing.page import Page
from catalog_crawler.healing.strays import strays_among
from catalog_crawler.healing.surroundings import children, is_unseen, leaf_texts, markup_of
from catalog_crawler.reading.containers.html_labels import headings_of
from catalog_crawler.reading.containers.markup import UNSEEN_TAGS, Element

_MOST_TEXTS_IN_A_ROW = 120
_NOT_ROWS = UNSEEN_TAGS | {"td", "th", "option", "br", "meta", "link", "path", "tbody", "thead"}


def repeating_blocks(page: Page, least_texts: int) -> Iterator[list[Element]]:
    groups: dict[Hashable, list[Element]] = {}
    for node in page.root.iter("*"):
        if node.tag not in _NOT_ROWS and (len(node) or least_texts == 1):
            groups.setdefault((node.tag, _lineage(node, page)), []).append(node)
    offered: set[tuple[Element, ...]] = set()
    for group in groups.values():
        for rows in _variants(page, group, least_texts):
            # A lone block is as likely to be the whole list as one row of it; only a table says which.
            if (len(rows) > 1 or (rows and rows[0].tag == "tr")) and tuple(rows) not in offered:
                offered.add(tuple(rows))
                yield rows


def _lineage(node: Element, page: Page) -> Hashable:
    """Rows of like lists belong together, wherever those lists stand."""
    ancestors = list(node.iterancestors())
    table = next((ancestor for ancestor in ancestors if ancestor.tag == "table"), None) if node.tag == "tr" else None
    if table is not None:
        return ancestors[0].tag == "tfoot", tuple(page.headers.of_table(table)[0]) or (markup_of(table), len(ancestors))
    return len(ancestors), *map(markup_of, ancestors[:2])


def _variants(page: Page, group: list[Element], least_texts: int) -> Iterator[list[Element]]:
    if len(group) < 2 and group[0].tag != "tr":
        return
    sizes = {row: len(list(islice(leaf_texts(row), _MOST_TEXTS_IN_A_ROW + 1))) for row in group}
    rows = [row for row in group if sizes[row]]
    if not rows or not least_texts <= (usual := median(sizes[row] for row in rows)) <= _MOST_TEXTS_IN_A_ROW:
        return
    rows = [row for row in rows if not page.headers.is_header(row) and not is_unseen(row)]
    strays = strays_among(rows) if rows else {}
    rows = [row for row in rows if row not in strays]
    if not rows:
        return
    markup = Counter(map(markup_of, rows)).most_common(1)[0][0]
    width = Counter(len(children(row)) for row in rows).most_common(1)[0][0]
    # Separators and subheadings are slight, and built otherwise.
    slight = {row for row in rows if sizes[row] <= usual / 2}
    rows = [
        r for r in rows if r not in slight or (len(children(r)) == width if r.tag == "tr" else markup_of(r) == markup)
    ]
    for chosen in (rows, [row for row in rows if markup_of(row) == markup]):
        yield chosen
        headings = headings_of(chosen)
        for wanted in dict.fromkeys(headings) if 1 < len(set(headings)) <= 12 else ():
            yield [row for row, heading in zip(chosen, headings, strict=True) if heading == wanted]

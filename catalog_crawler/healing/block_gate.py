"""The gate for the rows themselves: are these all of the list, and only that list?"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from catalog_crawler.healing.baseline import BlockLook
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import classes_of, is_label, leaf_texts, markup_of
from catalog_crawler.healing.values import FIGURES, family_of
from catalog_crawler.healing.wording import units_of
from catalog_crawler.reading.containers.html_labels import headings_of, headings_over, undated
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.spec.errors import listed, quoted

_MOST_NEIGHBOURS = 400
# A selector with one of these leaves rows out on purpose.
_CHOOSES = re.compile(r":(?:not|has|contains|nth|first|last)")


@dataclass
class Block:
    look: BlockLook
    missed: list[Element]
    # All the headings over the first row: a banner may have come between it and its own.
    above: list[str]
    # Whether rows of different lists start alike, as the same things at different times do.
    repeats_rows: bool


def sight_block(page: Page, rows: list[Element], selector: str | None) -> Block:
    missed = [] if selector and _CHOOSES.search(selector) else _look_alikes(page, rows)
    look = BlockLook(
        markup=f"{markup_of(_list_of(rows[0]))} > {markup_of(rows[0])}",
        headings=list(dict.fromkeys(headings_of(rows))),
        lists=len({holder for row in rows if (holder := _list_of(row)) is not None and holder.tag != "div"}) or 1,
        passed_over=sorted({markup_of(element) for element in missed}),
        labels=labels_in(page, rows),
    )
    starts = {(_list_of(row), next(leaf_texts(row), "")) for row in rows} if look.lists > 1 else set()
    above = [undated(text) for text in islice(headings_over(rows[0]), 3)]
    return Block(look, missed, above, len({text for _, text in starts}) < len(starts))


def labels_in(page: Page, rows: list[Element]) -> list[str]:
    """Column headers, and the short texts that every row repeats."""
    table = next(rows[0].iterancestors("table"), None) if rows[0].tag == "tr" else None
    labels = [] if table is None else list(page.headers.of_table(table)[0])
    cells = [page.headers.over(cell, rows[-1]).text for cell in rows[-1].iterchildren("*")]
    repeated = set.intersection(*(set(leaf_texts(row)) for row in rows[:10])) if len(rows) > 2 and not labels else set()
    return sorted({text.rstrip(": ") for text in (*labels, *cells, *repeated) if text and is_label(text)})


def block_fault(was: BlockLook, block: Block, *, has_known_rows: bool, is_redesign: bool = False) -> str | None:
    now = block.look
    assert now.headings is not None
    if missed := [element for element in block.missed if markup_of(element) not in was.passed_over]:
        example = quoted(" ".join(leaf_texts(missed[0])))
        return f"{len(missed)} more blocks beside the rows look like records, such as {example}"
    was_one_list = was.lists == 1 and was.headings is not None and len(was.headings) == 1
    if was.headings and was_one_list and len(now.headings) > 1:
        headings = listed([quoted(heading) for heading in now.headings])
        return f"the rows stood under {quoted(was.headings[0])} alone, and now stand under {headings}"
    # A second list may be an older one. Several that share no row, in a new design, are one list in parts.
    is_in_parts = is_redesign and now.lists > 2 and not block.repeats_rows
    if was_one_list and now.lists > 1 and not is_in_parts:
        return f"the rows were one list and are now {now.lists}, and nothing shows that they are all current"
    if not was.headings or set(now.headings) & set(was.headings) or set(block.above) & set(was.headings):
        return None
    old, new = was.headings[0], now.headings[0]
    if units_of(old) and units_of(new) and units_of(old) != units_of(new):
        return f"the unit in the heading changed: it was {quoted(old)} and is {quoted(new)}"
    # In a new design the heading is likely to be new too. In the old one it is another list in this one's place.
    is_same_design = not is_redesign or (now.markup, now.labels) == (was.markup, was.labels)
    if len(was.headings) == 1 and old and new and is_same_design and not has_known_rows:
        return f"the heading over the rows was {quoted(old)} and is now {quoted(new)}"
    return None


def may_be_left_out_on_purpose(block: Block, row: Element, selector: str) -> bool:
    """Rows of the same make but another state, such as `plant closed` beside `plant open`, may be unwanted."""
    return any("=" in selector or set(classes_of(element)) & set(classes_of(row)) for element in block.missed)


def _list_of(row: Element) -> Element | None:
    return next(row.iterancestors("table"), None) if row.tag == "tr" else row.getparent()


def _look_alikes(page: Page, rows: list[Element]) -> list[Element]:
    """Neighbours of the rows that hold the same kinds of value as every one of them does."""
    taken = set(rows)
    holders = dict.fromkeys(row.getparent() for row in rows)
    others = (e for holder in holders if holder is not None for e in holder.iterchildren("*") if e not in taken)
    if not (neighbours := list(islice(others, _MOST_NEIGHBOURS))):
        return []
    kinds = [_kinds(row) for row in rows[:30]]
    always, most = kinds[0].copy(), max(sum(found.values()) for found in kinds)
    for found in kinds:
        always &= found

    def is_alike(element: Element) -> bool:
        found = _kinds(element)
        is_comparable = element.tag == rows[0].tag or sum(always.values()) > 2
        if not always or not is_comparable or page.headers.is_header(element) or taken & set(element.iter()):
            return False
        return not always - found and sum(found.values()) <= 1.5 * most + 2

    return list(filter(is_alike, neighbours))


def _kinds(element: Element) -> Counter[str]:
    return Counter("figure" if (family := family_of(text)) in FIGURES else family for text in leaf_texts(element))

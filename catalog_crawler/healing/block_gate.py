"""The gate for the rows themselves: are these all of the list, and only that list?"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from catalog_crawler.healing.baseline import BlockLook
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.strays import is_folded, strays_among
from catalog_crawler.healing.surroundings import classes_of, is_aside, is_label, is_unseen, leaf_texts, markup_of
from catalog_crawler.healing.values import FIGURES, family_of
from catalog_crawler.healing.wording import units_of
from catalog_crawler.reading.containers.html_labels import headings_of, headings_over, undated
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.spec.errors import listed, quoted

_MOST_NEIGHBOURS = 400
# A selector with one of these leaves rows out on purpose.
_CHOOSES = re.compile(r":(?:not|has|contains|nth|first|last)")
_COUNT = re.compile(r"[:(,–—-]\s*\d{1,3}(?:,\d{3})* \w+\)?$")
# Lists whose lengths differ by less than this factor are about as long.
_ABOUT = 1.25


@dataclass
class Block:
    look: BlockLook
    missed: list[Element]
    # All the headings over the first row: a banner may have come between it and its own.
    above: list[str]
    # Whether rows of different lists start alike, as the same things at different times do.
    repeats_rows: bool
    # The rest is known only where selectors found the rows.
    page: Page | None = None
    rows: list[Element] = field(default_factory=list)
    strays: dict[Element, str] = field(default_factory=dict)
    # The rows by the list that each stands in.
    parts: dict[Element | None, list[Element]] = field(default_factory=dict)

    @cached_property
    def elsewhere(self) -> dict[Element, str]:
        """Blocks like the rows anywhere else on the page, each with its heading."""
        if self.page is None:
            return {}
        around = {inner for row in self.rows for inner in row.iter(row.tag)}
        others = islice((e for e in self.page.root.iter(self.rows[0].tag) if e not in around), _MOST_NEIGHBOURS)
        alike = [e for e in _alike(self.page, self.rows, list(others)) if not is_unseen(e) and not is_aside(e)]
        return dict(zip(alike, headings_of(alike), strict=True))


def sight_block(page: Page, rows: list[Element], selector: str | None) -> Block:
    strays = strays_among(rows)
    missed = [] if selector and _CHOOSES.search(selector) else _missed(page, rows)
    parts: dict[Element | None, list[Element]] = {}
    for row in rows:
        parts.setdefault(_list_of(row), []).append(row)
    look = BlockLook(
        markup=f"{markup_of(_list_of(rows[0]))} > {markup_of(rows[0])}",
        headings=list(dict.fromkeys(headings_of(rows))),
        lists=len(parts),
        passed_over=sorted({markup_of(element) for element in missed}),
        labels=labels_in(page, rows),
        rows=len(rows),
        strays=sorted(set(strays.values())),
    )
    above = [undated(text) for full in islice(headings_over(rows[0]), 3) for text in (full, _COUNT.sub("", full))]
    starts = [{next(leaf_texts(row), "") for row in part} for part in parts.values()] if len(parts) > 1 else [set()]
    repeats_rows = len(set().union(*starts)) < sum(map(len, starts)) and max(map(len, starts)) > 1
    return Block(look, missed, above, repeats_rows, page, rows, strays, parts)


def labels_in(page: Page, rows: list[Element]) -> list[str]:
    """Column headers, and the short texts that every row repeats."""
    table = next(rows[0].iterancestors("table"), None) if rows[0].tag == "tr" else None
    labels = [] if table is None else list(page.headers.of_table(table)[0])
    cells = [page.headers.over(cell, rows[-1]).text for cell in rows[-1].iterchildren("*")]
    repeated = set.intersection(*(set(leaf_texts(row)) for row in rows[:10])) if len(rows) > 2 and not labels else set()
    return sorted({text.rstrip(": ") for text in (*labels, *cells, *repeated) if text and is_label(text)})


def block_fault(was: BlockLook, block: Block, *, has_known_rows: bool, is_redesign: bool = False) -> str | None:
    return (
        _rows_missed(was, block, is_redesign)
        or _strays_taken(was, block)
        or _second_list(was, block, is_redesign)
        or _other_heading(was, block, has_known_rows, is_redesign)
    )


def is_beyond_repair(block: Block, selector: str) -> bool:
    """Rows of the same make but another state, such as `plant closed` beside `plant open`, may be unwanted."""
    classes = set(classes_of(block.rows[0]))
    may_be_unwanted = any("=" in selector or classes.intersection(classes_of(element)) for element in block.missed)
    return may_be_unwanted or is_folded(block.rows, block.strays)


def _rows_missed(was: BlockLook, block: Block, is_redesign: bool) -> str | None:
    missed = [element for element in block.missed if markup_of(element) not in was.passed_over]
    if not missed and not is_redesign and not was.passed_over and len(block.rows) < was.rows / _ABOUT:
        # A shorter list is normal, but not when the rest of it stands nearby.
        rest = [element for element, heading in block.elsewhere.items() if heading in (block.look.headings or ())]
        if was.rows / _ABOUT <= len(block.rows) + len(rest) <= was.rows * _ABOUT:
            missed = rest
    if missed:
        return f"{len(missed)} more blocks beside the rows look like records, such as {_shown(missed[0])}"
    return None


def _strays_taken(was: BlockLook, block: Block) -> str | None:
    for row, reason in block.strays.items():
        if reason not in was.strays:
            return f"a block that is taken for a row {reason}: {_shown(row)}"
    return None


def _second_list(was: BlockLook, block: Block, is_redesign: bool) -> str | None:
    now = block.look
    if not was.headings or len(was.headings) > 1 or not now.headings:
        return None
    is_one_list = was.lists == 1 or _is_layout(block)
    if len(now.headings) > 1 and is_one_list:
        headings = listed([quoted(heading) for heading in now.headings])
        return f"the rows stood under {quoted(was.headings[0])} alone, and now stand under {headings}"
    if was.lists == 1 and now.lists > 1 and not _is_in_parts(was, block, is_redesign):
        return f"the rows were one list and are now {now.lists}, and nothing shows that they are all current"
    return None


def _is_layout(block: Block) -> bool:
    return bool(block.parts) and all(holder is not None and holder.tag == "div" for holder in block.parts)


def _is_in_parts(was: BlockLook, block: Block, is_redesign: bool) -> bool:
    """A second list may be an older one. Parts of one list share no row, and are many or add up to it."""
    sizes = [len(rows) for rows in block.parts.values()]
    if _is_layout(block) and (len(sizes) > 2 or max(sizes) == 1):
        return True
    if block.repeats_rows:
        return False
    is_split_evenly = max(sizes) - min(sizes) <= 1 and sum(sizes) <= was.rows * _ABOUT
    return is_split_evenly or (is_redesign and (len(sizes) > 2 or _is_layout(block)))


def _other_heading(was: BlockLook, block: Block, has_known_rows: bool, is_redesign: bool) -> str | None:
    now = block.look
    if not was.headings or not now.headings or set(now.headings) & set(was.headings):
        return None
    old, new = was.headings[0], now.headings[0]
    if old and old in block.elsewhere.values():
        return f"the rows stand under {quoted(new)}, and others like them under {quoted(old)}"
    if set(block.above) & set(was.headings):
        return None
    if units_of(old) and units_of(new) and units_of(old) != units_of(new):
        return f"the unit in the heading changed: it was {quoted(old)} and is {quoted(new)}"
    # In a new design the heading is likely to be new too. In the old one it is another list in this one's place.
    is_same_design = not is_redesign or (now.markup, now.labels) == (was.markup, was.labels)
    if len(was.headings) == 1 and old and new and is_same_design and not has_known_rows:
        return f"the heading over the rows was {quoted(old)} and is now {quoted(new)}"
    return None


def _shown(row: Element) -> str:
    return quoted(" ".join(leaf_texts(row)))


def _list_of(row: Element) -> Element | None:
    return next(row.iterancestors("table"), None) if row.tag == "tr" else row.getparent()


def _missed(page: Page, rows: list[Element]) -> list[Element]:
    taken = set(rows)
    holders = dict.fromkeys(row.getparent() for row in rows)
    others = [e for holder in holders if holder is not None for e in holder.iterchildren("*") if e not in taken]
    # Cells whose <tr> was never opened are a row to a reader, yet no selector for rows can take them.
    loose = [e for e in others if e.tag == "td" and any(leaf_texts(e))] if rows[0].tag == "tr" else []
    if not (alike := _alike(page, rows, others[:_MOST_NEIGHBOURS])):
        return loose
    strays = strays_among([*rows, *alike])
    return [element for element in alike if element not in strays] + loose


def _alike(page: Page, rows: list[Element], others: list[Element]) -> list[Element]:
    """Those that hold the same kinds of value as every one of the rows does."""
    if not others:
        return []
    taken = set(rows)
    kinds = [_kinds(row) for row in rows[:30]]
    always, most = kinds[0].copy(), max(sum(found.values()) for found in kinds)
    for found in kinds:
        always &= found

    def is_alike(element: Element) -> bool:
        is_comparable = element.tag == rows[0].tag or sum(always.values()) > 2
        if not always or not is_comparable or page.headers.is_header(element) or taken & set(element.iter()):
            return False
        found = _kinds(element)
        return not always - found and sum(found.values()) <= 1.5 * most + 2

    return list(filter(is_alike, others))


def _kinds(element: Element) -> Counter[str]:
    return Counter("figure" if (family := family_of(text)) in FIGURES else family for text in leaf_texts(element))

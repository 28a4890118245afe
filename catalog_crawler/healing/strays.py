"""Blocks among the rows that are not records: hidden ones, teasers, subheadings and totals."""

import re
from collections import Counter
from collections.abc import Iterator

from catalog_crawler.healing.surroundings import children, is_aside, is_unseen, leaf_texts, markup_of
from catalog_crawler.healing.values import as_number, essence
from catalog_crawler.reading.containers.markup import Element

HIDDEN, ASIDE, SLIGHT, TOTAL = "is hidden", "stands in a sidebar", "is built otherwise and nearly empty", "is a total"
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?", re.IGNORECASE)
_FEWEST_TO_ADD_UP = 3


def strays_among(rows: list[Element]) -> dict[Element, str]:
    """Each with what sets it apart. What all rows share sets none apart."""
    strays: dict[Element, str] = {}
    for reason, found in (
        (TOTAL, list(_totals(rows))),
        (SLIGHT, list(_slight(rows))),
        (ASIDE, list(filter(is_aside, rows))),
        (HIDDEN, list(filter(is_unseen, rows))),
    ):
        if len(found) < len(rows):
            strays |= dict.fromkeys(found, reason)
    return strays


def is_folded(rows: list[Element], strays: dict[Element, str]) -> bool:
    """Hidden rows at the end of a list may be the rest of it, behind a button."""
    ends_hidden = len(rows) > 2 and strays.get(rows[-1]) == strays.get(rows[-2]) == HIDDEN
    holder = rows[-1].getparent()
    return ends_hidden and any(row.getparent() is holder and row not in strays for row in rows)


def is_called_total(text: str) -> bool:
    return _TOTAL.fullmatch(text) is not None


def _slight(rows: list[Element]) -> Iterator[Element]:
    builds = [(markup_of(row), len(children(row))) for row in rows]
    usual_markup, usual_width = usual = Counter(builds).most_common(1)[0][0]
    usual_size = len(list(leaf_texts(rows[builds.index(usual)])))
    for row, (markup, width) in zip(rows, builds, strict=True):
        if row.tag == "tr":
            is_slight = width == 1 < usual_width
        elif markup != usual_markup:
            texts = list(leaf_texts(row))
            is_slight = len(texts) <= usual_size / 2 and not re.search(r"\d", "".join(texts))
        else:
            is_slight = False
        if is_slight and any(leaf_texts(row)):
            yield row


def _totals(rows: list[Element]) -> Iterator[Element]:
    for row in rows:
        # Where every row starts so, it is a label.
        if is_called_total(next(leaf_texts(row), "")):
            yield row
    if len(rows) > _FEWEST_TO_ADD_UP and rows[-1].tag == "tr" and _adds_up(rows[-1], rows[:-1]):
        yield rows[-1]


def _adds_up(last: Element, others: list[Element]) -> bool:
    """Small figures add up by chance, so it takes four digits."""
    for column, total in enumerate(_figures(last)):
        if total is None or len(f"{total:g}".replace(".", "")) < 4:
            continue
        parts = [figures[column] if column < len(figures) else None for figures in map(_figures, others)]
        amounts = [part for part in parts if part]
        if len(amounts) >= _FEWEST_TO_ADD_UP and abs(sum(amounts) - total) < 1e-6:
            return True
    return False


def _figures(row: Element) -> list[float | None]:
    """From the right, since a total's label often spans the first columns."""
    return [as_number(essence(" ".join(leaf_texts(cell)))) for cell in reversed(children(row))]

"""Which record of a list an element belongs to."""

import re
from collections.abc import Sequence

from catalog_crawler.browser.found import Found
from catalog_crawler.crawling.flows.scope import Record


def pair(
    elements: Sequence[Found], indexes: Sequence[int | None], records: Sequence[Record]
) -> dict[int, Record | None]:
    """By each element's index: its record, or None if nothing proves one. It lacks those whose row is no record.

    `indexes` are of the rows that hold the elements, where a record's position follows from that.
    """
    by_position, paired = {record.position: record for record in records}, {}
    for order, (element, index) in enumerate(zip(elements, indexes, strict=True)):
        if index is None:
            in_order = records[order] if len(records) == len(elements) else None
            paired[element.index] = _by_values(element, records, in_order)
        elif record := by_position.get(index + 1):
            # After a repair, the rows that were read may be others than those that the entry declares.
            paired[element.index] = record if _agreement(element, record) else _by_values(element, records, record)
    return paired


def _by_values(element: Found, records: Sequence[Record], likeliest: Record | None) -> Record | None:
    if likeliest and _agreement(element, likeliest) == sum(map(len, filter(None, likeliest.values.values()))):
        return likeliest
    scores = [_agreement(element, record) for record in records]
    most = max(scores, default=0)
    best = [record for record, score in zip(records, scores, strict=True) if score == most]
    if any(record is likeliest for record in best):
        return likeliest if most or any(index is not None for index in element.rows) else None
    return best[0] if most and len(best) == 1 else None


def _agreement(element: Found, record: Record) -> int:
    """How many characters of the record's values the element's row shows, or its link has."""
    shown = f"{element.surroundings} {element.link or ''}"
    values = (value for value in record.values.values() if value and value in shown)
    return sum(len(value) for value in values if re.search(rf"(?<!\w){re.escape(value)}(?!\w)", shown))

"""Follows one spot through all the rows, by the best anchored selector that finds it in each."""

import re
from dataclasses import dataclass
from typing import Any

from catalog_crawler.authoring.drafting.page.selecting import options_for
from catalog_crawler.authoring.drafting.page.spots import Spot, labels_of
from catalog_crawler.authoring.drafting.page.tables import cell_under, column_of
from catalog_crawler.authoring.frailty import Frailty, frailty
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import markup_of
from catalog_crawler.healing.values import are_alike, family_of
from catalog_crawler.reading.containers.html_fields import FieldSelectors, Match, Selector, value_of
from catalog_crawler.reading.containers.html_labels import plain_label
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.spec.extract import TextAnchor


@dataclass
class Place:
    """A field on the page: how to select it, and what that gives in each row."""

    spot: Spot
    extract: Selector
    values: list[str | None]
    matches: list[Match | None]
    label: str = ""
    # It is the whole of a table's column, whose header is the label.
    is_column: bool = False
    regex: str | None = None

    @property
    def filled(self) -> int:
        return sum(map(bool, self.values))

    @property
    def frailty(self) -> Frailty:
        return frailty(self.extract.selector or "")

    @property
    def written(self) -> dict[str, Any]:
        written = self.extract.model_dump(mode="json", exclude_defaults=True)
        return {key: written[key] for key in ("strategy", "label", "selector", "attr") if key in written}


def follow(page: Page, rows: list[Element], index: int, spot: Spot) -> Place | None:
    """`spot` is in `rows[index]`. None if no selector finds it, or if its like in other rows mean other things."""
    row = rows[index]
    label = next((text for text, firmness in labels_of(page, row, spot) if firmness), "")
    column = column_of(page, row, spot.node)
    if column and not spot.attr and not spot.piece and value_of(column[1], None) == spot.text:
        cells = [cell_under(page, each, label) for each in rows]
        values = [None if cell is None else value_of(cell, None) for cell in cells]
        return Place(spot, TextAnchor(strategy="text_anchor", label=label), values, [*cells], label, is_column=True)
    best: Place | None = None
    reserve: Place | None = None
    idle_labels: set[str] = set()
    for option in options_for(page, row, spot):
        anchor = option.label if isinstance(option, TextAnchor) else None
        if anchor in idle_labels:
            continue
        selectors = FieldSelectors({"": option}, set())
        matched = selectors.matches(row, option)
        if anchor and not option.selector and not matched:
            idle_labels.add(anchor)
        if not matched or not _is_the_spot(matched[0], spot, option):
            continue
        found = selectors.read(rows)
        place = Place(spot, option, found.values[""], found.matches[""], label)
        if (best and place.filled <= best.filled) or (not anchor and _mixes_labels(page, rows, place)):
            continue
        if len({value_of(match, option.attr) for match in matched} - {None}) > 1:
            # It is right only for as long as the spot comes first, which for a bare tag is a position too.
            if not anchor and re.search(r"(?:^|[ >])[a-z]+$", option.selector or ""):
                continue
            reserve = reserve or place
        elif best is None or _finds_more(rows, place, best):
            best = place
        if best and (best.filled == len(rows) or (isinstance(best.extract, TextAnchor) and not best.extract.selector)):
            break
    if reserve and (best is None or (reserve.frailty < best.frailty and reserve.values == best.values)):
        return reserve
    return best


def _is_the_spot(match: Match, spot: Spot, option: Selector) -> bool:
    if value_of(match, option.attr) != spot.text:
        return False
    if isinstance(match, str) or match is spot.node:
        return True
    return match in spot.node.iterancestors() or spot.node in match.iterancestors()


def _mixes_labels(page: Page, rows: list[Element], place: Place) -> bool:
    """Whether it takes, in other rows, what stands under another label."""
    if not place.label or len(rows) == 1:
        return False
    for row, match, value in zip(rows, place.matches, place.values, strict=True):
        if value and match is not None and not isinstance(match, str):
            theirs = {plain_label(text) for text, firmness in labels_of(page, row, Spot(match, value)) if firmness > 1}
            if theirs and plain_label(place.label) not in theirs:
                return True
    return False


def _finds_more(rows: list[Element], wider: Place, narrow: Place) -> bool:
    """A class that only some rows have leaves gaps. But a row that lacks a field has another field in its place."""
    if wider.filled <= narrow.filled or any(a and a != b for a, b in zip(narrow.values, wider.values, strict=True)):
        return False
    extra = [(m, v) for m, v, had in zip(wider.matches, wider.values, narrow.values, strict=True) if v and not had]
    marks = {markup_of(match) for match, _ in extra if match is not None and not isinstance(match, str)}
    for row, match in zip(rows, narrow.matches, strict=True):
        if match is not None and any(
            node is not match and node.get("class") and markup_of(node) in marks for node in row.iter("*")
        ):
            return False
    alike = sum(are_alike(family_of(value), family_of(narrow.spot.text)) for _, value in extra)
    return 2 * alike >= len(extra)

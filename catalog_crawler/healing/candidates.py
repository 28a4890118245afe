"""The values that markup offers: columns across rows, or single elements on a page of one record."""

from collections.abc import Callable, Hashable, Iterator
from itertools import islice

from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import is_label, markup_of, path_to
from catalog_crawler.reading.containers.html_fields import Match, Text, value_of
from catalog_crawler.reading.containers.html_labels import plain_label
from catalog_crawler.reading.containers.markup import UNSEEN_TAGS, Element, readable_text

_MOST_NODES_IN_A_ROW = 150
_MOST_NODES_IN_A_VALUE = 30
_MOST_NODES_ON_A_PAGE = 20_000
_LEAST_FILL = 0.2


def columns_of(page: Page, rows: list[Element], attrs: set[str]) -> list[Sighting]:
    """An element belongs with those of other rows that have its place, its classes or its label."""
    columns: dict[Hashable, list[Match | None]] = {}
    for index, row in enumerate(rows):
        for match in _matches_in(row, _MOST_NODES_IN_A_ROW):
            for key in _keys(page, match, row):
                column = columns.setdefault(key, [None] * len(rows))
                column[index] = match if column[index] is None else column[index]
    found: dict[Hashable, Sighting] = {}
    texts: dict[Match, str | None] = {}
    for matches in dict.fromkeys(map(tuple, columns.values())):
        for attr in (None, *sorted(attrs)):
            values = [_value(match, attr, texts) for match in matches]
            if sum(map(bool, values)) >= max(1, _LEAST_FILL * len(rows)):
                seen = page.sight(rows, matches, values, attr)
                found.setdefault((tuple(values), seen.look.label, attr), seen)
    return [seen for seen in found.values() if not any(_is_some_rows_of(seen, other) for other in found.values())]


def _is_some_rows_of(part: Sighting, whole: Sighting) -> bool:
    """A class that only some rows have makes a column with gaps, where the label makes the whole one."""
    if not part.look.firmness or (part.look.label, part.attr) != (whole.look.label, whole.attr):
        return False
    pairs = list(zip(part.values, whole.values, strict=True))
    return part.values != whole.values and not whole.other_label and all(not a or a == b for a, b in pairs)


def elements_of(page: Page, attrs: set[str], is_of_interest: Callable[[Match, str], bool]) -> list[Sighting]:
    root, body = page.root, page.root.find("body")
    found: dict[Hashable, Sighting] = {}
    for match in _matches_in(root if body is None else body, _MOST_NODES_ON_A_PAGE):
        if (
            not isinstance(match, str)
            and len(list(islice(match.iter(), _MOST_NODES_IN_A_VALUE + 1))) > _MOST_NODES_IN_A_VALUE
        ):
            continue
        for attr in (None, *sorted(attrs)):
            if (value := _value(match, attr, {})) and is_of_interest(match, value):
                seen = page.sight([root], [match], [value], attr)
                look = seen.look
                found.setdefault((value, attr, look.label, look.tag, look.itemprop, look.is_unseen, *look.names), seen)
    return list(found.values())


def _matches_in(scope: Element, most: int) -> Iterator[Match]:
    for node in islice(scope.iter("*"), most):
        if node.tag in UNSEEN_TAGS or node.tag in ("option", "svg", "path", "button"):
            continue
        yield node
        label, colon, rest = (node.text or "").partition(":")
        if len(node) == 0 and colon and rest.strip() and label.strip() and is_label(label.strip()):
            yield Text.of(rest.strip(), node)
        elif (tail := (node.tail or "").strip().removeprefix(":").strip()) and len(node) <= 2 and node is not scope:
            text = readable_text(node)
            if text and is_label(text) and node.tag != "a":
                yield Text.of(tail, node)


def _keys(page: Page, match: Match, row: Element) -> Iterator[Hashable]:
    if isinstance(match, Text):
        yield "after", plain_label(readable_text(match.beside).partition(":")[0])
    elif not isinstance(match, str):
        yield "place", path_to(match, row)
        yield "markup", markup_of(match)
        for label in page.labels_at(match, row):
            if label.text and label.value is not None:
                yield "label", plain_label(label.text), path_to(match, label.value) if match is not label.value else ""
                yield "label and tag", plain_label(label.text), match.tag


def _value(match: Match | None, attr: str | None, texts: dict[Match, str | None]) -> str | None:
    if match is None or (attr and isinstance(match, str)):
        return None
    if attr is None and match not in texts:
        texts[match] = value_of(match, None)
    return value_of(match, attr) if attr else texts[match]

"""The places in a page, or in one of its rows, that hold a value."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from catalog_crawler.authoring.drafting.page.tables import header_over
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import is_label, label_inside
from catalog_crawler.reading.containers.markup import UNSEEN_TAGS, Element, readable_text

_MOST_NODES_IN_A_VALUE = 60
_NO_VALUES = UNSEEN_TAGS | {"select", "svg", "head"}
_NOT_DATA = ("class", "style", "role", "rel", "target", "itemprop", "itemtype", "width", "height", "colspan", "rowspan")


@dataclass(frozen=True)
class Spot:
    node: Element
    text: str
    attr: str | None = None
    # Bare text in the node: which of its texts, from 1.
    piece: int | None = None
    # The label that stands directly before bare text.
    label: str = ""


def shown_nodes(scope: Element) -> Iterator[Element]:
    pending = [scope]
    while pending:
        yield (node := pending.pop())
        pending += [child for child in node.iterchildren("*", reversed=True) if child.tag not in _NO_VALUES]


def texts_in(node: Element) -> Iterator[Spot]:
    """Its whole text, and then each bare text that stands in it beside other things."""
    is_small = next(islice(node.iter(), _MOST_NODES_IN_A_VALUE, None), None) is None
    whole = readable_text(node) if is_small else ""
    if whole:
        yield Spot(node, whole)
    pieces = [(node.text, None), *((child.tail, child) for child in node)]
    for number, (raw, before) in enumerate(((raw, before) for raw, before in pieces if (raw or "").strip()), 1):
        text = " ".join((raw or "").split())
        label, colon, rest = text.partition(":")
        beside = readable_text(before) if before is not None and isinstance(before.tag, str) and len(before) < 3 else ""
        if colon and label.strip() and rest.startswith(" ") and is_label(label.strip()):
            yield Spot(node, rest.strip(), piece=number, label=label.strip())
        elif beside and is_label(beside) and (value := text.removeprefix(":").strip()):
            yield Spot(node, value, piece=number, label=beside.rstrip(": "))
        if text != whole:
            yield Spot(node, text, piece=number)


def attributes_of(node: Element) -> Iterator[Spot]:
    for name, value in node.items():
        if name not in _NOT_DATA and 0 < len(value.strip()) < 2000:
            yield Spot(node, str(value).strip(), attr=str(name))


def labels_of(page: Page, row: Element, spot: Spot) -> list[tuple[str, int]]:
    """What the page calls the spot, each with how sure that is. The header of its column comes first."""
    before = page.labels_at(spot.node, row)[1]
    inside = label_inside(spot.text) if not spot.attr and spot.node.tag != "h1" else before
    found = [(header_over(page, row, spot.node), 2), (spot.label, 1), (before.text, before.firmness)]
    return [(text, int(firmness)) for text, firmness in [*found, (inside.text, inside.firmness)] if text.strip()]

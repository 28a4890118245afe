"""The fields of a list or of a page of one record, where no example says which are wanted."""

from collections.abc import Iterator
from itertools import islice

from catalog_crawler.authoring.drafting.page.lists import Listing, is_furniture
from catalog_crawler.authoring.drafting.page.places import Place, follow
from catalog_crawler.authoring.drafting.page.spots import Spot, labels_of, shown_nodes, texts_in
from catalog_crawler.authoring.drafting.page.tables import column_of, header_over
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import is_unseen, leaf_texts, markup_of, path_to
from catalog_crawler.reading.containers.html_labels import HEADINGS, plain_label
from catalog_crawler.reading.containers.markup import INLINE_TAGS, Element, readable_text

MOST_FIELDS = 200
_ROWS_SEARCHED = 25
_MOST_SEARCHES = 40
_MOST_SPOTS_ON_A_PAGE = 3000
_LEAST_FILL = 0.15
_LONGEST_VALUE = 300


def list_fields(listing: Listing) -> list[Place]:
    page, rows = listing.page, listing.sample()
    places: list[Place] = []
    covered: set[tuple[object, str | None]] = set()
    tried: set[tuple[object, ...]] = set()
    searches = 0
    for index, row in enumerate(rows[:_ROWS_SEARCHED]):
        for spot in islice(_spots(row, page), MOST_FIELDS):
            around = [spot.node, *islice(spot.node.iterancestors(), 3), *islice(spot.node.iter(), 4)]
            if not spot.piece and any((node, spot.attr) in covered for node in (around[:1] if spot.attr else around)):
                continue
            if spot.piece and any(place.values[index] == spot.text for place in places):
                continue
            kind = (markup_of(spot.node), path_to(spot.node, row), spot.attr, spot.label)
            is_cell = spot.node.tag in ("td", "th")
            if kind in tried or (searches >= _MOST_SEARCHES and not is_cell):
                continue
            tried.add(kind)
            searches += not is_cell
            place = follow(page, rows, index, spot)
            if place and len(places) < MOST_FIELDS and not any(_repeats(place, other) for other in places):
                places.append(place)
                covered |= {(match, spot.attr) for match in place.matches}
    labels = {plain_label(place.label) for place in places}
    return [place for place in places if _says_something(place, labels)]


def record_fields(page: Page) -> list[Place]:
    """The main heading, microdata, and whatever has a label that leaves no doubt."""
    places: dict[str, Place] = {}
    tried: set[str] = set()
    body = page.root.find("body")
    for spot in islice(_spots(page.root if body is None else body, page), _MOST_SPOTS_ON_A_PAGE):
        node = spot.node
        is_value = spot.attr in (None, "content") and len(spot.text) <= _LONGEST_VALUE and not spot.text.endswith(":")
        if not is_value or node.tag in ("dt", "th", "label") or header_over(page, page.root, node):
            continue
        label = next((text for text, firmness in labels_of(page, page.root, spot) if firmness), "")
        key = "h1" if node.tag == "h1" else plain_label(label) or node.get("itemprop", "")
        if key and key not in tried and len(tried) < 2 * _MOST_SEARCHES and not is_furniture(node):
            tried.add(key)
            if place := follow(page, [page.root], 0, spot):
                places[key] = place
    return list(places.values())


def _spots(scope: Element, page: Page) -> Iterator[Spot]:
    """Each value once: a cell, a heading or running text is one value, whatever tags it has inside."""
    whole: set[Element] = set()
    for node in shown_nodes(scope):
        if node.tag in ("button", "input", "textarea") or is_unseen(node):
            continue
        if node.getparent() in whole:
            whole.add(node)
        else:
            texts = list(texts_in(node))
            labelled = [spot for spot in texts if spot.label and spot.label in _marked_labels(node)]
            is_cell = node.tag in ("td", "th") and bool(column_of(page, scope, node))
            if is_cell or node.tag in (*HEADINGS, "dd") or (not labelled and _is_running_text(node)):
                whole.add(node)
                yield from (spot for spot in texts[:1] if not spot.piece)
            else:
                yield from labelled
        address = node.get("href", "") if node.tag == "a" else node.get("src", "") if node.tag == "img" else ""
        if address.strip() and not address.strip().startswith(("#", "javascript:", "data:")):
            yield Spot(node, address.strip(), "href" if node.tag == "a" else "src")
        if node.get("itemprop") and (content := node.get("content", "").strip()) and not readable_text(node):
            yield Spot(node, content, "content")


def _marked_labels(node: Element) -> set[str]:
    """Bare text after a link or a bold word goes on its sentence; only a colon, or its markup, makes that a label."""
    marked = {text.partition(":")[0].strip() for text in islice(leaf_texts(node), 40) if ":" in text}
    for child in node.iterchildren("*"):
        if "label" in (child.tag, *child.get("class", "").split()) or (child.tail or "").lstrip().startswith(":"):
            marked.add(readable_text(child))
    return marked


def _is_running_text(node: Element) -> bool:
    own = [text.strip() for text in (node.text, *(child.tail for child in node)) if text and text.strip()]
    is_inline = all(child.tag in INLINE_TAGS or child.tag in ("br", "img", "svg") for child in node.iterchildren("*"))
    named = sum(bool(child.get("class") or child.get("itemprop")) for child in node.iterchildren("*"))
    has_words = any(any(map(str.isalnum, text)) and not text.endswith(":") for text in own)
    return has_words and is_inline and (not named or sum(map(len, own)) > 20 or any(map(str.isdigit, "".join(own))))


def _repeats(place: Place, other: Place) -> bool:
    if place.label and other.label and place.label != other.label:
        return False
    return all(not ours or ours == theirs for ours, theirs in zip(place.values, other.values, strict=True))


def _says_something(place: Place, labels: set[str]) -> bool:
    """Labels, and wording such as "Read more", are the same in every row."""
    values = {value for value in place.values if value}
    if place.is_column:
        return True
    if place.filled < _LEAST_FILL * len(place.values) or all(plain_label(value) in labels - {""} for value in values):
        return False
    is_constant = len(values) == 1 and place.filled == len(place.values) > 1
    return not is_constant or (not place.spot.attr and (bool(place.label) or any(map(str.isdigit, place.spot.text))))

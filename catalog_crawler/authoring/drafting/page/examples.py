"""Finds fields from values that a person sees on the page."""

import math
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import urljoin

from catalog_crawler.authoring.drafting.page.lists import Listing, is_furniture
from catalog_crawler.authoring.drafting.page.parts import find_part, pattern_for, taken
from catalog_crawler.authoring.drafting.page.places import Place, follow
from catalog_crawler.authoring.drafting.page.spots import Spot, attributes_of, labels_of, shown_nodes, texts_in
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import is_teaser, is_unseen
from catalog_crawler.healing.values import as_number, essence
from catalog_crawler.healing.wording import holds_words, is_near, is_same
from catalog_crawler.reading.containers.markup import Element

_MOST_HITS = 400
_MOST_FOLLOWED = 6
_LONGEST_AROUND = 200
_FAR_BEHIND = 3.1
_MOST_NODES_IN_A_ROW = 400
WHOLE, RESPELLED, ATTRIBUTE, PART, PART_OF_ATTRIBUTE = 4.0, 3.5, 2.0, 1.5, 0.0


@dataclass(frozen=True)
class Hit:
    spot: Spot
    example: str
    # How well the text fits, less what speaks against its place.
    fit: float
    is_part: bool = False


@dataclass
class Choice:
    """The fields as one list, or the page as one record, has them."""

    listing: Listing | None
    places: dict[str, Place] = field(default_factory=dict)
    # Other places that have a field's example as well, and nothing to tell them apart.
    rivals: dict[str, Place] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)


def hits_of(page: Page, base: str, examples: Mapping[str, str]) -> dict[str, list[Hit]]:
    nodes = [*shown_nodes(page.root), *page.root.iterfind("head/meta")]
    spots = [(spot, _plain(spot.text)) for node in nodes for spot in (*texts_in(node), *attributes_of(node))]
    return {name: _hits(spots, base, " ".join(example.split())) for name, example in examples.items()}


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("\ufeff", "").split())


def _hits(spots: list[tuple[Spot, str]], base: str, example: str) -> list[Hit]:
    wanted, number = _plain(example), _number(example)
    found: list[Hit] = []
    for spot, text in spots:
        if text == wanted or (spot.attr in ("href", "src") and _address(base, spot.text) == example):
            found.append(Hit(spot, example, WHOLE - 0.2 * bool(spot.piece) if not spot.attr else ATTRIBUTE))
        elif number is not None and not spot.attr and len(text) < 30 and _number(spot.text) == number:
            found.append(Hit(spot, example, RESPELLED))
        elif wanted in text and len(text) < len(wanted) + _LONGEST_AROUND and find_part(spot.text, example):
            found.append(Hit(spot, example, PART_OF_ATTRIBUTE if spot.attr else PART, is_part=True))
    # What holds a hit has the example too, and is no second place.
    holders = {outer for hit in found if not hit.spot.attr for outer in hit.spot.node.iterancestors()}
    bare = {hit.spot.node for hit in found if hit.spot.piece and not hit.is_part}
    inner = [
        hit
        for hit in found
        if hit.spot.attr or not hit.is_part or (not hit.spot.piece and hit.spot.node not in holders | bare)
        if hit.spot.attr or hit.spot.piece or hit.spot.node not in holders
    ]
    return [_placed(hit) for hit in sorted(inner, key=lambda hit: -hit.fit)[:_MOST_HITS]]


def _number(text: str) -> float | None:
    return None if ":" in text or any(map(str.isalpha, text)) else as_number(essence(text))


def _address(base: str, link: str) -> str:
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def _placed(hit: Hit) -> Hit:
    node = hit.spot.node
    against = 2.5 * is_furniture(node) + 2 * is_unseen(node) + is_teaser(node)
    return Hit(hit.spot, hit.example, hit.fit - against, hit.is_part)


def as_record(page: Page, hits: Mapping[str, list[Hit]]) -> Choice:
    choice = Choice(None)
    # Values of one record stand together, so each is looked for near those that are beyond doubt.
    sure = [found[0].spot.node for found in hits.values() if len(found) == 1]
    options = {}
    for name, found in hits.items():
        scored = [(_score(page, page.root, name, hit) + _nearness(hit.spot.node, sure), 0, hit) for hit in found]
        options[name] = list(_followed(page, [page.root], scored))
    _assign(choice, options)
    return choice


def as_list(listing: Listing, hits: Mapping[str, list[Hit]]) -> Choice:
    choice, members = Choice(listing), set(listing.rows)
    inside = {
        name: [(row, hit) for hit in found if (row := _row_of(hit.spot.node, members)) is not None]
        for name, found in hits.items()
    }
    support: dict[Element, float] = {}
    for found in inside.values():
        for row in {row for row, _ in found}:
            support[row] = support.get(row, 0) + 1
    rows = listing.sample(*sorted(support, key=lambda row: -support[row])[:40])
    numbers, options = {row: number for number, row in enumerate(rows)}, {}
    for name, found in inside.items():
        # Examples are most often taken from one row.
        scored = [
            (_score(listing.page, row, name, hit) + 3 * support[row] / len(hits), numbers[row], hit)
            for row, hit in found
            if row in numbers
        ]
        options[name] = list(_followed(listing.page, rows, scored))
    _assign(choice, options)
    return choice


def count_inside(listing: Listing, hits: Mapping[str, list[Hit]]) -> int:
    """Of the examples. A block that holds much of the page is its layout, and no record."""
    members = set(listing.rows)
    rows = [{_row_of(hit.spot.node, members) for hit in found} for found in hits.values()]
    return sum(any(row is not None and _is_small(row) for row in found) for found in rows)


def _is_small(row: Element) -> bool:
    return next(islice(row.iter(), _MOST_NODES_IN_A_ROW, None), None) is None


def _row_of(node: Element, rows: set[Element]) -> Element | None:
    return next((part for part in (node, *node.iterancestors()) if part in rows), None)


def _score(page: Page, row: Element, name: str, hit: Hit) -> float:
    node, words = hit.spot.node, name.replace("_", " ")
    labels = labels_of(page, row, hit.spot)
    around = [node, *islice(node.iterancestors(), 2)]
    markup = " ".join(part.get(key, "") for part in around for key in ("class", "id", "itemprop")).replace("_", " ")
    said = max((3 if is_same(text, words) else 2 * is_near(text, words) for text, _ in labels), default=0)
    is_main_heading = row is page.root and any(part.tag == "h1" for part in around)
    return hit.fit + said + 1.5 * holds_words(markup, words) + 0.5 * any(f for _, f in labels) + 3 * is_main_heading


def _nearness(node: Element, others: list[Element]) -> float:
    around = set(islice(node.iterancestors(), 4))
    return float(any(other is not node and around & set(islice(other.iterancestors(), 4)) for other in others))


def _followed(page: Page, rows: list[Element], scored: list[tuple[float, int, Hit]]) -> Iterator[tuple[float, Place]]:
    covered: set[tuple[object, str | None]] = set()
    ranked, best = sorted(scored, key=lambda item: -item[0]), -math.inf
    fresh = (item for item in ranked if (item[2].spot.node, item[2].spot.attr) not in covered)
    for score, index, hit in islice(fresh, _MOST_FOLLOWED):
        if score < best - _FAR_BEHIND:
            return
        if (place := follow(page, rows, index, hit.spot)) is None:
            continue
        covered |= {(match, hit.spot.attr) for match in place.matches}
        if place.is_column:
            covered |= {(node, None) for cell in place.matches if isinstance(cell, Element) for node in cell.iter()}
        if hit.is_part and (part := find_part(hit.spot.text, hit.example)):
            if (pattern := pattern_for(part, place.values)) is None:
                continue
            place.regex, place.values = pattern, [value and taken(pattern, value) for value in place.values]
        best = max(best, score - 0.75 * place.frailty)
        yield score - 0.75 * place.frailty + place.filled / len(rows), place


def _assign(choice: Choice, options: Mapping[str, list[tuple[float, Place]]]) -> None:
    """The surest first, so that two fields with one value get a place each."""
    ranked = sorted(((s, name, p) for name, found in options.items() for s, p in found), key=lambda item: -item[0])
    scores = choice.scores
    for may_share in (False, True):
        for score, name, place in ranked:
            if name not in scores and (may_share or not any(_is_one(place, p) for p in choice.places.values())):
                choice.places[name], scores[name] = place, score
    for score, name, place in ranked:
        chosen = choice.places[name]
        differs = place.values != chosen.values or bool(place.label and not is_near(place.label, chosen.label))
        if differs and score > scores[name] - 1:
            choice.rivals.setdefault(name, place)
    choice.places = {name: choice.places[name] for name in options if name in choice.places}


def _is_one(one: Place, other: Place) -> bool:
    return (one.extract, one.regex) == (other.extract, other.regex)

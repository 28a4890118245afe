"""What a page offers, and which of it is the page's own data."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from catalog_crawler.authoring.drafting.page.embedded import Embedded, embedded_records
from catalog_crawler.authoring.drafting.page.fields import list_fields, record_fields
from catalog_crawler.authoring.drafting.page.lists import Listing, is_furniture, listings
from catalog_crawler.authoring.drafting.page.naming import name_for, unused
from catalog_crawler.authoring.drafting.page.places import Place
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import leaf_texts
from catalog_crawler.reading.containers.markup import Element, base_url, parse_html

_MOST_LISTS, _MOST_TABLES = 5, 20


@dataclass
class Offer:
    """A list with its fields, or with no list the page as one record."""

    listing: Listing | None
    places: dict[str, Place]

    @property
    def weight(self) -> float:
        """More rows count for less and less. A field counts by its fill, more with a label and less if frail."""
        texts = [place for place in self.places.values() if not place.spot.attr]
        fields = sum((1 + bool(p.label)) * p.filled / len(p.values) / (1 + p.frailty / 2) for p in texts)
        if self.listing is None:
            return fields
        is_bare = len(texts) < 2 and not self.listing.header
        return min(fields, 16) * math.log2(1 + len(self.listing.rows)) * (0.3 if is_bare else 1)


class Survey:
    def __init__(self, markup: str, url: str) -> None:
        self.markup, self.url = markup, url
        self.root = parse_html(markup, url)
        self.page, self.base = Page(self.root), base_url(self.root, url)

    @cached_property
    def listings(self) -> list[Listing]:
        return listings(self.page)

    @cached_property
    def lists(self) -> list[Offer]:
        """The weightiest first. A list within the rows of another, or around them, is the same data again."""
        content = [each for each in self.listings if not is_furniture(each.rows[0]) and not each.is_pairs]
        likely = sorted((each for each in content if len(each.rows) > 1 or each.header), key=_promise, reverse=True)
        offers: list[Offer] = []
        for each in (each for each in likely if not each.is_layout):
            tables = (offer for offer in offers if offer.listing and offer.listing.header)
            if not any(_overlap(Offer(each, {}), table) for table in tables):
                offers.append(Offer(each, _named(list_fields(each), each.rows[0])))
            if (
                sum(not (offer.listing and offer.listing.header) for offer in offers) >= _MOST_LISTS
                or len(offers) >= _MOST_TABLES
            ):
                break
        kept: list[Offer] = []
        for offer in sorted(offers, key=lambda offer: -offer.weight):
            if offer.weight and not any(_overlap(offer, other) for other in kept):
                kept.append(offer)
        return kept

    @cached_property
    def record(self) -> Offer:
        """What is labelled outside the lists."""
        rows = {row for offer in self.lists if offer.listing and offer.weight > 4 for row in offer.listing.rows}
        places = [p for p in record_fields(self.page) if rows.isdisjoint((p.spot.node, *p.spot.node.iterancestors()))]
        return Offer(None, _named(places, self.root))

    @cached_property
    def embedded(self) -> list[Embedded]:
        return embedded_records(self.root)


def _promise(listing: Listing) -> float:
    sizes = sorted(len(list(islice(leaf_texts(row), 12))) for row in listing.rows[:20])
    return sizes[len(sizes) // 2] * math.log2(1 + len(listing.rows)) * (2 if listing.header else 1)


def _named(places: list[Place], row: Element) -> dict[str, Place]:
    taken: set[str] = set()
    return {unused(name_for(place, row), taken): place for place in places}


def _overlap(one: Offer, other: Offer) -> bool:
    assert one.listing and other.listing
    ours, theirs = one.listing.rows, other.listing.rows
    return any(not set(a).isdisjoint((b[0], *b[0].iterancestors())) for a, b in ((ours, theirs), (theirs, ours)))

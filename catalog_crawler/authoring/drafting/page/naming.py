"""Names for fields, from what the page calls them."""

import re
from collections.abc import Iterator
from itertools import islice

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.page.places import Place
from catalog_crawler.authoring.frailty import is_about_looks, is_made_up
from catalog_crawler.healing.surroundings import within
from catalog_crawler.healing.values import usual_family
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.reading.containers.markup import Element

_SAYS_NOTHING = {"value", "text", "cell", "col", "item", "data", "field", "content", "link", "span", "btn", "row"}
_BY_FAMILY = {"date": "date", "clock": "time", "money": "price", "number": "number", "code": "code"}


def name_for(place: Place, row: Element) -> str:
    node, attr = place.spot.node, place.spot.attr
    is_heading = any(part.tag in HEADINGS for part in (node, *islice(within(node, row), 3)))
    name = name_of(place.label) if place.label else next(_in_markup(node, row), "title" if is_heading else "")
    if attr == "href":
        return f"{name}_url" if name and (place.label or not is_heading) and not name.endswith("url") else name or "url"
    if attr == "src":
        return "image_url"
    return name or _BY_FAMILY.get(usual_family(place.values) or "", "text")


def unused(name: str, taken: set[str]) -> str:
    """Adds the name that it gives to `taken`."""
    free = next(n for n in (name, *(f"{name}_{number}" for number in range(2, len(taken) + 3))) if n not in taken)
    taken.add(free)
    return free


def _in_markup(node: Element, row: Element) -> Iterator[str]:
    """`product-card__price` in a `product-card` is the price."""
    of_row = {word for name in row.get("class", "").split() for word in name_of(name).split("_")}
    for part in islice(within(node, row), 2):
        declared = [part.get(name, "") for name in ("itemprop", "data-field", "data-testid")]
        for name in filter(None, [*declared, *part.get("class", "").split()]):
            words = [w for w in name_of(re.split(r"__(?=[a-z])", name)[-1]).split("_") if w not in _SAYS_NOTHING]
            words = [word for word in words if word not in of_row]
            if words and words[0][0].isalpha() and not is_made_up(name) and not is_about_looks(name):
                yield "_".join(words)

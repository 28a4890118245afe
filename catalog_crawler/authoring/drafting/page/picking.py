"""From an element of a saved page to an anchored field: for a click, and for a selector that counts positions."""

import re
from dataclasses import dataclass
from typing import Any

from catalog_crawler.authoring.drafting.page.lists import Listing
from catalog_crawler.authoring.drafting.page.naming import name_for
from catalog_crawler.authoring.drafting.page.places import Place, follow
from catalog_crawler.authoring.drafting.page.spots import Spot
from catalog_crawler.authoring.drafting.page.survey import Survey
from catalog_crawler.authoring.drafting.page.writing import field_of, read, sketch_of
from catalog_crawler.authoring.drafting.sketch import FieldSketch
from catalog_crawler.healing.page import Page
from catalog_crawler.reading.containers.html import rows_in, selectors_for
from catalog_crawler.reading.containers.html_fields import Selector, value_of
from catalog_crawler.reading.containers.markup import Element, select
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import InvalidRequest, quoted


@dataclass(frozen=True)
class Pick:
    # The one that was given, unless the field needs another.
    container: dict[str, Any]
    field: FieldSketch
    # What the field gives in each record of the page.
    values: list[str | None]


def field_at(
    markup: str, url: str, path: str, container: dict[str, Any] | None = None, attr: str | None = None
) -> Pick:
    """`path` is such as `/html/body/div[2]/p[1]`. A `container` with `rows` is kept; else the element decides."""
    survey = Survey(markup, url)
    node = _element_at(survey.root, path)
    if not (text := value_of(node, attr)):
        raise InvalidRequest(f"The element at {path} has no {attr or 'text'}. Pick the one that shows the value.")
    around, spec = (node, *node.iterancestors()), Html.model_validate({"kind": "html", **(container or {})})
    lists = [Listing(survey.page, rows_in(survey.root, spec))] if spec.rows else [o.listing for o in survey.lists]
    listing = next((each for each in lists if each and not set(each.rows).isdisjoint(around)), None)
    if spec.rows and listing is None:
        raise InvalidRequest(f"{quoted(text)} is outside the rows {spec.rows}. Pick a value in one of them.")
    row = next(part for part in around if part in listing.rows) if listing else survey.root
    rows = listing.sample(row) if listing else [row]
    if (place := follow(survey.page, rows, rows.index(row), Spot(node, text, attr))) is None:
        raise InvalidRequest(f"No selector finds {quoted(text)} in each row. Pick it in another row.")
    name = name_for(place, row)
    if container and spec.rows:
        chosen, field = {"kind": "html", **container}, field_of(name, place)
    else:
        sketch = sketch_of(markup, listing, {name: place})
        chosen, (field,) = sketch.entry["container"], sketch.fields
    return Pick(chosen, field, read(markup, chosen, [field])[name])


def _element_at(root: Element, path: str) -> Element:
    is_path = re.fullmatch(r"(?:/[A-Za-z][\w-]*(?:\[\d{1,9}\])?)+", path)
    # A browser adds the tbody that the markup lacks.
    for written in (path, re.sub(r"/tbody(?:\[1\])?(?=/)", "", path)) if is_path else ():
        if len(found := select(root, written)) == 1:
            element: Element = found[0]
            return element
    raise InvalidRequest(f"{quoted(path)} is not the path of one element. Write it like /html/body/div[2]/p[1].")


def anchored_form(root: Element, spec: Html, extract: Selector) -> Place | None:
    """A selector with no position or generated name in it, which gives the same value in every record of the page."""
    page = Page(root)
    rows = [row for row in rows_in(root, spec) if row is root or not page.headers.is_header(row)]
    if spec.table:
        rows = [row for row in root.iter("tr") if row.find("td") is not None and not page.headers.is_header(row)]
    found = selectors_for(spec, {"": extract}, set()).read(rows)
    for row, match, value in zip(rows, found.matches[""], found.values[""], strict=True):
        if value and match is not None and not isinstance(match, str):
            sample = Listing(page, rows).sample(row)
            place = follow(page, sample, sample.index(row), Spot(match, value, extract.attr))
            is_same = place and selectors_for(spec, {"": place.extract}, set()).read(rows).values == found.values
            return place if place and is_same and not place.frailty else None
    return None

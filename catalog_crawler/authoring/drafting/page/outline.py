"""A page as plain data, for someone who is about to write its entry."""

from typing import Any

from pydantic import ValidationError

from catalog_crawler.authoring.drafting.page.links import add_paging, terms_link
from catalog_crawler.authoring.drafting.page.obstacles import is_login, refuse_block_page
from catalog_crawler.authoring.drafting.page.picking import anchored_form
from catalog_crawler.authoring.drafting.page.survey import Offer, Survey
from catalog_crawler.authoring.drafting.page.writing import sketch_of
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.authoring.frailty import frailty
from catalog_crawler.healing.structured import structured_data
from catalog_crawler.healing.values import Values
from catalog_crawler.reading.containers.html import rows_in
from catalog_crawler.reading.containers.html_fields import FieldSelectors, Selector, value_of
from catalog_crawler.reading.containers.markup import readable_text
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.extract import CssSelector, XPathSelector
from catalog_crawler.spec.selectors import css_to_xpath

_EXAMPLES, _SHOWN, _LONGEST_TEXT = 3, 20, 200


def outline(survey: Survey) -> dict[str, Any]:
    lists = [(offer.listing.table is not None, _offer(survey, offer)) for offer in survey.lists if offer.listing]
    paging = Sketch({}, [])
    add_paging(paging, survey.root, survey.url, [])
    title = survey.root.find(".//title")
    stated = structured_data(survey.root)
    return {
        "title": "" if title is None else readable_text(title)[:_LONGEST_TEXT],
        "tables": [block for is_table, block in lists if is_table],
        "blocks": [block for is_table, block in lists if not is_table],
        "record": _offer(survey, survey.record) if survey.record.places else None,
        "structured": [
            _block(each.sketch(), each.title, each.count, [values for _, values in each.columns.values()])
            for each in survey.embedded
        ],
        "meta": {key[5:]: values[0] for key, values in stated.items() if key.startswith("meta.")},
        "discovery": paging.entry.get("discovery"),
        "terms": terms_link(survey.markup, survey.url),
        "notes": [*_obstacles(survey), *(question.text for question in paging.questions)],
    }


def _obstacles(survey: Survey) -> list[str]:
    try:
        refuse_block_page(survey.markup, survey.url)
    except NothingToDraft as refusal:
        return [str(refusal)]
    return ["The page has a login form."] if is_login(survey.root) else []


def _offer(survey: Survey, offer: Offer) -> dict[str, Any]:
    heading, count = (offer.listing.heading, len(offer.listing.rows)) if offer.listing else ("", 1)
    sketch = sketch_of(survey.markup, offer.listing, offer.places)
    return _block(sketch, heading, count, [place.values for place in offer.places.values()])


def _block(sketch: Sketch, heading: str, count: int, columns: list[Values]) -> dict[str, Any]:
    fields = [
        {
            "name": field.name,
            "extract": field.extract or {"strategy": "column", "column": field.label},
            "examples": [value[:_LONGEST_TEXT] for value in values if value][:_EXAMPLES],
        }
        for field, values in zip(sketch.fields, columns, strict=True)
    ]
    return {"heading": heading[:_LONGEST_TEXT], "rows": count, "container": sketch.entry["container"], "fields": fields}


def try_selector(survey: Survey, selector: str, rows: str | None, attr: str | None) -> dict[str, Any]:
    """CSS, or XPath if it starts like a path. With `rows`, the first match in each, as a field would take it."""
    try:
        css_to_xpath(rows or "*")
        is_xpath = selector.startswith(("/", "./", "../", "("))
        extract: Selector = (
            XPathSelector(strategy="xpath", selector=selector, attr=attr)
            if is_xpath
            else CssSelector(strategy="css", selector=selector, attr=attr)
        )
    except ValidationError as error:
        raise InvalidRequest(f"{selector} is {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    except ValueError as error:
        raise InvalidRequest(f"{rows} is {error}") from None
    spec, selectors = Html(kind="html", rows=rows), FieldSelectors({"": extract}, set())
    scopes = rows_in(survey.root, spec)
    every = [] if rows else [value_of(match, attr) for match in selectors.matches(survey.root, extract)]
    values = selectors.read(scopes).values[""] if rows else every
    better = anchored_form(survey.root, spec, extract) if frailty(selector) and (rows or len(values) == 1) else None
    return {
        "selector": selector,
        "rows": len(scopes) if rows else None,
        "matches": sum(map(bool, values)) if rows else len(values),
        "values": [value and value[:_LONGEST_TEXT] for value in values[:_SHOWN]],
        "anchored": better.written if better else None,
    }

"""Writes places down as a sketch, and reads the page with that as a run would."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.page.lists import Listing
from catalog_crawler.authoring.drafting.page.parts import taken
from catalog_crawler.authoring.drafting.page.places import Place
from catalog_crawler.authoring.drafting.page.selecting import names_of, tag_of
from catalog_crawler.authoring.drafting.page.tables import cell_under
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Question, Sketch
from catalog_crawler.authoring.frailty import Frailty, frailty
from catalog_crawler.healing.strays import is_called_total
from catalog_crawler.healing.surroundings import leaf_texts
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import reader_for
from catalog_crawler.reading.containers.html import rows_in
from catalog_crawler.reading.containers.html_fields import FieldSelectors, Selector, value_of
from catalog_crawler.reading.containers.html_tables import rows_of
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.reading.table import PROBLEM, located
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import Column, CssSelector
from catalog_crawler.spec.source import Source

Values = dict[str, list[str | None]]
_SELECTOR: TypeAdapter[Selector] = TypeAdapter(Selector)
_MOST_CONTAINERS = 40
_FRAIL = {Frailty.POSITIONAL: "by position", Frailty.MADE_UP: "by a generated class name"}


def field_of(name: str, place: Place) -> FieldSketch:
    keys = {"type": "url"} if place.spot.attr in ("href", "src") and not place.regex else {}
    keys |= {"regex": place.regex} if place.regex else {}
    return FieldSketch(name, "" if place.spot.attr in ("href", "src") else place.label, place.written, keys)


def sketch_of(markup: str, listing: Listing | None, places: Mapping[str, Place]) -> Sketch:
    fields = [field_of(name, place) for name, place in places.items()]
    if listing is None:
        sketch = Sketch({"container": {"kind": "html"}}, fields, notes=["The page is read as one record."])
    else:
        values = {name: _values_of(listing, place) for name, place in places.items()}
        sketch = _by_header(markup, listing, places, values) or _by_selectors(markup, listing, places, values)
        kind = "table" if listing.table is not None else "list"
        under = f" under {quoted(listing.heading)}" if listing.heading else ""
        sketch.notes.append(f"The records are the {len(listing.rows):,} rows of the {kind}{under}.")
        sketch.questions += _unmatched(places, values)
    selectors = {f.name: (f.extract or {}).get("selector", "") for f in sketch.fields}
    selectors["the rows"] = sketch.entry["container"].get("rows", "")
    for flaw, how in _FRAIL.items():
        if names := [name for name, selector in selectors.items() if frailty(selector) == flaw]:
            sketch.notes.append(f"Found {how}, as the page has nothing better to anchor on: {', '.join(names)}.")
    return sketch


def read(markup: str, container: dict[str, Any], fields: list[FieldSketch]) -> Values:
    """Each field's texts, before any `regex`. Raises `Held` as a run would."""
    written = [
        {"name": f"f{n}", "type": "string", "extract": f.extract or {"column": f.name}} for n, f in enumerate(fields)
    ]
    entry = {"name": "page", "owner": "nobody", "schema_ref": "page@v1", "transport": {"url": "http://page.invalid/"}}
    definition = {"entry": entry | {"container": container}, "contract": {"schema": "page@v1", "fields": written}}
    plan = Plan(Source.from_definition(definition))
    body = Body(Path(), "page", "the page", "text/html; charset=utf-8", content=markup.encode(errors="replace"))
    values: Values = {field.name: [] for field in fields}
    for table in reader_for(plan).read(body):
        if any(table.columns.get(PROBLEM, ())):
            raise Held(next(filter(None, table.columns[PROBLEM])))
        for field, (key, extract) in zip(fields, plan.extracts.items(), strict=True):
            column = plan.column_of(extract, list(table.columns)) if isinstance(extract, Column) else located(key)
            values[field.name] += [text or None for text in table.columns.get(column or "", [None] * len(table))]
    return values


def _by_header(markup: str, listing: Listing, places: Mapping[str, Place], values: Values) -> Sketch | None:
    """A table that is read by its header is found wherever it moves, and a new column in it is noticed."""
    whole = {name: p for name, p in places.items() if p.is_column}
    if listing.table is None or not listing.header or not whole:
        return None
    fields = [field_of(name, place) for name, place in places.items()]
    for field in (field for field in fields if field.name in whole):
        is_its_name = comparable(field.name) == comparable(field.label) and name_of(field.label) == field.name
        field.extract = None if is_its_name else {"strategy": "column", "column": field.label}
    levels = sum(len(row) > 1 for row in listing.page.headers.of_table(listing.table)[1])
    around = [listing.table, *list(listing.table.iterancestors())[:4]]
    names = [name for outer in around for name in names_of(outer)[:2] if not frailty(name)]
    choices: list[dict[str, Any]] = [{}] if len(whole) == len(places) else []
    choices += [{"table": name} for name in (*names[:4], "table")]
    choices += [{"table": "table", "section": listing.heading}] if listing.heading else []
    last = next(leaf_texts(rows_of(listing.table)[-1]), "")
    total = [{"stop_at": f"^{re.escape(last)},"}] if is_called_total(last) else []
    for extra, choice in product([{}, *total, {"short_rows": "pad"}], choices):
        container = {"kind": "html", **choice, **({"header_rows": levels} if levels > 1 else {}), **extra}
        try:
            if read(markup, container, fields) == values:
                return Sketch({"container": container}, fields)
        except Held:
            continue
    return None


def _by_selectors(markup: str, listing: Listing, places: Mapping[str, Place], values: Values) -> Sketch:
    sketch = Sketch({}, [field_of(name, place) for name, place in places.items()])
    for field in sketch.fields:
        place, wanted = places[field.name], values[field.name]
        if not place.is_column or _selected(listing, place.extract) == wanted:
            continue
        # A label finds nothing in a row that has more or fewer cells than the header.
        number = listing.header.index(place.label) + 1 if place.label in listing.header else 1
        counted = CssSelector(strategy="css", selector=f":scope > :nth-child({number})")
        if _selected(listing, counted) == wanted:
            field.extract = {"strategy": "css", "selector": counted.selector}
        else:
            said = f"Some rows have more or fewer cells than the header, and {field.name} is empty in those."
            sketch.questions.append(Question(f"fields.{field.name}.extract", f"{said} Are they records?"))
    _add_rows(sketch, listing)
    return sketch


def _add_rows(sketch: Sketch, listing: Listing) -> None:
    """By the first selector under which the fields find what they do in the rows, and nothing elsewhere."""
    extracts = {field.name: _SELECTOR.validate_python(field.extract) for field in sketch.fields}

    def records_in(rows: list[Element]) -> list[tuple[str | None, ...]]:
        return [
            row for row in zip(*FieldSelectors(extracts, set()).read(rows).values.values(), strict=True) if any(row)
        ]

    wanted, tried = records_in(listing.rows), []
    for container in islice(listing.containers(), _MOST_CONTAINERS):
        tried.append((records_in(rows_in(listing.page.root, Html.model_validate(container))), container))
        if tried[-1][0] == wanted:
            break
    anything = {"kind": "html", "rows": tag_of(listing.rows[0])}
    found, sketch.entry["container"] = min(
        tried, key=lambda pair: abs(len(pair[0]) - len(wanted)), default=([], anything)
    )
    if found != wanted:
        said = f"The list has {len(wanted):,} records, but the nearest selector for its rows gives {len(found):,}."
        sketch.questions.append(Question("container.rows", f"{said} Which of the rows in the preview belong?"))


def _selected(listing: Listing, extract: Selector) -> list[str | None]:
    return FieldSelectors({"": extract}, set()).read(listing.rows).values[""]


def _values_of(listing: Listing, place: Place) -> list[str | None]:
    if not place.is_column:
        return _selected(listing, place.extract)
    cells = (cell_under(listing.page, row, place.label) for row in listing.rows)
    return [None if cell is None else value_of(cell, None) for cell in cells]


def _unmatched(places: Mapping[str, Place], values: Values) -> Iterator[Question]:
    for name, place in places.items():
        if place.regex and (odd := [text for text in values[name] if text and not taken(place.regex, text)]):
            found = f"The pattern for {name} does not fit {len(odd):,} of the rows, such as {quoted(odd[0])}"
            yield Question(f"fields.{name}.regex", f"{found}, and they would be rejected. What should they give?")

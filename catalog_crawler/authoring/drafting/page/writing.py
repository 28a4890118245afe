"""Writes places down as a sketch, and reads the page with that as a run would."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.page.frailty import Frailty, frailty
from catalog_crawler.authoring.drafting.page.lists import Listing
from catalog_crawler.authoring.drafting.page.parts import taken
from catalog_crawler.authoring.drafting.page.places import Place
from catalog_crawler.authoring.drafting.page.selecting import names_of
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Question, Sketch
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import reader_for
from catalog_crawler.reading.containers.html_fields import FieldSelectors, value_of
from catalog_crawler.reading.containers.html_tables import cells_of, rows_of
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.reading.table import located
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import Column
from catalog_crawler.spec.source import Source

Values = dict[str, list[str | None]]
_FRAIL = {Frailty.POSITIONAL: "by its position", Frailty.MADE_UP: "by a generated class name"}


def field_of(name: str, place: Place) -> FieldSketch:
    keys = {"type": "url"} if place.spot.attr in ("href", "src") and not place.regex else {}
    keys |= {"regex": place.regex} if place.regex else {}
    return FieldSketch(name, "" if place.spot.attr in ("href", "src") else place.label, place.written, keys)


def sketch_of(markup: str, listing: Listing | None, places: Mapping[str, Place]) -> Sketch:
    fields = [field_of(name, place) for name, place in places.items()]
    sketch = Sketch({"container": {"kind": "html"}}, fields)
    if listing is None:
        sketch.notes.append("The page is read as one record.")
    else:
        values = FieldSelectors({name: p.extract for name, p in places.items()}, set()).read(listing.rows).values
        sketch = _by_header(markup, listing, places, values) or Sketch({"container": listing.container()}, fields)
        kind = "table" if listing.table is not None else "list"
        under = f" under {quoted(listing.heading)}" if listing.heading else ""
        sketch.notes.append(f"The records are the {len(listing.rows):,} rows of the {kind}{under}.")
        sketch.questions += _unmatched(places, values)
    selectors = {f.name: (f.extract or {}).get("selector", "") for f in sketch.fields}
    for name, selector in {"Each row": sketch.entry["container"].get("rows", ""), **selectors}.items():
        if how := _FRAIL.get(frailty(selector)):
            sketch.notes.append(f"{name} is found {how}, as the page has nothing better to anchor it on.")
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
        for field, (key, extract) in zip(fields, plan.extracts.items(), strict=True):
            column = plan.column_of(extract, list(table.columns)) if isinstance(extract, Column) else located(key)
            values[field.name] += [text or None for text in table.columns.get(column or "", [None] * len(table))]
    return values


def _by_header(markup: str, listing: Listing, places: Mapping[str, Place], values: Values) -> Sketch | None:
    """A table that is read by its header is found wherever it moves, and a new column in it is noticed."""
    whole = {name: p for name, p in places.items() if p.written.keys() == {"strategy", "label"} and p.is_under_header}
    if listing.table is None or not listing.header or not whole:
        return None
    fields = [field_of(name, place) for name, place in places.items()]
    expected = values | _with_spans(listing, whole)
    for field in (field for field in fields if field.name in whole):
        is_its_name = comparable(field.name) == comparable(field.label) and name_of(field.label) == field.name
        field.extract = None if is_its_name else {"strategy": "column", "column": field.label}
    levels = sum(len(row) > 1 for row in listing.page.headers.of_table(listing.table)[1])
    around = [listing.table, *list(listing.table.iterancestors())[:4]]
    names = [name for outer in around for name in names_of(outer)[:2] if not frailty(name)]
    choices: list[dict[str, Any]] = [{}] if len(whole) == len(places) else []
    choices += [{"table": name} for name in (*names[:4], "table")]
    choices += [{"table": "table", "section": listing.heading}] if listing.heading else []
    for choice in choices:
        container = {"kind": "html", **choice, **({"header_rows": levels} if levels > 1 else {})}
        try:
            if read(markup, container, fields) == expected:
                return Sketch({"container": container}, fields)
        except Held:
            continue
    return None


def _with_spans(listing: Listing, whole: Mapping[str, Place]) -> Values:
    """A cell that spans rows is a value of each."""
    tables = dict.fromkeys(next(row.iterancestors("table")) for row in listing.rows)
    if not any(table.find(".//*[@rowspan]") is not None for table in tables):
        return {}
    grid = {row: cells for t in tables for row, cells in zip(rows_of(t), cells_of(rows_of(t)), strict=True)}
    columns = {name: listing.header.index(p.label) for name, p in whole.items() if p.label in listing.header}
    cells = {name: [grid.get(row, [])[n : n + 1] for row in listing.rows] for name, n in columns.items()}
    return {name: [value_of(c[0], None) if c and c[0] is not None else None for c in v] for name, v in cells.items()}


def _unmatched(places: Mapping[str, Place], values: Values) -> Iterator[Question]:
    for name, place in places.items():
        if place.regex and (odd := [text for text in values[name] if text and not taken(place.regex, text)]):
            found = f"The pattern for {name} does not fit {len(odd):,} of the rows, such as {quoted(odd[0])}"
            yield Question(f"fields.{name}.regex", f"{found}, and they would be rejected. What should they give?")

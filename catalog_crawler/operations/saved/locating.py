"""The elements of a page that a source's fields are read from."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from catalog_crawler.reading.containers.html import rows_in, selectors_for
from catalog_crawler.reading.containers.html_fields import Selector, element_of
from catalog_crawler.reading.containers.html_tables import rows_of
from catalog_crawler.reading.containers.markup import Element, select_css
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.extract import Column, Extract, TextAnchor


def places_of(root: Element, plan: Plan, fields: Collection[str], position: int | None = None) -> dict[Element, str]:
    """Each element with its field. With a `position`, that record's alone; or none, where its row is not certain."""
    spec = plan.container
    if not isinstance(spec, Html):
        return {}
    wanted = {name: selector for name in fields if (selector := _as_selector(plan.extracts.get(name)))}
    by_header = bool(spec.table) or any(isinstance(extract, Column) for extract in plan.extracts.values())
    places: dict[Element, str] = {}
    with suppress(Held):
        rows = _table_rows(root, spec, wanted, position) if by_header else _at(rows_in(root, spec), position)
        for name, matches in selectors_for(spec, wanted, set()).read(rows).matches.items():
            elements = (element_of(match, row) for match, row in zip(matches, rows, strict=True) if match is not None)
            places |= {element: name for element in elements if element is not root}
    return places


def _as_selector(extract: Extract | None) -> Selector | None:
    if isinstance(extract, Column) and extract.column:
        return TextAnchor.model_construct(strategy="text_anchor", label=extract.column)
    return extract if isinstance(extract, Selector) else None


def _table_rows(root: Element, spec: Html, wanted: Mapping[str, Selector], position: int | None) -> list[Element]:
    if spec.rows:
        tables = [table for row in rows_in(root, spec) for table in list(row.iterancestors("table"))[:1]]
    else:
        scopes = select_css(root, spec.table) if spec.table else [root]
        tables = [table for scope in scopes for table in scope.iter("table")]
    selectors = selectors_for(spec, wanted, set())
    each = map(rows_of, dict.fromkeys(tables))
    fitting = [rows for rows in each if any(map(any, selectors.read(rows).values.values()))]
    if position is not None and len(fitting) > 1:
        return []
    return _at([row for rows in fitting for row in rows], position)


def _at(rows: list[Element], position: int | None) -> list[Element]:
    return rows if position is None else rows[position - 1 : position]

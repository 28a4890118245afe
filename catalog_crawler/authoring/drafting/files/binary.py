"""Tables in workbooks, PDF and Parquet."""

from itertools import islice
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.files.columns import fields_for, sketches_for
from catalog_crawler.authoring.drafting.files.grids import MOST_ROWS, Found, find_tables
from catalog_crawler.authoring.drafting.sketch import WHICH_TABLE, NothingToDraft, Sketch
from catalog_crawler.authoring.drafting.trial import plan_for
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import reader_for
from catalog_crawler.reading.containers.header import Row
from catalog_crawler.reading.table import POSITION
from catalog_crawler.spec.containers import Spreadsheet
from catalog_crawler.spec.errors import Held, InvalidRequest, listed, needs_extra, quoted

_WITHOUT_HEADER = 0.1
_PAGES_SURVEYED = 3
_MOST_PDF_COLUMNS = 80
# Below this share of a PDF's text, a table only illustrates a document.
_LEAST_SHARE_OF_TEXT = 0.35


def of_workbook(body: Body) -> list[Sketch]:
    from python_calamine import SheetVisibleEnum

    from catalog_crawler.reading.containers.spreadsheet import SpreadsheetReader

    plan = plan_for({"kind": "spreadsheet"})
    assert isinstance(plan.container, Spreadsheet)
    reader, found = SpreadsheetReader(plan, plan.container), []
    with reader.opened(body) as workbook:
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                tables = find_tables(list(islice(reader.rows(workbook.get_sheet_by_name(sheet.name)), MOST_ROWS)))
                found += [(sheet.name, table, sum(len(t.data) > 1 for t in tables) > 1) for table in tables[:3]]
    if not found:
        raise NothingToDraft(f"No sheet of {body} has a table with rows. Propose a sample that has one.")
    sheets, sketches = list(dict.fromkeys(name for name, _, _ in found)), []
    for name, table, has_others in sorted(found, key=lambda one: -_weight(one[1]))[:6]:
        container = {"kind": "spreadsheet", **({"sheet": name} if len(sheets) > 1 else {})}
        for sketch in sketches_for(table, container, has_others=has_others):
            if others := [quoted(other) for other in sheets if other != name]:
                sketch.notes = [*sketch.notes, f"Only sheet {quoted(name)} is read, not {listed(others, most=5)}."]
            has_rival = any(sheet != name and 2 * _weight(other) > _weight(table) for sheet, other, _ in found)
            sketch.questions = [*sketch.questions, *[WHICH_TABLE] * (has_rival and not has_others)]
            sketches.append(sketch)
    return sketches


def _weight(table: Found) -> float:
    """Cells with no header are more often a calculation or a chart's input."""
    return table.cells * (1 if table.header else _WITHOUT_HEADER)


def of_parquet(body: Body) -> list[Sketch]:
    table = next(reader_for(plan_for({"kind": "parquet"})).read(body))
    fields = fields_for(table.header)
    for field, stored in zip(fields, pl.read_parquet_schema(body.path).values(), strict=True):
        # Its writer has said that these are text, whatever they look like.
        if stored == pl.String and pl.Series(table.columns[field.label]).str.contains("^[0-9]+$").all():
            field.keys["type"] = "string"
    return [Sketch({"container": {"kind": "parquet"}}, fields)]


def of_pdf(body: Body) -> list[Sketch]:
    pages, letters, has_more = _survey(body)
    if not letters:
        raise NothingToDraft(f"{body} has no text on its first pages, so it is probably a scan. Run OCR on it first.")
    found: list[tuple[int, list[Sketch]]] = []
    for cells in ("ruled", "lines", "words"):
        tables = find_tables(_pdf_rows(body, cells, pages))
        if tables and _is_main_content(tables[0], letters, is_ruled=cells != "words"):
            # A note below the last page that was looked at does not end a table that goes on.
            if has_more and not any(other.data[0].position > tables[0].data[-1].position for other in tables):
                tables[0].after = None
            container = {"kind": "pdf", **({"cells": cells} if cells != "ruled" else {})}
            found.append((_single_figures(tables[0]), sketches_for(tables[0], container)))
    best = max((count for count, _ in found), default=0)
    # Boxes are the surest, unless each holds many lines.
    ranked = sorted(found, key=lambda one: one[0] < 0.8 * best)
    note = (
        "The PDF is prose rather than a table, so it is split into passages. `vectorize: true` makes them searchable."
    )
    return [*(one for _, sketches in ranked for one in sketches), Sketch({"container": "document"}, [], notes=[note])]


def _survey(body: Body) -> tuple[list[int], int, bool]:
    """The first pages' numbers, how many letters and digits they have, and whether more pages follow."""
    try:
        import pdfplumber
    except ImportError:
        raise InvalidRequest(needs_extra("A PDF", "pdf")) from None
    try:
        with pdfplumber.open(body.path) as document:
            pages = document.pages[:_PAGES_SURVEYED]
            letters = sum(char["text"].isalnum() for page in pages for char in page.chars)
            return [page.page_number for page in pages], letters, len(document.pages) > len(pages)
    # The parser meets damage with whatever error the next line of it happens to raise.
    except Exception as error:
        raise NothingToDraft(
            f"{body} is damaged, encrypted or not a PDF: {quoted(error)}. Ask the publisher."
        ) from None


def _pdf_rows(body: Body, cells: str, pages: list[int]) -> list[Row]:
    names = [f"c{number}" for number in range(_MOST_PDF_COLUMNS)]
    options: dict[str, Any] = {"cells": cells, "pages": pages, "header": False, "names": names, "short_rows": "pad"}
    try:
        tables = list(reader_for(plan_for({"kind": "pdf", **options})).read(body))
    except Held:
        return []
    rows = []
    for table in tables:
        for position, *texts in zip(table.columns[POSITION], *(table.columns[name] for name in names), strict=True):
            filled = max((n for n, text in enumerate(texts, 1) if text), default=0)
            rows.append(Row(position, [text or "" for text in texts[:filled]]))
    # Ruled rows are all as wide as their table, though their last cells may be empty.
    width = max((len(row.cells) for row in rows), default=0) if cells != "words" else 0
    return [row._replace(cells=row.cells + [""] * (width - len(row.cells))) for row in rows]


def _is_main_content(table: Found, letters: int, *, is_ruled: bool) -> bool:
    own = sum(char.isalnum() for row in (*table.header, *table.data) for char in row.line)
    is_regular = is_ruled or (table.has_figures and table.regular_rows >= max(3, 0.8 * len(table.data)))
    return is_regular and table.width > 1 and own >= _LEAST_SHARE_OF_TEXT * letters


def _single_figures(table: Found) -> int:
    return sum(cell[-1:].isdigit() and len(cell.split()) == 1 for row in table.data for cell in row.cells)

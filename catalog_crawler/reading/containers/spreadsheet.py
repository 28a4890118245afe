"""Workbooks: xlsx, xls, xlsb and ods."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.grid import GridBody, read_grid
from catalog_crawler.reading.containers.header import Row, find_layout
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import Spreadsheet
from catalog_crawler.spec.errors import Held, listed, quoted

MAX_CELLS = 50_000_000


class SpreadsheetReader:
    def __init__(self, plan: Plan, spec: Spreadsheet) -> None:
        self._plan, self._spec = plan, spec

    def read(self, body: Body) -> Iterator[Table]:
        body.refuse_if_too_large()
        _refuse_vast_sheets(body)
        try:
            with body.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                yield from (self._named if self._spec.sheet else self._best)(workbook, body)
        except CalamineError as error:
            advice = "If it is text or HTML under a workbook's name, use that container."
            raise Held(f"{body} is not a workbook that can be read: {quoted(error)}. {advice}") from None

    def _named(self, workbook: CalamineWorkbook, body: Body) -> Iterator[Table]:
        wanted = (self._spec.sheet or "").strip().casefold()
        names = [name for name in workbook.sheet_names if name.strip().casefold() == wanted]
        names = names or [name for name in workbook.sheet_names if fnmatchcase(name.strip().casefold(), wanted)]
        if not names:
            sheets = listed([quoted(name) for name in workbook.sheet_names])
            raise Held(f"{body} has no sheet {quoted(self._spec.sheet)}, only {sheets}. Check sheet.")
        for name in names:
            rows = self._rows(workbook.get_sheet_by_name(name))
            yield from _of_sheet(name, read_grid(rows, self._spec, self._plan, f"sheet {quoted(name)} of {body}"))

    def _best(self, workbook: CalamineWorkbook, body: Body) -> Iterator[Table]:
        found, refusals = [], []
        for name in workbook.sheet_names:
            rows = self._rows(workbook.get_sheet_by_name(name))
            try:
                if layout := find_layout(rows, self._spec, self._plan, body):
                    found.append((name, layout, rows))
            except Held as refusal:
                refusals.append(refusal)
        if not found:
            if refusals:
                raise refusals[0]
            yield from read_grid([], self._spec, self._plan, body)
            return
        best = max(layout.score for _, layout, _ in found)
        fitting = [sheet for sheet in found if sheet[1].score == best]
        if len(fitting) > 1 and (best or not self._plan.wants_header):
            sheets = listed([quoted(name) for name, _, _ in fitting])
            raise Held(f'The sheets {sheets} of {body} all fit. Set sheet to one of them, or to "*" for all.')
        name, layout, rows = fitting[0]
        yield from _of_sheet(name, GridBody(layout, self._spec, self._plan).tables(rows))

    def _rows(self, sheet: CalamineSheet) -> Iterator[Row]:
        cells = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in (sheet.merged_cell_ranges or ()) if self._spec.fill_merged else ():
            for row in cells[top + 1 : bottom + 1] if top < len(cells) and left < len(cells[top]) else ():
                row[left] = cells[top][left]
        return (Row(position, [_text(cell) for cell in row]) for position, row in enumerate(cells, 1))


def _of_sheet(name: str, tables: Iterator[Table]) -> Iterator[Table]:
    for table in tables:
        table.member = name
        yield table


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return f"{Decimal(repr(cell)):f}".removesuffix(".0")
    if isinstance(cell, timedelta):
        seconds = round(cell.total_seconds())
        return f"{'-' * (seconds < 0)}{abs(seconds) // 3600:02}:{abs(seconds) // 60 % 60:02}:{abs(seconds) % 60:02}"
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


def _refuse_vast_sheets(body: Body) -> None:
    """A sheet is loaded as a full rectangle, so two cells far apart would exhaust the memory."""
    if not body.head.startswith(b"PK"):
        return
    with zipfile.ZipFile(body.path) as archive:
        for name in (name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)):
            rows = columns = 0
            with archive.open(name) as sheet:
                while chunk := sheet.read(2**24) + sheet.readline(4096):
                    places = re.findall(rb"""c [^>]*?\br=["']([A-Z]{1,3})([0-9]{1,9})["'][^>]*(?<!/)>""", chunk)
                    rows = max(rows, max((int(row) for _, row in places), default=0))
                    columns = max(columns, max(map(_column_number, {column for column, _ in places}), default=0))
            if rows * columns > MAX_CELLS:
                raise Held(f"A sheet of {body} spans {rows:,} rows by {columns:,}; the limit is {MAX_CELLS:,} cells.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))

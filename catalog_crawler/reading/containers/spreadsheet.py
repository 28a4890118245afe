"""Workbooks: xlsx, xls, xlsb and ods."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from lxml import etree
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.grid import GridBody, read_grid
from catalog_crawler.reading.containers.header import Row, find_layout
from catalog_crawler.reading.containers.stored_numbers import declares_comma, unmistakable
from catalog_crawler.reading.containers.workbook_survey import ErrorCells, survey
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import Spreadsheet
from catalog_crawler.spec.errors import Held, listed, quoted

_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, etree.XMLSyntaxError, KeyError, RuntimeError)
_COMMA_NUMBER = re.compile(r"\D{0,4}[0-9][0-9. ]*,[0-9]+\D{0,8}")


class SpreadsheetReader:
    def __init__(self, plan: Plan, spec: Spreadsheet) -> None:
        self._plan, self._spec = plan, spec
        self._comma = declares_comma(plan)
        self._rounds = any(field.round and field.data_type.leaf.is_number for field in plan.source.fields)
        self._errors: dict[str, ErrorCells] = {}

    def read(self, body: Body) -> Iterator[Table]:
        with self.opened(body) as workbook:
            yield from (self._named if self._spec.sheet else self._best)(workbook, body)

    @contextmanager
    def opened(self, body: Body) -> Iterator[CalamineWorkbook]:
        body.refuse_if_too_large()
        try:
            self._errors = survey(body)
            with body.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
                yield workbook
        except BaseException as error:
            # A panic in the Rust reader has no class that can be imported.
            if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
                raise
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
            rows = self.rows(workbook.get_sheet_by_name(name))
            yield from _of_sheet(name, read_grid(rows, self._spec, self._plan, f"sheet {quoted(name)} of {body}"))

    def _best(self, workbook: CalamineWorkbook, body: Body) -> Iterator[Table]:
        found, refusals = [], []
        for name in workbook.sheet_names:
            rows = self.rows(workbook.get_sheet_by_name(name))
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
        visible = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}
        fitting = [sheet for sheet in fitting if sheet[0] in visible] or fitting
        if len(fitting) > 1 and (best or not self._plan.wants_header):
            sheets = listed([quoted(name) for name, _, _ in fitting])
            raise Held(f'The sheets {sheets} of {body} all fit. Set sheet to one of them, or to "*" for all.')
        name, layout, rows = fitting[0]
        yield from _of_sheet(name, GridBody(layout, self._spec, self._plan).tables(rows))

    def rows(self, sheet: CalamineSheet) -> Iterator[Row]:
        cells = sheet.to_python(skip_empty_area=False)
        for (row, column), error in self._errors.get(sheet.name, {}).items():
            if row < len(cells) and column < len(cells[row]):
                cells[row][column] = error
        if self._spec.fill_merged:
            _fill_merged(cells, sheet)
        texts = (cell for row in cells for cell in row if isinstance(cell, str) and "," in cell)
        beside_commas = self._comma or any(map(_COMMA_NUMBER.fullmatch, texts))

        def text(cell: Any) -> str:
            if not isinstance(cell, float):
                return _text(cell)
            number = _digits(cell, as_stored=self._rounds)
            return unmistakable(number, comma=self._comma) if beside_commas else number

        return (Row(position, [text(cell) for cell in row]) for position, row in enumerate(cells, 1))


def _fill_merged(cells: list[list[Any]], sheet: CalamineSheet) -> None:
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(cells) and left < len(cells[top]):
            for row in cells[top + 1 : bottom + 1]:
                row[left] = cells[top][left]


def _of_sheet(name: str, tables: Iterator[Table]) -> Iterator[Table]:
    for table in tables:
        table.member = name
        yield table


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        seconds = round(cell.total_seconds())
        return f"{'-' * (seconds < 0)}{abs(seconds) // 3600:02}:{abs(seconds) // 60 % 60:02}:{abs(seconds) % 60:02}"
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


def _digits(number: float, *, as_stored: bool) -> str:
    """A spreadsheet has 15 digits: 0.30000000000000004 is 0.3 there. A declared rounding starts from all of them."""
    shown = f"{number:.15g}"
    is_noise = not as_stored and abs(number) < 1e12 and shown == f"{number:.12g}"
    return f"{Decimal(shown if is_noise else repr(number)):f}".removesuffix(".0")

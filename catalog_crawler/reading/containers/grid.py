"""Rows of cells below a header to tables: what every container with rows and cells has in common."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import polars as pl

from catalog_crawler.reading.containers.header import Layout, Row, find_layout, is_comment
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, PROBLEM, Table, located
from catalog_crawler.spec.containers import Grid
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.extract import Cell, ColumnIndex, Title

_CELLS_PER_TABLE = 500_000
_MOST_NOTES = 100
_PROSE = re.compile(r"[^\W\d_]{2}[\s:,.]+\S*[^\W\d_]{2}|[^\W\d_]{2}\s*[:=]|^[*#©†]")


def read_grid(rows: Iterable[Row], grid: Grid, plan: Plan, where: object) -> Iterator[Table]:
    rows = iter(rows)
    if layout := require_layout(rows, grid, plan, where):
        yield from GridBody(layout, grid, plan).tables(rows)


def require_layout(rows: Iterator[Row], grid: Grid, plan: Plan, where: object) -> Layout | None:
    layout = find_layout(rows, grid, plan, where)
    if layout is None and not plan.source.entry.checks.allow_empty:
        raise Held(f"{where} is empty. If that is normal for this source, set checks: {{allow_empty: true}}.")
    return layout


class GridBody:
    def __init__(self, layout: Layout, grid: Grid, plan: Plan) -> None:
        self._layout, self._grid, self._plan = layout, grid, plan
        self._header_lines = {row.line.casefold() for row in layout.header_rows if row.filled}
        self._title_lines = {row.line.casefold() for row in layout.title if row.filled and layout.header_rows}
        self._first_cells = {line.partition(",")[0] for line in self._header_lines | self._title_lines}
        self._last: list[str] = []

    def tables(self, rest: Iterable[Row | pl.DataFrame]) -> Iterator[Table]:
        """A frame in `rest` is a stretch of rows that `is_plain`."""
        rows: list[Row] = []
        most = _CELLS_PER_TABLE // max(1, len(self._layout.names))
        for item in self._data(chain(self._layout.first_rows, rest)):
            if isinstance(item, Row):
                rows.append(item)
            if rows and (len(rows) >= most or not isinstance(item, Row)):
                yield self._of_rows(rows)
                rows = []
            if not isinstance(item, Row):
                yield self._table(item.drop(POSITION).get_columns(), item[POSITION], None)
        yield self._of_rows(rows)

    def is_plain(self, cells: pl.DataFrame) -> bool:
        """Whether no row needs a closer look: none is empty, a comment, or a header that came again."""
        first = cells.to_series()
        if first.has_nulls() and cells.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return False
        if self._grid.comment and first.str.starts_with(self._grid.comment).any():
            return False
        starts = "|".join(pl.escape_regex(cell) for cell in self._first_cells if cell)
        if "" in self._first_cells and first.has_nulls():
            return False
        return not (starts and first.str.contains(f"(?i)^(?:{starts})(?:,|$)").any())

    def _data(self, items: Iterable[Row | pl.DataFrame]) -> Iterator[Row | pl.DataFrame]:
        grid, after_gap = self._grid, False
        # Rows wait here while they could still turn out to be the footer.
        waiting: list[Row] = []
        notes = 0
        for item in items:
            if not isinstance(item, Row):
                yield from waiting
                waiting, notes = [], 0
                yield item
                continue
            row = Row(item.position, [cell.strip() for cell in item.cells], item.problem)
            if grid.stop_at and re.search(grid.stop_at, row.line):
                break
            filled = len(row.cells) - row.cells.count("")
            if not filled:
                after_gap = True
            elif not is_comment(row, grid) and not self._is_repeat(row, filled):
                if filled == 1 and notes < _MOST_NOTES and self._is_note(row, after_gap or notes > 0):
                    notes += 1
                else:
                    notes, self._last = 0, row.cells
                after_gap = False
                waiting.append(row)
                while len(waiting) > max(grid.skip_footer, notes):
                    yield waiting.pop(0)

    def _is_repeat(self, row: Row, filled: int) -> bool:
        if row.cells[0].casefold().partition(",")[0] not in self._first_cells:
            return False
        line = row.line.casefold()
        return line in self._header_lines or (filled == 1 < len(self._layout.header) and line in self._title_lines)

    def _is_note(self, row: Row, after_gap: bool) -> bool:
        """A lone cell of prose at the end of a table whose column is not prose, or that stands apart from it."""
        index, text = next((n, cell) for n, cell in enumerate(row.cells) if cell)
        if len(self._layout.names) < 2:
            return False
        above = self._last[index] if index < len(self._last) else ""
        is_apart = after_gap and not text[0].isdigit()
        is_foreign = _PROSE.search(text) and not _PROSE.search(above)
        is_short = len(row.cells) < min(self._layout.widths) and self._grid.short_rows == "reject"
        return bool(is_apart or (is_foreign and (is_short or re.search("[0-9]", above) or ":" in text)))

    def _of_rows(self, rows: list[Row]) -> Table:
        width, padding = len(self._layout.names), [""] * len(self._layout.names)
        problems = [row.problem or self._raggedness(row) for row in rows]
        fitted = [row.cells if len(row.cells) == width else (row.cells + padding)[:width] for row in rows]
        cells = [[cell or None for cell in column] for column in zip(*fitted, strict=True)] or [[]] * width
        return self._table(cells, [row.position for row in rows], problems if any(problems) else None)

    def _raggedness(self, row: Row) -> str | None:
        count, widths, width = len(row.cells), self._layout.widths, len(self._layout.names)
        if count in widths and not any(row.cells[width:]):
            return None
        if count < width and self._grid.short_rows == "pad":
            return None
        advice = "; if cells at the end may be left out, set short_rows: pad" if count < width else ""
        return f"the row has {count} cells where the table has {width}{advice} (the row: {row.line[:200]})"

    def _table(self, cells: list[Any], positions: Any, problems: list[str | None] | None) -> Table:
        layout = self._layout
        columns = dict(zip(layout.names, cells, strict=True))
        header = list(layout.header)
        for name, extract in self._plan.located.items():
            if isinstance(extract, ColumnIndex) and -len(cells) <= extract.index < len(cells):
                columns[located(name)] = cells[extract.index]
                header = [label for label in header if label != layout.names[extract.index]]
            elif isinstance(extract, Title | Cell):
                columns[located(name)] = [self._above(extract) or None] * len(positions)
        return Table(columns | {POSITION: positions} | ({PROBLEM: problems} if problems else {}), header)

    def _above(self, extract: Title | Cell) -> str:
        rows = self._layout.title
        if isinstance(extract, Title):
            return "\n".join(",".join(row.cells).strip().rstrip(",") for row in rows if row.filled)
        cells = next((row.cells for row in rows + self._layout.header_rows if row.position == extract.row), [])
        return cells[extract.index].strip() if extract.index < len(cells) else ""

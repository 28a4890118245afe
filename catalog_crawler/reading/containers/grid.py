"""Rows of cells below a header to tables: what every container with rows and cells has in common."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from catalog_crawler.reading.containers.header import Layout, Row, find_layout
from catalog_crawler.reading.containers.sifting import Sifter, Stretch
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, PROBLEM, Table, located
from catalog_crawler.spec.containers import Grid
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.extract import Cell, ColumnIndex, Title

_CELLS_PER_TABLE = 500_000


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
        self.sifter = Sifter(layout, grid, plan)

    def tables(self, rest: Iterable[Row | Stretch]) -> Iterator[Table]:
        rows: list[Row] = []
        most = _CELLS_PER_TABLE // max(1, len(self._layout.names))
        for item in self.sifter.data(chain(self._layout.first_rows, rest)):
            if isinstance(item, Row):
                rows.append(item)
            if rows and (len(rows) >= most or not isinstance(item, Row)):
                yield self._of_rows(rows)
                rows = []
            if not isinstance(item, Row):
                yield self._table(item.cells.get_columns(), item.positions, None)
        yield self._of_rows(rows)

    def _of_rows(self, rows: list[Row]) -> Table:
        width, padding = len(self._layout.names), [""] * len(self._layout.names)
        problems = [row.problem or self._raggedness(row) for row in rows]
        fitted = [row.cells if len(row.cells) == width else (row.cells + padding)[:width] for row in rows]
        cells = [[cell or None for cell in column] for column in zip(*fitted, strict=True)] or [[]] * width
        return self._table(cells, [row.position for row in rows], problems if any(problems) else None)

    def _raggedness(self, row: Row) -> str | None:
        count, widths, width = len(row.cells), self._layout.widths, len(self._layout.names)
        usual = self._layout.usual_width
        # Where rows end in a delimiter, one that lacks a cell is as wide as the header.
        lacks_cell = count < usual and usual in widths and not row.cells[-1]
        if count in widths and not lacks_cell and not any(row.cells[width:]):
            return None
        if (count < width or lacks_cell) and self._grid.short_rows == "pad":
            return None
        count -= lacks_cell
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

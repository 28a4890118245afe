"""Tells a table's rows from what stands among and below them: empty rows, comments, headers again, and notes."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from catalog_crawler.reading.containers.header import Layout, Row, is_comment, is_figure
from catalog_crawler.reading.containers.notes import WORD, Verdict, judge
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.spec.containers import Grid
from catalog_crawler.spec.errors import Held, quoted

# More than a worksheet has, since some are saved as text to their last row.
MAX_EMPTY_ROWS = 1_100_000
_MOST_NOTES = 100
# A possible note is compared with so many rows above it.
_ROWS_TO_COMPARE = 50
_DOUBT = "the row may be a note below the table; if it is, set skip_footer or stop_at"
_BANNER = "the row is one cell across the table; if it is a heading, drop it with a filter step"
_RULE = "[-=_]{3}[-=_+ ]*"
_END_OF_FILE = "\x1a"
_BYTE_ORDER_MARK = "\ufeff"


class Stretch(NamedTuple):
    """Rows that are `is_plain`. The positions stand apart, since adding a column would make Polars copy the others."""

    cells: pl.DataFrame
    positions: pl.Series


class Sifter:
    def __init__(self, layout: Layout, grid: Grid, plan: Plan) -> None:
        self._layout, self._grid = layout, grid
        self._header_lines = {row.line.casefold() for row in layout.header_rows if row.filled}
        self._title_lines = {row.line.casefold() for row in layout.title if row.filled and layout.header_rows}
        labels = [cell.strip() for row in layout.header_rows for cell in row.cells if not is_figure(cell)]
        self._labels = {comparable(label) for label in labels if label}
        # Only a row that starts with one of these can be a header or a title.
        starts = [*self._header_lines, *self._title_lines, *(label.casefold() for label in labels if label)]
        self._first_cells = {text.partition(",")[0] for text in starts}
        # Steps may be there to sort out a file of several blocks.
        self._expects_one_table = not plan.source.entry.steps
        self._above: deque[list[str]] = deque(maxlen=_ROWS_TO_COMPARE)
        self._has_gaps = False
        self._last_position = layout.first_rows[0].position if layout.first_rows else 0
        self._least_width = min(layout.widths) if grid.short_rows == "reject" else 0

    def is_plain(self, cells: pl.DataFrame) -> bool:
        """Whether no row needs a closer look: none is empty, a comment, a rule, or like a header."""
        first = cells.to_series()
        if first.has_nulls() and "" in self._first_cells:
            return False
        if first.has_nulls() and cells.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            return False
        if self._grid.comment and first.str.starts_with(self._grid.comment).any():
            return False
        starts = "|".join([_RULE, *(pl.escape_regex(cell) for cell in self._first_cells if cell)])
        # A first column often has runs of one value, which are quicker to find than to search.
        distinct = first.rle().struct.field("value")
        return not distinct.str.contains(f"(?i)^(?:{_BYTE_ORDER_MARK}|(?:{starts})(?:,|$))").any()

    def data(self, items: Iterable[Row | Stretch]) -> Iterator[Row | Stretch]:
        grid, after_gap, notes = self._grid, False, 0
        # Rows wait here while they could still turn out to be the footer.
        waiting: deque[tuple[Row, Verdict]] = deque()
        heading: Row | None = None
        for item in items:
            if not isinstance(item, Row):
                if heading:
                    self._refuse_second_table(heading, [cell or "" for cell in item.cells.row(0)])
                yield from (row for row, _ in waiting)
                waiting, notes, after_gap, heading = deque(), 0, False, None
                self._last_position = item.positions[-1]
                yield item
                continue
            row = item.trimmed()
            if grid.stop_at and re.search(grid.stop_at, row.line):
                break
            filled = len(row.cells) - row.cells.count("")
            if not filled or row.cells == [_END_OF_FILE]:
                after_gap = bool(self._above)
                if row.position - self._last_position > MAX_EMPTY_ROWS:
                    raise Held(f"Over {MAX_EMPTY_ROWS:,} rows on end are empty, which is the limit. Set stop_at: ^$.")
                continue
            self._last_position = row.position
            if is_comment(row, grid) or _is_rule(row) or self._is_repeat(row, filled):
                continue
            if heading:
                self._refuse_second_table(heading, row.cells)
            is_below_note = notes > 0 and waiting[-1][1] is Verdict.NOTE
            stands_apart = is_below_note or (after_gap and not self._has_gaps)
            heading = row if stands_apart and filled > 1 else None
            verdict = self._judge(row, filled, stands_apart) if notes < _MOST_NOTES else Verdict.ROW
            if row.is_banner:
                # Several with no record above them may be all that the entry chose to read, so they are not dropped.
                verdict = Verdict.NOTE if self._above or not notes else verdict
                row = row._replace(problem=f"{_BANNER} (the row: {row.line[:200]})") if self._expects_one_table else row
            if verdict is Verdict.ROW:
                notes, self._has_gaps = 0, self._has_gaps or after_gap
                self._above.append(row.cells)
            else:
                notes += 1
            after_gap = False
            waiting.append((row, verdict))
            while len(waiting) > max(grid.skip_footer, notes):
                yield waiting.popleft()[0]
        for row, verdict in islice(waiting, max(0, len(waiting) - grid.skip_footer)):
            if verdict is Verdict.DOUBTFUL:
                yield row._replace(problem=f"{_DOUBT} (the row: {row.line[:200]})")

    def _is_repeat(self, row: Row, filled: int) -> bool:
        # Files that were joined end to end keep their byte-order marks.
        if row.cells[0].lstrip(_BYTE_ORDER_MARK).casefold().partition(",")[0] not in self._first_cells:
            return False
        line = row.line.lstrip(_BYTE_ORDER_MARK).casefold()
        if line in self._header_lines or (filled == 1 < len(self._layout.header) and line in self._title_lines):
            return True
        named = self._labels & {comparable(cell) for cell in row.cells}
        if len(named) >= 2 and 2 * len(named) > filled and len(self._layout.header_rows) == 1:
            if list(map(comparable, row.cells)) != list(map(comparable, self._layout.header_rows[0].cells)):
                raise _other_header(row)
            return True
        return False

    def _refuse_second_table(self, heading: Row, below: list[str]) -> None:
        """After a gap, a row of nothing but words where the rows around it have figures heads another table."""
        above = self._above[-2] if len(self._above) > 1 else []
        labels = [
            cell for cell, *around in zip(heading.cells, above, below, strict=False) if all(map(is_figure, around))
        ]
        is_words = all(WORD.search(cell) and not is_figure(cell) for cell in heading.cells if cell)
        if self._expects_one_table and is_words and any(labels):
            raise _other_header(heading)

    def _judge(self, row: Row, filled: int, stands_apart: bool) -> Verdict:
        is_short = len(row.cells) < self._least_width
        if (filled > 1 and not is_short) or len(self._layout.names) < 2 or row.problem:
            return Verdict.ROW
        index, text = next((n, cell) for n, cell in enumerate(row.cells) if cell)
        column = [cells[index] for cells in self._above if index < len(cells) and cells[index]]
        return judge(text, column, is_lone=filled == 1, is_short=is_short, stands_apart=stands_apart)


def _is_rule(row: Row) -> bool:
    return row.cells[0].startswith(("---", "===", "___")) and all(re.fullmatch(f"{_RULE}|", c) for c in row.cells)


def _other_header(row: Row) -> Held:
    return Held(
        f"Row {row.position} is the header of another table: {quoted(row.line)}. The rows below it would land in the "
        "wrong columns. Choose one table with start_at and stop_at in the container."
    )

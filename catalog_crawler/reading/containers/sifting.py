"""Tells a table's rows from what stands among and below them: empty rows, comments, headers again, and notes."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

import polars as pl

from catalog_crawler.reading.containers.header import Layout, Row, is_comment, is_figure
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.spec.containers import Grid
from catalog_crawler.spec.errors import Held, quoted

_MOST_NOTES = 100
# A possible note is compared with so many rows above it.
_ROWS_TO_COMPARE = 50
_WORD = re.compile(r"[^\W\d_]{2,}")
# Such as "Source: the port", "* provisional" or "(1) Estimated".
_NOTE_MARK = re.compile(r"[^\W\d_][^:=]{1,40}[:=](?!//)(?:\D|$)|[*#©†]|[(\[]\w[)\]]\s")
_RULE = "[-=_]{3}[-=_+ ]*"
_END_OF_FILE = "\x1a"
_BYTE_ORDER_MARK = "\ufeff"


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
        return not first.str.contains(f"(?i)^(?:{_BYTE_ORDER_MARK}|(?:{starts})(?:,|$))").any()

    def data(self, items: Iterable[Row | pl.DataFrame]) -> Iterator[Row | pl.DataFrame]:
        """A frame in `items` is a stretch of rows that `is_plain`."""
        grid, after_gap, notes = self._grid, False, 0
        # Rows wait here while they could still turn out to be the footer.
        waiting: deque[Row] = deque()
        heading: Row | None = None
        for item in items:
            if not isinstance(item, Row):
                if heading and len(item):
                    self._refuse_second_table(heading, [cell or "" for cell in item.row(0)[:-1]])
                yield from waiting
                waiting, notes, after_gap, heading = deque(), 0, False, None
                yield item
                continue
            row = Row(item.position, [cell.strip() for cell in item.cells], item.problem)
            if grid.stop_at and re.search(grid.stop_at, row.line):
                break
            filled = len(row.cells) - row.cells.count("")
            if not filled or row.cells == [_END_OF_FILE]:
                after_gap = bool(self._above)
                continue
            if is_comment(row, grid) or _is_rule(row) or self._is_repeat(row, filled):
                continue
            if heading:
                self._refuse_second_table(heading, row.cells)
            stands_apart = notes > 0 or (after_gap and not self._has_gaps)
            heading = row if stands_apart and filled > 1 else None
            is_sparse = filled == 1 or len(row.cells) < min(self._layout.widths)
            if is_sparse and notes < _MOST_NOTES and self._is_note(row, filled, stands_apart):
                notes += 1
            else:
                notes, self._has_gaps = 0, self._has_gaps or after_gap
                self._above.append(row.cells)
            after_gap = False
            waiting.append(row)
            while len(waiting) > max(grid.skip_footer, notes):
                yield waiting.popleft()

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
        is_words = all(_WORD.search(cell) and not is_figure(cell) for cell in heading.cells if cell)
        if self._expects_one_table and is_words and any(labels):
            raise _other_header(heading)

    def _is_note(self, row: Row, filled: int, stands_apart: bool) -> bool:
        """Only what is plainly unlike its column counts. A doubtful row is data, and so is published or rejected."""
        if len(self._layout.names) < 2 or row.problem:
            return False
        index, text = next((n, cell) for n, cell in enumerate(row.cells) if cell)
        column = [cells[index] for cells in self._above if index < len(cells) and cells[index]]
        if _NOTE_MARK.match(text) and not any(map(_NOTE_MARK.match, column)):
            return True
        words = len(_WORD.findall(text))
        if filled > 1 or not words:
            return False
        if column and all(map(is_figure, column)) and not is_figure(text) and (words > 1 or text.isalpha()):
            return True
        is_short = len(row.cells) < min(self._layout.widths) and self._grid.short_rows == "reject"
        more_words = words - max((len(_WORD.findall(cell)) for cell in column), default=0)
        if stands_apart:
            return is_short or (more_words > 0 and (words > 2 or not column))
        return words > 2 and more_words >= (1 if is_short else 3)


def _is_rule(row: Row) -> bool:
    return row.cells[0].startswith(("---", "===", "___")) and all(re.fullmatch(f"{_RULE}|", c) for c in row.cells)


def _other_header(row: Row) -> Held:
    return Held(
        f"Row {row.position} is the header of another table: {quoted(row.line)}. The rows below it would land in the "
        "wrong columns. Choose one table with start_at and stop_at in the container."
    )

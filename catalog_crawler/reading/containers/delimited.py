"""Delimited text. The csv module reads whatever is irregular; Polars reads long regular stretches."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

import polars as pl

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.grid import GridBody, require_layout
from catalog_crawler.reading.containers.header import HEAD_ROWS, Layout, Row
from catalog_crawler.reading.containers.sifting import Stretch
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import Csv
from catalog_crawler.spec.errors import Held

MAX_LINE_CHARACTERS = 2**24
_BLOCK_CHARACTERS = 6_000_000
# The end of the file always goes row by row, since it may be a footer.
_TAIL_CHARACTERS = 16_000
# In order of preference where several fit: commas also occur inside numbers and sentences.
_DELIMITERS = "\t;|,"
_STAND_IN = "\x1f"
_MOST_FAST_COLUMNS = 300
# The quote, and the blanks other than the space.
_UNCOMMON = '"\t\v\f\x1c\x1d\x1e\x1f'

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class Lines:
    """A file's lines, counted, which can be taken a block at a time and put back."""

    def __init__(self, stream: TextIO, where: object) -> None:
        self._stream, self._where = stream, where
        self.waiting: deque[str] = deque()
        self.count = 0

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        if not (line := self.waiting.popleft() if self.waiting else self._read_line()):
            raise StopIteration
        self.count += 1
        return line

    def unread(self, lines: list[str]) -> None:
        self.waiting.extendleft(reversed(lines))
        self.count -= len(lines)

    def take_block(self) -> str:
        """Whole lines, not yet counted."""
        block = "".join([*self.waiting, self._stream.read(_BLOCK_CHARACTERS), self._read_line()])
        self.waiting.clear()
        return block

    def return_block(self, block: str) -> None:
        self.waiting.extend(io.StringIO(block, newline=""))

    def _read_line(self) -> str:
        line = self._stream.readline(MAX_LINE_CHARACTERS + 1)
        if len(line) > MAX_LINE_CHARACTERS:
            raise Held(f"{self._where} has a line of over {MAX_LINE_CHARACTERS:,} characters, which is the limit.")
        return line


class DelimitedReader:
    def __init__(self, plan: Plan, spec: Csv) -> None:
        self._plan, self._spec = plan, spec

    def read(self, body: Body) -> Iterator[Table]:
        with body.open_text(self._spec.encoding) as stream:
            lines = Lines(stream, body)
            delimiter = self._delimiter(lines, body)
            rows = self.rows(lines, delimiter)
            if layout := require_layout(rows, self._spec, self._plan, body):
                grid = GridBody(layout, self._spec, self._plan)
                for table in grid.tables(self._rest(lines, rows, delimiter, layout, grid)):
                    table.delimiter = delimiter
                    yield table

    def _delimiter(self, lines: Lines, body: Body) -> str:
        sample = list(islice(lines, HEAD_ROWS))
        if any("\0" in line for line in sample[:3]):
            raise Held(f"{body} is not plain text. Check the container's kind, or set encoding, such as utf-16-le.")
        # Excel's way to name the delimiter.
        hint = re.fullmatch(r'"?sep=(.)"?\s*', sample[0]) if sample else None
        lines.unread(sample[1:] if hint else sample)
        if declared := self._spec.delimiter or (hint and hint[1]):
            return declared
        text = "".join(sample)
        present = [delimiter for delimiter in _DELIMITERS if delimiter in text] or [","]
        return present[0] if len(present) == 1 else max(present, key=lambda delimiter: self._fit(text, delimiter))

    def _fit(self, sample: str, delimiter: str) -> tuple[int, int]:
        """How many wanted columns the best row names, and how many rows are as wide as the table."""
        rows = [row.cells for row in self.rows(Lines(io.StringIO(sample, newline=""), ""), delimiter) if row.filled]
        header = max(rows, key=self._plan.header_score, default=[])
        widths = [len(cells) for cells in rows]
        if named := self._plan.header_score(header):
            return named, widths.count(len(header))
        return 0, max((widths.count(width) for width in set(widths) - {1}), default=0)

    def rows(self, lines: Lines, delimiter: str) -> Iterator[Row]:
        quote, comment = self._spec.quote, self._spec.comment
        separator = delimiter if len(delimiter) == 1 else _STAND_IN
        taken: list[str] = []

        def feed() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                if comment and quote and len(taken) == 1 and line.lstrip().startswith(comment):
                    line = line.replace(quote, "")
                yield line if separator == delimiter else line.replace(delimiter, separator)

        def parser(source: Iterator[str]) -> Iterator[list[str]]:
            return csv.reader(
                source,
                delimiter=separator,
                quotechar=quote,
                quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
                strict=True,
                skipinitialspace=True,
            )

        records = parser(feed())
        while True:
            taken.clear()
            position, problem = lines.count + 1, None
            try:
                cells = next(records)
            except StopIteration:
                return
            except csv.Error:
                # A stray quote must not swallow the lines after it: only its own line is given up.
                lines.unread(taken[1:])
                line, records = taken[0].replace(delimiter, separator), parser(feed())
                try:
                    cells = next(parser(iter([_without_blanks_after_quotes(line, quote or "", separator)])))
                except csv.Error:
                    cells = line.split(separator)
                    problem = "the row's quotes do not pair up; if quotes are ordinary characters, set quote: null"
            restored = cells if separator == delimiter else [cell.replace(separator, delimiter) for cell in cells]
            yield Row(position, restored, problem)

    def _rest(
        self, lines: Lines, rows: Iterator[Row], delimiter: str, layout: Layout, grid: GridBody
    ) -> Iterator[Row | Stretch]:
        spec, width = self._spec, len(layout.names)
        plain_syntax = len(delimiter.encode()) == 1 and delimiter != " " and spec.quote == '"'
        if plain_syntax and not spec.stop_at and not spec.skip_footer and width <= _MOST_FAST_COLUMNS:
            while block := lines.take_block():
                cut = block.rfind("\n", 0, max(0, len(block) - _TAIL_CHARACTERS)) + 1
                cells = _read_regular(block[:cut], delimiter, width) if cut else None
                if cells is not None and grid.sifter.is_plain(cells):
                    positions = pl.int_range(lines.count + 1, lines.count + 1 + len(cells), eager=True)
                    lines.count += len(cells)
                    lines.return_block(block[cut:])
                    yield Stretch(cells, positions)
                else:
                    lines.return_block(block)
                    while lines.waiting:
                        yield next(rows)
        yield from rows


def _without_blanks_after_quotes(line: str, quote: str, separator: str) -> str:
    end_of_cell = rf"{re.escape(separator)}|\s*$"
    return re.sub(rf"(?<={re.escape(quote)}) +(?={end_of_cell})", "", line)


def _read_regular(block: str, delimiter: str, width: int) -> pl.DataFrame | None:
    """The block's cells if each line is one record of the table's width, with nothing to trim. Polars pads silently."""
    # Polars takes these first characters for a byte-order mark and for compression.
    if block.startswith(("\ufeff", "x^", "x\x01")):
        return None
    schema = {str(index): pl.String() for index in range(width)}
    is_common = block.isascii() and not any(character in block for character in _UNCOMMON if character != delimiter)
    try:
        if not (is_common or _has_regular_lines(block, delimiter, width)):
            return None
        quote = None if is_common else '"'
        cells = pl.read_csv(block.encode(), has_header=False, separator=delimiter, quote_char=quote, schema=schema)
        if is_common and _adds_up(cells, block, delimiter):
            return cells
        if is_common and not _has_regular_lines(block, delimiter, width):
            return None
    except pl.exceptions.PolarsError:
        return None
    # Looking for one character is many times quicker than looking for two.
    if quote and '"' in block and '""' in block:
        cells = cells.select(pl.all().replace("", None))
    return cells if len(cells) == block.count("\n") else None


def _adds_up(cells: pl.DataFrame, block: str, delimiter: str) -> bool:
    """A quick proof for ASCII with no quotes: no line is short, and cells and separators account for every byte."""
    separator = pl.escape_regex(delimiter)
    # A blank at a cell's edge, and a carriage return that ends no line.
    doubts = {" ": rf"[{separator}\n] | [{separator}\r\n]", "\r": r"\r[^\n]"}
    present = [pattern for character, pattern in doubts.items() if character in block]
    if block[0] == " " or cells[:, -1].has_nulls() or (present and _has(block, "|".join(present))):
        return False
    size = sum(int(column.str.len_bytes().sum()) for column in cells)
    return size + cells.width * len(cells) + (block.count("\r") if "\r" in block else 0) == len(block)


def _has_regular_lines(block: str, delimiter: str, width: int) -> bool:
    separator = pl.escape_regex(delimiter)
    edge, inner = rf'[^\s\x1c-\x1f"{separator}]', rf'[^\r\n"{separator}]'
    quoted_edge, quoted_inner = r'(?:[^\s\x1c-\x1f"]|"")', r'(?:[^\r\n"]|"")'
    cell = rf'(?:{edge}(?:{inner}*{edge})?|"(?:{quoted_edge}(?:{quoted_inner}*{quoted_edge})?)?")?'
    lines = rf"\A(?:{cell}(?:{separator}{cell}){{{width - 1}}}\r?\n)*\z"
    return _has(block, lines)


def _has(block: str, pattern: str) -> bool:
    """Polars searches many times faster than `re`, and lets go of the interpreter."""
    return bool(pl.Series([block]).str.contains(pattern).item())

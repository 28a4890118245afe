"""The main table among rows of cells: its block, its header and its end."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile
from statistics import median

from catalog_crawler.authoring.drafting.inference import NO_VALUE
from catalog_crawler.authoring.drafting.labels import UNIT
from catalog_crawler.reading.containers.header import Row

MOST_ROWS = 5000
_FIGURE = re.compile(r"[-+−(<>~]?\s?[$£€¥]?\s?[-+]?[.,]?[0-9][^\s]*(?:[ \xa0]\S{1,9}){0,3}")
_RULE = re.compile(r"[-=_+ ,]{3,}")
_MOST_HEADER_ROWS = 3
_FEWEST_WORDS_OF_PROSE = 6


@dataclass
class Found:
    header: list[Row]
    data: list[Row]
    above: list[Row]
    # The first row after it that the engine would not pass over as a note.
    after: Row | None = None
    # No column has figures, so only its place says that the first row is a header.
    is_header_assumed: bool = False

    @property
    def width(self) -> int:
        return Counter(len(row.cells) for row in self.data).most_common(1)[0][0]

    @property
    def regular_rows(self) -> int:
        widths = {self.width, *(len(row.cells) for row in self.header[-1:])}
        return sum(len(row.cells) in widths for row in self.data) + len(self.header[-1:])

    @property
    def cells(self) -> int:
        return sum(row.filled for row in self.data)

    @property
    def has_figures(self) -> bool:
        return bool(_numeric_columns(self.data))


def is_figure(cell: str) -> bool:
    """A number, a date or a time, but not `10-year yield`."""
    return bool(_FIGURE.fullmatch(cell)) and not re.search(r"[^\W\d_]{5}", cell)


def find_tables(rows: Sequence[Row], comment: str | None = None) -> list[Found]:
    """The largest first."""
    rows = [row.trimmed() for row in rows]
    rows = [row for row in rows if not _RULE.fullmatch(row.line) or "--" not in row.line.replace("=", "-")]
    blocks, tables = _blocks([row for row in rows if not _is_comment(row, comment)]), []
    for number, block in enumerate(blocks):
        if (table := _table_in(block)) is None:
            continue
        table.above = [row for row in rows if row.filled and row.position < (table.header or table.data)[0].position]
        if not table.header and table.above and _heads(table.above[-1], table):
            table.header = [table.above.pop()]
        later = [row for other in blocks[number + 1 :] for row in other]
        table.after = table.after or (later[0] if any(row.filled > 1 for row in later) else None)
        tables.append(table)
    return sorted(tables, key=lambda table: -table.cells)


def _is_comment(row: Row, comment: str | None) -> bool:
    return bool(comment and row.cells and row.cells[0].startswith(comment))


def _heads(row: Row, table: Found) -> bool:
    """A header may be a comment, or stand apart from its rows."""
    return len(row.cells) == table.width and 2 * row.filled > table.data[0].filled and _is_header(row, table.data)


def _blocks(rows: Sequence[Row]) -> list[list[Row]]:
    """An empty row ends a block, unless the same table goes on below it."""
    stretches: list[list[Row]] = [[]]
    for row in rows:
        if row.filled:
            stretches[-1].append(row)
        elif stretches[-1]:
            stretches.append([])
    blocks: list[list[Row]] = []
    for stretch in filter(None, stretches):
        if blocks and _goes_on(blocks[-1], stretch):
            blocks[-1] += stretch
        else:
            blocks.append(stretch)
    return blocks


def _goes_on(block: list[Row], stretch: list[Row]) -> bool:
    first = next((row for row in stretch[:4] if row.filled > 1), None)
    last = next((row for row in reversed(block[-4:]) if row.filled > 1), None)
    if first is None or last is None or len(first.cells) != len(last.cells):
        return False
    if any(first.line == row.line for row in block[:20]):
        return True
    is_alike = [is_figure(a) == is_figure(b) for a, b in zip(first.cells, last.cells, strict=True) if a and b]
    is_header_alone = len(block) == 1 and first.filled <= last.filled + 1 and not any(map(is_figure, last.cells))
    return is_header_alone or (2 * len(is_alike) > last.filled and sum(is_alike) >= 0.8 * len(is_alike))


def _table_in(block: list[Row]) -> Found | None:
    wide = [row for row in block if row.filled > 1]
    if not wide:
        return None
    # The longest rows count: a preamble of settings may well have more lines than a short table.
    widths = Counter[int]()
    for row in wide:
        widths[len(row.cells)] += row.filled
    width = widths.most_common(1)[0][0]
    usual = median(row.filled for row in wide if len(row.cells) == width)
    body = [row for row in wide if len(row.cells) == width and 2 * row.filled > usual]
    numeric = _numeric_columns(body[len(body) // 3 :][:200] if len(body) > 2 else body[-1:])
    start = next(n for n, row in enumerate(block) if row.filled > 1 and _may_start(row, width, usual))
    rows = block[start:]
    count = _count_header_rows(rows, numeric) if numeric else 1
    header, data = _chosen_header(block[:start], rows[:count], rows[count:]), rows[count:]
    trailer = _trailer(data[1:], width, numeric)
    data = data[: len(data) - len(trailer)]
    after = next((row for row in trailer if row.filled > 1), None)
    return Found(header, data, [], after, is_header_assumed=not numeric) if data else None


def _may_start(row: Row, width: int, usual: float) -> bool:
    # A header may lack the delimiter that its rows end in.
    is_short_header = width > 3 and len(row.cells) == width - 1 and not any(map(is_figure, row.cells))
    if (len(row.cells) >= width or is_short_header) and 2 * row.filled > usual:
        return True
    # A first row of data with gaps.
    return len(row.cells) == width and is_figure(row.cells[0]) and row.filled > 2


def _trailer(rows: list[Row], width: int, numeric: set[int]) -> list[Row]:
    """The notes at the end, with any headings between them."""

    def is_note(row: Row) -> bool:
        return _is_trailer(row, width) or _is_prose(row, numeric)

    ends = takewhile(lambda row: is_note(row) or (row.filled == 1 and row.cells[0].endswith(":")), reversed(rows))
    return list(dropwhile(lambda row: not is_note(row), reversed(list(ends))))


def _is_trailer(row: Row, width: int) -> bool:
    return 2 * len(row.cells) <= width and not is_figure(row.cells[0])


def _is_prose(row: Row, numeric: set[int]) -> bool:
    """A note below a ruled table is cut into its columns. A row that says "closed" in each of them repeats itself."""
    cells = [cell for n, cell in enumerate(row.cells) if n in numeric and cell and not re.match(NO_VALUE, cell)]
    words = {cell for cell in cells if not is_figure(cell)}
    return sum(min(len(piece.split()), 2) for piece in words) >= _FEWEST_WORDS_OF_PROSE and len(words) > 0.8 * len(
        cells
    )


def _numeric_columns(rows: Sequence[Row]) -> set[int]:
    figures, words = Counter[int](), Counter[int]()
    for row in rows[:200]:
        for index, cell in enumerate(row.cells):
            if cell and not re.match(NO_VALUE, cell):
                (figures if is_figure(cell) else words)[index] += 1
    return {index for index, count in figures.items() if count > words[index]}


def _count_header_rows(rows: list[Row], numeric: set[int]) -> int:
    count = 0
    while count < min(len(rows) - 1, 12) and _is_header(
        rows[count], rows[count + 1 :], numeric, above=rows[count - 1] if count else None
    ):
        count += 1
    return count


def _is_header(row: Row, below: Sequence[Row], numeric: set[int] | None = None, *, above: Row | None = None) -> bool:
    numeric = _numeric_columns(below) if numeric is None else numeric
    cells = {n: cell for n, cell in enumerate(row.cells) if n in numeric and cell and not re.match(NO_VALUE, cell)}
    words = {n: cell for n, cell in cells.items() if not is_figure(cell)}
    figures = [cell for n, cell in cells.items() if n not in words]
    if above:
        if all(_is_unit(cell) for cell in row.cells if cell):
            return True
        # A word that the column has again, such as "closed", is a value.
        near = (other for other in below[:200] if other.line != row.line)
        recurs = any(other.cells[n : n + 1] == [word] for other in near for n, word in words.items())
        # Below a row that names every column, a row is data if in doubt, since a header row would be lost unseen.
        is_below_title = len(set(filter(None, above.cells))) < len(row.cells) or ":" in above.cells[0]
        is_named = len(set(words.values())) > 2 or all(map(_is_unit, words.values())) or is_below_title
        return bool(words) and not figures and not recurs and is_named
    return (bool(words) and len(words) >= len(figures)) or _count_up(figures, has_words=bool(words))


def _count_up(figures: list[str], *, has_words: bool) -> bool:
    """Years, hours or days across the top."""
    if len(figures) > 1 and all(re.fullmatch(r"(?:19|20)\d\d(?:[-/ ]?\w{1,3}){0,2}", cell) for cell in figures):
        return len(set(figures)) == len(figures) and figures in (sorted(figures), sorted(figures, reverse=True))
    numbers = [int(match[1]) for cell in figures if (match := re.fullmatch(r"([0-9]{1,3})(?::00)?", cell))]
    steps = {after - before for before, after in pairwise(numbers)}
    return len(numbers) == len(figures) >= (3 if has_words else 6) and steps == {1}


def _is_unit(cell: str) -> bool:
    return cell in ("-", "[-]") or bool(UNIT.fullmatch(cell.strip("()[] ")))


def _chosen_header(above: list[Row], wordy: list[Row], data: list[Row]) -> list[Row]:
    """The last of the rows of words, with those over it that it needs in order to name each column."""
    header, candidates = wordy[-1:], [*above, *wordy[:-1]]
    used = {n for row in data[:200] for n, cell in enumerate(row.cells) if cell}
    while header and candidates and len(header) < _MOST_HEADER_ROWS and candidates[-1].filled > 1:
        labels = [tuple(row.cells[n] if n < len(row.cells) else "" for row in header) for n in used]
        top, over = header[0], candidates[-1]
        lacks_names = any(not any(labels[k]) and over.cells[n : n + 1] not in ([], [""]) for k, n in enumerate(used))
        are_units = 2 * sum(_is_unit(cell) for cell in top.cells) >= top.filled
        repeats = len(set(filter(any, labels))) < len(list(filter(any, labels)))
        # A cell that is merged downwards stands in both rows.
        is_merged = any(a and a == b for a, b in zip(top.cells, over.cells, strict=False))
        if over.position != top.position - 1 or not (lacks_names or are_units or repeats or is_merged):
            break
        header.insert(0, candidates.pop())
    return header

"""Tables whose cells are drawn."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from catalog_crawler.reading.containers.header import is_figure
from catalog_crawler.reading.documents.elements import Box, Element, table
from catalog_crawler.reading.documents.words import Phrase, Word, box_of, lines_of, text_of

Row = dict[Box, list[Word]]


def ruled_tables(found: list[Any], level: list[Word], turned: list[Word]) -> tuple[list[Element], set[Word]]:
    """The tables among pdfplumber's finds, and the words that they took. Frames and stripes are no tables."""
    tables: list[Element] = []
    taken: set[Word] = set()
    for candidate in found:
        inside = [word for word in (*level, *turned) if word not in taken and word.is_in(candidate.bbox)]
        rows = _rows(candidate, inside)
        # A title above the header and notes below the last row are often boxed with it.
        while rows and _is_remark(rows[0], candidate.bbox):
            del rows[0]
        while rows and _is_remark(rows[-1], candidate.bbox):
            del rows[-1]
        if len(rows) < 2 or not (words := [word for row in rows for cell in row.values() for word in cell]):
            continue
        box, edges = box_of(words), sorted({cell[0] for row in rows for cell in row})
        strays = sum(word.is_in(box) for word in inside) - len(words)
        if strays > 0 or _hides_columns(rows, edges):
            continue
        element = table(*_cells(rows, edges))
        if element.cells and len(element.cells) > 1 and len(element.cells[0]) > 1:
            element.box = box
            tables.append(element)
            taken.update(words)
    return tables, taken


def _rows(candidate: Any, words: list[Word]) -> list[Row]:
    """Each box with its words, in the row where it starts."""
    rows: list[Row] = []
    free = set(words)
    for row in candidate.rows:
        level = [word for word in words if word in free and row.bbox[1] <= word.y < row.bbox[3]]
        rows.append({})
        for box in filter(None, row.cells):
            rows[-1][box] = [word for word in level if word in free and word.is_in(box)]
            free.difference_update(rows[-1][box])
    return rows


def _is_remark(row: Row, whole: Box) -> bool:
    return len(row) == 1 and all(box[2] - box[0] > 0.6 * (whole[2] - whole[0]) for box in row)


def _columns(box: Box, edges: list[float]) -> range:
    return range(edges.index(box[0]), max(bisect_right(edges, box[2] - 1), edges.index(box[0]) + 1))


def _hides_columns(rows: list[Row], edges: list[float]) -> bool:
    """Whether most lines have columns that no rule parts. Their alignment then says more than the rules do."""
    crowded = [
        len(line.parts()) > len(_columns(box, edges)) + (not any(map(is_figure, line.text.split()[-1:])))
        for row in rows
        for box, words in row.items()
        for line in lines_of(words)
    ]
    return sum(crowded) > 0.3 * len(crowded)


def _cells(rows: list[Row], edges: list[float]) -> tuple[list[list[str]], int]:
    has_groups = any(len(_columns(box, edges)) > 1 and words for box, words in rows[0].items())
    below = [text_of(words) for words in rows[1].values()]
    is_under_groups = len(rows[1]) < len(edges) or not any(map(is_figure, below))
    headers = 2 if has_groups and len(rows) > 2 and is_under_groups else 1
    cells: list[list[str]] = []
    reaching: dict[int, tuple[float, str]] = {}
    for number, row in enumerate(rows):
        top, bottom = min(box[1] for box in row), min(box[3] for box in row)
        merged = {column: text for column, (end, text) in reaching.items() if end > top + 1}
        for part in _unbanded(row) if number >= headers else [row]:
            texts = dict(merged)
            for box, words in part.items():
                own = _spread(words, _columns(box, edges), edges, is_header=number < headers)
                texts |= own
                reaching |= {column: (box[3], text) for column, text in own.items() if box[3] > bottom + 1}
            cells.append([texts.get(column, "") for column in range(len(edges))])
    return cells, headers


def _unbanded(row: Row) -> Iterator[Row]:
    """A band between two rules is several rows if its first box, and one of figures, have a line for each."""
    lines = lines_of(word for words in row.values() for word in words)
    stacks = [lines_of(words) for words in row.values() if words]
    figures = [stack for stack in stacks if all(is_figure(line.text) for line in stack)]
    is_full = len(lines) > 1 and len(stacks[0]) == len(lines) and any(len(stack) == len(lines) for stack in figures)
    if not is_full or len(stacks) < 2:
        yield row
        return
    for line in lines:
        on_line = set(line.words)
        yield {box: [word for word in words if word in on_line] for box, words in row.items()}


def _spread(words: list[Word], columns: range, edges: list[float], *, is_header: bool) -> dict[int, str]:
    """A box over several columns. A label stands over each; other text stands once, unless it is laid out in them."""
    texts: dict[int, list[str]] = {column: [] for column in columns}
    for line in lines_of(words):
        if len(columns) > 1 and (placed := _laid_out(line, columns, edges)):
            for word, column in zip(line.words, placed, strict=True):
                texts[column].append(word.text)
        else:
            for column in columns if is_header else columns[:1]:
                texts[column].append(line.text)
    return {column: " ".join(parts) for column, parts in texts.items()}


def _laid_out(line: Phrase, columns: range, edges: list[float]) -> list[int] | None:
    placed = [min(max(bisect_right(edges, word.x) - 1, columns[0]), columns[-1]) for word in line.words]
    breaks = [n for n in range(1, len(placed)) if placed[n] != placed[n - 1]]
    gaps = [line.words[n].left - line.words[n - 1].right for n in breaks]
    return placed if gaps and min(gaps) > 0.4 * line.size else None

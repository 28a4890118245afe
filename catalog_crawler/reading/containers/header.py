"""Finds where a table starts among rows of cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import MAX_COLUMNS, unique_names
from catalog_crawler.spec.containers import Csv, Grid
from catalog_crawler.spec.errors import Held

HEAD_ROWS = 500
_FIGURE = re.compile(r"[-+(]?[$£€]?\.?[0-9]")


class Row(NamedTuple):
    position: int
    cells: list[str]
    problem: str | None = None
    # The markup says that it is one cell across all columns.
    is_banner: bool = False

    @property
    def line(self) -> str:
        return ",".join(cell.strip() for cell in self.cells).rstrip(",")

    @property
    def filled(self) -> int:
        return len([cell for cell in self.cells if cell.strip()])

    def trimmed(self) -> "Row":
        return Row(self.position, [cell.strip() for cell in self.cells], self.problem, self.is_banner)


@dataclass
class Layout:
    names: list[str]
    # The names that the publisher gave; others are made up.
    header: list[str]
    header_rows: list[Row]
    title: list[Row]
    # How many cells a sound row has.
    widths: set[int]
    usual_width: int
    score: int
    first_rows: list[Row]


def find_layout(rows: Iterator[Row], grid: Grid, plan: Plan, where: object) -> Layout | None:
    """Takes the first rows from `rows`. None if there are none with any text."""
    title, head = _skip_to_start(rows, grid, where)
    head += islice(rows, HEAD_ROWS + (min(grid.header, 10**9) if isinstance(grid.header, int) else 0))
    if not any(row.filled for row in head):
        return None
    start, count = _find_header(head, grid, plan, where)
    header_rows, first_rows = head[start : start + count], head[start + count :]
    labels = _labels(header_rows, grid) if count else []
    sample = _until_stop(first_rows, grid)
    usual = _usual_width(sample, grid) or len(labels) or len(grid.names)
    widths = _sound_widths(labels, usual, sample) if count else {usual}
    if max(widths) > MAX_COLUMNS:
        raise Held(f"{where} has more than {MAX_COLUMNS:,} columns, which is the limit. Check the delimiter.")
    if isinstance(grid, Csv) and count == 1 and grid.header == "auto" and not grid.names:
        _refuse_labels_beside_their_cells(labels, sample, header_rows[0].position, where)
    given = [*grid.names, *labels[len(grid.names) :]]
    if len(grid.names) > max(widths) and grid.short_rows != "pad":
        raise Held(f"{where} has {max(widths)} columns, but names lists {len(grid.names)}. Check the start and names.")
    width = max(min(widths), len(grid.names))
    if width > max(widths):
        widths = {width}
    names = unique_names((given + [""] * width)[:width])
    header = [name for name, label in zip(names, labels, strict=False) if label]
    title += head[:start]
    return Layout(names, header, header_rows, title, widths, usual, plan.header_score(labels), first_rows)


def is_figure(cell: str) -> bool:
    return _FIGURE.match(cell.strip()) is not None


def is_comment(row: Row, grid: Grid) -> bool:
    return bool(grid.comment and row.cells and row.cells[0].lstrip().startswith(grid.comment))


def _sound_widths(labels: list[str], usual: int, rows: list[Row]) -> set[int]:
    """A delimiter at the end of the header alone, or of the rows alone, is common and harmless."""
    if usual <= len(labels):
        named = max((index + 1 for index, label in enumerate(labels) if label), default=0)
        return {len(labels), max(usual, named)}
    wide = [row for row in rows if len(row.cells) == usual]
    overflowing = [row for row in wide if any(cell.strip() for cell in row.cells[len(labels) :])]
    return {len(labels)} if 2 * len(overflowing) >= len(wide) else {len(labels), usual}


def _skip_to_start(rows: Iterator[Row], grid: Grid, where: object) -> tuple[list[Row], list[Row]]:
    title = list(islice(rows, min(grid.skip_rows, 10**9)))
    for key, pattern in (("start_after", grid.start_after), ("start_at", grid.start_at)):
        if pattern is None:
            continue
        for row in rows:
            found = re.search(pattern, row.line)
            if found and key == "start_at":
                return title, [row]
            if found or len(title) < HEAD_ROWS:
                title.append(row)
            if found:
                break
        else:
            raise Held(f"No row of {where} matches {key} {pattern}. Compare it with the file.")
    return title, []


def _find_header(head: list[Row], grid: Grid, plan: Plan, where: object) -> tuple[int, int]:
    """The index of the header's first row and the number of its rows; for no header, where the data starts and 0."""
    count = grid.header_rows
    if grid.header is False:
        return next((n for n, row in enumerate(head) if row.filled and not is_comment(row, grid)), len(head)), 0
    if grid.header != "auto":
        for index, row in enumerate(head):
            if row.position == grid.header and row.filled:
                return index, count
        raise Held(f"Row {grid.header} of {where} is empty or missing, so it is not the header. Check header.")
    if plan.wants_header and not grid.names:
        best, most = 0, 0
        for index in range(len(head) - count + 1):
            score = plan.header_score(_labels(head[index : index + count], grid))
            # A title can name a column in passing; the header names them all, or at least more.
            if score > most or (score == most > 0 and head[best].filled == 1 < head[index].filled):
                best, most = index, score
            if most >= len(plan.labels) + len(plan.patterns) and head[best].filled > 1:
                break
        if most:
            _refuse_rows_above(head, best, count, grid, where)
            return best, count
    width = _usual_width(head, grid)
    table = [n for n, row in enumerate(head) if row.filled >= min(2, width) and not is_comment(row, grid)]
    start = next((n for n in table if len(head[n].cells) == width), table[0] if table else 0)
    if (plan.wants_header and not grid.names) or count > 1:
        return start, count
    return start, int(_is_header(head[start], [head[n] for n in table if n > start][:20], where))


def _refuse_rows_above(head: list[Row], start: int, count: int, grid: Grid, where: object) -> None:
    """Rows just above the header that are shaped like those below it are data, which would be lost as a title."""
    neighbours = [*head[max(0, start - 2) : start], *head[start + count : start + count + 1]]
    if len(neighbours) < 3 or any(is_comment(row, grid) for row in neighbours):
        return
    shapes = {tuple(is_figure(cell) if cell.strip() else None for cell in row.cells) for row in neighbours}
    # Two cells are more often a setting and its value.
    if len(shapes) == 1 and True in shapes.pop() and neighbours[0].filled > 2:
        position = head[start].position
        raise Held(
            f"{where} has rows that look like data above its header, which is row {position}. "
            f"If they are not wanted, set header: {position}."
        )


def _refuse_labels_beside_their_cells(labels: list[str], rows: list[Row], position: int, where: object) -> None:
    """Text that is lined up for the eye has more tabs after a short cell than after a long label."""
    named = {index for index, label in enumerate(labels) if label}
    gaps = set(range(min(named, default=0), max(named, default=0))) - named
    if len(gaps) < 2:
        return
    places = [{index for index, cell in enumerate(row.cells) if cell.strip()} for row in rows if row.filled]
    astray = [filled for filled in places if len(filled) == len(named) and len(filled & gaps) >= 2]
    if 2 * len(astray) > len(places):
        raise Held(
            f"The labels in row {position} of {where} do not stand above their cells. If blanks line the columns up, "
            f"use the container fixed_width with min_gap: 2; if the table is right, set header: {position}."
        )


def _is_header(first: Row, others: list[Row], where: object) -> bool:
    """With no names to look for: a header has words where the rows below it have figures."""
    figures = {n for row in others or [first] for n, cell in enumerate(row.cells) if is_figure(cell)}
    verdicts = {not is_figure(cell) for n, cell in enumerate(first.cells) if n in figures and cell.strip()}
    if len(verdicts) != 1:
        advice = f"Set header: {first.position} if it is, or header: false."
        raise Held(f"Nothing shows whether row {first.position} of {where} is a header. {advice}")
    return verdicts.pop()


def _labels(rows: list[Row], grid: Grid) -> list[str]:
    levels = [[" ".join(cell.split()) for cell in row.cells] for row in rows]
    if is_comment(rows[0], grid):
        levels[0][0] = levels[0][0].removeprefix(grid.comment or "").strip()
    if len(levels) == 1:
        return levels[0]
    width = max(map(len, levels))
    levels = [level + [""] * (width - len(level)) for level in levels]
    # A label that spans columns stands in the first of them only.
    for level in levels[:-1]:
        for index in range(1, width):
            if not level[index] and levels[-1][index] and levels[-1][index - 1] not in ("", level[index - 1]):
                level[index] = level[index - 1]
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*levels, strict=True)]


def _until_stop(rows: list[Row], grid: Grid) -> list[Row]:
    stops = (n for n, row in enumerate(rows) if grid.stop_at and re.search(grid.stop_at, row.line))
    return rows[: next(stops, None)]


def _usual_width(rows: list[Row], grid: Grid) -> int:
    rows = [row for row in rows if row.filled and not is_comment(row, grid)]
    widths = Counter(len(row.cells) for row in [row for row in rows if row.filled > 1] or rows)
    return widths.most_common(1)[0][0] if widths else 0

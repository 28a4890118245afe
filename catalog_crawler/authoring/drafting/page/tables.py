"""The columns of a table that has a header, as a person sees them: through spans, and in rows that lack cells."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from catalog_crawler.healing.page import Page
from catalog_crawler.healing.surroundings import within
from catalog_crawler.reading.containers.html_tables import cells_of, rows_of
from catalog_crawler.reading.containers.markup import Element, readable_text, select
from catalog_crawler.reading.plan import comparable


@dataclass
class Grid:
    # Empty where a label is missing or stands twice, and so names nothing.
    labels: list[str]
    cells: dict[Element, list[Element | None]]


_grids: WeakKeyDictionary[Page, dict[Element, Grid]] = WeakKeyDictionary()


def grid_of(page: Page, row: Element) -> Grid:
    table = next(row.iterancestors("table"), None) if row.tag == "tr" else None
    if table is None:
        return Grid([], {})
    known = _grids.setdefault(page, {})
    if table not in known:
        # A browser supplies the row that header cells lack.
        labels = list(map(readable_text, select(table, "th | thead/th"))) or page.headers.of_table(table)[0]
        rows = rows_of(table)
        labels = [] if _is_labels_and_values(rows) else labels
        plain = list(map(comparable, labels))
        unique = [label if plain.count(comparable(label)) == 1 else "" for label in labels]
        known[table] = Grid(unique, dict(zip(rows, cells_of(rows), strict=True)) if any(unique) else {})
    return known[table]


def _is_labels_and_values(rows: list[Element]) -> bool:
    """Each row starts with its own label, so the first is no header."""
    firsts = [cells[0] for row in rows[:20] if len(cells := row.findall("*")) == 2 and cells[1].tag == "td"]
    is_labelled = all(cell.tag == "th" or readable_text(cell).endswith(":") for cell in firsts)
    return is_labelled and len(firsts) == len(rows[:20])


def header_over(page: Page, row: Element, node: Element) -> str:
    """In a table, or in blocks that are laid out as one."""
    line = row if row.tag == "tr" else next((part for part in within(node, row) if part.tag == "tr"), None)
    if line is None:
        return page.labels_at(node, row)[0].text
    return column[0] if (column := column_of(page, line, node)) else ""


def column_of(page: Page, row: Element, node: Element) -> tuple[str, Element] | None:
    """The label over the node, and the cell that it is in."""
    grid, around = grid_of(page, row), {node, *node.iterancestors()}
    pairs = zip(grid.labels, grid.cells.get(row, ()), strict=False)
    return next(((label, cell) for label, cell in pairs if label and cell is not None and cell in around), None)


def cell_under(page: Page, row: Element, label: str) -> Element | None:
    """A cell that spans columns is a value of the first."""
    grid = grid_of(page, row)
    cells, column = grid.cells.get(row, []), grid.labels.index(label) if label in grid.labels else None
    if column is None or column >= len(cells) or (column and cells[column] is cells[column - 1]):
        return None
    return cells[column]

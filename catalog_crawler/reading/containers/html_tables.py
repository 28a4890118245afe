"""An HTML table as rows of cells, with its spans spelled out."""

from catalog_crawler.reading.containers.header import Row
from catalog_crawler.reading.containers.markup import Element, readable_text, select
from catalog_crawler.spec.errors import Held

MAX_CELLS = 20_000_000
_OWN_ROWS = "tr | */tr[not(parent::table)] | */*/tr[not(parent::table or ../parent::table)]"


def rows_of(table: Element) -> list[Element]:
    return select(table, _OWN_ROWS)


def cells_of(rows: list[Element]) -> list[list[Element | None]]:
    """Each row's cell per column. A cell that spans is there again in every place that it covers."""
    grid: list[list[Element | None]] = []
    reaching: dict[int, tuple[Element, int]] = {}
    section, total = None, 0
    for row in rows:
        if row.getparent() is not section:
            section, reaching = row.getparent(), {}
        placed = {column: cell for column, (cell, _) in reaching.items()}
        reaching = {column: (cell, left - 1) for column, (cell, left) in reaching.items() if left > 1}
        column = 0
        for cell in row.iterchildren("td", "th"):
            while column in placed:
                column += 1
            down = _span(cell, "rowspan", len(rows))
            for _ in range(_span(cell, "colspan", 1)):
                placed[column] = cell
                if down > 1:
                    reaching[column] = (cell, down - 1)
                column += 1
        grid.append([placed.get(column) for column in range(max(placed, default=-1) + 1)])
        if (total := total + len(grid[-1])) > MAX_CELLS:
            raise Held(f"A table spans more than {MAX_CELLS:,} cells, which is the limit.")
    return grid


def text_rows(table: Element, rows: list[Element], *, unless_in_footer: bool) -> list[Row]:
    """Across columns a cell's text stands once, since one figure is not two; the header spreads it again."""
    found = [Row(0, [readable_text(caption)]) for caption in table.iterchildren("caption")]
    grid = cells_of(rows)
    width = max((len(cells) for cells in grid if len(set(cells)) > 1), default=0)
    for position, (row, cells) in enumerate(zip(rows, grid, strict=True), 1):
        parent = row.getparent()
        if unless_in_footer and parent is not None and parent.tag == "tfoot":
            continue
        before = [None, *cells]
        texts = ["" if cell is None or cell is before[n] else readable_text(cell) for n, cell in enumerate(cells)]
        found.append(Row(position, texts, is_banner=len(set(cells)) == 1 and 1 < width <= len(cells)))
    return found


def _span(cell: Element, name: str, if_zero: int) -> int:
    written = (cell.get(name) or "").strip()
    return (min(int(written), 1000) or if_zero) if written.isascii() and written.isdigit() and len(written) < 9 else 1

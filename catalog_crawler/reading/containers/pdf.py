"""Tables in a PDF, page after page as one table."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.grid import read_grid
from catalog_crawler.reading.containers.header import Row, is_figure
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import Pdf
from catalog_crawler.spec.errors import Held, InvalidRequest, needs_extra, quoted
from catalog_crawler.spec.wording import counted

MAX_PAGES = 2000
# Words whose tops are this close, in points, are on one line.
_LINE_TOLERANCE = 2.5

Word = dict[str, Any]


class PdfReader:
    def __init__(self, plan: Plan, spec: Pdf) -> None:
        try:
            import pdfplumber
        except ImportError:
            raise InvalidRequest(needs_extra("The pdf container", "pdf")) from None
        self._plan, self._spec, self._open = plan, spec, pdfplumber.open

    def read(self, body: Body) -> Iterator[Table]:
        from catalog_crawler.reading.containers.pdf_damage import require_every_page, require_whole_content

        body.refuse_if_too_large()
        try:
            with self._open(body.path) as document:
                require_every_page(document, body)
                lines: list[list[str]] = []
                for page in self._pages(document, body):
                    require_whole_content(page, body)
                    found = list(self._cells(page, body))
                    if lines and not found:
                        self._refuse_unruled_rows(page, lines[-1], body)
                    lines += found
        except (Held, MemoryError):
            raise
        # The parser meets damage with whatever error the next line of it happens to raise.
        except Exception as error:
            raise Held(f"{body} is damaged, encrypted or not a PDF: {quoted(error)}. Ask the publisher.") from None
        if not lines:
            raise Held(f"{body} has no ruled table. Set cells: words in the container.")
        yield from read_grid((Row(n, cells) for n, cells in enumerate(lines, 1)), self._spec, self._plan, body)

    def _pages(self, document: Any, body: Body) -> Iterator[Any]:
        numbers = self._spec.pages or range(1, len(document.pages) + 1)
        if max(numbers, default=0) > len(document.pages):
            raise Held(f"{body} has {counted(len(document.pages), 'page')}, so no page {max(numbers)}. Check pages.")
        if len(numbers) > MAX_PAGES:
            raise Held(f"{body} has more than {MAX_PAGES:,} pages, which is the limit. Choose some with pages.")
        for number in numbers:
            yield (page := document.pages[number - 1])
            page.close()

    def _refuse_unruled_rows(self, page: Any, last: list[str], body: Body) -> None:
        """A page with no rules is passed over, unless it has lines that are shaped like the table's last row."""
        shape = [is_figure(cell) for cell in last]
        lines = (_split_at_gaps(line, self._spec.min_gap) for line in _lines(page.extract_words()))
        if len(shape) > 1 and sum(list(map(is_figure, cells)) == shape for cells in lines) > 1:
            raise Held(
                f"Page {page.page_number} of {body} seems to go on with the table, but has no rules. "
                "Set cells: words, or leave it out with pages."
            )

    def _cells(self, page: Any, body: Body) -> Iterator[list[str]]:
        if not page.chars and page.images:
            raise Held(f"Page {page.page_number} of {body} is a picture with no text. Choose others with pages.")
        if self._spec.cells == "words":
            yield from (_split_at_gaps(line, self._spec.min_gap) for line in _lines(page.extract_words()))
            return
        tables = page.find_tables()
        if tables and page.page_number == min(self._spec.pages or [1]):
            above = [word for word in page.extract_words() if word["bottom"] <= tables[0].bbox[1]]
            yield from ([" ".join(word["text"] for word in line)] for line in _lines(above))
        for table in tables:
            yield from _ruled(table) if self._spec.cells == "ruled" else _by_line(table, page)


def _ruled(table: Any) -> Iterator[list[str]]:
    covering: dict[int, tuple[float, str]] = {}
    for row, texts in zip(table.rows, table.extract(), strict=True):
        top = min(box[1] for box in row.cells if box)
        for column, (box, text) in enumerate(zip(row.cells, texts, strict=True)):
            if box:
                covering[column] = (box[3], " ".join((text or "").split()))
        reaching = {column: text for column, (bottom, text) in covering.items() if bottom > top + 1}
        yield [reaching.get(column, "") for column in range(len(texts))]


def _by_line(table: Any, page: Any) -> Iterator[list[str]]:
    left, top, right, bottom = table.bbox
    edges = [*sorted({box[0] for box in table.cells}), right]
    words = [w for w in page.extract_words() if top <= _middle(w, "top", "bottom") <= bottom and w["x1"] > left]
    for line in _lines(words):
        yield [" ".join(w["text"] for w in line if a <= _middle(w, "x0", "x1") < b) for a, b in pairwise(edges)]


def _middle(word: Word, start: str, end: str) -> float:
    return float(word[start] + word[end]) / 2


def _lines(words: list[Word]) -> list[list[Word]]:
    from pdfplumber.utils.clustering import cluster_objects

    return [sorted(line, key=lambda word: word["x0"]) for line in cluster_objects(words, "top", _LINE_TOLERANCE)]


def _split_at_gaps(line: list[Word], min_gap: float) -> list[str]:
    cells = [line[0]["text"]]
    for before, word in pairwise(line):
        if word["x0"] - before["x1"] >= min_gap:
            cells.append(word["text"])
        else:
            cells[-1] += f" {word['text']}"
    return cells

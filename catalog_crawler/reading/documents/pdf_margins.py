"""Running headers, footers, watermarks and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from catalog_crawler.reading.documents.words import Phrase, Word, lines_of, usual_size

MARGIN = 0.12
_MOST_LINES = 3
_PAGE_NUMBER = re.compile(
    r"(?:page|p\.|seite|página|pagina) ?\d+(?: ?(?:/|of|von|de|di|sur) ?\d+)?|[-–— ]*\d{1,3}(?: (?:/|of) \d+)?[-–— ]*",
    re.IGNORECASE,
)
# Without such a line, the figures below it would be misread.
_SCALE = re.compile(r"\bin (?:\S+ )?(?:thousands|millions|billions)\b|['’]000", re.IGNORECASE)
# These count something other than pages, though there may be one on each.
_COUNTED = re.compile(
    r"(?:\b(?:no|nr|number|notice|invoice|order|article|section|chapter|table|figure"
    r"|annex|appendix|exhibit)[.:]?|№) ?#?$",
    re.IGNORECASE,
)
_MOST_NUMBERS = 12


def running_words(pages: Sequence[tuple[float, list[Word], list[Word]]]) -> set[Word]:
    """Each page is its height, its level words and its turned ones."""
    body_size = usual_size(word for _, words, _ in pages for word in words)
    places: dict[object, list[tuple[int, Phrase]]] = defaultdict(list)
    running: set[Word] = set()
    for number, (height, words, turned) in enumerate(pages, 1):
        lines = lines_of(words)
        for line in (*_at_edge(lines, height, is_top=True), *_at_edge(lines[::-1], height, is_top=False)):
            if _SCALE.search(line.text):
                continue
            is_large = line.size > 1.15 * body_size
            if _PAGE_NUMBER.fullmatch(line.text) and not is_large:
                running.update(line.words)
            edge = round((line.top if line.top < height / 2 else line.top - height) / 6)
            # "Chapter 3" may well stand on page 3.
            for wording in [line.text] if is_large else _wordings(line.text, number):
                places[edge, line.size, wording].append((number, line))
        for word in turned:
            places[round(word.left), round(word.top), word.text].append((number, Phrase([word])))
    for found in places.values():
        numbers = {number for number, _ in found}
        if len(numbers) > 2 or (len(numbers) == 2 and len(pages) <= 5):
            # A title that later pages repeat stays where it starts.
            lines = [line for n, line in found if n - 1 in numbers or not _heads(line, pages[n - 1][0], body_size)]
            running.update(word for line in lines for word in line.words)
    return running


def _heads(line: Phrase, height: float, body_size: float) -> bool:
    return line.size > 1.15 * body_size and line.top < MARGIN * height


def _at_edge(lines: list[Phrase], height: float, *, is_top: bool) -> list[Phrase]:
    """The outermost lines, if they lie in the margin and stand apart from the rest."""
    found: list[Phrase] = []
    for index, line in enumerate(lines[:_MOST_LINES]):
        if (line.top if is_top else height - line.bottom) > MARGIN * height:
            break
        if (inner := next(iter(lines[index + 1 : index + 2]), None)) is None:
            return lines
        gap = inner.top - line.bottom if is_top else line.top - inner.bottom
        # The header of a table that goes on from page to page belongs to it.
        is_row = len(line.parts()) == len(inner.parts()) > 1 and gap < 2 * line.size
        if gap > line.size and not is_row:
            found = lines[: index + 1]
    return found


def _wordings(text: str, page: int) -> Iterator[object]:
    """A running line may differ in one or two numbers, which must keep step with the pages."""
    yield text
    parts = re.split(r"(?<!\d)(\d{1,5})(?!\d)", text)
    places = [at for at in range(1, len(parts), 2) if not _COUNTED.search(parts[at - 1])]
    for stepping in (*zip(places), *combinations(places[-_MOST_NUMBERS:], 2)):
        yield tuple(int(part) - page if at in stepping else part for at, part in enumerate(parts))

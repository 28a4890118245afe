"""Running headers, footers, watermarks and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from catalog_crawler.reading.documents.words import Phrase, Word, lines_of, usual_size

_MARGIN = 0.12
_MOST_LINES = 3
_PAGE_NUMBER = re.compile(
    r"(?:page|p\.|seite|página|pagina) ?\d+(?: ?(?:/|of|von|de|di|sur) ?\d+)?|[-–— ]*\d{1,3}(?: (?:/|of) \d+)?[-–— ]*",
    re.IGNORECASE,
)


def running_words(pages: Sequence[tuple[float, list[Word], list[Word]]]) -> set[Word]:
    """Each page is its height, its level words and its turned ones."""
    body_size = usual_size(word for _, words, _ in pages for word in words)
    places: dict[object, list[tuple[int, Phrase]]] = defaultdict(list)
    running: set[Word] = set()
    for number, (height, words, turned) in enumerate(pages, 1):
        lines = lines_of(words)
        for line in (*_at_edge(lines, height, is_top=True), *_at_edge(lines[::-1], height, is_top=False)):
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
        count = len({number for number, _ in found})
        if count > 2 or (count == 2 and len(pages) <= 5):
            running.update(word for _, line in found for word in line.words)
    return running


def _at_edge(lines: list[Phrase], height: float, *, is_top: bool) -> list[Phrase]:
    """The outermost lines, if they lie in the margin and stand apart from the rest."""
    found: list[Phrase] = []
    for index, line in enumerate(lines[:_MOST_LINES]):
        if (line.top if is_top else height - line.bottom) > _MARGIN * height:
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
    """A running line may differ in one number, which must keep step with the pages."""
    yield text
    for digits in re.finditer(r"(?<!\d)\d{1,5}(?!\d)", text):
        yield text[: digits.start()], int(digits[0]) - page, text[digits.end() :]

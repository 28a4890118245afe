"""The order in which a page is read: column by column, between whatever spans the columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from catalog_crawler.reading.documents.elements import Element
from catalog_crawler.reading.documents.pdf_aligned import with_tables
from catalog_crawler.reading.documents.words import Phrase, Word, lines_of

_SHORTEST_PROSE = 18


@dataclass(frozen=True, eq=False)
class Piece:
    left: float
    top: float
    right: float
    bottom: float
    content: Phrase | Element

    @property
    def is_prose(self) -> bool:
        text = self.content.text
        return len(text) >= _SHORTEST_PROSE and sum(map(str.isalpha, text)) > len(text) / 2


def in_reading_order(words: list[Word], tables: list[Element]) -> Iterator[list[Phrase] | Element]:
    """Tables, and runs of lines that stand one below the other."""
    pieces = [Piece(p.left, p.top, p.right, p.bottom, p) for line in lines_of(words) for p in line.parts()]
    pending = [pieces + [Piece(*table.box, table) for table in tables if table.box]]
    while pending:
        region = sorted(pending.pop(), key=lambda piece: piece.top)
        if parts := _split(region):
            pending += filter(None, reversed(parts))
        else:
            yield from _column(region)


def _column(region: list[Piece]) -> Iterator[list[Phrase] | Element]:
    tables = [piece for piece in region if isinstance(piece.content, Element)]
    lines = lines_of(word for piece in region if isinstance(piece.content, Phrase) for word in piece.content.words)
    ordered = sorted([*lines, *tables], key=attrgetter("top"))
    for _, run in groupby(ordered, type):
        found = [item.content if isinstance(item, Piece) else item for item in run]
        own = [item for item in found if isinstance(item, Phrase)]
        for _, alike in groupby(with_tables(own) if own else found, type):
            items = list(alike)
            yield from filter(None, [[item for item in items if isinstance(item, Phrase)]])
            yield from (item for item in items if isinstance(item, Element))


def _split(region: list[Piece]) -> list[list[Piece]] | None:
    """What is above the tallest pair of columns, its left, its right and what is below."""
    starts = Counter(int(piece.left) for piece in region if piece.is_prose)
    best: tuple[list[Piece], list[Piece]] = [], []
    for gutter in sorted(start - 1 for start, count in starts.most_common(12) if count > 1):
        for band, is_last in _bands(region, gutter):
            left, right = [p for p in band if p.right <= gutter], [p for p in band if p.right > gutter]
            if len(band) > sum(map(len, best)) and _reads_as_prose(left) and _reads_as_prose(right):
                left = _beside(left, right, is_last=is_last)
                best = (left, right) if left else best
    if not best[0]:
        return None
    inside = {*best[0], *best[1]}
    top, rest = min(piece.top for piece in inside), [piece for piece in region if piece not in inside]
    return [[piece for piece in rest if piece.top < top], *best, [piece for piece in rest if piece.top >= top]]


def _bands(region: list[Piece], gutter: float) -> Iterator[tuple[list[Piece], bool]]:
    """The stretches in which nothing crosses the gutter."""
    band: list[Piece] = []
    blocked_until = float("-inf")
    for piece in region:
        if piece.left < gutter < piece.right:
            yield [other for other in band if other.top < piece.top - 2], False
            band, blocked_until = [], max(blocked_until, piece.bottom)
        elif (piece.top + piece.bottom) / 2 > blocked_until:
            band.append(piece)
    yield band, True


def _reads_as_prose(side: Sequence[Piece]) -> bool:
    """The rows of a table have short cells too."""
    lines = [all(piece.is_prose for piece in line) for _, line in groupby(side, lambda piece: round(piece.top / 3))]
    return sum(lines) >= max(2, 0.35 * len(lines))


def _beside(left: list[Piece], right: list[Piece], *, is_last: bool) -> list[Piece]:
    """Less the short lines that end the text above the columns, or head the text below them."""
    top, bottom = right[0].top, max(piece.bottom for piece in right)
    kept: list[Piece] = []
    for piece in (piece for piece in left if piece.bottom > top):
        if piece.top > bottom and (
            not kept or (not is_last and piece.top - kept[-1].bottom > piece.bottom - piece.top)
        ):
            break
        kept.append(piece)
    return kept

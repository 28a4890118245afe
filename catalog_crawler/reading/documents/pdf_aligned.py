"""Tables that are made by alignment alone."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from catalog_crawler.reading.documents.elements import Element, table
from catalog_crawler.reading.documents.words import Phrase, Word, box_of, text_of

Span = tuple[float, float]


def with_tables(lines: list[Phrase]) -> Iterator[Phrase | Element]:
    """The lines of one column of text, with a table in place of those that make one."""
    parts, start = [line.parts() for line in lines], 0
    while start < len(lines):
        end = _end_of_rows(lines, parts, start)
        if columns := _columns(parts[start:end]):
            # The last cell may wrap too.
            pitch = _pitch(lines[start:end], parts[start:end])
            end += end < len(lines) and len(parts[end]) == 1 and lines[end].top - lines[end - 1].top < 0.75 * pitch
            yield _table(lines[start:end], parts[start:end], columns)
        else:
            yield from lines[start:end]
        start = end


def _end_of_rows(lines: list[Phrase], parts: list[list[Phrase]], start: int) -> int:
    end, first = start + 1, lines[start]
    for index in range(start + 1, len(lines)) if len(parts[start]) > 1 else ():
        line = lines[index]
        if line.top - lines[index - 1].bottom > 2.5 * line.size or index - end > 2 or line.size > 1.1 * first.size:
            break
        if len(parts[index]) > 1:
            end = index + 1
            continue
        if sum(line.left < part.right and part.left < line.right for part in parts[end - 1]) > 1:
            break
    return end


def _columns(rows: list[list[Phrase]]) -> list[Span]:
    """From the fullest rows. Others may add a column, but a label over several does not join them."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    if counts[usual] < 2 or counts.total() < (2 if usual > 2 else 3):
        return []
    # The parts of a formula stand apart too, but at all heights.
    full = [row[0] for row in rows if len(row) > 1]
    if sum(below.top < above.bottom - 0.15 * above.size for above, below in pairwise(full)) > len(full) / 4:
        return []
    columns = _joined([(part.left, part.right) for row in rows if len(row) >= usual for part in row])
    if len(columns) < max(2, 0.75 * usual):
        return []
    others = [(part.left, part.right) for row in rows if len(row) > 1 for part in row if not _under(part, columns)]
    return _joined(columns + others)


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for left, right in sorted(spans):
        if joined and left <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(right, joined[-1][1])
        else:
            joined.append((left, right))
    return joined


def _under(part: Phrase | Word, columns: list[Span]) -> list[int]:
    return [index for index, (left, right) in enumerate(columns) if part.left < right and left < part.right]


def _pitch(lines: list[Phrase], parts: list[list[Phrase]]) -> float:
    tops = [line.top for line, own in zip(lines, parts, strict=True) if len(own) > 1]
    return median(below - above for above, below in pairwise(tops))


def _table(lines: list[Phrase], parts: list[list[Phrase]], columns: list[Span]) -> Element:
    columns = _with_labels_joined(columns, parts)
    pitch, full = _pitch(lines, parts), [index for index, own in enumerate(parts) if len(own) > 1]
    rows: dict[int, list[list[Word]]] = {}
    for index, (line, own) in enumerate(zip(lines, parts, strict=True)):
        row = index
        if len(own) == 1:
            nearest = min(full, key=lambda other: abs(lines[other].top - line.top))
            if abs(lines[nearest].top - line.top) < 0.6 * pitch:
                row = nearest
            elif line.text[0].islower():
                row = max(rows)
        cells = rows.setdefault(row, [[] for _ in columns])
        for part in own:
            for word in part.words:
                cells[_nearest(word if len(_under(part, columns)) > 1 < len(own) else part, columns)].append(word)
    element = table([[text_of(cell) for cell in rows[index]] for index in sorted(rows)])
    element.box = box_of([word for line in lines for word in line.words])
    return element


def _with_labels_joined(columns: list[Span], parts: list[list[Phrase]]) -> list[Span]:
    """A label at the left of its column and figures at the right of it do not overlap, yet are one column."""
    labelled = {index for part in parts[0] for index in _under(part, columns)}
    filled = {index for row in parts[1:] for part in row for index in _under(part, columns)}
    joined: list[Span] = []
    for index, (left, right) in enumerate(columns):
        if index - 1 in labelled - filled and index in filled - labelled:
            left = joined.pop()[0]
        joined.append((left, right))
    return joined


def _nearest(part: Phrase | Word, columns: list[Span]) -> int:
    shared = [min(part.right, right) - max(part.left, left) for left, right in columns]
    return shared.index(max(shared))

"""Published rows to the passages that are searched."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from catalog_crawler.reading.documents.elements import row_text
from catalog_crawler.spec.search import TEMPLATE_FIELD

Row = Mapping[str, Any]
_BREAKS = (r"\n", r"(?<=[.!?])\s|(?<=。)", r"\s")


@dataclass(frozen=True)
class Chunk:
    text: str
    # The row that it starts in, with its lineage.
    row: Row


def of_documents(elements: Iterable[Row], size: int) -> Iterator[Chunk]:
    """A chunk stays within one section and one page, and starts with the section's headings."""
    for (_, _, path, _), section in groupby(_less_repeated_titles(elements), _section):
        heading = _shortened(" > ".join(path), size // 3)
        for text, row in _packed(section, size - len(heading) - 1):
            yield Chunk(f"{heading}\n{text}".strip(), row)


def of_records(records: Iterable[Row], fields: list[str], template: str | None, size: int) -> Iterator[Chunk]:
    """The records' values are text. One that has none of the template's fields is left out."""
    named = TEMPLATE_FIELD.findall(template) if template else fields
    for record in (record for record in records if any(map(record.get, named))):
        yield from (Chunk(piece, record) for piece in _pieces(_worded(record, fields, template), size))


def _worded(record: Row, fields: list[str], template: str | None) -> str:
    if template:
        return TEMPLATE_FIELD.sub(lambda match: record.get(match[1]) or "", template)
    return "\n".join(f"{name}: {record[name]}" for name in fields if record[name])


def _section(element: Row) -> tuple[str, str | None, tuple[str, ...], int | None]:
    return element["_raw_file"], element["_member"], tuple(element["heading_path"] or ()), element["page"]


def _less_repeated_titles(elements: Iterable[Row]) -> Iterator[Row]:
    """A title is in the headings of what stands under it. One with nothing under it is text of its own."""
    title: Row | None = None
    for element in elements:
        if title and _section(element)[:3] != (*_section(title)[:2], (*_section(title)[2], title["text"])):
            yield title
        title = element if element["type"] == "title" else None
        if title is None:
            yield element
    yield from filter(None, [title])


def _packed(section: Iterable[Row], room: int) -> Iterator[tuple[str, Row]]:
    text, first = "", None
    for element in section:
        for piece in _table(element["cells"], room) if element["cells"] else _pieces(element["text"], room):
            if first and len(text) + len(piece) >= room:
                yield text, first
                text, first = "", None
            text, first = f"{text}\n{piece}".lstrip(), first or element
    if first:
        yield text, first


def _table(cells: list[list[str | None]], room: int) -> Iterator[str]:
    """Each part of a table starts with its header, which is kept whole even if the chunk grows by it."""
    header, *rows = map(row_text, cells)
    if len(header) > 2 * room or not rows:
        return _pieces("\n".join([header, *rows]), room)
    return (f"{header}\n{piece}" for piece in _pieces("\n".join(rows), max(room - len(header) - 1, room // 2)))


def _pieces(text: str, room: int) -> Iterator[str]:
    """Cut at the end of a line if there is one, else of a sentence, else of a word."""
    start = 0
    while len(text) - start > room:
        window = text[start : start + room + 1]
        ends = (max((found.start() for found in re.finditer(kind, window)), default=0) for kind in _BREAKS)
        length = min(next((end for end in ends if end > room // 8), room), room)
        yield from filter(None, [window[:length].strip()])
        start += length
    yield from filter(None, [text[start:].strip()])


def _shortened(heading: str, most: int) -> str:
    return heading if len(heading) <= most else f"…{heading[1 - most :]}"

"""What a document is partitioned into."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["title", "narrative", "list", "table"]
Box = tuple[float, float, float, float]


@dataclass
class Element:
    kind: Kind
    text: str
    level: int | None = None
    # The header, then the rows.
    cells: list[list[str]] | None = None
    page: int | None = None
    box: Box | None = None
    xpath: str | None = None


@dataclass
class Partition:
    elements: list[Element]
    pages: int = 0
    # Why each page that shows something gives no text, by its number.
    unread: dict[int, str] = field(default_factory=dict)
    # The parsed page, in which paging looks for the next one.
    root: Any = None


def table(rows: list[list[str]], header_rows: int = 1) -> Element:
    """With one header row, and no empty row or column."""
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    header = [" ".join(dict.fromkeys(filter(None, labels))) for labels in zip(*rows[:header_rows], strict=True)]
    rows = [header, *filter(any, rows[header_rows:])]
    used = [index for index in range(width) if any(row[index] for row in rows)]
    cells = [[row[index] for index in used] for row in rows]
    return Element("table", "\n".join(map(row_text, cells)), cells=cells)


def row_text(cells: Sequence[str | None]) -> str:
    return " | ".join(cell or "" for cell in cells)


def with_heading_paths(elements: Iterable[Element]) -> Iterator[tuple[Element, list[str]]]:
    above: list[tuple[int, str]] = []
    for element in elements:
        if element.level:
            above = [title for title in above if title[0] < element.level]
        yield element, [text for _, text in above]
        if element.level:
            above.append((element.level, element.text))

"""Tables in plain text: delimited, or lined up with blanks."""

import io
import re
from collections.abc import Iterator
from itertools import dropwhile, islice, pairwise
from typing import Any

from catalog_crawler.authoring.drafting.files.columns import fields_for, sketches_for
from catalog_crawler.authoring.drafting.files.grids import MOST_ROWS, Found, find_tables, is_figure
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.authoring.drafting.trial import plan_for
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.delimited import DelimitedReader, Lines
from catalog_crawler.reading.containers.fixed_width import FixedWidthReader
from catalog_crawler.reading.containers.header import Row
from catalog_crawler.spec.containers import Csv, FixedWidth

# In order of preference: commas also occur inside numbers and sentences.
_DELIMITERS = "\t;|,~^"
_LINES_TO_CHOOSE_BY = 400
_LEAST_REGULAR = 0.7
_ROOM_IN_LAST_COLUMN = 40

Option = dict[str, Any]


def of_text(body: Body, start: str, encoding: str | None) -> list[Sketch]:
    lines = list(islice(io.StringIO(start, newline=""), MOST_ROWS + 1))
    lines = lines[:-1] if len(start) >= 2**21 else lines[:MOST_ROWS]
    if hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0] if lines else ""):
        lines = lines[1:]
    is_named_csv = "csv" in body.content_type or body.name.lower().endswith((".csv", ".tsv"))
    common = {"comment": "#"} if _has_comments(lines) else {}
    head = lines[:_LINES_TO_CHOOSE_BY]
    marks = [hint[1]] if hint else [mark for mark in _DELIMITERS if any(mark in line for line in head)]
    best = _best([{"kind": "csv", "delimiter": mark, **common} for mark in marks], head, is_sure=is_named_csv)
    if best is None or not best[1].header:
        aligned = _best([{"kind": "fixed_width", **option, **common} for option in _alignments(head)], head)
        if aligned and (best is None or aligned[1].regular_rows > best[1].regular_rows):
            best = aligned
    if best is None:
        return _one_column(body, lines) if is_named_csv else []
    container = best[0]
    tables = find_tables(list(_rows(container, lines)), container.get("comment"))
    is_cut = len(lines) >= MOST_ROWS
    if container.get("delimiter") == ",":
        del container["delimiter"]
    has_others = sum(len(table.data) > 1 for table in tables) > 1
    sketches = [one for table in tables[:6] for one in sketches_for(table, container, has_others=has_others)]
    if is_cut:
        for sketch in sketches:
            sketch.notes.append(f"The layout is that of the first {MOST_ROWS:,} lines; the types are those of all.")
    return sketches


def _has_comments(lines: list[str]) -> bool:
    """A header may start with # too, as in `#,name`, and then the rows may."""
    filled = [line for line in lines if line.strip()]
    rest = list(dropwhile(lambda line: line.startswith("#"), filled))
    if not rest or not re.match(r"#(?![,;\t|])", filled[0]):
        return False
    # A row may start with a value such as #12 or #ff0000.
    mark = max(_DELIMITERS, key=rest[0].count)
    return not any(re.match(r"#\w", line) and 0 < line.count(mark) == rest[0].count(mark) for line in rest)


def _rows(container: Option, lines: list[str]) -> Iterator[Row]:
    plan = plan_for(container)
    if isinstance(spec := plan.container, Csv):
        source = Lines(io.StringIO("".join(lines), newline=""), "the sample")
        return DelimitedReader(plan, spec).rows(source, container["delimiter"])
    assert isinstance(spec, FixedWidth)
    reader = FixedWidthReader(plan, spec)
    return (reader.row(position, line) for position, line in enumerate(lines, 1))


def _best(containers: list[Option], lines: list[str], *, is_sure: bool = False) -> tuple[Option, Found] | None:
    """The one under which the most rows have the table's width. The first wins a tie."""
    found = []
    for container in containers:
        tables = find_tables(list(_rows(container, lines)), container.get("comment"))
        if tables and _is_table(tables[0], container, is_sure=is_sure):
            found.append((container, tables[0]))
    return max(found, key=lambda pair: pair[1].regular_rows, default=None)


def _is_table(table: Found, container: Option, *, is_sure: bool) -> bool:
    """Sentences have commas and blanks too."""
    rows = len(table.data) + len(table.header[-1:])
    if table.width < 2 and not table.header:
        return False
    if container["kind"] == "fixed_width":
        is_spaced = "widths" in container or container.get("min_gap", 1) > 1
        labels_fit = all(len(row.cells) == table.width for row in table.header)
        is_even = table.regular_rows >= 0.9 * rows and labels_fit and table.width > 1
        figures = sum(map(is_figure, table.data[0].cells))
        return rows > 2 and is_even and table.has_figures and (is_spaced or 2 * figures >= table.width)
    if table.header and table.has_figures and (is_sure or len(table.data) > 1):
        return table.regular_rows >= rows / 2 or len(table.header[-1].cells) > table.width
    labels = table.header[-1].cells if table.header else []
    is_prose = any(len(label.split()) > 5 or label.endswith((".", "!")) for label in labels)
    is_prose |= table.width == 2 and not all(row.cells[-1] for row in table.data)
    return table.regular_rows >= _LEAST_REGULAR * rows and (is_sure or (rows > 1 and not is_prose))


def _alignments(lines: list[str]) -> Iterator[Option]:
    yield {"min_gap": 2}
    if widths := _widths(lines):
        yield {"widths": widths}
    yield {}


def _widths(lines: list[str]) -> list[int]:
    """From the places at which every line is blank. Needed where cells are empty or hold blanks."""
    texts = [line.rstrip() for line in lines if re.search(r"\S {2,}\S", line) and not line.startswith("#")]
    if len(texts) < 3 or any("\t" in text for text in texts):
        return []
    length = max(map(len, texts))
    ink = "".join(" " if all(text[n : n + 1] in ("", " ") for text in texts) else "x" for n in range(length))
    spans = [match.span() for match in re.finditer("x+", ink)]
    # A sliver in which few lines have anything is the end of a long name.
    spans = _joined(spans, texts)
    starts = [0]
    for (_, end), (begin, stop) in pairwise(spans):
        # A column that is set to the right grows to the left.
        is_set_left = all(text[begin] != " " for text in texts if text[begin:stop].strip())
        is_figures = is_figure(texts[-1][begin:stop].strip())
        starts.append(begin if is_set_left and not is_figures else end + (begin - end) // 2)
    return [b - a for a, b in pairwise([*starts, length + _ROOM_IN_LAST_COLUMN])] if len(starts) > 1 else []


def _joined(spans: list[tuple[int, int]], texts: list[str]) -> list[tuple[int, int]]:
    joined = spans[:1]
    for begin, stop in spans[1:]:
        if begin - joined[-1][1] == 1 and 2 * sum(bool(text[begin:stop].strip()) for text in texts) < len(texts):
            joined[-1] = (joined[-1][0], stop)
        else:
            joined.append((begin, stop))
    return joined


def _one_column(body: Body, lines: list[str]) -> list[Sketch]:
    cells = [line.strip().strip('"') for line in lines if line.strip()]
    if len(cells) == 1 and re.search("[,;\t|]", cells[0]):
        raise NothingToDraft(f"{body} has one line and no rows below it. Propose a sample that has some.")
    is_list = len(cells) > 2 and len(cells[0].split()) < 4 and not is_figure(cells[0])
    return [Sketch({"container": {"kind": "csv", "header": 1}}, fields_for(cells[:1]))] if is_list else []

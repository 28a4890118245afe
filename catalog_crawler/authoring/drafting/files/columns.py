"""A table that was found among rows of cells, as a container's options and fields."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.files.grids import Found, is_figure
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.sketch import WHICH_TABLE, FieldSketch, NothingToDraft, Question, Sketch
from catalog_crawler.authoring.drafting.trial import plan_for
from catalog_crawler.reading.containers.header import Row, find_layout
from catalog_crawler.spec.containers import Grid
from catalog_crawler.spec.errors import quoted

MAX_FIELDS = 1000
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?\b|sum(?:me)?$|gesamt")


def fields_for(labels: Sequence[str]) -> list[FieldSketch]:
    """One for each of the engine's columns."""
    if len(labels) > MAX_FIELDS:
        raise NothingToDraft(
            f"The table has over {MAX_FIELDS:,} columns, the limit for a draft. Write it with unpivot."
        )
    taken: set[str] = set()
    return [FieldSketch(unique(name_of(label), taken), label, {"column": label}) for label in labels]


def sketches_for(table: Found, container: dict[str, Any], *, has_others: bool = False) -> list[Sketch]:
    """With the header found by its labels, which survives a longer title; and else by its number."""
    container = container | _bounds(table, has_others=has_others)
    questions, notes = _doubts(table), _notes(table, has_others=has_others)
    questions += [WHICH_TABLE] * has_others
    if _has_short_rows(table):
        container["short_rows"] = "pad"
        text = "Many rows are shorter than the table. Do they lack cells at their end only? If not, remove short_rows."
        questions.append(Question("container.short_rows", text))
    if not table.header:
        width = max(n for row in table.data for n, cell in enumerate(row.cells[: table.width], 1) if cell)
        numbered = enumerate(fields_for([f"column {index + 1}" for index in range(width)]))
        fields = [FieldSketch(one.name, "", {"strategy": "column_index", "index": index}) for index, one in numbered]
        start = {"skip_rows": table.data[0].position - 1} if _has_title(table, container) else {}
        entry = {"container": container | start | {"header": False}}
        return [Sketch(entry, fields, questions, notes)]
    container |= {"header_rows": len(table.header)} if len(table.header) > 1 else {}
    by_number = container | {"header": table.header[0].position}
    fields = _fields(table, {key: value for key, value in by_number.items() if key != "start_at"})
    options = [container, by_number] if any("column" in (field.extract or {}) for field in fields) else [by_number]
    return [Sketch({"container": option}, fields, questions, notes) for option in options]


def _has_title(table: Found, container: dict[str, Any]) -> bool:
    return any(not row.cells[0].startswith(container.get("comment", "\n")) for row in table.above)


def _fields(table: Found, container: dict[str, Any]) -> list[FieldSketch]:
    plan = plan_for(container)
    assert isinstance(plan.container, Grid)
    layout = find_layout(iter([*table.header, *table.data]), plan.container, plan, "the sample")
    assert layout is not None
    used = {index for row in table.data for index, cell in enumerate(row.cells) if cell}
    kept = [(index, name) for index, name in enumerate(layout.names) if name in layout.header or index in used]
    fields = fields_for([name if name in layout.header else f"column {index + 1}" for index, name in kept])
    for field, (index, name) in zip(fields, kept, strict=True):
        if name not in layout.header:
            field.extract = {"strategy": "column_index", "index": index}
    return fields


def _bounds(table: Found, *, has_others: bool) -> dict[str, Any]:
    bounds: dict[str, Any] = {}
    if has_others and table.header and any(row.filled > 1 for row in table.above):
        start = _opening(table.header[0], table.above)
        bounds |= {"start_at": start} if start else {}
    if table.after:
        # An empty row may as well turn up within the table, so words are the better mark.
        stands_apart = table.after.position > table.data[-1].position + 1
        stop = _opening(table.after, [*table.header, *table.data]) or ("^$" if stands_apart else None)
        bounds |= {"stop_at": stop} if stop else {}
    return bounds


def _opening(row: Row, others: Sequence[Row]) -> str | None:
    """A pattern for the words that the row starts with, if they tell it from the others."""
    words = re.match(r"[^0-9]{0,40}", row.line)
    start = words[0].rstrip(" ,") if words else ""
    if len(start.strip(", ")) < 4 or any(other.line.startswith(start) for other in others):
        return None
    return "^" + re.sub(r"([.^$*+?()\[\]{}|\\])", r"\\\1", start)


def _has_short_rows(table: Found) -> bool:
    labels = table.header[-1].cells if table.header else ["?"] * table.width
    width = max(n for n, label in enumerate(labels, 1) if label)
    short = sum(len(row.cells) < width and (row.filled > 1 or is_figure(row.cells[0])) for row in table.data)
    return short > max(1, len(table.data) / 10)


def _doubts(table: Found) -> list[Question]:
    questions = []
    if not table.header:
        text = "The table has no header. What are its columns called? Rename the fields in the contract."
        questions.append(Question("container.header", text))
    elif table.is_header_assumed:
        advice = "If it is data, set header: false, and list the contract's columns under names."
        text = f"Is {quoted(table.header[-1].line, 60)} a header? {advice}"
        questions.append(Question("container.header", text))
    if total := next((cell for row in table.data for cell in row.cells[:3] if _TOTAL.match(cell)), None):
        text = (
            f"Is the row {quoted(total, 40)} a sum of the others? It is published like them, unless a filter drops it."
        )
        questions.append(Question("steps", text))
    lone = (row.cells[0] for row, below in pairwise(table.data) if row.filled == 1 < below.filled and row.cells[0])
    if heading := next((cell for cell in lone if not is_figure(cell)), None):
        text = f"Is {quoted(heading, 40)} a heading over the rows below it? As drafted, they do not carry it."
        questions.append(Question("steps", text))
    return questions


def _notes(table: Found, *, has_others: bool) -> list[str]:
    first = (table.header or table.data)[0].position
    notes = [f"The table starts at row {first}; what stands above it is left out."] * bool(table.above)
    notes += [f"It ends before {quoted(table.after.line, 60)}."] if table.after else []
    notes += ["The file has other tables too. To choose one, give an example of a value in it."] * has_others
    if table.header and sum(map(is_figure, table.header[-1].cells)) > 2:
        notes.append("The header holds values, such as hours or years. An unpivot step would turn them into rows.")
    return notes

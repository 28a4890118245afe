"""The gate for a recipe whose container gives columns by name or number: CSV, sheets, JSON and the like."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import polars as pl

from catalog_crawler.healing.baseline import KNOWN_ROWS, Appearance, BlockLook, Firmness, Look
from catalog_crawler.healing.block_gate import Block, block_fault
from catalog_crawler.healing.embedded import column_sighting
from catalog_crawler.healing.evidence import Setting, Sighting
from catalog_crawler.healing.field_gate import ROWS, Verdict, judge_fields
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.prospects import Prospect, Written
from catalog_crawler.healing.values import FIGURES, Values
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import reader_for
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table, is_hidden, located, unnamed
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.extract import WHOLE_FILE, Column, ColumnIndex, Path, SqlExpression

_ROWS_LOOKED_AT = 3 * KNOWN_ROWS
_STATES_A_UNIT = re.compile(r"(?:^|[\W_])(?:units?|uom|currency|ccy)(?:$|[\W_])", re.IGNORECASE)


@dataclass
class TableVerdict(Verdict):
    first: Table | None = None
    rest: Iterator[Table] = field(default_factory=lambda: iter(()))
    # What the container itself objected.
    refusal: Held | None = None

    def tables(self) -> Iterator[Table]:
        return chain([] if self.first is None else [self.first], self.rest)


class TableGate:
    def __init__(self, plan: Plan, lost: tuple[str, ...] = ()) -> None:
        self.plan, self._reader = plan, reader_for(plan)
        extracts = plan.extracts.items()
        self._names = [n for n, e in extracts if not isinstance(e, WHOLE_FILE | SqlExpression) and n not in lost]

    def judge(self, body: Body, was: Appearance, known: KnownRows) -> TableVerdict:
        verdict = TableVerdict({})
        try:
            tables = self._reader.read(body)
            verdict.first = first = next(tables, None)
            # The tables of a page are all in memory, and all count.
            others = list(tables) if first is not None and first.heading is not None else []
            verdict.rest = chain(others, tables)
        except Held as refusal:
            verdict.refusal, verdict.faults[ROWS] = refusal, str(refusal)
            return verdict
        if first is None or not len(first):
            return verdict
        labels = [name for name in first.columns if not is_hidden(name)]
        stated_units = _stated_units(first, self._read_columns(first))
        for name in self._names:
            if (seen := self._sight(name, first, labels)) is not None or name in was.looks:
                verdict.sightings[name] = seen = seen or Sighting([None], Look())
                seen.look.units += stated_units if seen.look.family in FIGURES else []
                verdict.values[name] = seen.values
        headings = [table.heading for table in (first, *others) if table.heading is not None and len(table)]
        alignment = known.align(seen.values for seen in verdict.sightings.values() if seen.example)
        verdict.block = BlockLook(headings=list(dict.fromkeys(headings)), lists=len(headings) or 1, labels=labels)
        if was.block and headings:
            block = Block(verdict.block, missed=[], above=[], repeats_rows=True)
            if fault := block_fault(was.block, block, has_known_rows=alignment is not None):
                verdict.faults[ROWS] = fault
        setting = Setting(known, alignment, True, was.block.labels if was.block else (), labels)
        judge_fields(verdict, was, setting, _doubt)
        return verdict

    def column_for(self, name: str, table: Table) -> str | None:
        extract = self.plan.extracts[name]
        column = self.plan.column_of(extract, list(table.columns)) if isinstance(extract, Column) else located(name)
        return column if column in table.columns else None

    def _read_columns(self, table: Table) -> set[str | None]:
        return {self.column_for(name, table) for name in self._names}

    def _sight(self, name: str, table: Table, labels: list[str]) -> Sighting | None:
        if (column := self.column_for(name, table)) is None:
            return None
        extract, values = self.plan.extracts[name], _head(table.columns[column])
        if isinstance(extract, ColumnIndex) and -len(labels) <= extract.index < len(labels):
            column = labels[extract.index]
            seen = column_sighting(column, values, column, is_named=column != unnamed(labels.index(column)))
            seen.look.siblings = len(labels)
            return seen
        if isinstance(extract, Path) and any(values):
            keys = tuple(re.findall(r"[^\W]+", extract.path))
            is_named = bool(keys) and not re.search(r"\[-?\d+\]", extract.path)
            seen = column_sighting(" ".join(keys), values, keys, is_named=is_named)
            seen.look.aliases = list(keys[-1:]) if seen.look.label else []
            return seen
        seen = column_sighting(column, values, column, is_named=isinstance(extract, Column))
        if isinstance(extract, Column) and extract.match:
            # Any header that the approved pattern matches is the field's, as long as its unit stays.
            seen.look.label, seen.look.firmness = extract.match, Firmness.CERTAIN
        return seen


def table_prospect(table: Table) -> Prospect:
    labels = [name for name in table.columns if not is_hidden(name)]
    columns = enumerate(labels)
    candidates = [column_sighting(n, _head(table.columns[n]), n, is_named=n != unnamed(i)) for i, n in columns]

    def extracts_for(seen: Sighting) -> Iterator[Written]:
        column = seen.places[0]
        yield (
            {"strategy": "column", "column": column}
            if seen.look.label
            else {"strategy": "column_index", "index": labels.index(column)}
        )

    return Prospect([seen for seen in candidates if seen.example], extracts_for, lambda: iter([{}]), labels=labels)


def _doubt(name: str, was: Look, seen: Sighting) -> str | None:
    if not was.label and was.siblings != seen.look.siblings:
        return f"it is picked by position among {seen.look.siblings} columns, and there were {was.siblings}"
    return None


def _stated_units(table: Table, read: set[str | None]) -> list[str]:
    """A unit that the file gives beside its figures, and that no field passes on to consumers."""
    stated = [
        set(_head(cells)) for name, cells in table.columns.items() if name not in read and _STATES_A_UNIT.search(name)
    ]
    if isinstance(table.document, dict):
        stated += [{v} for key, v in table.document.items() if isinstance(v, str) and _STATES_A_UNIT.search(key)]
    return [str(texts.pop()).casefold() for texts in stated if len(texts) == 1 and None not in texts]


def _head(cells: Any) -> Values:
    head = cells[:_ROWS_LOOKED_AT]
    return head.to_list() if isinstance(head, pl.Series) else list(head)

"""Records within a JSON document, and their columns."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from catalog_crawler.reading.containers.json_values import cell_text, column_name, column_texts, flattened
from catalog_crawler.reading.containers.stored_numbers import declares_comma
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.reading.table import (
    BATCH_ROWS,
    MAX_COLUMNS,
    POSITION,
    PROBLEM,
    Table,
    located,
    unique_names,
    unnamed,
)
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.extract import ColumnIndex, Key, Path
from catalog_crawler.spec.selectors import compile_json_path

Keys = tuple[str | int, ...]


class Record(NamedTuple):
    value: Any
    keys: Keys
    document: Any
    position: int


def find(path: str, document: Any) -> list[tuple[Any, Keys]]:
    from jsonpath import JSONPathError

    if isinstance(document, str):
        # The library would parse a string as JSON.
        return [(document, ())] if path in ("", "$") else []
    try:
        return [(match.obj, match.parts) for match in compile_json_path(path)[1].finditer(document)]
    except JSONPathError as error:
        raise Held(f"The path {path} cannot be followed: {error.message}.") from None


def find_rows(path: str | None, document: Any) -> list[tuple[Any, Keys]] | None:
    """None where the path leads nowhere, which is not the same as an empty list of rows."""
    found: list[tuple[Any, Keys]] = find(path, document) if path else [(document, ())]
    if path and not compile_json_path(path)[1].singular_query():
        holder = path.removesuffix("[]").removesuffix("[*]").removesuffix(".*")
        return found if found or (holder != path and find_rows(holder, document) is not None) else None
    if not found:
        return None
    ((value, keys),) = found
    if isinstance(value, list):
        return [(item, (*keys, index)) for index, item in enumerate(value)]
    return [] if value is None else found


class RecordTables:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._comma = plan, declares_comma(plan)
        self._names: list[str] = []
        self._dotted = bool(plan.patterns) or any("." in label for label in plan.labels)
        # The keys that paths start with count as read, so they are not new columns.
        paths = [e.path for e in plan.located.values() if isinstance(e, Path)]
        dotted = [label for label in plan.labels if "." in label]
        self._reached = {comparable(_first_key(path)) for path in (*paths, *dotted)}

    def of(self, records: list[Record]) -> Iterator[Table]:
        if records and self._is_header(records[0].value):
            self._names, records = unique_names(records[0].value), records[1:]
        for start in range(0, len(records) or 1, BATCH_ROWS):
            yield self._table(records[start : start + BATCH_ROWS])

    def _is_header(self, value: Any) -> bool:
        """Rows that are arrays may come below one that names their columns."""
        is_words = isinstance(value, list) and all(isinstance(item, str) and item.isprintable() for item in value)
        return is_words and self._plan.header_score(value) > 0

    def _raggedness(self, value: Any) -> str | None:
        if isinstance(value, list) and len(value) != len(self._names):
            return f"the row has {len(value)} items where the header has {len(self._names)}"
        return None

    def _table(self, records: list[Record]) -> Table:
        members = [_members(record.value, self._names) for record in records]
        own_keys = dict.fromkeys(key for record in records if isinstance(record.value, dict) for key in record.value)
        members = [flattened(found) for found in members] if self._dotted else members
        keys = dict.fromkeys(key for found in members for key in found)
        if len(keys) > MAX_COLUMNS:
            raise Held(f"The records have more than {MAX_COLUMNS:,} keys, the limit. If keys are data, end rows in .*")
        # Keys that differ in case or spaces from one record to the next are one column.
        columns: dict[str, Any] = {}
        spellings: dict[str, str] = {}
        for key in keys:
            cells = column_texts([found.get(key) for found in members], comma=self._comma)
            name = spellings.setdefault(comparable(key), column_name(key))
            if name in columns and not any(a and b for a, b in zip(columns[name], cells, strict=True)):
                columns[name] = [a or b for a, b in zip(columns[name], cells, strict=True)]
            else:
                columns[column_name(key)] = cells
        for name, extract in self._plan.located.items():
            if isinstance(extract, Path | Key | ColumnIndex):
                columns[located(name)] = self._located(name, extract, records)
        if self._names and any(problems := [self._raggedness(record.value) for record in records]):
            columns[PROBLEM] = problems
        header = [column_name(key) for key in (*own_keys, *self._names) if comparable(key) not in self._reached]
        return Table(columns | {POSITION: [r.position for r in records]}, [name for name in header if name in columns])

    def _located(self, name: str, extract: Path | Key | ColumnIndex, records: list[Record]) -> list[str | None]:
        if isinstance(extract, Key):
            return [cell_text(r.keys[-1 - extract.up]) if extract.up < len(r.keys) else None for r in records]
        path = f"[{extract.index}]" if isinstance(extract, ColumnIndex) else extract.path
        climbs, compiled = compile_json_path(path)
        takes_all = not compiled.singular_query()
        cells, last_start, cell = [], object(), None
        for record in records:
            start = record.document if path.startswith("$") else _enclosing(record, climbs)
            if start is not last_start:
                values = [value for value, _ in find(path, start)]
                many = takes_all and (name in self._plan.lists or len(values) > 1)
                last_start, cell = start, None
                if values:
                    cell = cell_text(values) if many else values[0]
            cells.append(cell)
        return column_texts(cells, comma=self._comma)


def _first_key(path: str) -> str:
    return re.split(r"""[.\['"]""", path.lstrip("['\""))[0]


def _members(value: Any, names: list[str]) -> dict[str, Any]:
    if isinstance(value, list):
        return dict(zip(names or map(unnamed, range(len(value))), value, strict=False))
    return value if isinstance(value, dict) else {"value": value}


def _enclosing(record: Record, climbs: int) -> Any:
    if not climbs:
        return record.value
    objects, node = [], record.document
    for key in record.keys:
        objects += [node] if isinstance(node, dict) else []
        node = node[key]
    return objects[-climbs] if climbs <= len(objects) else None

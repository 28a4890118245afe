"""Lists and structs. Their leaves are typed like any column, and jsonschema checks their shape."""

import json
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl

from catalog_crawler.checking.cleaning import clean, trimmed
from catalog_crawler.checking.columns import Parsed, scalar_dtype
from catalog_crawler.checking.scalars import ScalarReader, Surroundings
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.standards import row_schema
from catalog_crawler.spec.types import FieldType

# The row, and the list or dict and the key under which a leaf stands.
Leaf = tuple[int, Any, Any]
# What nests deeper than this has failed the shape check further up.
_DEEPEST_TYPE = 50


def dtype_of(field: ContractField, kind: FieldType | None = None) -> pl.DataType:
    kind = kind or field.data_type
    if kind.item:
        return pl.List(dtype_of(field, kind.item))
    if kind.kind == "struct":
        return pl.Struct({member.name: dtype_of(member) for member in field.fields})
    return scalar_dtype(kind)


class NestedReader:
    def __init__(self, field: ContractField, source: Source) -> None:
        from jsonschema import Draft202012Validator, FormatChecker

        self.field, self._source = field, source
        schema = row_schema(source.contract)["properties"][field.name]
        self._validator = Draft202012Validator(schema, format_checker=FormatChecker(("date",)))
        self._readers: dict[str, ScalarReader] = {}

    def read(self, text: pl.Series, around: Surroundings) -> Parsed:
        values = [_decode(cell) for cell in text.to_list()]
        leaves: dict[str, list[Leaf]] = {}
        for row in range(len(values)):
            self._gather((row, values, row), self.field, self.field.data_type, "", leaves)
        problems: list[str | None] = [None] * len(values)
        for path, places in leaves.items():
            self._type_leaves(path, places, around, problems)
        for row, value in enumerate(values):
            if value is not None and not problems[row]:
                error = next(self._validator.iter_errors(_as_json(value)), None)
                problems[row] = error and f"does not fit {self.field.type} at {error.json_path}: {error.message[:120]}"
        sound = [None if problem else value for value, problem in zip(values, problems, strict=True)]
        parsed, why = Parsed(pl.Series(sound, dtype=dtype_of(self.field))), pl.Series(problems, dtype=pl.String)
        parsed.reject(why.is_not_null(), why)
        return parsed

    def _gather(
        self, place: Leaf, field: ContractField, kind: FieldType, path: str, leaves: dict[str, list[Leaf]]
    ) -> None:
        row, holder, key = place
        value = holder[key]
        if kind.item and isinstance(value, list):
            for index in range(len(value)):
                self._gather((row, value, index), field, kind.item, path, leaves)
        elif kind.kind == "struct" and isinstance(value, dict):
            holder[key] = members = {member.name: value.get(member.name) for member in field.fields}
            for member in field.fields:
                self._gather((row, members, member.name), member, member.data_type, f"{path}.{member.name}", leaves)
        elif not kind.is_nested and isinstance(value, str | bool):
            if path not in self._readers:
                self._readers[path] = ScalarReader(field, self._source)
            leaves.setdefault(path, []).append(place)

    def _type_leaves(self, path: str, places: list[Leaf], around: Surroundings, problems: list[str | None]) -> None:
        reader, rows = self._readers[path], [row for row, _, _ in places]
        written = [holder[key] for _, holder, key in places]
        text = trimmed(pl.Series([_leaf_text(value) for value in written], dtype=pl.String))
        cleaned = clean(text, reader.field)
        parsed = reader.read(cleaned.values, replace(around, base_urls=around.base_urls.gather(rows)))
        for (_, holder, key), value in zip(places, parsed.values.to_list(), strict=True):
            holder[key] = value
        for where, why in cleaned.faults + parsed.faults:
            for index in where.arg_true().to_list():
                reason = why if isinstance(why, str) else why[index]
                fault = f"holds {quoted(written[index])}{path and f' in {path[1:]}'}, which {reason}"
                problems[rows[index]] = problems[rows[index]] or fault


def _leaf_text(value: str | bool) -> str:
    # JSON can spell half of a character, which no column can hold.
    return json.dumps(value) if isinstance(value, bool) else value.encode(errors="backslashreplace").decode()


def _as_json(value: Any, depth: int = 0) -> Any:
    """A typed value as the exported schema describes it."""
    if isinstance(value, list | dict) and depth >= _DEEPEST_TYPE:
        return type(value)()
    if isinstance(value, list):
        return [_as_json(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: _as_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return f"{value:f}" if isinstance(value, Decimal) else value


def _decode(cell: str | None) -> Any:
    """Numbers stay text, to be read by their own field's rules. What is not JSON fails the shape check as it is."""
    try:
        return cell and json.loads(cell, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError):
        return cell

"""Typed rows to plain records, which queries and hooks work on, and back to text that has one reading."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

import polars as pl

from catalog_crawler.checking.checker import BASE_URL, ROW_LINEAGE, Checked, Checker
from catalog_crawler.checking.columns import nulls
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.field import ContractField, Reading
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.types import FieldType

# A float gives back any decimal of so many digits.
_FLOAT_DIGITS = 15


def plain(value: Any) -> Any:
    """As in JSON. A decimal is a number, unless that would lose digits."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Decimal):
        return float(value) if Decimal(f"{float(value):.{_FLOAT_DIGITS}g}") == value else f"{value:f}"
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, date) else value


def checked_as(records: Sequence[Mapping[str, Any]], source: Source, fields: list[ContractField]) -> Checked:
    """These fields of plain records, checked. In both rows and rejects, `_position` is a record's index."""
    texts = {f.name: pl.Series([cell_of(r.get(f.name), f) for r in records], dtype=pl.String) for f in fields}
    unknown = dict.fromkeys((*ROW_LINEAGE, BASE_URL), nulls(pl.String(), len(records)))
    frame = pl.DataFrame(texts | unknown).with_columns(_position=pl.int_range(pl.len(), dtype=pl.Int64))
    return Checker(with_fields(source, fields)).check(frame if records else None, None, last=True)


def cell_of(value: Any, field: ContractField) -> str | None:
    written = _written(value, field, field.data_type)
    if written is None or field.data_type.is_nested:
        return None if written is None else json.dumps(written)
    if not isinstance(written, str):
        raise Held(f"{field.name} is a {field.type}, but was given {quoted(value)}. Correct the query or the hook.")
    return written or None


def _written(value: Any, field: ContractField, kind: FieldType) -> Any:
    if isinstance(value, list):
        return [_written(item, field, kind.item or kind) for item in value]
    if isinstance(value, dict):
        return {member.name: _written(value.get(member.name), member, member.data_type) for member in field.fields}
    if isinstance(value, float) and kind.kind != "float":
        return f"{Decimal(f'{value:.{_FLOAT_DIGITS}g}'):f}"
    return json.dumps(value) if isinstance(value, int | float) else value


def spelled_plainly(field: ContractField) -> ContractField:
    """The field's type and rules, without what it says of the publisher's spelling."""
    defaults = {key: about.default for key, about in Reading.model_fields.items() if key != "round"}
    members = [spelled_plainly(member) for member in field.fields]
    return field.model_copy(update=defaults | {"decimal_mark": ".", "tz": "UTC", "fields": members})


def with_fields(source: Source, fields: list[ContractField]) -> Source:
    """For a checker of these fields alone, exactly as they are given."""
    contract = source.contract.model_copy(update={"fields": fields, "key": []})
    return replace(source, entry=source.entry.model_copy(update={"fields": {}}), contract=contract)

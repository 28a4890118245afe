"""Typed rows as the text and JSON that people and programs are given."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = r"^[\s]*[=+\-@＝＋－＠]|^[\t\r]"


def jsonable(frame: pl.DataFrame) -> pl.DataFrame:
    """Decimals become strings, dates ISO 8601, and timestamps end in Z."""
    return frame.select(_jsonable(pl.col(name), dtype) for name, dtype in frame.schema.items())


def _jsonable(values: pl.Expr, dtype: pl.DataType | Any) -> pl.Expr:
    if isinstance(dtype, pl.List):
        return values.list.eval(_jsonable(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        return values.struct.with_fields(_jsonable(pl.field(member.name), member.dtype) for member in dtype.fields)
    if dtype == pl.Datetime:
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    return values.cast(pl.String) if dtype in (pl.Date, pl.Decimal) else values


def plain_rows(frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
    yield from jsonable(frame).iter_rows(named=True)


def as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Every column as text, with lists and structs as JSON."""
    plain = jsonable(frame)
    return pl.DataFrame(
        [_json_text(column) if column.dtype.is_nested() else column.cast(pl.String) for column in plain]
    )


def inert_cells(frame: pl.DataFrame) -> pl.DataFrame:
    texts = [name for name, dtype in frame.schema.items() if dtype == pl.String]
    return as_cells(frame).with_columns(pl.col(name).str.replace(f"({_FORMULA})", "'$1") for name in texts)


def inert_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and re.match(_FORMULA, value) and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", value)
    return f"'{value}" if is_formula else value


def _json_text(column: pl.Series) -> pl.Series:
    texts = [None if value is None else json.dumps(value, ensure_ascii=False) for value in column.to_list()]
    return pl.Series(column.name, texts, dtype=pl.String)

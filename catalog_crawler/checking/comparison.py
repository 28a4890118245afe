"""Two tables compared by key and field. Values count, not their spelling, and neither does the order of rows."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any, Literal

import polars as pl
from pydantic_core import to_jsonable_python

from catalog_crawler.checking.cleaning import trimmed
from catalog_crawler.checking.columns import Parsed, map_distinct, null_where
from catalog_crawler.checking.numbers import NumberReader
from catalog_crawler.checking.scalars import BOOLS
from catalog_crawler.checking.times import TimeParts, TimeReader
from catalog_crawler.spec.errors import Held, InvalidRequest, quoted
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.types import parse_type

# What programs write for no value. In a text field, they are texts.
_NO_VALUE = ["nan", "nat", "none", "null", "<na>", "\\n"]
_UNREADABLE = " (unreadable)"


@dataclass(frozen=True)
class Spelling:
    """How a column of text is written, where its values cannot tell."""

    zone: str = "UTC"
    time_formats: Sequence[str | None] = (None,)
    decimal_mark: str | None = None
    delimiter: str | None = None
    unit: str | None = None
    null_values: Sequence[str] = ()


@dataclass(frozen=True)
class Comparison:
    key: list[str]
    ours: int
    theirs: int
    # Rows that are the same; that have the same key and differ; that only they have; that only we have.
    matched: int
    different: int
    missing: int
    extra: int
    # For each side, the rows whose key an earlier row has.
    duplicates: dict[str, int]
    # How many rows differ in each field.
    fields: dict[str, int]
    missing_columns: list[str]
    extra_columns: list[str]
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    @property
    def is_same(self) -> bool:
        return not (self.different or self.missing or self.extra or self.missing_columns or self.extra_columns)

    def summary(self) -> dict[str, Any]:
        return {"is_same": self.is_same} | asdict(self)


def compare_frames(
    ours: pl.DataFrame,
    theirs: pl.DataFrame,
    key: Sequence[str],
    *,
    examples: int = 5,
    tolerance: float = 0,
    spellings: Mapping[str, Spelling] = {},
) -> Comparison:
    """Their text columns are read as our columns' types. With no key, whole rows are compared."""
    names = [name for name in ours.columns if name in theirs.columns]
    if lacking := [name for name in key if name not in names]:
        raise InvalidRequest(f"The key {quoted(lacking[0])} is not a column of both tables. Choose another.")
    if not names:
        raise InvalidRequest("The tables have no column in common.")
    # Columns go by number, so that no name is taken for a pattern or for one of the helpers.
    ids = {name: str(number) for number, name in enumerate(names)}
    left = pl.DataFrame({ids[name]: _plain(ours[name]) for name in names})
    right = pl.DataFrame({ids[n]: _plain_as(theirs[n], ours[n].dtype, spellings.get(n, Spelling())) for n in names})
    keys, shown = [ids[name] for name in key] or left.columns, list(key) or names
    # Equal rows pair off first, so that rows with the same key match in any order.
    _, extra, missing = _paired(left, right, left.columns)
    pairs, extra, missing = _paired(extra, missing, keys)
    differs = {
        name: _differs(pairs, ids[name], tolerance * ours[name].dtype.is_numeric())
        for name in names
        if name not in shown
    }
    different = int(pl.DataFrame(list(differs.values())).sum_horizontal().gt(0).sum()) if differs else 0

    def first(rows: pl.DataFrame) -> list[dict[str, Any]]:
        return [dict(zip(shown, row, strict=True)) for row in rows.select(keys).head(examples).rows()]

    found = {"missing": first(missing), "extra": first(extra), "different": []}
    for name, where in differs.items():
        rows = pairs.filter(where).head(examples)
        values = zip(first(rows), rows[ids[name]], rows[f"{ids[name]}_right"], strict=True)
        found["different"] += [{"key": at, "field": name, "ours": a, "theirs": b} for at, a, b in values]
    repeated = {
        side: rows.filter(~pl.struct(keys).is_first_distinct()) for side, rows in (("ours", left), ("theirs", right))
    }
    return Comparison(
        key=list(key),
        ours=len(ours),
        theirs=len(theirs),
        matched=len(ours) - len(extra) - different,
        different=different,
        missing=len(missing),
        extra=len(extra),
        duplicates={side: len(rows) for side, rows in repeated.items()},
        fields={name: count for name, where in differs.items() if (count := int(where.sum()))},
        missing_columns=[name for name in theirs.columns if name not in ids],
        extra_columns=[name for name in ours.columns if name not in ids],
        examples=found | {f"duplicates_{side}": first(rows) for side, rows in repeated.items()},
    )


def _paired(left: pl.DataFrame, right: pl.DataFrame, on: list[str]) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The pairs, and what is left of each side. The nth row with a value goes with the other side's nth."""
    ours, theirs = (side.with_columns(nth=pl.int_range(pl.len()).over(on)) for side in (left, right))

    def joined(one: pl.DataFrame, other: pl.DataFrame, how: Literal["inner", "anti"]) -> pl.DataFrame:
        return one.join(other, [*on, "nth"], how, nulls_equal=True, maintain_order="left").drop("nth")

    return joined(ours, theirs, "inner"), joined(ours, theirs, "anti"), joined(theirs, ours, "anti")


def _differs(pairs: pl.DataFrame, column: str, tolerance: float) -> pl.Series:
    ours, theirs = pairs[column], pairs[f"{column}_right"]
    if not tolerance:
        return ours.ne_missing(theirs)
    gap = (ours.cast(pl.Float64, strict=False) - theirs.cast(pl.Float64, strict=False)).abs()
    return ours.ne_missing(theirs) & (gap > tolerance * (1 + 1e-9)).fill_null(True)


def _plain(values: pl.Series) -> pl.Series:
    """One text for each value."""
    if values.dtype.is_nested():
        texts = [
            None if value is None else _json(value, values.dtype) for value in to_jsonable_python(values.to_list())
        ]
        return pl.Series(texts, dtype=pl.String)
    if isinstance(values.dtype, pl.Datetime):
        moments = values.dt.convert_time_zone("UTC") if values.dtype.time_zone else values
        return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    text = trimmed((values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String))
    if values.dtype.is_numeric():
        return text.str.replace(r"^(-?[0-9]+)\.0*$|^(-?[0-9]+\.[0-9]*[1-9])0+$", "${1}${2}").replace("-0", "0")
    return text.str.replace_all("\r\n", "\n", literal=True).str.normalize("NFC")


def _plain_as(values: pl.Series, dtype: pl.DataType, spelling: Spelling) -> pl.Series:
    text = _plain(values)
    if values.dtype == dtype or dtype in (pl.String, pl.Null):
        return text
    text = null_where(text, text.str.to_lowercase().is_in(_NO_VALUE) | text.is_in(list(spelling.null_values)))
    if dtype.is_nested():
        return map_distinct(text, lambda cell: _json_of_text(cell, dtype), pl.String())
    if dtype.is_numeric():
        kind, mark = parse_type("float") if dtype.is_float() else None, spelling.decimal_mark
        reader = NumberReader(values.name, kind, spelling.unit, "." if values.dtype.is_numeric() else mark)
        typed = _sound(reader.read(text, delimiter=spelling.delimiter))
    elif dtype == pl.Boolean:
        typed = text.str.to_lowercase().replace_strict(BOOLS, default=None, return_dtype=pl.Boolean)
    else:
        typed = _times(text.alias(values.name), is_date=dtype == pl.Date, spelling=spelling)
    # A text that is no such value must differ from every value, and from none.
    return pl.select(pl.coalesce(_plain(typed), text + _UNREADABLE)).to_series()


def _times(text: pl.Series, *, is_date: bool, spelling: Spelling) -> pl.Series:
    readings, refusals = [], []
    for written in spelling.time_formats:
        spec = ContractField.model_construct(name=text.name, type="date" if is_date else "timestamp", format=written)
        reader = TimeReader(spec, spelling.zone)
        try:
            read = (
                reader.read_dates(text, can_wait=False)
                if is_date
                else reader.read_timestamps(text, TimeParts(), can_wait=False)
            )
            readings.append(_sound(read))
        except Held as refusal:
            refusals.append(refusal)
    if not readings:
        raise refusals[0]
    best = max(readings, key=lambda values: values.count())
    if refusals and best.count() < text.count():
        raise refusals[0]
    return best


def _sound(parsed: Parsed) -> pl.Series:
    values = parsed.values
    for where, _ in parsed.faults:
        values = null_where(values, where)
    return values


def _json_of_text(text: str, dtype: pl.DataType) -> str:
    try:
        return _json(json.loads(text, parse_float=str), dtype)
    except (ValueError, RecursionError):
        return text + _UNREADABLE


def _json(value: Any, dtype: pl.DataType) -> str:
    return json.dumps(_leaves(value, dtype), sort_keys=True, ensure_ascii=False)


def _leaves(value: Any, dtype: Any) -> Any:
    if isinstance(value, list):
        return [_leaves(item, getattr(dtype, "inner", pl.String)) for item in value]
    if isinstance(value, dict):
        members = dtype.to_schema() if isinstance(dtype, pl.Struct) else {}
        return {key: _leaves(item, members.get(key, pl.String)) for key, item in value.items() if item is not None}
    if value is None or isinstance(value, bool):
        return value
    if dtype.is_numeric() and re.fullmatch(r"[-+0-9.]+(?:[eE][-+]?[0-9]{1,3})?", str(value)):
        with suppress(InvalidOperation):
            digits = f"{Decimal(str(value)):f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return str(value).replace("+00:00", "Z") if dtype == pl.Datetime else str(value)

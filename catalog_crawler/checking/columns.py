"""What the readers of single columns share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from catalog_crawler.spec.types import FieldType

TIMESTAMP = pl.Datetime("us", "UTC")
NAIVE = pl.Datetime("us")
DURATION = pl.Duration("us")
_SCALARS: dict[str, pl.DataType] = {
    "string": pl.String(),
    "url": pl.String(),
    "int": pl.Int64(),
    "float": pl.Float64(),
    "bool": pl.Boolean(),
    "date": pl.Date(),
    "timestamp": TIMESTAMP,
}
_NARROW = str.maketrans("０１２３４５６７８９．，－＋／：％", "0123456789.,-+/:%")


class Undecided(Exception):
    """The rows so far have two readings. Later rows may settle it, so the batch waits for them."""


@dataclass
class Parsed:
    values: pl.Series
    # Each fault: where it applies, and what to say after the value.
    faults: list[tuple[pl.Series, str | pl.Series]] = field(default_factory=list)

    def reject(self, where: pl.Series, why: str | pl.Series) -> None:
        if where.any():
            self.faults.append((where.fill_null(False), why))

    def reject_unread(self, text: pl.Series, why: str) -> None:
        if self.values.null_count() > text.null_count():
            self.reject(self.values.is_null() & text.is_not_null(), why)


def scalar_dtype(kind: FieldType) -> pl.DataType:
    return pl.Decimal(kind.precision, kind.scale) if kind.kind == "decimal" else _SCALARS[kind.kind]


def map_distinct(text: pl.Series, convert: Callable[[Any], Any], dtype: pl.DataType) -> pl.Series:
    """Runs Python once per distinct value. Days, clock times and zones repeat, so there are few."""
    distinct = text.drop_nulls().unique()
    if distinct.is_empty():
        return nulls(dtype, len(text))
    converted = pl.Series([convert(value) for value in distinct.to_list()], dtype=dtype)
    return text.replace_strict(distinct, converted, default=None, return_dtype=dtype)


def per_run(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Neighbouring rows often share their time, so a slow conversion takes each run of equal values once."""
    runs = values.rle().struct.unnest()
    if 2 * len(runs) >= len(values):
        return convert(values)
    return convert(runs["value"]).repeat_by(runs["len"]).explode().alias(values.name)


def with_ascii_digits(text: pl.Series) -> pl.Series:
    """East Asian files write figures and their signs at full width."""
    if not text.str.contains("[０-９]").any():
        return text
    return map_distinct(text, lambda value: value.translate(_NARROW), pl.String())


def nulls(dtype: pl.DataType, length: int) -> pl.Series:
    return pl.Series(dtype=dtype).clear(length)


def null_where(values: pl.Series, mask: pl.Series) -> pl.Series:
    return nulls(values.dtype, len(values)).zip_with(mask.fill_null(False), values) if mask.any() else values

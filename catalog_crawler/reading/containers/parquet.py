"""Parquet. Its values become text like any other's, so that one set of rules types them."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from catalog_crawler.checking.columns import map_distinct
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.stored_numbers import declares_comma, unmistakable
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import BATCH_ROWS, POSITION, Table, as_text, unique_names
from catalog_crawler.spec.containers import Parquet
from catalog_crawler.spec.errors import Held, quoted


class ParquetReader:
    def __init__(self, plan: Plan, spec: Parquet) -> None:
        self._comma = declares_comma(plan)

    def read(self, body: Body) -> Iterator[Table]:
        try:
            rows = pl.scan_parquet(body.path, glob=False, hive_partitioning=False)
            names = unique_names(rows.collect_schema().names())
            for start in range(0, rows.select(pl.len()).collect().item() or 1, BATCH_ROWS):
                part = rows.slice(start, BATCH_ROWS).collect()
                columns: dict[str, Any] = dict(zip(names, map(self._text, part.get_columns()), strict=True))
                yield Table(columns | {POSITION: range(start + 1, start + len(part) + 1)}, names)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise Held(f"{body} is damaged or not Parquet: {quoted(error)}. Ask the publisher.") from None

    def _text(self, values: pl.Series) -> pl.Series:
        if self._comma and values.dtype.is_numeric():
            return map_distinct(as_text(values), lambda number: unmistakable(number, comma=True), pl.String())
        return as_text(values)

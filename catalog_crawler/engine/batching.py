"""Joins small tables into frames that are worth handing to Polars, and gives each row its origin."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from catalog_crawler.reading.table import BASE_URL, BATCH_ROWS, FILE, MEMBER, POSITION, Table

_MOST_CELLS = 1_000_000
_MOST_FILES = 2000


class Batcher:
    def __init__(self) -> None:
        self._pieces: dict[str, list[Any]] = {}
        self._origins: list[tuple[str, str | None, str | None]] = []
        self._lengths: list[int] = []
        self._rows = 0

    def add(self, file: str, table: Table) -> Iterator[pl.DataFrame]:
        if list(table.columns) != list(self._pieces):
            yield from self.flush()
        for name, cells in table.columns.items():
            pieces = self._pieces.setdefault(name, [])
            if isinstance(cells, pl.Series):
                pieces.append(cells)
            elif pieces and isinstance(pieces[-1], list):
                pieces[-1] += cells
            else:
                pieces.append(list(cells))
        self._origins.append((file, table.member, table.base_url))
        self._lengths.append(len(table))
        self._rows += len(table)
        is_full = self._rows >= BATCH_ROWS or self._rows * len(self._pieces) >= _MOST_CELLS
        if is_full or len(self._origins) >= _MOST_FILES:
            yield from self.flush()

    def flush(self) -> Iterator[pl.DataFrame]:
        if not self._pieces:
            return
        columns = {name: _joined(name, pieces) for name, pieces in self._pieces.items()}
        for name, values in zip((FILE, MEMBER, BASE_URL), zip(*self._origins, strict=True), strict=True):
            columns[name] = _repeated(values, self._lengths)
        self._pieces, self._origins, self._lengths, self._rows = {}, [], [], 0
        yield pl.DataFrame(columns)


def _repeated(values: Sequence[str | None], lengths: list[int]) -> pl.Series:
    if len(set(values)) == 1:
        return pl.Series(values[:1], dtype=pl.String).new_from_index(0, sum(lengths))
    ends = pl.Series(lengths).cum_sum()
    table_of_row = ends.search_sorted(pl.int_range(sum(lengths), eager=True), side="right")
    return pl.Series(values, dtype=pl.String).gather(table_of_row)


def _joined(name: str, pieces: list[Any]) -> pl.Series:
    dtype = pl.Int64 if name == POSITION else pl.String
    return pl.concat([piece if isinstance(piece, pl.Series) else pl.Series(piece, dtype=dtype) for piece in pieces])

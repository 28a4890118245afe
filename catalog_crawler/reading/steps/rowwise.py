"""Steps that keep the table's shape."""

from typing import Any

import polars as pl

from catalog_crawler.reading.scope import Scope
from catalog_crawler.reading.steps.base import Reshaper, by_file, file_of
from catalog_crawler.reading.table import PROBLEM, located, safe_name
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.steps import Compute, FillDown, Filter


class FilterStep(Reshaper[Filter]):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame, keep = self.scope.evaluate(frame, self.spec.where)
        if keep.dtype != pl.Boolean:
            raise Held(f"The filter {self.spec.where} is not a condition. Compare something, as in price > 0.")
        # A row that the condition could not be worked out for goes to quarantine, not away.
        return frame.filter(keep | frame[PROBLEM].is_not_null() if PROBLEM in frame.columns else keep)


class ComputeStep(Reshaper[Compute]):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        for name, sql in self.spec.columns.items():
            frame, values = self.scope.evaluate(frame, sql)
            own = self.scope.plan.find(name, frame.columns) if name not in self.spec.makes else None
            target = own or (located(name) if located(name) in frame.columns else safe_name(name))
            frame = frame.with_columns(self.scope.text(values).alias(target))
        return frame


class FillDownStep(Reshaper[FillDown]):
    def __init__(self, spec: FillDown, scope: Scope) -> None:
        super().__init__(spec, scope)
        self._file: tuple[str | None, ...] = ()
        self._above: dict[str, Any] = {}

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns, parts = self.scope.columns(frame, self.spec.columns), []
        for part in by_file(frame):
            above = self._above if file_of(part) == self._file else {}
            filled = (pl.col(c).forward_fill().fill_null(pl.lit(above.get(c), pl.String)) for c in columns)
            parts.append(part.with_columns(filled))
            self._file, self._above = file_of(part), parts[-1].row(-1, named=True)
        return pl.concat(parts) if parts else frame

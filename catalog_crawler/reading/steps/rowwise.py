"""Steps that keep the table's shape."""

from typing import Any

import polars as pl

from catalog_crawler.reading.scope import Scope
from catalog_crawler.reading.steps.base import Reshaper, by_file, file_of
from catalog_crawler.reading.table import POSITION, PROBLEM, located, safe_name, with_problem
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
            frame = frame.with_columns(self.scope.text(values, self.scope.mark_of(target)).alias(target))
        return frame


class FillDownStep(Reshaper[FillDown]):
    def __init__(self, spec: FillDown, scope: Scope) -> None:
        super().__init__(spec, scope)
        self._file: tuple[str | None, ...] = ()
        self._above: dict[str, Any] = {}
        self._in_doubt: dict[str, bool] = {}

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns, parts = self.scope.columns(frame, self.spec.columns), []
        for part in by_file(frame):
            above = self._above if file_of(part) == self._file else {}
            filled = part.with_columns(
                pl.col(c).forward_fill().fill_null(pl.lit(above.get(c), pl.String)) for c in columns
            )
            doubtful = self._below_lost_row(part, columns, above)
            self._file, self._above = file_of(part), filled.row(-1, named=True)
            self._in_doubt = doubtful.row(-1, named=True)
            if (unsure := doubtful.select(pl.any_horizontal(pl.all())).to_series()).any():
                filled = with_problem(filled, unsure, "fill_down has no sure value: a row above may have been rejected")
            parts.append(filled)
        return pl.concat(parts, how="diagonal") if parts else frame

    def _below_lost_row(self, part: pl.DataFrame, columns: list[str], above: dict[str, Any]) -> pl.DataFrame:
        """Per column, the empty cells whose value may have stood in a row that was rejected."""
        before = pl.col(POSITION).shift(fill_value=above.get(POSITION, part[POSITION][0]))
        after_loss = (pl.col(POSITION) - before > 1) & self.scope.rejected_any
        return part.select(
            pl.when(pl.col(column).is_not_null())
            .then(False)
            .when(after_loss)
            .then(True)
            .forward_fill()
            .fill_null(bool(above) and self._in_doubt[column])
            .alias(column)
            for column in columns
        )

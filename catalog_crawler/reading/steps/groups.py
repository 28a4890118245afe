"""Steps over all the rows of a run."""

import polars as pl

from catalog_crawler.reading.scope import for_division
from catalog_crawler.reading.steps.base import Gathering
from catalog_crawler.reading.table import ORIGIN, PROBLEM, located, safe_name
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.steps import Aggregate, Dedupe

_GROUP = "__group__"


class DedupeStep(Gathering[Dedupe]):
    per_file = False

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        compared = self.scope.columns(frame, self.spec.columns) or [c for c in frame.columns if c not in ORIGIN]
        return frame.unique(compared, keep=self.spec.keep, maintain_order=True)


class AggregateStep(Gathering[Aggregate]):
    per_file = False

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        scope, by = self.scope, self.scope.columns(frame, self.spec.by)
        inputs: list[pl.Series] = []
        summaries = []
        for name, summary in self.spec.columns.items():
            values = frame[scope.column(frame, summary.of)]
            if summary.function in ("sum", "mean", "min", "max"):
                frame, values = scope.numbers(frame, summary.of)
            inputs.append((for_division(values) if summary.function == "mean" else values).alias(f"__{len(inputs)}__"))
            target = located(name) if located(name) in frame.columns else safe_name(name)
            summaries.append(_summary(pl.col(inputs[-1].name), summary.function).alias(target))
        if PROBLEM in frame.columns or scope.rejected_any:
            example = f" ({frame[PROBLEM].drop_nulls()[0]})" if PROBLEM in frame.columns else ""
            advice = "Leave them out with a filter, stop_at or a helper column's null_values."
            raise Held(
                f"aggregate would leave out rows that cannot be read{example}, so its totals would be wrong. {advice}"
            )
        origin = [pl.col(name).first() for name in ORIGIN if name in frame.columns]
        groups = frame.with_columns(*inputs, pl.lit(0).alias(_GROUP)).group_by(_GROUP, *by, maintain_order=True)
        result = groups.agg(*summaries, *origin).drop(_GROUP)
        made = [summary.meta.output_name() for summary in summaries]
        return result.with_columns(scope.text(result[name], scope.mark_of(name)) for name in made)


def _summary(values: pl.Expr, function: str) -> pl.Expr:
    present = values.drop_nulls()
    # The sum of nothing is no value, rather than 0.
    total = pl.when(values.count() > 0).then(values.sum())
    return {
        "sum": total,
        "mean": total / pl.max_horizontal(values.count(), 1),
        "min": values.min(),
        "max": values.max(),
        "count": values.count(),
        "first": present.first(),
        "last": present.last(),
    }[function]

"""Columns from a lookup table or from another source."""

from functools import cached_property

import polars as pl

from catalog_crawler.reading.steps.base import Reshaper
from catalog_crawler.reading.table import with_problem
from catalog_crawler.spec.errors import Held, quoted, suggest
from catalog_crawler.spec.steps import Join

_MATCHED = "__matched__"


class JoinStep(Reshaper[Join]):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        spec = self.spec
        keys = {f"__key{n}__": frame[self.scope.column(frame, name)] for n, name in enumerate(spec.on)}
        partners = pl.DataFrame(keys).join(self._other, on=list(keys), how="left", maintain_order="left")
        frame, lonely = (
            frame.with_columns(partners[name] for name in dict.fromkeys(spec.take)),
            partners[_MATCHED].is_null(),
        )
        if spec.unmatched == "reject" and lonely.any():
            key = partners.select(pl.concat_str(list(keys), separator=", ", ignore_nulls=True)).to_series()
            return with_problem(frame, lonely, f'{spec.source or "the lookup"} has no row for "' + key + '"')
        return frame.filter(~lonely) if spec.unmatched == "drop" else frame

    @cached_property
    def _other(self) -> pl.DataFrame:
        spec, name = self.spec, self.spec.source or "the lookup"
        if spec.source:
            rows = self.scope.lookups(spec.source, spec.schema_ref)
        else:
            columns = dict.fromkeys((key for row in spec.lookup for key in row), pl.String)
            rows = pl.DataFrame(spec.lookup, schema=columns)
        for column in (*spec.on.values(), *spec.take):
            if column not in rows.columns:
                raise Held(f"join: {name} has no column {quoted(column)}. {suggest(column, rows.columns)}")
        texts = [self.scope.text(rows[column], for_number=False) for column in spec.on.values()]
        keys = [text.alias(f"__key{n}__") for n, text in enumerate(texts)]
        other = pl.DataFrame(
            [*keys, *(self.scope.text(rows[column], self.scope.mark_of(column)) for column in dict.fromkeys(spec.take))]
        )
        other = other.drop_nulls([key.name for key in keys]).unique()
        if len(twice := other.filter(other.select(key.name for key in keys).is_duplicated())):
            key = ", ".join(quoted(text) for text in twice.row(0)[: len(keys)])
            raise Held(f"join: {name} has different rows for {key}, which would double ours. Add a column to on.")
        return other.with_columns(pl.lit(True).alias(_MATCHED))

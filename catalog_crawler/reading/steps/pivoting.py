"""Columns to rows, and rows to columns."""

import re
from collections.abc import Iterator

import polars as pl

from catalog_crawler.reading.steps.base import Gathering, Reshaper
from catalog_crawler.reading.table import BATCH_ROWS, MAX_COLUMNS, ORIGIN, POSITION, safe_name, unnamed, visible
from catalog_crawler.spec.errors import Held, listed, quoted
from catalog_crawler.spec.steps import Pivot, Unpivot

_ROW = "__row__"


class UnpivotStep(Reshaper[Unpivot]):
    def push(self, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for part in frame.iter_slices(max(1, BATCH_ROWS // len(self._chosen(frame)))):
            yield self.apply(part)

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        spec, chosen = self.spec, self._chosen(frame)
        kept, labels = frame.drop(chosen), [_label(name, frame) for name in chosen]
        for key, name in (("names_to", spec.names_to), ("values_to", spec.values_to)):
            if name in kept.columns:
                raise Held(f"unpivot would overwrite the column {quoted(name)}. Set {key} to another name.")
        cells = pl.int_range(len(frame) * len(chosen), eager=True)
        rows, columns = cells // len(chosen), cells % len(chosen)
        values = pl.concat([frame[name] for name in chosen]).gather(columns * len(frame) + rows)
        long = kept[rows].with_columns(pl.Series(spec.names_to, labels).gather(columns), values.alias(spec.values_to))
        return long.filter(values.is_not_null()) if spec.drop_empty else long

    def _chosen(self, frame: pl.DataFrame) -> list[str]:
        spec, headers = self.spec, visible(frame)
        if spec.between:
            first, last = (frame.columns.index(self.scope.column(frame, name)) for name in spec.between)
            chosen = [name for name in frame.columns[first : last + 1] if name in headers]
        elif spec.match:
            chosen = [name for name in headers if re.search(spec.match, _label(name, frame))]
        elif spec.keep:
            kept = self.scope.columns(frame, spec.keep)
            blank = {name for n, name in enumerate(headers) if name == unnamed(n) and not frame[name].count()}
            chosen = [name for name in headers if name not in kept and name not in blank]
        else:
            chosen = self.scope.columns(frame, spec.columns)
        if not chosen:
            raise Held(f"unpivot finds no column to turn among {listed(list(map(quoted, headers)))}. Check its choice.")
        self.scope.used.update(chosen)
        return chosen


class PivotStep(Gathering[Pivot]):
    per_file = True

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        spec = self.spec
        by = self.scope.columns(frame, spec.by)
        names, values = self.scope.column(frame, spec.names_from), self.scope.column(frame, spec.values_from)
        frame = frame.filter(pl.col(names).is_not_null() | pl.col(values).is_not_null())
        frame = frame.with_columns(pl.col(names).fill_null("(empty)"), pl.lit(0).alias(_ROW))
        labels = frame[names].unique(maintain_order=True).to_list()
        if len(labels) > MAX_COLUMNS:
            raise Held(f"pivot would make more than {MAX_COLUMNS:,} columns, which is the limit. Check names_from.")
        cells = frame.unique([*by, names, values], maintain_order=True)
        if len(clashes := cells.filter(cells.select(*by, names).is_duplicated())):
            place = ", ".join(quoted(text) for text in clashes.select(*by, names).row(0))
            raise Held(f"pivot finds two values for {place} (position {clashes[POSITION][0]}). Add a column to by.")
        others = [c for c in frame.columns if c not in (*by, names, values, _ROW, *map(safe_name, labels))]
        if clash := set(by) & set(labels):
            raise Held(f"pivot would make a second column {quoted(clash.pop())}. Filter those rows out first.")
        return (
            frame.group_by(_ROW, *by, maintain_order=True)
            .agg(
                *(pl.col(c).first() if c in ORIGIN else _if_alike(c) for c in others),
                *(pl.col(values).filter(pl.col(names) == label).first().alias(safe_name(label)) for label in labels),
            )
            .drop(_ROW)
        )


def _label(column: str, frame: pl.DataFrame) -> str:
    """The header as written. A repeated one, as hour 2 is on a 25-hour day, was numbered to make its name unique."""
    label = re.sub(r" \[[0-9]+\]$", "", column)
    return label if label != column and {f"{label} [1]", f"{label} [2]"} <= set(frame.columns) else column


def _if_alike(column: str) -> pl.Expr:
    return pl.when(pl.col(column).n_unique() == 1).then(pl.col(column).first()).alias(column)

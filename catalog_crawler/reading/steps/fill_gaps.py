"""Rows that a series leaves out."""

from datetime import datetime, timedelta

import polars as pl

from catalog_crawler.reading.steps.base import Gathering, refuse_too_many
from catalog_crawler.reading.table import ORIGIN, located, with_problem
from catalog_crawler.spec.base import parse_duration
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import WHOLE_FILE
from catalog_crawler.spec.steps import FillGaps

_SLOT, _SENT = "__slot__", "__sent__"


class FillGapsStep(Gathering[FillGaps]):
    per_file = True

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        spec, scope = self.spec, self.scope
        span = [scope.column(frame, name) for name in spec.span.model_dump().values()] if spec.span else []
        by = list(dict.fromkeys([*scope.columns(frame, spec.by), *span]))
        shared = [located(name) for name, extract in scope.plan.located.items() if isinstance(extract, WHOLE_FILE)]
        shared = [name for name in (*by, *shared, *ORIGIN) if name in frame.columns]
        column, carried = scope.column(frame, spec.column), scope.columns(frame, spec.carry)
        filled, rows = [], 0
        for series in frame.partition_by(by, maintain_order=True) if by else [frame]:
            slots, labels = self._slots(series, column, span)
            if len(set(slots)) < len(slots):
                raise Held(f"fill_gaps finds the same {spec.column} twice in one series. Add a column to by.")
            sent = series.with_columns(pl.Series(_SLOT, slots, pl.Int64)).sort(_SLOT).with_row_index(_SENT)
            full = pl.DataFrame({_SLOT: range(len(labels))}).join(sent, on=_SLOT, how="left", maintain_order="left")
            # A value that was sent as empty carries forward as empty.
            before = full[_SENT].forward_fill()
            full = (
                full.with_columns(sent[name].gather(before) for name in carried)
                .with_columns(sent[name].gather(before.fill_null(0)) for name in dict.fromkeys(shared))
                .with_columns(pl.col(column).fill_null(pl.Series(labels)))
            )
            if carried and scope.rejected_any:
                why = "fill_gaps carries no value here: the gap may be a row that was rejected"
                full = with_problem(full, full[_SENT].is_null(), why)
            filled.append(full.drop(_SLOT, _SENT))
            refuse_too_many(rows := rows + len(full), spec)
        return pl.concat(filled)

    def _slots(self, series: pl.DataFrame, column: str, span: list[str]) -> tuple[list[int], list[str]]:
        """Each row's slot from 0, and the text of every slot."""
        spec, texts = self.spec, series[column].to_list()
        try:
            if spec.every:
                step, times = parse_duration(spec.every), [datetime.fromisoformat(text) for text in texts]
                start = min(times)
                slots = [_whole(time - start, step) for time in times]
                refuse_too_many(max(slots) + 1, spec)
                return slots, [(start + slot * step).isoformat() for slot in range(max(slots) + 1)]
            numbers = [int(text) for text in texts]
            first, last = min(numbers), max(numbers) if spec.last is None else spec.last
            if span:
                begin, end, length = (series[name][0] for name in span)
                first = 1
                last = _whole(datetime.fromisoformat(end) - datetime.fromisoformat(begin), parse_duration(length))
        except (ValueError, TypeError, ArithmeticError) as error:
            advice = "It needs whole numbers, or ISO 8601 times that are whole steps apart."
            raise Held(f"fill_gaps cannot place the rows by {spec.column}: {quoted(error, 120)}. {advice}") from None
        if min(numbers) < first or max(numbers) > last:
            raise Held(f"fill_gaps finds a {spec.column} outside {first} to {last}. Check last or span.")
        refuse_too_many(last - first + 1, spec)
        return [number - first for number in numbers], [str(number) for number in range(first, last + 1)]


def _whole(length: timedelta, step: timedelta) -> int:
    if length % step or step < timedelta():
        raise ValueError(f"{length} is not a whole number of steps of {step}")
    return length // step

"""The hour that occurs twice when clocks go back, settled by the order of the rows within each series."""

from datetime import datetime
from itertools import pairwise

import polars as pl

from catalog_crawler.checking.columns import TIMESTAMP, nulls

# No clock goes back by more than this, and rows further off say nothing about the order.
_NEARBY = "4h"

Moment = tuple[int, datetime, datetime]


def settle_by_order(first: pl.Series, second: pl.Series, series: pl.Series | None) -> pl.Series:
    """The instant of each row that has two, or null where the order allows more than one answer, or none."""
    rows = pl.DataFrame({"first": first, "second": second}).with_row_index("row").drop_nulls()
    rows = rows.with_columns(series=pl.lit(0) if series is None else series.gather(rows["row"]))
    nights = (
        rows.filter(pl.col("first") != pl.col("second"))
        .group_by(pl.col("first").dt.year())
        .agg(start=pl.col("first").min().dt.offset_by(f"-{_NEARBY}"), end=pl.col("second").max().dt.offset_by(_NEARBY))
    )
    settled: dict[int, datetime] = {}
    for start, end in nights.select("start", "end").iter_rows():
        for _, of_series in rows.filter(pl.col("first").is_between(start, end)).group_by("series"):
            settled |= _settle(list(of_series.select("row", "first", "second").iter_rows()))
    result = nulls(TIMESTAMP, len(first))
    if not settled:
        return result
    positions = sorted(settled)
    return result.scatter(positions, pl.Series([settled[row] for row in positions], dtype=TIMESTAMP))


def _settle(moments: list[Moment]) -> dict[int, datetime]:
    """Tries each place for the clock change, oldest first and newest first, and keeps the one that never steps back."""
    answers = []
    for ordered in (moments, moments[::-1]):
        twice = [index for index, (_, first, second) in enumerate(ordered) if first != second]
        if not twice:
            return {}
        steps_back = [index + 1 for index, (a, b) in enumerate(pairwise(ordered)) if b[1] <= a[1]]
        if len(steps_back) > 1:
            continue
        # With no step back, a change between two rows would skip an hour; the ends are the cases that matter.
        for change in steps_back or {twice[0], twice[-1] + 1, *twice[1:61]}:
            instants = {row: first if n < change else second for n, (row, first, second) in enumerate(ordered)}
            if all(a < b for a, b in pairwise(instants.values())) and instants not in answers:
                answers.append(instants)
    if len(answers) > 1 and len(moments) > 2:
        answers = [found for found in answers if len({b - a for a, b in pairwise(found.values())}) == 1]
    return answers[0] if len(answers) == 1 else {}

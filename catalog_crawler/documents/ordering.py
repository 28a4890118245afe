"""Elements that a review published later, back in their places."""

import polars as pl


def in_reading_order(elements: pl.LazyFrame) -> pl.LazyFrame:
    """They must have their lineage columns. Documents keep the order in which they first appear."""
    first_row = pl.col("_row").min().over("_collected_at", "_raw_file", "_member")
    return elements.with_row_index("_row").sort(first_row, "element", maintain_order=True).drop("_row")

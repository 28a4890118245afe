"""Fields of the `ai` strategy: each distinct text is put to the model once, and a refusal rejects its rows."""

import polars as pl

from catalog_crawler.llm.door import Door, NoAnswer
from catalog_crawler.reading.table import with_problem
from catalog_crawler.spec.field import ContractField


def structure(
    frame: pl.DataFrame, text: pl.Series, field: ContractField, instruction: str | None, door: Door
) -> tuple[pl.DataFrame, pl.Series]:
    from catalog_crawler.llm.free_text import read_free_text

    answers: dict[str | None, str | None] = {}
    refusals: dict[str | None, str] = {}
    for written in text.drop_nulls().unique(maintain_order=True):
        try:
            answers[written] = read_free_text(door, field, instruction, written)
        except NoAnswer as refusal:
            refusals[written] = f"{field.name}: {refusal.reason}"
    reasons = pl.Series([refusals.get(written) for written in text], dtype=pl.String)
    frame = with_problem(frame, reasons.is_not_null(), reasons) if refusals else frame
    return frame, pl.Series([answers.get(written) for written in text], dtype=pl.String)

"""Batches of text to typed rows and rejects, over one run."""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from catalog_crawler.checking.cleaning import clean
from catalog_crawler.checking.columns import Parsed, Undecided
from catalog_crawler.checking.nested import NestedReader, dtype_of
from catalog_crawler.checking.profile import FieldProfile
from catalog_crawler.checking.scalars import ScalarReader, Surroundings
from catalog_crawler.checking.times import TimeParts
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.source import Source

ROW_LINEAGE = {"_raw_file": pl.String(), "_member": pl.String(), "_position": pl.Int64(), "_extra": pl.String()}
BASE_URL = "_base_url"
# How many rows may wait for later ones to settle a spelling or a repeated hour.
_MOST_WAITING = 500_000


def part_column(field: str, key: str) -> str:
    """Where a batch keeps one of the columns that a timestamp is put together from."""
    return f"_{field}:{key}"


def contract_schema(fields: list[ContractField]) -> dict[str, pl.DataType]:
    return {field.name: dtype_of(field) for field in fields}


@dataclass
class Checked:
    rows: pl.DataFrame
    rejects: pl.DataFrame | None = None


class Checker:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._readers = {
            field.name: NestedReader(field, source) if field.data_type.is_nested else ScalarReader(field, source)
            for field in source.fields
        }
        self._waiting: list[pl.DataFrame] = []
        self.profiles = {field.name: FieldProfile() for field in source.fields}
        self.filled: Counter[str] = Counter()
        # Per field, a value that its type could not hold.
        self.unfit: dict[str, str] = {}

    def check(self, texts: pl.DataFrame | None, delimiter: str | None, *, last: bool) -> Checked:
        frames, self._waiting = self._waiting + ([] if texts is None else [texts]), []
        if frames:
            batch = pl.concat(frames)
            around = Surroundings(batch[BASE_URL], delimiter, can_wait=not last and len(batch) < _MOST_WAITING)
            try:
                return self._check(batch, around)
            except Undecided:
                self._waiting = [batch]
        return Checked(pl.DataFrame(schema=contract_schema(self._source.fields) | ROW_LINEAGE))

    def _check(self, batch: pl.DataFrame, around: Surroundings) -> Checked:
        fields = self._source.fields
        cleaned = {f.name: Parsed(batch[f.name]) if f.data_type.is_nested else clean(batch[f.name], f) for f in fields}
        parsed = {field.name: self._read(field, cleaned, batch, around) for field in fields}
        reasons = []
        for field in fields:
            text, typed = cleaned[field.name], parsed[field.name]
            self._observe(field, text.values, typed.values)
            reasons += _reason(field, batch[field.name], text.faults + typed.faults, typed.values)
        rows = pl.DataFrame({name: column.values for name, column in parsed.items()}).hstack(batch[list(ROW_LINEAGE)])
        checked = Checked(rows)
        if reasons:
            why = pl.select(pl.concat_str(reasons, separator="; ", ignore_nulls=True)).to_series()
            sound = why == ""
            values = batch.select(field.name for field in fields)
            checked = Checked(rows.filter(sound), as_rejects(batch, why, values).filter(~sound))
        self.filled.update({field.name: checked.rows[field.name].count() for field in fields})
        return checked

    def _read(
        self, field: ContractField, cleaned: dict[str, Parsed], batch: pl.DataFrame, around: Surroundings
    ) -> Parsed:
        reader, text = self._readers[field.name], cleaned[field.name].values
        if isinstance(reader, NestedReader) or field.data_type.kind != "timestamp":
            return reader.read(text, around)
        prefix = part_column(field.name, "")
        columns = {name.removeprefix(prefix): batch[name] for name in batch.columns if name.startswith(prefix)}
        series = pl.DataFrame({name: cleaned[name].values for name in self._series_of(field)})
        return reader.read(text, around, TimeParts(columns, series))

    def _series_of(self, field: ContractField) -> list[str]:
        if field.series is not None:
            return field.series
        kinds = {other.name: other.data_type for other in self._source.fields}
        if key := self._source.contract.key:
            return [name for name in key if not kinds[name].is_time]
        return [name for name, kind in kinds.items() if kind.kind == "string"]

    def _observe(self, field: ContractField, text: pl.Series, values: pl.Series) -> None:
        reader, kind, profile = self._readers[field.name], field.data_type, self.profiles[field.name]
        if isinstance(reader, NestedReader):
            return
        profile.decimal_mark = reader.numbers.mark if kind.is_number else None
        profile.observe(text, unit=field.unit, is_number=kind.is_number, is_time=kind.is_time)
        if field.name not in self.unfit and values.null_count() > text.null_count():
            lost = text.filter(values.is_null()).drop_nulls()
            # A time that its zone skips or repeats is still a time.
            lost = lost.filter(~lost.str.contains("[0-9]")) if kind.kind == "timestamp" else lost
            if len(lost):
                self.unfit[field.name] = lost[0]


def _reason(
    field: ContractField, written: pl.Series, faults: list[tuple[pl.Series, str | pl.Series]], values: pl.Series
) -> list[pl.Expr]:
    """The first thing that is wrong with the field in each row, or nothing if all rows are sound."""
    start = pl.lit(f'{field.name}: "') + pl.lit(written).str.slice(0, 80).fill_null("") + '" '
    causes = [pl.when(where).then(start + pl.lit(why)) for where, why in faults]
    if field.required and values.has_nulls():
        causes.append(pl.when(values.is_null()).then(pl.lit(f"{field.name}: is required, but has no value")))
    return [pl.coalesce(causes)] if causes else []


def as_rejects(lineage: pl.DataFrame, reasons: pl.Series, values: pl.DataFrame) -> pl.DataFrame:
    rejects = lineage.select("_raw_file", "_member", "_position").with_columns(reason=reasons)
    return rejects.with_columns(values=values.to_struct() if values.width else None)

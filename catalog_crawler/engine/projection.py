"""The reshaped table to one text column per field, noting which columns are missing and which nothing reads."""

import json
from collections import Counter

import polars as pl

from catalog_crawler.checking.checker import BASE_URL, part_column
from catalog_crawler.checking.columns import nulls
from catalog_crawler.checking.drift import Drift
from catalog_crawler.engine.free_text import structure
from catalog_crawler.llm.door import Door
from catalog_crawler.reading import table
from catalog_crawler.reading.plan import comparable, time_columns
from catalog_crawler.reading.scope import MissingColumn, Scope
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.extract import WHOLE_FILE, Ai, Column, SqlExpression, members_of
from catalog_crawler.spec.field import ContractField

LINEAGE_NAMES = {table.FILE: "_raw_file", table.MEMBER: "_member", table.POSITION: "_position"}


def _part_keys(field: ContractField) -> list[str]:
    return [*time_columns(field), *(["second_hour_when"] if field.second_hour_when else [])]


class Projection:
    def __init__(self, scope: Scope, door: Door) -> None:
        self._door = door
        self._scope, self._plan, self._source = scope, scope.plan, scope.plan.source
        self._known = {comparable(name) for name in (*self._plan.container.ignore_columns, *self._plan.labels)}
        self._per_row = [f.name for f in self._source.fields if not isinstance(self._plan.extracts[f.name], WHOLE_FILE)]
        self._found: Counter[str] = Counter()
        self._rows = 0
        self._unseen_members = [
            (field.name, member)
            for field in self._source.fields
            if members_of(field.extract)
            for member in field.fields
        ]
        self.header: dict[str, None] = {}
        self.missing: dict[str, Drift] = {}

    def project(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The frame, with any problems that SQL found in it, and the texts of its rows."""
        texts: dict[str, pl.Series] = {}
        refusals: dict[str, MissingColumn] = {}
        is_fatal = False
        for field in self._source.fields:
            try:
                frame, texts[field.name] = self._text(frame, field)
                if isinstance(ai := field.extract, Ai):
                    frame, texts[field.name] = structure(frame, texts[field.name], field, ai.instruction, self._door)
                frame = self._add_time_parts(frame, field, texts)
            except MissingColumn as refusal:
                self.missing[field.name] = Drift("missing_column", field.name, str(refusal), field.required)
                refusals[field.name] = refusal
                is_fatal |= field.required or field.name in texts
                for name in (field.name, *(part_column(field.name, key) for key in _part_keys(field))):
                    texts[name] = nulls(pl.String(), len(frame))
        if refusals and (is_fatal or refusals.keys() >= set(self._per_row)):
            required = (refusals[spec.name] for spec in self._source.fields if spec.required and spec.name in refusals)
            raise next(required, next(iter(refusals.values())))
        self._rows += len(frame)
        self._found.update({name: text.count() for name, text in texts.items()})
        self._unseen_members = [
            (name, member)
            for name, member in self._unseen_members
            if not texts[name].str.contains(f"{json.dumps(member.name, ensure_ascii=False)}: ", literal=True).any()
        ]
        lineage = {new: frame[old] for old, new in LINEAGE_NAMES.items()} | {BASE_URL: frame[table.BASE_URL]}
        return frame, pl.DataFrame(texts | lineage | {"_extra": self._captured(frame)})

    def records_only(self, texts: pl.DataFrame) -> pl.DataFrame:
        """A row in which no field resolves is not a record."""
        # A day from the title with an hour from the row is the row's own value too.
        columns = [*self._per_row, *(part_column(f.name, key) for f in self._source.fields for key in time_columns(f))]
        if not columns or not all(texts[name].has_nulls() for name in columns):
            return texts
        return texts.filter(pl.any_horizontal(pl.col(name).is_not_null() for name in columns))

    def note_missing(self, refusal: MissingColumn) -> None:
        self.missing.setdefault(refusal.name, Drift("missing_column", refusal.name, str(refusal), required=True))

    def drift(self, *, complete: bool) -> list[Drift]:
        # Pages of one record each leave out what they do not have.
        may_vary = self._source.is_led_by_data
        missing = {n: d for n, d in self.missing.items() if d.required or not (may_vary and self._found[n])}
        for field in self._source.fields if complete and self._rows else ():
            if field.name in self._plan.located and not self._found[field.name] and not isinstance(field.extract, Ai):
                extract = self._plan.located[field.name]
                detail = f"{field.name}: {extract.strategy} {extract.describe()} finds nothing in any row."
                required = field.required or not any(self._found[name] for name in self._per_row)
                missing.setdefault(field.name, Drift("missing_column", field.name, detail, required))
        for name, member in self._unseen_members if complete else ():
            if self._found[name]:
                path = f"{name}.{member.name}"
                detail = f"{path}: its selector finds nothing in any row."
                missing[path] = Drift("missing_column", path, detail, member.required)
        new = [
            Drift("new_column", name, f"Nothing reads the column {quoted(name)}. Add a field or ignore_columns.")
            for name in self._unread()
        ]
        return [*missing.values(), *new]

    def _unread(self) -> list[str]:
        return [name for name in self.header if name not in self._scope.used and comparable(name) not in self._known]

    def _text(self, frame: pl.DataFrame, field: ContractField) -> tuple[pl.DataFrame, pl.Series]:
        extract = self._plan.extracts[field.name]
        if isinstance(extract, SqlExpression):
            frame, values = self._scope.evaluate(frame, extract.expression, field.decimal_mark, field.null_values)
            return frame, self._scope.text(values, field.decimal_mark, for_number=field.data_type.is_number)
        # A repair puts what it finds in the field's own column, whatever the approved strategy is.
        if isinstance(extract, Column) and table.located(field.name) not in frame.columns:
            column, wanted = self._plan.column_of(extract, frame.columns), extract.column or extract.match
        else:
            column, wanted = table.located(field.name), f"{extract.strategy} {extract.describe()}"
        if column is None or column not in frame.columns:
            raise MissingColumn(field.name, str(wanted), frame)
        self._scope.used.add(column)
        return frame, frame[column]

    def _add_time_parts(self, frame: pl.DataFrame, field: ContractField, texts: dict[str, pl.Series]) -> pl.DataFrame:
        for key, name in time_columns(field).items():
            texts[part_column(field.name, key)] = frame[self._scope.column(frame, name)]
        if field.second_hour_when:
            frame, is_second = self._scope.evaluate(frame, field.second_hour_when)
            texts[part_column(field.name, "second_hour_when")] = is_second.cast(pl.String)
        return frame

    def _captured(self, frame: pl.DataFrame) -> pl.Series:
        columns = [name for name in self._unread() if name in frame.columns]
        if not columns or self._source.contract.on_drift.new_column != "warn_and_capture":
            return nulls(pl.String(), len(frame))
        return frame.select(columns).to_struct().struct.json_encode()

"""Steps: how the table is reshaped before its fields are read."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from catalog_crawler.spec.base import Duration, Model, Regex, Text, mistake_at
from catalog_crawler.spec.names import SchemaRef, SourceName
from catalog_crawler.spec.sql import Sql, parse_sql

Names = Annotated[list[Text], Field(min_length=1)]


class BaseStep(Model):
    @property
    def reads(self) -> list[str]:
        """The columns that the step names; they help to find the header."""
        return []

    @property
    def makes(self) -> list[str]:
        """The columns that it adds, as far as the entry says; no header is expected to name them."""
        return []


class Filter(BaseStep):
    """Keeps the rows for which a condition is true."""

    kind: Literal["filter"]
    where: Sql = Field(description="A SQL condition.")

    @property
    def reads(self) -> list[str]:
        return parse_sql(self.where).columns


class Compute(BaseStep):
    """Adds or replaces columns, one after the other."""

    kind: Literal["compute"]
    columns: dict[str, Sql] = Field(description="A SQL expression per column.")

    @property
    def reads(self) -> list[str]:
        return [name for sql in self.columns.values() for name in parse_sql(sql).columns]

    @property
    def makes(self) -> list[str]:
        return [name for name, sql in self.columns.items() if name not in parse_sql(sql).columns]


class FillDown(BaseStep):
    """Gives an empty cell the value above it, within a file."""

    kind: Literal["fill_down"]
    columns: Names = Field(description="The columns to fill.")

    @property
    def reads(self) -> list[str]:
        return self.columns


class Unpivot(BaseStep):
    """Turns columns into rows, row by row and left to right. Choose the columns in exactly one way."""

    kind: Literal["unpivot"]
    columns: list[Text] = Field(default=[], description="These columns.")
    match: Regex | None = Field(default=None, description="The columns whose header matches.")
    between: tuple[Text, Text] | None = Field(default=None, description="The first and last of a stretch of columns.")
    keep: list[Text] = Field(default=[], description="Every named column but these.")
    names_to: str = Field(default="name", description="The column that gets the headers.")
    values_to: str = Field(default="value", description="The column that gets the cells.")
    drop_empty: bool = Field(default=False, description="Make no row for an empty cell.")

    @model_validator(mode="after")
    def _columns_chosen_once(self) -> Self:
        if sum(map(bool, (self.columns, self.match, self.between, self.keep))) != 1:
            raise ValueError("choose the columns with exactly one of columns, match, between and keep.")
        if self.names_to == self.values_to:
            raise mistake_at(("values_to",), "must differ from names_to.")
        return self

    @property
    def reads(self) -> list[str]:
        return [*self.columns, *self.keep, *(self.between or ())]

    @property
    def makes(self) -> list[str]:
        return [self.names_to, self.values_to]


class Pivot(BaseStep):
    """Turns rows into columns, within a file. Other columns stay where they are the same throughout each new row."""

    kind: Literal["pivot"]
    by: list[Text] = Field(default=[], description="One row per combination of these. Default: one row per file.")
    names_from: Text = Field(description="The column that holds the new headers.")
    values_from: Text = Field(description="The column that holds the new cells.")

    @property
    def reads(self) -> list[str]:
        return [*self.by, self.names_from, self.values_from]


class Explode(BaseStep):
    """One row per item of a list or per key of an object, so none for an empty one. Several columns are paired."""

    kind: Literal["explode"]
    columns: Names = Field(description="Columns of JSON lists or objects. Items' members become `column.member`.")
    separator: str | None = Field(default=None, min_length=1, description="Split plain text at this instead.")
    key_to: str | None = Field(default=None, description="A column for each item's key, or its index from 0.")

    @property
    def reads(self) -> list[str]:
        return self.columns


class Span(Model):
    """A period, by three columns. It has as many positions as lengths fit into it."""

    start: Text = Field(description="The column with its ISO 8601 start.")
    end: Text = Field(description="The column with its end, which is not part of it.")
    length: Text = Field(description="The column with the length of a position, such as `PT15M`.")


class FillGaps(BaseStep):
    """Adds the rows that a series leaves out, within a file."""

    kind: Literal["fill_gaps"]
    column: Text = Field(description="Whole-number positions, or ISO 8601 times with `every`.")
    by: list[Text] = Field(default=[], description="The columns that tell series apart.")
    every: Duration | None = Field(default=None, description="The step between times.")
    last: int | None = Field(default=None, description="Fill up to this position. Default: the last one sent.")
    span: Span | None = Field(default=None, description="Instead of `last`: fill positions from 1 to a period's end.")
    carry: list[Text] = Field(
        default=[],
        description="Columns whose values carry forward. Other columns are null in new rows, except those of `by` "
        "and `span` and values of the whole file.",
    )

    @model_validator(mode="after")
    def _one_extent(self) -> Self:
        if sum(part is not None for part in (self.every, self.last, self.span)) > 1:
            raise ValueError("give at most one of every, last and span.")
        return self

    @property
    def reads(self) -> list[str]:
        return [self.column, *self.by, *self.carry]


class Dedupe(BaseStep):
    """Keeps one of the rows that are alike, across the whole run."""

    kind: Literal["dedupe"]
    columns: list[Text] = Field(default=[], description="The columns to compare. Default: all.")
    keep: Literal["first", "last"] = Field(default="first", description="Which of them stays.")

    @property
    def reads(self) -> list[str]:
        return self.columns


class Summary(Model):
    """One aggregated column. Empty cells do not count."""

    function: Literal["sum", "mean", "min", "max", "count", "first", "last"] = Field(
        description="The first four read the column as numbers."
    )
    of: Text = Field(description="The column.")


class Aggregate(BaseStep):
    """One row per group, across the whole run. Only `by` and `columns` remain."""

    kind: Literal["aggregate"]
    by: list[Text] = Field(default=[], description="The columns that make a group.")
    columns: dict[str, Summary] = Field(description="The columns to make.")

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name in self.by:
            if name in self.columns:
                raise mistake_at(("columns", name), "by has this name too. Choose another.")
        return self

    @property
    def reads(self) -> list[str]:
        return [*self.by, *(summary.of for summary in self.columns.values())]


class Join(BaseStep):
    """Adds columns from a lookup table, or from another source's latest published run."""

    kind: Literal["join"]
    lookup: list[dict[str, Text | None]] = Field(default=[], description="The table's rows, written in the entry.")
    source: SourceName | None = Field(default=None, description="Instead of `lookup`: the other source.")
    schema_ref: SchemaRef | None = Field(default=None, description="Pins the other source's contract.")
    on: dict[str, Text] = Field(min_length=1, description="Our column: their column. Texts are compared.")
    take: Names = Field(description="Their columns to add.")
    unmatched: Literal["reject", "keep", "drop"] = Field(
        default="reject", description="What happens to a row with no partner; `keep` gives it nulls."
    )

    @model_validator(mode="after")
    def _one_other_side(self) -> Self:
        if bool(self.lookup) == bool(self.source):
            raise ValueError("give either lookup or source.")
        return self

    @property
    def reads(self) -> list[str]:
        return list(self.on)

    @property
    def makes(self) -> list[str]:
        return self.take


Step = Annotated[
    Filter | Compute | FillDown | Unpivot | Pivot | Explode | FillGaps | Dedupe | Aggregate | Join,
    Field(discriminator="kind"),
]

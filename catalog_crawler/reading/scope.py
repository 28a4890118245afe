"""What steps and fields see of a table: its columns by name, as numbers, and through SQL."""

from collections.abc import Callable, Sequence

import polars as pl

from catalog_crawler.checking.cleaning import number_markers
from catalog_crawler.checking.numbers import NumberReader
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import FILE, as_text, for_people, located, with_problem
from catalog_crawler.spec.errors import Held, listed, quoted
from catalog_crawler.spec.extract import Column
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.sql import parse_sql

# Decimal division keeps the scale of its operands, so they get this many more digits than they have.
_DIVISION_DIGITS = 6
_LEAST_DIVISION_SCALE = 12

# Another source's latest published rows, by its name and maybe its contract.
Lookups = Callable[[str, str | None], pl.DataFrame]


class MissingColumn(Held):
    def __init__(self, name: str, wanted: str, frame: pl.DataFrame) -> None:
        headers = listed([quoted(header) for header in for_people(frame).columns], most=25) or "no columns"
        file = f" of {frame[FILE][0]}" if len(frame) and FILE in frame.columns and frame[FILE][0] else ""
        super().__init__(
            f"{name}: there is no column {quoted(wanted)}. The table{file} has {headers}. If the column was renamed, "
            "name it with extract; if the table was misread, set header, delimiter or rows in the container, or "
            "skip_rows if over 500 rows stand above the header."
        )
        self.name = name


class Scope:
    def __init__(self, plan: Plan, lookups: Lookups) -> None:
        self.plan, self.lookups = plan, lookups
        self.delimiter: str | None = None
        # Columns that something reads; any other that the publisher names is a new column.
        self.used: set[str] = set()
        self.rejected_any = False
        self._numbers: dict[tuple[str, str | None, str], NumberReader] = {}

    def column(self, frame: pl.DataFrame, name: str) -> str:
        if (found := self.plan.find(name, frame.columns)) is None:
            raise MissingColumn(name, name, frame)
        self.used.add(found)
        return found

    def columns(self, frame: pl.DataFrame, names: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self.column(frame, name) for name in names))

    def mark_of(self, column: str) -> str | None:
        field = self._number_field(column)
        return self.plan.source.decimal_mark_of(field) if field else self.plan.container.decimal_mark

    def _number_field(self, column: str) -> ContractField | None:
        """The field that reads this column, whose settings hold in steps too."""
        for field in (field for field in self.plan.source.fields if field.data_type.is_number):
            extract = self.plan.extracts[field.name]
            if located(field.name) == column or (
                isinstance(extract, Column) and self.plan.column_of(extract, [column])
            ):
                return field
        return None

    def numbers(
        self, frame: pl.DataFrame, name: str, mark: str | None = None, null_values: Sequence[str] = (), sql: str = ""
    ) -> tuple[pl.DataFrame, pl.Series]:
        """A column as exact decimals, and the frame with a problem on each row where it is no number."""
        column = self.column(frame, name)
        field = self._number_field(column)
        mark = mark or self.mark_of(column)
        markers = set(number_markers([*null_values, *(field.null_values if field else ())]))
        text = frame[column].replace(list(markers), None) if markers else frame[column]
        # One reader per expression: a step between two may have respelled the column.
        fresh = NumberReader(name, unit=field.unit if field else None, declared_mark=mark)
        reader = self._numbers.setdefault((column, mark, sql), fresh)
        parsed = reader.read(text, delimiter=self.delimiter)
        for where, why in parsed.faults:
            frame = with_problem(frame, where, f'{name}: "' + text.str.slice(0, 80) + '" ' + why)
        return frame, parsed.values

    def evaluate(
        self, frame: pl.DataFrame, sql: str, mark: str | None = None, null_values: Sequence[str] = ()
    ) -> tuple[pl.DataFrame, pl.Series]:
        expression = parse_sql(sql)
        inputs = {"rows": pl.Series(dtype=pl.Null).clear(len(frame))}

        def bind(name: str, as_number: bool) -> str:
            nonlocal frame
            values = frame[self.column(frame, name)]
            if as_number:
                frame, values = self.numbers(frame, name, mark, null_values, sql)
                values = for_division(values) if expression.divides else values
            inputs[key := f"input{len(inputs)}"] = values
            return key

        try:
            computed = pl.sql_expr(expression.render(bind))
            return frame, pl.DataFrame(inputs).with_columns(result=computed)["result"]
        except pl.exceptions.PolarsError as error:
            raise Held(
                f"The SQL {sql} failed: {str(error).splitlines()[0][:200]}. Columns are text: where one is meant as "
                "a number, write NUMBER(column), and guard a divisor with NULLIF(column, 0)."
            ) from None

    def text(self, values: pl.Series, mark: str | None = None, *, for_number: bool = True) -> pl.Series:
        """A computed value as the file would have spelled it, and never in a way that has two readings."""
        text = as_text(values)
        if not (values.dtype.is_decimal() or values.dtype.is_float()):
            return text
        # Zeros at the end of a fraction come from the arithmetic, not from the file.
        text = text.str.replace(r"(\.[0-9]*[1-9])0+$|\.0+$", "$1")
        if not for_number:
            return text
        text = text.str.replace(r"(\.[0-9]{3})$", "${1}0")
        has_comma = (mark or self.plan.container.decimal_mark) == ","
        return text.str.replace(".", ",", literal=True) if has_comma else text


def for_division(numbers: pl.Series) -> pl.Series:
    assert isinstance(numbers.dtype, pl.Decimal)
    return numbers.cast(pl.Decimal(38, min(30, max(_LEAST_DIVISION_SCALE, numbers.dtype.scale + _DIVISION_DIGITS))))

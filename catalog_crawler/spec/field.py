"""A field: what consumers are promised, and how a publisher's text becomes that."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from catalog_crawler.spec.base import Duration, Model, Regex, Text, checked_by, mistake_at, parse_offset, parse_zone
from catalog_crawler.spec.extract import Extract
from catalog_crawler.spec.sql import Sql
from catalog_crawler.spec.types import FieldType, parse_type

SOURCE_LOCAL = "source_local"
COUNTED_FORMATS = ("epoch_seconds", "epoch_millis", "excel_serial")


def _check_locale(name: str) -> None:
    from babel import Locale, UnknownLocaleError

    try:
        Locale.parse(name.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f'unknown locale "{name}". Use a language code such as pt, de or fr_CA.') from None


def _check_offset(text: str) -> None:
    if parse_offset(text) is None:
        raise ValueError(f'"{text}" is not an offset from UTC. Write it like "-05:00".')


def _check_format(text: str) -> None:
    if text not in COUNTED_FORMATS and not re.search(r"%[-_0]?[YyGFDs+]", text):
        names = ", ".join(COUNTED_FORMATS)
        raise ValueError(f'a format is a strftime pattern with a year, such as "%d/%m/%Y %H:%M", or one of {names}.')
    if re.search(r"(?<!\.)%f", text):
        raise ValueError("%f must follow a point. For three digits after another sign, write %3f.")


class Interval(Model):
    """Interval N starts N - `first` lengths after the field's value, in elapsed time, so 23- and 25-hour days work."""

    number: Text = Field(description="The column that numbers the intervals.")
    length: Duration | None = Field(default=None, description="Such as `15m` or `1h`.")
    length_column: Text | None = Field(default=None, description="Instead of `length`: the column that holds it.")
    first: int = Field(default=1, description="The number of the first interval.")

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.length is None) == (self.length_column is None):
            raise ValueError("give either length or length_column.")
        return self


class Cleaning(Model):
    """Where text comes from and how it is tidied, in the order of these keys."""

    extract: Extract | None = Field(default=None, description="A strategy. Default: the column of the same name.")
    strip_html: bool = Field(default=False, description="Drop tags and decode entities in the value.")
    regex: Regex | None = Field(
        default=None, description="Keep the first group, or the whole match. A value with no match rejects its row."
    )
    null_values: list[Text] = Field(default=[], description="Texts that mean no value. An empty text always does.")
    map: dict[str, Text | None] = Field(default={}, description="Replaces whole values; others pass unchanged.")


class Reading(Cleaning):
    """How one publisher spells a field. An entry may override each of these keys under `fields`."""

    decimal_mark: Literal[".", ","] | None = Field(default=None, description="Default: the container's.")
    round: Literal["half_even", "half_up", "down"] | None = Field(
        default=None, description="Allows rounding to the type's digits, or a timestamp to whole seconds."
    )
    format: Annotated[str, checked_by(_check_format)] | None = Field(
        default=None,
        description="A strftime pattern, `epoch_seconds`, `epoch_millis` or `excel_serial`. ISO 8601 is always read.",
    )
    locale: Annotated[str, checked_by(_check_locale)] | None = Field(
        default=None, description="The language of month names, such as `pt`."
    )
    tz: Annotated[Text, checked_by(lambda name: name == SOURCE_LOCAL or parse_zone(name))] | None = Field(
        default=None,
        description='For times with no offset: a zone name, an offset such as `"+10:00"`, or `source_local` '
        "(the default), which is the entry's `timezone`.",
    )
    zones: dict[str, Annotated[Text, checked_by(_check_offset)]] = Field(
        default={}, description='Offsets for abbreviations that end the text, such as `{EST: "-05:00"}`.'
    )
    clock: Text | None = Field(default=None, description="A column with the time of day (`7`, `07:30`, `24:00`).")
    hour_ending: Text | None = Field(
        default=None, description="A column with the hour on the clock, 1 to 24, at which the row's hour ends."
    )
    interval: Interval | None = Field(default=None, description="Counts intervals on from the value.")
    shift: Duration | None = Field(default=None, description="Added last: `-30m` turns an interval's end to its start.")
    repeated_hour: Literal["row_order", "first", "second"] = Field(
        default="row_order", description="Which instant is meant by a time that occurs twice as clocks go back."
    )
    second_hour_when: Sql | None = Field(
        default=None, description="Instead of `repeated_hour`: SQL that is true for the second, as `DSTFlag = 'Y'`."
    )
    series: list[str] | None = Field(
        default=None,
        description="The fields that tell series apart for `row_order`. Default: the `key`, else the text fields.",
    )


_NUMBERS, _TIMES = ("int", "float", "decimal"), ("date", "timestamp")
_TIMESTAMP_KEYS = ("zones", "clock", "hour_ending", "interval", "shift", "repeated_hour", "second_hour_when", "series")
KINDS_BY_KEY = {
    "decimal_mark": _NUMBERS,
    "round": ("int", "decimal", "timestamp"),
    "range": _NUMBERS + _TIMES,
    "pattern": ("string", "url"),
    "enum": ("string", "url", *_NUMBERS),
    **dict.fromkeys(("format", "locale", "tz"), _TIMES),
    **dict.fromkeys(_TIMESTAMP_KEYS, ("timestamp",)),
}
FieldName = Annotated[str, StringConstraints(pattern=r"^\p{L}[\w .()/%-]*$", max_length=128)]


class ContractField(Reading):
    """One published column."""

    name: FieldName = Field(description="Starts with a letter; names with a leading `_` are lineage.")
    type: Annotated[str, checked_by(parse_type)] = Field(
        description="`string`, `url`, `int`, `float`, `decimal(p,s)`, `bool`, `date`, `timestamp`, `struct`, `list<T>`."
    )
    description: str | None = Field(default=None, description="What the field means.")
    unit: str | None = Field(default=None, description="Part of the contract. It may stand beside the number.")
    required: bool = Field(default=False, description="A row with no value is rejected.")
    range: tuple[Text | None, Text | None] | None = Field(
        default=None, description="Lowest and highest value, both allowed; `null` leaves an end open."
    )
    enum: list[Text] | None = Field(default=None, description="The only values allowed.")
    pattern: Regex | None = Field(default=None, description="A pattern that the whole value must match.")
    fields: "list[ContractField]" = Field(default=[], description="The members of a `struct` or `list<struct>`.")

    @property
    def data_type(self) -> FieldType:
        return parse_type(self.type)

    def constant(self, text: str) -> Any:
        """A bound or an allowed value, in the field's type."""
        kind = self.data_type.leaf.kind
        if kind == "date":
            return date.fromisoformat(text)
        if kind == "timestamp":
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if kind in _NUMBERS:
            if not (number := Decimal(text)).is_finite():
                raise ValueError(text)
            return float(number) if kind == "float" else number
        return text

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        kind = self.data_type.leaf.kind
        for key, kinds in KINDS_BY_KEY.items():
            if key in self.model_fields_set and kind not in kinds:
                raise mistake_at((key,), f"does not apply to a {kind} field, only to {', '.join(kinds)}.")
        if (kind == "struct") != bool(self.fields):
            raise mistake_at(("type",), "a struct lists its members under fields, and no other type has them.")
        if sum(part is not None for part in (self.clock, self.hour_ending)) > 1:
            raise mistake_at(("hour_ending",), "give either clock or hour_ending, not both.")
        refuse_repeated_names(self.fields)
        for member_index, member in enumerate(self.fields):
            for key in ("extract", "clock", "hour_ending", "interval", "second_hour_when", "series"):
                if key in member.model_fields_set:
                    raise mistake_at(("fields", member_index, key), "a member of a struct is read by its name alone.")
        self._check_constants()
        return self

    def _check_constants(self) -> None:
        for key, texts in (("range", self.range or ()), ("enum", self.enum or ())):
            try:
                values = [self.constant(text) for text in texts if text is not None]
            except (ValueError, ArithmeticError):
                raise mistake_at((key,), f"holds a value that is not a {self.data_type.leaf}.") from None
            if key == "range" and values != sorted(values):
                raise mistake_at((key,), "the lower bound is above the upper one. Write [low, high].")


def refuse_repeated_names(fields: list[ContractField]) -> None:
    names = [field.name for field in fields]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise mistake_at(("fields", index, "name"), f'"{name}" is used twice. Rename one.')

"""Parameters: the values that fill a transport's placeholders."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from catalog_crawler.spec.base import Duration, Model, Regex, Text, Zone, checked_by, mistake_at
from catalog_crawler.spec.names import SourceName
from catalog_crawler.spec.periods import parse_release, parse_span, period_length

MAX_ARGUMENT_LENGTH = 1000
# Each way of giving values, and the keys that go with it.
_OPTIONS = {
    "range": {"step"},
    "values": set[str](),
    "period": {"release", "look_back", "since", "weekdays", "tz"},
    "high_water": {"start", "look_back", "tz"},
    "source": {"field"},
    "default": {"allowed"},
}


class Parameter(Model):
    """The values of one placeholder: one of `range`, `values`, `period`, `high_water`, `source` and `default`."""

    range: tuple[int, int] | None = Field(default=None, description="Whole numbers, both ends included.")
    step: PositiveInt = Field(default=1, description="With `range`.")
    values: list[Text] = Field(default=[], description="These texts.")
    period: Annotated[str, checked_by(period_length)] | None = Field(
        default=None, description="`hour`, `day`, `week`, `month`, `quarter`, `year`, or a part of a day such as `15m`."
    )
    release: Annotated[str, checked_by(parse_release)] = Field(
        default="start", description="A period is not requested before this, such as `end+6h` or `start-11h`."
    )
    look_back: NonNegativeInt | Duration = Field(
        default=0, description="Earlier periods that each run asks for again, or how far behind the mark it starts."
    )
    since: Annotated[Text, checked_by(parse_span)] | None = Field(
        default=None, description="The first period that exists."
    )
    weekdays: list[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]] = Field(
        default=[], description="The days that have periods. Default: all."
    )
    tz: Zone | None = Field(default=None, description="The zone of periods and marks. Default: the entry's `timezone`.")
    high_water: str | None = Field(default=None, description="A field. Its greatest published value is sent.")
    start: Text | None = Field(default=None, description="With `high_water`: the value for the first run.")
    source: SourceName | None = Field(default=None, description="Another source, whose latest run gives the values.")
    field: str | None = Field(default=None, description="With `source`. Default: the parameter's name.")
    default: Text | None = Field(default=None, description="One value, which `-a NAME=VALUE` may replace for a run.")
    allowed: Regex | None = Field(default=None, description="With `default`: a pattern for the whole of such a value.")

    @model_validator(mode="after")
    def _has_one_kind_of_values(self) -> Self:
        ways = [way for way in _OPTIONS if getattr(self, way) not in (None, [])]
        if len(ways) != 1:
            raise ValueError(f"give one of {', '.join(_OPTIONS)}.")
        if stray := sorted(self.model_fields_set - {*ways, *_OPTIONS[ways[0]]}):
            raise mistake_at((stray[0],), f"does not go with {ways[0]}. Remove it.")
        if self.range and self.range[0] > self.range[1]:
            raise mistake_at(("range",), "starts above its end. Write [first, last].")
        if self.period and not isinstance(self.look_back, int):
            raise mistake_at(("look_back",), "counts periods. Give a whole number.")
        if self.weekdays and self.period in ("week", "month", "quarter", "year"):
            raise mistake_at(("weekdays",), "goes with periods of a day or less. Remove it.")
        if self.high_water and self.start is None:
            raise mistake_at(("start",), "is missing. Give the value that the first run starts from.")
        if self.default is not None and (problem := self.refusal_of(self.default)):
            raise mistake_at(("default",), problem)
        return self

    def refusal_of(self, value: str) -> str | None:
        """Why `-a` may not set this value."""
        if len(value) > MAX_ARGUMENT_LENGTH or re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", value):
            return f"is not one line of text, of up to {MAX_ARGUMENT_LENGTH:,} characters. Give another value."
        if value in (".", ".."):
            return "would lead to another address. Give another value."
        if self.allowed and not re.fullmatch(self.allowed, value):
            return f"is not allowed. Give a value that matches {self.allowed}."
        return None

    @property
    def count(self) -> int:
        """As far as the entry says: periods and another source's rows count as one."""
        return (self.range[1] - self.range[0]) // self.step + 1 if self.range else len(self.values) or 1

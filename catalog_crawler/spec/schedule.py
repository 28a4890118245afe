"""When a source is due."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from catalog_crawler.spec.base import Model, Text, Zone, checked_by, seconds_in


def _check_when(text: str) -> None:
    from catalog_crawler.spec.timetable import parse_rule

    parse_rule(text)


def _check_jitter(text: str) -> None:
    if seconds_in(text) < 0:
        raise ValueError("cannot be negative.")


class Timing(Model):
    """When `serve` runs a source. Plain text stands for `when`."""

    when: Annotated[str, checked_by(_check_when)] = Field(
        description="`rate(N unit)`, five-field cron, or EventBridge's six fields. `cron(…)` may wrap either."
    )
    timezone: Zone | None = Field(default=None, description="Of cron. Default: the entry's `timezone`, else UTC.")
    jitter: Annotated[Text, checked_by(_check_jitter)] | None = Field(
        default=None,
        description="Each source is later by a fixed share of this. Default: a rate's whole period, and none for cron.",
    )

    def __str__(self) -> str:
        return f"{self.when} in {self.timezone}" if self.timezone else self.when


def _expand(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    _check_when(value)
    return {"when": value}


Schedule = Annotated[Timing, BeforeValidator(_expand, json_schema_input_type=str | Timing)]

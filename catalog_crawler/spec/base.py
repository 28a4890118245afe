"""The base of every model, and the small value types that several share."""

import codecs
import re
from collections.abc import Callable
from datetime import timedelta, timezone, tzinfo
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticCustomError, SchemaError, SchemaValidator, core_schema

from catalog_crawler.spec.errors import suggest


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in keys:
                    raise mistake_at((key,), f"unknown key. {suggest(key, keys)}")
        return data


def mistake_at(keys: tuple[str | int, ...], message: str) -> PydanticCustomError:
    """An error that points below the model that raises it, so that it gets the line of the key at fault."""
    return PydanticCustomError("mistake", "{message}", {"message": message, "keys": keys})


def default_tag(key: str, default: str) -> BeforeValidator:
    """Lets a union member be written as its bare name, or without its tag where that is the default."""

    def expand(value: Any) -> Any:
        if isinstance(value, str):
            return {key: value}
        return {key: default, **value} if isinstance(value, dict) else value

    return BeforeValidator(expand)


def checked_by(check: Callable[[str], object]) -> AfterValidator:
    def validate(text: str) -> str:
        check(text)
        return text

    return AfterValidator(validate)


def _check_regex(pattern: str) -> None:
    try:
        re.compile(pattern)
        # Polars runs the same Rust engine as pydantic, which has no backtracking.
        SchemaValidator(core_schema.str_schema(pattern=pattern))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}.") from None
    except SchemaError:
        raise ValueError("look-around and back-references are not supported. Capture with a group instead.") from None


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError(f'unknown encoding "{name}". Use a name such as utf-8, cp1252 or shift_jis.') from None


_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d{1,2})(?::?([0-5]\d))?")


def parse_offset(text: str) -> timedelta | None:
    match = _OFFSET.fullmatch(text)
    if not match or int(match[2]) > 18:
        return None
    return (-1 if match[1] == "-" else 1) * timedelta(hours=int(match[2]), minutes=int(match[3] or 0))


def parse_zone(name: str) -> tzinfo:
    if (offset := parse_offset(name)) is not None:
        return timezone(offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, RecursionError):
        hint = suggest(name, available_timezones())
        hint = hint if hint.endswith("?") else 'Use a name such as Europe/Lisbon, or an offset such as "+10:00".'
        raise ValueError(f'unknown time zone "{name}". {hint}') from None


_UNITS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_ISO_DURATION = re.compile(r"P(?:(\d{1,6})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,6})M)?(?:(\d{1,6})S)?)?")


def parse_duration(text: str) -> timedelta:
    if match := re.fullmatch(r"([+-]?\d{1,6}) ?(s|m|min|h|d)", text):
        return timedelta(seconds=int(match[1]) * _UNITS[match[2]])
    if (match := _ISO_DURATION.fullmatch(text)) and any(match.groups()):
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
        return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    raise ValueError(f'"{text}" is not a duration. Write it like 30s, 15m, 1h, 1d or PT15M.')


def seconds_in(duration: str) -> float:
    return parse_duration(duration).total_seconds()


def _as_written(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


# A cell's text: YAML's 1.50 or 2024 stands for what was typed, not for a number.
Text = Annotated[str, BeforeValidator(_as_written, json_schema_input_type=str | float | bool)]
Regex = Annotated[Text, checked_by(_check_regex)]
Encoding = Annotated[str, checked_by(_check_encoding)]
Zone = Annotated[Text, checked_by(parse_zone)]
Duration = Annotated[Text, checked_by(parse_duration)]

"""A flow's placeholders: `{day:%d}`, `{record.id}` and `{ports.code}`. What fills them stays text."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from catalog_crawler.spec.base import Regex, Text, checked_by
from catalog_crawler.spec.secrets import Named
from catalog_crawler.spec.selectors import css_to_xpath

RECORD = "record"
_INSIDE = r"(?P<name>[A-Za-z_][\w-]*)(?P<parts>(?:\.\w+)*)(?::(?P<layout>[^{}]+))?"
# Doubled braces stand for the text itself.
SLOT = re.compile(r"\{(?P<literal>\{[^{}]*\})\}|\{" + _INSIDE + r"\}")

Slot = re.Match[str]
Keys = tuple[str | int, ...]


def slots(text: str) -> list[Slot]:
    return [slot for slot in SLOT.finditer(text) if slot["name"]]


def fill(text: str, text_for: Callable[[Slot], str]) -> str:
    return SLOT.sub(lambda slot: slot["literal"] or text_for(slot), text)


def literal(text: str) -> str:
    """How to write this text so that no part of it is taken for a placeholder."""
    return re.sub(r"\{[^{}]*\}", lambda braces: f"{{{braces[0]}}}", text) if SLOT.search(text) else text


def css_escaped(text: str) -> str:
    """Right both in a name and between quotes."""
    return "".join(char if char.isalpha() else f"\\{ord(char):06x} " for char in text)


def within(value: object, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Every model and text in a model, however deep, with the keys that lead to it."""
    if isinstance(value, BaseModel):
        yield keys, value
        for name, field in type(value).model_fields.items():
            yield from within(getattr(value, name), (*keys, field.alias or name))
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from within(member, (*keys, key))
    elif isinstance(value, str) and not isinstance(value, Named):
        yield keys, value


def slots_within(value: object, keys: Keys = ()) -> Iterator[tuple[Keys, Slot]]:
    for place, found in within(value, keys):
        yield from ((place, slot) for slot in (slots(found) if isinstance(found, str) else ()))


def _check_pattern(pattern: str) -> None:
    try:
        TypeAdapter(Regex).validate_python(fill(pattern, lambda _: "x"))
    except ValidationError as error:
        raise error.errors()[0]["ctx"]["error"] from None


def _check_selector(selector: str) -> None:
    if re.search(r"::(?:text|attr)\b", selector):
        raise ValueError("a target is an element. Remove ::text and ::attr.")
    try:
        css_to_xpath(fill(selector, lambda _: "x"))
    except ValueError:
        # As in :nth-child({n}).
        css_to_xpath(fill(selector, lambda _: "1"))


CssTemplate = Annotated[str, checked_by(_check_selector)]
RegexTemplate = Annotated[Text, checked_by(_check_pattern)]

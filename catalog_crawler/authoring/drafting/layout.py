"""A draft's two YAML files. Each question stands as a comment above the place of its answer."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from catalog_crawler.authoring.drafting.sketch import Question
from catalog_crawler.authoring.writing import block_lines, item_lines
from catalog_crawler.spec.approval import INCOMPLETE, QUESTION
from catalog_crawler.spec.wording import counted, on_one_line

_WIDTH = 116
_ENTRY_ORDER = ("name", "owner", "pattern", "transport", "auth", "discovery", "container", "columns", "steps")
_FIELD_ORDER = ("name", "type", "unit", "format", "locale", "tz", "decimal_mark", "required", "range")


def in_order(keys: dict[str, Any], order: Sequence[str] = _FIELD_ORDER) -> dict[str, Any]:
    return {key: keys[key] for key in order if key in keys} | keys


def ordered_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """A part that is no more than its kind is written as that."""
    container = entry["container"]
    if isinstance(container, dict):
        container = container["kind"] if len(container) == 1 else in_order(container, ("kind", "members", "encoding"))
    return in_order(entry | {"container": container}, _ENTRY_ORDER)


def entry_text(entry: dict[str, Any], questions: Sequence[Question]) -> str:
    own = [question for question in questions if not question.key.startswith("fields.")]
    lines = [_editor_hint("entry")]
    for key, value in entry.items():
        lines += _comments(question for question in own if question.key.partition(".")[0] == key)
        lines += block_lines({key: value}, "")
    lines += _comments(question for question in own if question.key.partition(".")[0] not in entry)
    return "\n".join([*lines, ""])


def contract_text(contract: dict[str, Any], questions: Sequence[Question], rows: int) -> str:
    basis = f"# Inferred from a sample of {counted(rows, 'row')}. Tighten the ranges to what you know."
    lines = [_editor_hint("contract"), basis]
    places = tuple(f"fields.{field['name']}." for field in contract["fields"])
    homeless = [one for one in questions if one.key.startswith("fields.") and not f"{one.key}.".startswith(places)]
    for key, value in contract.items():
        if key != "fields":
            lines += block_lines({key: value}, "")
            continue
        lines += [*_comments(homeless), "fields:"]
        for field in value:
            about = [question for question in questions if f"{question.key}.".startswith(f"fields.{field['name']}.")]
            lines += [*_comments(about, "  "), *item_lines(field, "  ")]
    return "\n".join([*lines, ""])


def with_comments(text: str, questions: Sequence[Question]) -> str:
    return "\n".join([text.rstrip("\n"), *_comments(questions), ""]) if questions else text


def _editor_hint(kind: str) -> str:
    return f"# yaml-language-server: $schema=../.editor/{kind}.schema.json"


def _comments(questions: Iterable[Question], indent: str = "") -> Iterator[str]:
    for question in questions:
        # It quotes the sample, where a line break would end the comment.
        text = on_one_line(question.text)
        label = INCOMPLETE if question.is_incomplete else QUESTION
        lines = textwrap.wrap(f"{label} {text}", _WIDTH, break_long_words=False, break_on_hyphens=False)
        yield from (f"{indent}# {line}" for line in lines)

"""The `ai` strategy: a model marks the parts of one text, and only the text's own words are kept."""

import json
from typing import Any

from catalog_crawler.llm.door import Door
from catalog_crawler.llm.passages import Passages
from catalog_crawler.llm.question import NoAnswer, Question, object_of
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.types import FieldType

LONGEST_TEXT = 4000

_TASK = (
    "Find the field that is described below in the text. Copy each part exactly as the text writes it, as a string: "
    "do not reword, convert, complete or guess. Give null for a part that the text does not hold. "
    'Answer as JSON: {"value": VALUE}.'
)


def read_free_text(door: Door, field: ContractField, instruction: str | None, text: str) -> str | None:
    """The cell's text: the passage for a scalar, JSON for a list or struct, None if the text holds nothing of it."""
    if not (text := text.strip()):
        return None
    if len(text) > LONGEST_TEXT:
        raise NoAnswer(
            f"The text has {len(text):,} characters, and a model is shown at most {LONGEST_TEXT:,}. "
            "Narrow the selector under extract.text."
        )
    task = [_TASK, f"The field: {json.dumps(_described(field), ensure_ascii=False)}", instruction]
    schema = object_of({"value": _schema(field, field.data_type)})
    answer = door.ask(Question("extraction", "\n".join(filter(None, task)), {"text": text}, schema))
    value = _as_written(answer["value"], Passages(text), field.name)
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _described(field: ContractField) -> dict[str, Any]:
    about = {"name": field.name, "description": field.description, "members": list(map(_described, field.fields))}
    return {key: value for key, value in about.items() if value}


def _schema(field: ContractField, kind: FieldType) -> dict[str, Any]:
    if kind.item:
        return {"type": "array", "items": _schema(field, kind.item)}
    if kind.kind == "struct":
        return object_of({member.name: _schema(member, member.data_type) for member in field.fields})
    return {"type": ["string", "null"]}


def _as_written(value: Any, passages: Passages, path: str) -> Any:
    """A list or struct with nothing in it becomes None, so that `required` rejects it."""
    if isinstance(value, list):
        items = [_as_written(item, passages, path) for item in value]
        return [item for item in items if item is not None] or None
    if isinstance(value, dict):
        members = {name: _as_written(member, passages, f"{path}.{name}") for name, member in value.items()}
        return members if any(members.values()) else None
    if value is None or not value.strip():
        return None
    if (found := passages.find(value)) is None:
        raise NoAnswer(
            f"The model gave {quoted(value)} for {path}, which is not in the text. "
            "Reword the field's instruction or description to have it asked again."
        )
    return found

"""Asks a model where a field went. It gives a candidate's number, never a value."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from catalog_crawler.llm.door import Door
from catalog_crawler.llm.question import Question, object_of

MOST_CANDIDATES = 16
MOST_KEYS = 8
MOST_EXAMPLES = 5
LONGEST_TEXT = 120

_TASK = (
    "A publisher changed its page, and one field has to be found again. You get the field as it was, and numbered "
    "candidates from the new page. Choose the candidate that has the same meaning and the same unit. If none does, "
    'or you are unsure, choose 0: a wrong choice is worse than none. Answer as JSON: {"candidate": NUMBER}.'
)


def pick(door: Door, field: dict[str, Any], candidates: Sequence[dict[str, Any]]) -> int | None:
    """The index of the model's choice, or None if it says that none fits. Give the likeliest candidates first."""
    if not candidates:
        return None
    shown = [{**_brief(candidate), "number": n} for n, candidate in enumerate(candidates[:MOST_CANDIDATES], start=1)]
    schema = object_of({"candidate": {"type": "integer", "enum": list(range(len(shown) + 1))}})
    answer = door.ask(Question("healing", _TASK, {"field": _brief(field), "candidates": shown}, schema))
    return int(answer["candidate"]) - 1 if answer["candidate"] else None


def _brief(described: dict[str, Any]) -> dict[str, Any]:
    return {
        key: [_short(item) for item in value[:MOST_EXAMPLES]] if isinstance(value, list | tuple) else _short(value)
        for key, value in islice(described.items(), MOST_KEYS)
    }


def _short(value: object) -> str | None:
    return None if value is None else str(value)[:LONGEST_TEXT]

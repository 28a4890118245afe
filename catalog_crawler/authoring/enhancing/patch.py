"""Asks a model for changes, and makes them in a copy of the draft."""

import json
from copy import deepcopy
from typing import Any

from catalog_crawler.llm.question import Answer, Question, object_of
from catalog_crawler.spec.errors import quoted

MOST_CHANGES = 60

_TASK = """A program drafted a data source from a sample: an entry, which says where the records are, and a contract, \
which lists their fields. Offer changes that make the draft better, or none.
You may give fields clearer snake_case names, a description, a unit that the sample states, or a better type (string, \
url, int, float, decimal(p,s), bool, date, timestamp) with its strftime format; make a field required; name the key; \
add a field that the sample has; and give a field a sturdier extract: {"strategy": "css", "selector": …, "attr": …}, \
{"strategy": "text_anchor", "label": …}, {"strategy": "path", "path": …} or {"column": …}.
Give names and locations only, never a value of the data. Any other change is refused, and the whole patch with it.
A change has a file, a path, and the new value as JSON text; null removes the key. A field is addressed by its name \
in the draft as you were given it, and a new name adds a field. For example:
{"file": "contract", "path": ["fields", "col_2", "name"], "value": "\\"depth_m\\"", "why": "Its header is Depth."}"""
_TEXT = {"type": "string"}
_CHANGE = object_of(
    {
        "file": {"type": "string", "enum": ["entry", "contract"]},
        "path": {"type": "array", "items": _TEXT},
        "value": _TEXT,
        "why": _TEXT,
    }
)
_SCHEMA = object_of({"changes": {"type": "array", "items": _CHANGE}})


class Refused(Exception):
    """The patch is not offered. Each reason is a sentence."""

    def __init__(self, *reasons: str) -> None:
        super().__init__(" ".join(reasons))
        self.reasons = list(reasons)


def question_about(shown: dict[str, Any]) -> Question:
    return Question("authoring", _TASK, shown, _SCHEMA)


def patched(entry: dict[str, Any], contract: dict[str, Any], answer: Answer) -> tuple[dict[str, Any], dict[str, Any]]:
    """It judges nothing: the scan compares what comes out with what went in."""
    if len(answer["changes"]) > MOST_CHANGES:
        raise Refused(f"It has more than {MOST_CHANGES} changes.")
    entry, contract = deepcopy((entry, contract))
    # By their first names, so that a field can be changed after it is renamed.
    fields = {field["name"]: field for field in contract["fields"]}
    files = {"entry": entry, "contract": contract | {"fields": fields}}
    for change in answer["changes"]:
        _make(files[change["file"]], change["path"], change["value"])
    if files["contract"].get("fields") is not fields or not all(isinstance(field, dict) for field in fields.values()):
        raise Refused("It replaces the contract's fields, where it may only change or add one.")
    renamed = {}
    for name, field in fields.items():
        fields[name] = field = {"name": name} | field
        if field["name"] != name:
            renamed[name] = str(field["name"])
            # It was found by its name.
            field.setdefault("extract", {"column": name})
    contract = files["contract"] | {"fields": [*fields.values()]}
    if isinstance(contract.get("key"), list):
        contract["key"] = [renamed.get(str(name), name) for name in contract["key"]]
    if isinstance(entry.get("fields"), dict):
        entry["fields"] = {renamed.get(name, name): reading for name, reading in entry["fields"].items()}
    return entry, contract


def _make(holder: Any, path: list[str], written: str) -> None:
    try:
        value = json.loads(written, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        # Models often leave the quotes off a word.
        value = written
    for key in path[:-1]:
        if key == "container" and isinstance(holder, dict) and isinstance(holder.get(key), str):
            holder[key] = {"kind": holder[key]}
        holder = holder.setdefault(key, {}) if isinstance(holder, dict) else None
    if not path or not isinstance(holder, dict):
        raise Refused(f"The draft has no place {quoted('.'.join(path))}.")
    if value is None:
        holder.pop(path[-1], None)
    else:
        holder[path[-1]] = value

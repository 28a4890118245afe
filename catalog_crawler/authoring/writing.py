"""A draft's two YAML files, laid out as a person would: a line to an action where it fits."""

import json
import re
from collections.abc import Iterator
from typing import Any

from catalog_crawler.authoring.columns import Reading
from catalog_crawler.authoring.generation import Generated

_WIDTH = 120
_PLAIN = re.compile(r"[A-Za-z](?:[\w@. -]*[\w.])?")
_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")
_ALWAYS_BLOCKS = ("flow", "login", "nodes", "actions", "fields")


def entry_text(name: str, owner: str, made: Generated, reading: Reading) -> str:
    container = reading.container if len(reading.container) > 1 else reading.container["kind"]
    entry = {"name": name, "owner": owner, "transport": {"url": made.url, "render": True}, "flow": made.flow}
    secrets = [f"# Needs in the environment: {', '.join(made.variables)}."] if made.variables else []
    return _document("entry", secrets, entry | {"container": container, "schema_ref": f"{name}@v1"})


def contract_text(name: str, reading: Reading) -> str:
    advice = ["# Names and types follow from one sample. Check them, and add units, ranges and a key."]
    return _document("contract", advice, {"schema": f"{name}@v1", "fields": reading.fields})


def _document(kind: str, comments: list[str], data: dict[str, Any]) -> str:
    return "\n".join(
        [f"# yaml-language-server: $schema=../.editor/{kind}.schema.json", *comments, *_block(data, ""), ""]
    )


def _block(data: dict[str, Any], indent: str, *, are_nodes: bool = False) -> Iterator[str]:
    for key, value in data.items():
        line = f"{indent}{_inline(key)}: {_inline(value)}"
        is_block = key in _ALWAYS_BLOCKS or are_nodes or len(line) > _WIDTH
        if not (is_block and value and isinstance(value, dict | list)):
            yield line
            continue
        yield f"{indent}{_inline(key)}:"
        if isinstance(value, dict):
            yield from _block(value, indent + "  ", are_nodes=key == "nodes")
        else:
            yield from (line for item in value for line in _item(item, indent + "  "))


def _item(item: Any, indent: str) -> list[str]:
    if len(line := f"{indent}- {_inline(item)}") <= _WIDTH or not isinstance(item, dict):
        return [line]
    first, *rest = _block(item, indent + "  ")
    return [f"{indent}- {first.lstrip()}", *rest]


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(key)}: {_inline(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    if value.isprintable() and re.search(r'["\\]', value):
        return "'" + value.replace("'", "''") + "'"
    return '"' + "".join(char if char.isprintable() and char not in '"\\' else _escape(char) for char in value) + '"'


def _escape(char: str) -> str:
    return json.dumps(char)[1:-1] if char in '"\\\n\t' else f"\\U{ord(char):08x}"

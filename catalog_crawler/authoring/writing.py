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
    return document_text("entry", secrets, entry | {"container": container, "schema_ref": f"{name}@v1"})


def contract_text(name: str, reading: Reading) -> str:
    advice = ["# Names and types follow from one sample. Check them, and add units, ranges and a key."]
    return document_text("contract", advice, {"schema": f"{name}@v1", "fields": reading.fields})


def document_text(kind: str, comments: list[str], data: dict[str, Any]) -> str:
    return "\n".join(
        [f"# yaml-language-server: $schema=../.editor/{kind}.schema.json", *comments, *block_lines(data, ""), ""]
    )


def block_lines(data: dict[str, Any], indent: str, *, are_nodes: bool = False) -> Iterator[str]:
    for key, value in data.items():
        line = f"{indent}{inline(key)}: {inline(value)}"
        is_block = key in _ALWAYS_BLOCKS or are_nodes or len(line) > _WIDTH
        if not (is_block and value and isinstance(value, dict | list)):
            yield line
            continue
        yield f"{indent}{inline(key)}:"
        if isinstance(value, dict):
            yield from block_lines(value, indent + "  ", are_nodes=key == "nodes")
        else:
            yield from (line for item in value for line in item_lines(item, indent + "  "))


def item_lines(item: Any, indent: str) -> list[str]:
    if len(line := f"{indent}- {inline(item)}") <= _WIDTH or not isinstance(item, dict):
        return [line]
    first, *rest = block_lines(item, indent + "  ")
    return [f"{indent}- {first.lstrip()}", *rest]


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
        return value
    if value.isprintable() and re.search(r'["\\]', value):
        return "'" + value.replace("'", "''") + "'"
    return '"' + "".join(char if char.isprintable() and char not in '"\\' else _escape(char) for char in value) + '"'


def _escape(char: str) -> str:
    return json.dumps(char)[1:-1] if char in '"\\\n\t' else f"\\U{ord(char):08x}"

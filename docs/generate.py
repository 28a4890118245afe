"""Writes the files that follow from the models: the reference of keys and the editors' JSON Schemas."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from catalog_crawler.operations.scaffold import DOCUMENT_MODELS, editor_schemas

Schema = dict[str, Any]

_INTRODUCTION = """\
# Reference

Every key of an [entry](#entry), a [contract](#contract) and the [policy](#policy). `make docs` generates this page
from the models in `catalog_crawler/spec/`. [Reading](reading.md) explains how the keys work together, and the
[cookbook](cookbook.md) shows them in use.

A container, discovery or strategy with no options can be written as its bare name: `container: csv`,
`extract: url`. Left out of a mapping, a container's `kind` is `csv` and `strategy` is `column`.
"""
_TAGS = ("kind", "style", "strategy", "mode", "do", "over")
_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "mapping"}


def generated() -> dict[str, str]:
    return {"docs/reference.md": Reference().page(), **editor_schemas()}


class Reference:
    def __init__(self) -> None:
        _, schema = models_json_schema([(model, "validation") for model in DOCUMENT_MODELS.values()])
        self._definitions: dict[str, Schema] = schema["$defs"]
        self._described: set[str] = set()

    def page(self) -> str:
        sections = [text for model in DOCUMENT_MODELS.values() for text in self._sections(model.__name__, "##")]
        return "\n".join([_INTRODUCTION, *sections])

    def _sections(self, name: str, level: str) -> Iterator[str]:
        """A model's table, then those of the models that it uses."""
        model = self._definitions[name]
        if name in self._described or "properties" not in model:
            return
        self._described.add(name)
        lines = [f"{level} {self._title(name)}", "", model.get("description", ""), ""]
        lines += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        # The keys that must be given, such as the kind, come first.
        for key in sorted(model["properties"], key=lambda key: key not in model.get("required", ())):
            about = model["properties"][key]
            default = "required" if key in model.get("required", ()) else _default(about)
            cells = (f"`{key}`", self._value(about), default, about.get("description", ""))
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        yield "\n".join(lines) + "\n"
        for used in _references(model):
            yield from self._sections(used, "###")

    def _title(self, name: str) -> str:
        """A member of a union goes by its tags, as it does in YAML."""
        properties = self._definitions[name]["properties"]
        tags = [(key, properties[key]) for key in _TAGS if {"const", "enum"} & set(properties.get(key, ()))]
        return ", ".join(f"{key}: {tag.get('const') or tag['enum'][0]}" for key, tag in tags) or name

    def _value(self, about: Schema) -> str:
        if name := about.get("$ref", "").rpartition("/")[2]:
            if "properties" not in self._definitions[name]:
                return name.lower() if self._definitions[name] else "anything"
            title = self._title(name)
            anchor = title.lower().replace(":", "").replace(",", "").replace(" ", "-")
            return f"[{title.rpartition(' ')[2]}](#{anchor})"
        if choices := about.get("anyOf") or about.get("oneOf"):
            words = [self._value(choice) for choice in choices if choice.get("type") != "null"]
            return "text" if words == ["text", "number", "true or false"] else ", ".join(words)
        if "const" in about or "enum" in about:
            return ", ".join(map(_literal, about.get("enum") or [about["const"]]))
        if "prefixItems" in about:
            return f"[{', '.join(map(self._value, about['prefixItems']))}]"
        if "items" in about:
            return f"list of {self._value(about['items'])}"
        for values in (about.get("additionalProperties"), *about.get("patternProperties", {}).values()):
            if isinstance(values, dict):
                return f"mapping to {self._value(values)}"
        return _WORDS.get(kind := str(about.get("type", "anything")), kind)


def _references(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("$ref"), str):
        yield part["$ref"].rpartition("/")[2]
    elif isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _references(inner)


def _default(about: Schema) -> str:
    return "" if about.get("default") in (None, [], {}) else _literal(about["default"])


def _literal(value: Any) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    for path, text in generated().items():
        target = Path(__file__).parent.parent / path
        target.parent.mkdir(exist_ok=True)
        target.write_text(text, encoding="utf-8")

"""YAML text to a model, with every mistake placed at its file, line and key."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from catalog_crawler.spec.errors import InvalidDocument, Mistake, quoted, suggest

MAX_CHARACTERS = 1_000_000
MAX_NODES = 100_000
MAX_DEPTH = 40

# A node of ruamel.yaml, which is imported only when there is YAML to parse.
Node = Any
Keys = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)


@dataclass
class Document:
    path: str
    text: str
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)

    @classmethod
    def parse(cls, path: str, text: str) -> "Document":
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        document = cls(path, text)
        if len(text) > MAX_CHARACTERS:
            raise document.invalid((), f"the file has more than {MAX_CHARACTERS:,} characters. Make it smaller.")
        try:
            root = YAML(typ="safe", pure=True).compose(text)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            problem = getattr(error, "problem", None) or str(error).splitlines()[0]
            advice = "Check the indentation (spaces, not tabs), and quote values that hold : # { } [ ] or commas."
            line = mark.line + 1 if mark else 1
            raise InvalidDocument([Mistake(path, line, "", f"not valid YAML: {problem}. {advice}")]) from None
        except RecursionError:
            raise document.invalid((), f"nested more than {MAX_DEPTH} levels deep. Flatten it.") from None
        document.data = {} if root is None else document._plain(root, ())
        return document

    def validate(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            raise InvalidDocument(self.explain(error)) from None

    def explain(self, error: ValidationError, below: Keys = ()) -> list[Mistake]:
        """One mistake per key: a union reports each member that failed, and the last says the most."""
        mistakes = (self._explain(details, below) for details in error.errors())
        return sorted({mistake.key: mistake for mistake in mistakes}.values(), key=lambda mistake: mistake.line)

    def mistake(self, keys: Keys, message: str) -> Mistake:
        line = next((self.lines[keys[:n]] for n in range(len(keys), 0, -1) if keys[:n] in self.lines), 1)
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
        return Mistake(self.path, line, dotted, message)

    def invalid(self, keys: Keys, message: str) -> InvalidDocument:
        return InvalidDocument([self.mistake(keys, message)])

    def _explain(self, details: ErrorDetails, below: Keys) -> Mistake:
        context, kind, given = details.get("ctx", {}), details["type"], details["input"]
        keys, location = below, details["loc"]
        for index, part in enumerate(location):
            # A location also holds the tags of unions, which are not keys of the document.
            is_tag = location[index + 1 : index + 2] == (part,) or self._is_tag(keys, part, index + 1 < len(location))
            if (*keys, part) in self.lines and not is_tag:
                keys = (*keys, part)
        if kind == "mistake":
            return self.mistake((*keys, *context["keys"]), context["message"])
        if kind == "missing":
            return self.mistake((*keys, location[-1]), "is missing. Add it.")
        if kind in ("union_tag_invalid", "union_tag_not_found"):
            tag = context["discriminator"].strip("'")
            if kind == "union_tag_not_found":
                return self.mistake((*keys, tag), "is missing. Add it.")
            choices = context["expected_tags"].replace("'", "").split(", ")
            at = (*keys, tag) if (*keys, tag) in self.lines else keys
            return self.mistake(at, f"unknown {tag} {quoted(context['tag'])}. {suggest(context['tag'], choices)}")
        if kind == "literal_error":
            choices = context["expected"].replace(" or ", ", ").replace("'", "").split(", ")
            return self.mistake(keys, f"{quoted(given)} is not allowed. {suggest(str(given), choices)}")
        if kind in ("model_type", "dict_type", "model_attributes_type"):
            return self.mistake(keys, f"should be keys with values, not {quoted(given)}.")
        if kind == "value_error":
            return self.mistake(keys, str(context["error"]))
        return self.mistake(keys, f"{details['msg'].removeprefix('Input ')}, not {quoted(given)}.")

    def _is_tag(self, keys: Keys, part: str | int, has_more: bool) -> bool:
        """Whether `part` names the strategy at `keys`, like `path` in `{strategy: path, path: …}`."""
        value = self.data
        for key in keys:
            value = value[key]
        return has_more and isinstance(value, dict) and value.get("strategy", "column") == part

    def _plain(self, node: Node, keys: Keys) -> Any:
        if len(self.lines) > MAX_NODES or len(keys) > MAX_DEPTH:
            raise self.invalid(keys[:1], f"more than {MAX_NODES:,} values or {MAX_DEPTH} levels. Check the aliases.")
        if node.id == "scalar":
            return _scalar(str(node.tag).rpartition(":")[2], node.value)
        if node.id == "sequence":
            self.lines.update({(*keys, n): item.start_mark.line + 1 for n, item in enumerate(node.value)})
            return [self._plain(item, (*keys, n)) for n, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key, value in self._pairs(node, keys):
            self.lines[(*keys, key.value)] = key.start_mark.line + 1
            if re.fullmatch(r"\d+\)>*", key.value) and re.search(r"decimal\(\d+$", str(mapping.get("type"))):
                # Between braces, YAML splits an unquoted decimal(6,2) at its comma.
                mapping["type"] += f",{key.value}"
            else:
                mapping[key.value] = self._plain(value, (*keys, key.value))
        return mapping

    def _pairs(self, node: Node, keys: Keys, merges: int = 0) -> list[tuple[Node, Node]]:
        """A mapping's pairs, with those that `<<` merges in. Keys are text as written, so `01` stays `01`."""
        merged, own = {}, {}
        for key, value in node.value:
            if key.id != "scalar":
                raise self.invalid(keys, "a value that starts with { must be in quotes.")
            if key.value in own:
                self.lines[(*keys, key.value)] = key.start_mark.line + 1
                raise self.invalid((*keys, key.value), "is given twice. Keep one.")
            if key.value == "<<" and value.id == "mapping" and merges < MAX_DEPTH:
                merged = {pair[0].value: pair for pair in self._pairs(value, keys, merges + 1)}
            else:
                own[key.value] = (key, value)
        return list((merged | own).values())


def _scalar(tag: str, text: str) -> Any:
    """A number only where it reads back as typed; `007` and `1.50` stay text, which number options accept too."""
    if tag in ("null", "bool"):
        return None if tag == "null" else text.lower() == "true"
    try:
        number = {"int": int, "float": float}[tag](text)
    except (KeyError, ValueError):
        return text
    return number if str(number) == text else text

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
    _characters: int = 0
    _above: Keys = ()

    @classmethod
    def parse(cls, path: str, text: str) -> "Document":
        from ruamel.yaml import YAML

        document = cls(path, text)
        if len(text) > MAX_CHARACTERS:
            raise document.invalid((), f"the file has more than {MAX_CHARACTERS:,} characters. Make it smaller.")
        try:
            parser = YAML(typ="safe", pure=True)
            # YAML allows an anchor to be used again, and the warning would print lines of the file.
            parser.composer.warn_double_anchors = False
            root = parser.compose(text)
        except RecursionError:
            raise document.invalid((), f"nested more than {MAX_DEPTH} levels deep. Flatten it.") from None
        except Exception as error:
            # Not only YAMLError: an impossible escape or an unknown %YAML version raises built-in errors.
            raise InvalidDocument([_syntax_mistake(path, text, error)]) from None
        document.data = {} if root is None else document._plain(root, ())
        return document

    def below(self, *keys: str) -> "Document":
        """The mapping under these keys, whose mistakes are still placed in the whole file."""
        data, depth = self.data, len(keys)
        for key in keys:
            data = data[key]
        lines = {inner[depth:]: line for inner, line in self.lines.items() if inner[:depth] == keys}
        return Document(self.path, self.text, data, lines, _above=(*self._above, *keys))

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
        line = next((self.lines[keys[:n]] for n in range(len(keys), -1, -1) if keys[:n] in self.lines), 1)
        dotted = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self._above + keys).lstrip(".")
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
        if kind == "missing" and isinstance(location[-1], int):
            return self.mistake(keys, "needs two values, as in [first, last].")
        if kind == "missing":
            return self.mistake((*keys, location[-1]), "is missing. Add it.")
        if kind in ("union_tag_invalid", "union_tag_not_found"):
            tag = context["discriminator"].strip("'")
            if kind == "union_tag_not_found":
                return self.mistake((*keys, tag), "is missing. Add it.")
            choices = context["expected_tags"].replace("'", "").split(", ")
            at = (*keys, tag) if (*keys, tag) in self.lines else keys
            return self.mistake(at, f"unknown {tag} {quoted(context['tag'])}. {suggest(context['tag'], choices)}")
        if given is None and keys:
            return self.mistake(keys, "has no value. Give it one, or remove it.")
        if kind == "literal_error":
            written = re.findall(r"'(\w[^']*)'|('[^']*'|True|False)", context["expected"])
            choices = [word or other.lower() for word, other in written]
            return self.mistake(keys, f"{quoted(given)} is not allowed. {suggest(str(given), choices)}")
        if kind in ("model_type", "dict_type", "model_attributes_type"):
            return self.mistake(keys, f"should be keys with values, not {quoted(given)}.")
        if kind in ("list_type", "tuple_type"):
            return self.mistake(keys, f"should be a list, such as [a, b], not {quoted(given)}.")
        if kind == "string_type":
            return self.mistake(keys, f"should be text, not {quoted(given)}. If that is the text, put it in quotes.")
        if kind == "value_error":
            return self.mistake(keys, str(context["error"]))
        rule = re.sub(r"^\w+ (?=should)| after validation.*|, unable to .*", "", details["msg"])
        return self.mistake(keys, f"{rule}, not {quoted(given)}.")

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
            return _scalar(str(node.tag).rpartition(":")[2], self._text(node, keys))
        if node.id == "sequence":
            self.lines.update({(*keys, n): item.start_mark.line + 1 for n, item in enumerate(node.value)})
            return [self._plain(item, (*keys, n)) for n, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key, value in self._pairs(node, keys):
            self.lines[(*keys, self._text(key, keys))] = key.start_mark.line + 1
            if re.fullmatch(r"\d+\)>*", key.value) and re.search(r"decimal\(\d+$", str(mapping.get("type"))):
                # Between braces, YAML splits an unquoted decimal(6,2) at its comma.
                mapping["type"] += f",{key.value}"
            else:
                mapping[key.value] = self._plain(value, (*keys, key.value))
        return mapping

    def _text(self, node: Node, keys: Keys) -> str:
        text: str = node.value
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise self.invalid(keys[:1], f"aliases make the file over {MAX_CHARACTERS:,} characters long. Use fewer.")
        if re.search("[\0\ud800-\udfff]", text):
            raise self.invalid(keys, "has an escape that is no character. Write the character itself.")
        return text

    def _pairs(self, node: Node, keys: Keys, merges: int = 0) -> list[tuple[Node, Node]]:
        """A mapping's pairs, with those that `<<` merges in. Keys are text as written, so `01` stays `01`."""
        merged: dict[str, tuple[Node, Node]] | None = None
        own = {}
        for key, value in node.value:
            if key.id != "scalar":
                raise self.invalid(keys, "a value that starts with { must be in quotes.")
            if key.value in own or (key.value == "<<" and merged is not None):
                self.lines[(*keys, key.value)] = key.start_mark.line + 1
                raise self.invalid((*keys, key.value), "is given twice. Keep one.")
            if key.value == "<<" and value.id == "mapping" and merges < MAX_DEPTH:
                merged = {pair[0].value: pair for pair in self._pairs(value, keys, merges + 1)}
            else:
                own[key.value] = (key, value)
        return list(((merged or {}) | own).values())


def _syntax_mistake(path: str, text: str, error: Exception) -> Mistake:
    mark, opened = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    context = getattr(error, "context", None) or ""
    if "escape" in problem:
        advice = "Put a value with backslashes, such as a pattern, in 'single quotes'."
    elif "single document" in context:
        problem, advice = "a second document starts", "Give each its own file."
    elif "alias" in problem + context:
        # The parser would repeat the value, which may be a pasted secret.
        problem, advice = "an alias is not defined", "Put a value that starts with * in quotes."
    elif opened and re.search("flow|quoted|simple key", context):
        # The parser notices an unclosed bracket or quote, or a missing colon, only lines later.
        line, advice = opened.line + 1, "Close its brackets and quotes, and write a key as `key: value`."
    else:
        advice = "Check the indentation (spaces, not tabs), and quote values that hold : # { } [ ] or commas."
    return Mistake(path, line, "", f"not valid YAML: {problem}. {advice}")


def _scalar(tag: str, text: str) -> Any:
    """A number only where it reads back as typed; `007` and `1.50` stay text, which number options accept too."""
    if tag in ("null", "bool"):
        return None if tag == "null" else text.lower() == "true"
    try:
        number = {"int": int, "float": float}[tag](text)
    except (KeyError, ValueError):
        return text
    return number if str(number) == text else text

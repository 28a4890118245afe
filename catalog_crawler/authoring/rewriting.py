"""Changes a YAML file's meaning and leaves the rest, comments and layout, as its author wrote it."""

import io
import re
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidDocument

_LONGEST_INLINE = 100


def rewritten(document: Document, data: dict[str, Any]) -> str:
    if data == document.data:
        return document.text
    # Aliases, merges and an unquoted `decimal(6,2)` between braces do not always survive. Then the meaning comes first.
    with suppress(YAMLError, InvalidDocument, LookupError):
        node = _yaml().load(document.text)
        text = _dumped(_merged(node, document.data, data))
        # A file that is written as JSON would come out on one line.
        if not node.fa.flow_style() and Document.parse("", text).data == data:
            return text
    return _dumped(CommentedMap((key, _new(value)) for key, value in data.items()))


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 2**20
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _dumped(node: Any) -> str:
    yaml, text = _yaml(), io.StringIO()
    yaml.Representer = type("WithNulls", (yaml.Representer,), {})
    yaml.Representer.add_representer(type(None), lambda own, _: own.represent_scalar("tag:yaml.org,2002:null", "null"))
    yaml.dump(node, text)
    return text.getvalue()


def _merged(node: Any, before: Any, after: Any) -> Any:
    if before == after:
        return node
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before.keys() - after.keys():
            del node[key]
        for position, (key, value) in enumerate(after.items()):
            if key in before:
                node[key] = _merged(node[key], before[key], value)
            else:
                node.insert(position, key, _new(value))
        return node
    if isinstance(before, list) and isinstance(after, list) and len(after) >= len(before):
        for index, old in enumerate(before):
            node[index] = _merged(node[index], old, after[index])
        node.extend(map(_new, after[len(before) :]))
        return node
    return _new(after)


def _new(value: Any) -> Any:
    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node = CommentedMap((key, _new(member)) for key, member in value.items())
    elif isinstance(value, list):
        node = CommentedSeq(map(_new, value))
    else:
        # Between braces, the library leaves a text such as `:scope > h2` bare, which cannot be read back.
        return DoubleQuotedScalarString(value) if isinstance(value, str) and re.search(r"^[?-]|:", value) else value
    if len(str(value)) <= _LONGEST_INLINE:
        node.fa.set_flow_style()
    return node

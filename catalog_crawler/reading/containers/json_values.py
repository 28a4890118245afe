"""JSON with its numbers kept exact, and its values as the text of cells."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from catalog_crawler.reading.containers.stored_numbers import unmistakable
from catalog_crawler.reading.table import safe_name
from catalog_crawler.spec.errors import Held, quoted

MAX_DEPTH = 200
_MOST_LEVELS_AS_COLUMNS = 6
EXACT: dict[str, Any] = {"parse_float": Decimal, "parse_constant": str}
DECODER = json.JSONDecoder(**EXACT)


@contextmanager
def refusing_bad_json(where: object, advice: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise Held(f"{where} is nested more than {MAX_DEPTH} levels deep, which is the limit.") from None
    except (ValueError, ArithmeticError) as error:
        near = f" near {quoted(error.doc[error.pos :][:40])}" if isinstance(error, json.JSONDecodeError) else ""
        raise Held(f"{where} is not valid JSON: {str(error)[:200]}{near}. {advice}") from None


def refuse_deep_nesting(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        holders = (node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list))
        if not (level := [item for items in holders for item in items if isinstance(item, dict | list)]):
            return
    raise RecursionError


def column_texts(values: list[Any], *, comma: bool) -> list[str | None]:
    """`comma` is whether the entry declares that decimal mark, which stored numbers then follow."""
    kinds = set(map(type, values))
    if Decimal in kinds and (comma or (str in kinds and any(type(v) is str and "," in v for v in values))):
        values = [unmistakable(cell_text(v) or "", comma=comma) if type(v) is Decimal else v for v in values]
    return [cell_text(value) for value in values]


def cell_text(value: Any) -> str | None:
    """Lists and objects stay JSON, for nested fields and the explode step."""
    if isinstance(value, str):
        text = value.strip()
        # JSON can spell half of a character, which no column can hold.
        return (text if text.isascii() else text.encode(errors="backslashreplace").decode()) or None
    if value is None:
        return None
    if isinstance(value, Decimal):
        return f"{value:f}" if abs(value.adjusted()) < 400 else str(value)
    return _as_json(value)


def _as_json(value: Any) -> str:
    """As `json.dumps`, which cannot write an exact number without quotes."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        members = (f"{_as_json(key)}: {_as_json(item)}" for key, item in value.items())
        return f"{{{', '.join(members)}}}"
    if type(value) is int or isinstance(value, Decimal):
        return str(value)
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def flattened(record: dict[str, Any], prefix: str = "", level: int = 0) -> dict[str, Any]:
    """An object's members, and beside each nested object its own members as `outer.inner`."""
    flat = {}
    for key, value in record.items():
        flat[prefix + key] = value
        if isinstance(value, dict) and level < _MOST_LEVELS_AS_COLUMNS:
            flat |= flattened(value, f"{prefix}{key}.", level + 1)
    return flat


def column_name(key: str) -> str:
    return safe_name(cell_text(key) or "(empty)")

"""JSON with its numbers kept exact, and its values as the text of cells."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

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
    return json.dumps(value, default=cell_text)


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

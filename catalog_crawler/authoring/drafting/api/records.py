"""The lists of records in a JSON document, and the values around them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Keys = tuple[str | int, ...]
_DEEPEST = 8
_MOST_MEMBERS = 500


@dataclass(frozen=True)
class Place:
    """Where a document has its records."""

    keys: Keys
    # A list; an object whose members are the records; or one object that is the record.
    shape: str = "list"

    @property
    def path(self) -> str | None:
        return (path_of(self.keys) or "$") + ".*" if self.shape == "members" else path_of(self.keys) or None

    def records_in(self, document: Any) -> list[Any] | None:
        found = at(document, self.keys)
        if self.shape == "list":
            return found if isinstance(found, list) else None
        return None if not isinstance(found, dict) else [*found.values()] if self.shape == "members" else [found]


def places_in(value: Any, keys: Keys = ()) -> Iterator[Place]:
    if len(keys) > _DEEPEST:
        return
    if isinstance(value, list) and value and all(isinstance(item, dict | list) for item in value):
        yield Place(keys)
        # Batched calls wrap each answer in a short list. Among several, a position says nothing sure.
        if len(value) == 1:
            yield from places_in(value[0], (*keys, 0))
    elif isinstance(value, dict):
        shapes = {frozenset(member) if isinstance(member, dict) else None for member in value.values()}
        if len(value) > 2 and len(shapes) == 1 and None not in shapes:
            yield Place(keys, "members")
            return
        yield Place(keys, "single")
        for key, member in list(value.items())[:_MOST_MEMBERS]:
            yield from places_in(member, (*keys, key))


def at(document: Any, keys: Keys) -> Any:
    for key in keys:
        try:
            document = None if isinstance(document, str) else document[key]
        except (KeyError, IndexError, TypeError):
            return None
    return document


def cells_of(record: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Objects are opened. A list is one cell, unless it is the record."""
    if isinstance(record, dict) and len(keys) < _DEEPEST:
        for key, member in record.items():
            yield from cells_of(member, (*keys, key))
    elif isinstance(record, list) and not keys:
        yield from (((index,), item) for index, item in enumerate(record))
    else:
        yield keys, record


def around(document: Any, place: Place, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """The plain values outside the records."""
    if keys == place.keys or len(keys) > _DEEPEST:
        return
    if isinstance(document, dict):
        for key, member in document.items():
            yield from around(member, place, (*keys, key))
    elif not isinstance(document, list):
        yield keys, document
    elif place.keys[: len(keys) + 1] == (*keys, 0) and document:
        yield from around(document[0], place, (*keys, 0))


def path_of(keys: Keys) -> str:
    if all(isinstance(key, str) and re.fullmatch(r"[\w@-]+", key) for key in keys):
        return ".".join(map(str, keys))
    steps = (
        f".{key}" if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", str(key)) else f"[{json.dumps(key, ensure_ascii=False)}]"
        for key in keys
    )
    return "".join(steps).removeprefix(".")


def fingerprint(record: Any) -> str:
    return json.dumps(record, sort_keys=True, default=str)

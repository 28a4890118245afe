"""A field for each value that a call's records have."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.api.records import Keys, Place, cells_of, path_of
from catalog_crawler.authoring.drafting.sketch import FieldSketch

MOST_FIELDS = 200
# GraphQL, JSON:API, GeoJSON and search engines wrap a record's own values.
_WRAPPERS = ("node", "attributes", "properties", "_source", "fields")


def columns_of(records: list[Any]) -> list[Keys]:
    found = dict.fromkeys(keys for record in records for keys, _ in cells_of(record))
    # An object that is null in one record is no value of its own.
    holders = {keys[:depth] for keys in found for depth in range(len(keys))}
    return [keys for keys in found if keys and keys not in holders]


def fields_of(records: list[Any], place: Place, named: Mapping[str, Keys]) -> list[FieldSketch]:
    """The examples' fields come first, under the names that they were given."""
    names = {keys: name for name, keys in named.items()}
    columns = [keys for keys in columns_of(records) if keys not in names]
    is_edge = any(keys[0] == "node" for keys in (*names, *columns))
    columns = [keys for keys in columns if keys[-1] != "__typename" and not (is_edge and keys == ("cursor",))]
    fields = [FieldSketch("key", "key", {"strategy": "key"})] if place.shape == "members" and "key" not in named else []
    taken = Counter([*named, *(field.name for field in fields)])
    for keys in [*names, *columns][:MOST_FIELDS]:
        own = keys[1:] if keys[0] in _WRAPPERS and len(keys) > 1 else keys
        label = " ".join(key if isinstance(key, str) else f"column {key + 1}" for key in own)
        name = names.get(keys) or name_of(label)
        while keys not in names and taken[name]:
            taken[name] += 1
            name = f"{name}_{taken[name]}"
        taken[name] += 1
        fields.append(
            FieldSketch(name, label, None if keys == (name,) else {"strategy": "path", "path": path_of(keys)})
        )
    return fields

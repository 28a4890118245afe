"""A place in a JSON document, and the container, steps and fields that read the records there."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.files.columns import fields_for
from catalog_crawler.authoring.drafting.files.grids import is_figure
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Question, Sketch
from catalog_crawler.reading.containers.json_values import cell_text, column_name
from catalog_crawler.spec.errors import listed

# In a path: each item of a list, and each member of an object whose keys are data.
EACH, KEYED = 0, 1
DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}[./][0-9]{1,2}[./][0-9]{4}")
_RESERVED = ("in", "and", "or", "not", "true", "false", "null", "none", "nil", "contains", "undefined", "missing")
_MOST_RECORDS, _MOST_LEVELS, _MOST_INHERITED = 5000, 4, 12

Keys = tuple[str | int, ...]


def is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def is_headed_list(document: Any) -> bool:
    """As in `[{"page": 1}, [...]]`."""
    return isinstance(document, list) and [type(item) for item in document[:3]] == [dict, list]


@dataclass
class Place:
    keys: Keys
    nodes: list[Any]
    # The objects around it, outermost first, each level with the keys that lead there.
    around: list[tuple[Keys, list[dict[str, Any]]]]

    def below(self, key: str | int, nodes: list[Any], objects: list[dict[str, Any]] | None = None) -> "Place":
        return Place((*self.keys, key), nodes, [*self.around, *([(self.keys, objects)] if objects else [])])

    @property
    def depth(self) -> int:
        return _wildcards(self.keys)

    @property
    def chart_labels(self) -> list[str]:
        """Google's charts and sheets send `{cols: [{label}], rows: [{c: [{v}]}]}`."""
        if self.keys[-2:] != ("rows", EACH) or not all(isinstance(row, dict) and "c" in row for row in self.nodes):
            return []
        columns = self.around[-1][1][0].get("cols")
        if not (isinstance(columns, list) and all(isinstance(column, dict) for column in columns)):
            return []
        return [str(one.get("label") or one.get("id") or f"column {n}") for n, one in enumerate(columns, 1)]

    @property
    def parallel(self) -> list[str]:
        """The members that are lists of values, all of one length."""
        if not all(isinstance(node, dict) for node in self.nodes):
            return []
        lists = {k: len(v) for k, v in self.nodes[0].items() if isinstance(v, list) and all(map(is_scalar, v))}
        length = max(Counter(lists.values()).items(), key=lambda pair: (pair[1] > 1, pair[0]), default=(0, 0))[0]
        keys = [key for key, own in lists.items() if own == length]
        are_even = all(
            all(isinstance(node.get(key), list) and len(node[key]) == len(node[keys[0]]) for key in keys)
            for node in self.nodes
        )
        return keys if len(keys) > 1 and length > 1 and are_even else []


def path_of(keys: Sequence[str | int]) -> str:
    parts = []
    for key in keys:
        if isinstance(key, int):
            parts.append("[*]" if key == EACH else ".*")
        elif re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", key) and key.lower() not in _RESERVED:
            parts.append(f".{key}")
        else:
            parts.append(f"[{key!r}]")
    path = "".join(parts)
    return path[1:] if re.match(r"\.\w", path) else path and f"${path}"


def sketch_at(place: Place) -> Sketch:
    is_plain_list = place.depth == 1 and place.keys[-1] == EACH
    rows = path_of(place.keys[:-1] if is_plain_list else place.keys)
    sketch = Sketch({"container": {"kind": "json", **({"rows": rows} if rows else {})}}, [])
    nodes = place.nodes[:_MOST_RECORDS]
    if labels := place.chart_labels:
        own = fields_for(labels)
        for index, field in enumerate(own):
            field.extract = {"strategy": "path", "path": f"c[{index}].v"}
        sketch.entry["container"]["ignore_columns"] = ["c"]
    elif columns := place.parallel:
        sketch.entry["steps"] = [{"kind": "explode", "columns": columns}]
        others = [k for k, v in nodes[0].items() if is_scalar(v) and (place.depth or re.search("(?i)unit", k))]
        own = fields_for([column_name(key) for key in (*columns, *others)])
        if ignored := [column_name(key) for key in nodes[0] if key not in (*columns, *others)]:
            sketch.entry["container"]["ignore_columns"] = ignored
    elif all(isinstance(node, list) for node in nodes):
        own = _of_arrays(place, sketch)
    elif any(isinstance(node, dict) for node in nodes):
        own = _of_objects([node for node in nodes if isinstance(node, dict)], sketch)
    else:
        position = [FieldSketch("index", "", {"strategy": "key"})] * (place.keys[-1] == EACH)
        own = [*position, FieldSketch("value")]
    taken = {field.name for field in own}
    inherited = list(_inherited(place, has_day=bool(DAY.search(cell_text(nodes[:3]) or ""))))
    for field in inherited:
        field.name = unique(field.name if field.name not in taken else f"parent_{field.name}", taken)
    sketch.fields = [*inherited, *own]
    return sketch


def _of_objects(records: Sequence[dict[str, Any]], sketch: Sketch) -> list[FieldSketch]:
    values: dict[tuple[str, ...], list[Any]] = {}
    for record in records:
        for keys, value in _leaves(record, ()):
            values.setdefault(keys, []).append(value)
    # An object that is null in some records is no column beside its members.
    parents = {keys[:n] for keys in values for n in range(1, len(keys))}
    values = {keys: found for keys, found in values.items() if keys not in parents or any(found)}
    fields, as_json = fields_for([column_name(".".join(keys)) for keys in values]), []
    for field, (keys, found) in zip(fields, values.items(), strict=True):
        if len(keys) > 1:
            field.extract = {"strategy": "path", "path": path_of(keys).removeprefix("$")}
        given = [value for value in found if value is not None]
        if given and all(isinstance(value, list) and all(map(is_scalar, value)) for value in given):
            kinds = {type(item).__name__ for value in given for item in value} - {"NoneType"}
            kind = (
                "int" if kinds == {"int"} else "float" if kinds and kinds <= {"int", "Decimal", "float"} else "string"
            )
            field.keys["type"] = f"list<{kind}>"
        elif not all(map(is_scalar, given)):
            field.keys["type"] = "string"
            as_json.append(field.name)
    if as_json:
        sketch.notes.append(f"Kept as JSON text: {listed(as_json)}. An explode step or list<struct> would open them.")
    return fields


def _leaves(record: dict[str, Any], above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        is_keyed = isinstance(value, dict) and (len(value) > 100 or any(name[:1].isdigit() for name in value))
        if isinstance(value, dict) and len(above) < _MOST_LEVELS and not is_keyed:
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _of_arrays(place: Place, sketch: Sketch) -> list[FieldSketch]:
    first, *rest = place.nodes[:200]
    is_words = all(isinstance(item, str) and item and not is_figure(item) for item in first)
    if is_words and rest and all(any(is_figure(cell_text(item) or "") for item in row) for row in rest[:5]):
        return fields_for(first)
    width = max(map(len, place.nodes))
    labels = _names_beside(place, width)
    if labels is None:
        text = "The records are arrays with no names. What are their items called? Rename the fields in the contract."
        sketch.questions.append(Question("container", text))
    fields = fields_for(labels or [f"column {number}" for number in range(1, width + 1)])
    for index, field in enumerate(fields):
        field.extract = {"strategy": "column_index", "index": index}
        if all(re.match(r"<\w.*>$", str(row[index])) for row in place.nodes[:50] if len(row) > index):
            field.keys["strip_html"] = True
    return fields


def _names_beside(place: Place, width: int) -> list[str] | None:
    """As in `{columns: [...], data: [[...]]}`."""
    for _, objects in reversed(place.around):
        for keys, value in _leaves(objects[0], ()):
            if isinstance(value, list) and len(value) == width and re.search("(?i)col|field|head|name", keys[-1]):
                names = [v.get("name") or v.get("label") or v.get("id") if isinstance(v, dict) else v for v in value]
                if all(isinstance(name, str) for name in names):
                    return [str(name) for name in names]
    return None


def _inherited(place: Place, *, has_day: bool) -> Iterator[FieldSketch]:
    """What tells the records' groups apart: the keys above them, and the values of the objects around them."""
    for position, key in enumerate(place.keys):
        if key == KEYED:
            up, objects = len(place.keys) - 1 - position, dict(place.around)[place.keys[:position]]
            is_time = DAY.match(first := next(iter(objects[0]), ""))
            has_day |= bool(is_time)
            name = ("time" if ":" in first else "date") if is_time else "key"
            yield FieldSketch(name, name, {"strategy": "key", **({"up": up} if up else {})})
    for level, (keys, objects) in enumerate(place.around):
        if place.keys[len(keys)] == KEYED:
            continue
        scalars = {k: v for one in objects[:200] for k, v in one.items() if is_scalar(v) and v not in (None, "")}
        if not _wildcards(keys):
            scalars = {k: v for k, v in scalars.items() if not has_day and DAY.match(str(v))}
        for key in list(scalars)[:_MOST_INHERITED]:
            climb = "^" * (len(place.around) - level) + "." if keys else "$."
            path = (climb + path_of([key]).removeprefix("$")).replace("$.[", "$[")
            yield FieldSketch(name_of(key or "as of"), key, {"strategy": "path", "path": path})


def _wildcards(keys: Keys) -> int:
    return sum(isinstance(key, int) for key in keys)

"""The records of a JSON document: a list of objects or arrays, keyed objects, or lists that run side by side."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.authoring.columns import name_of
from catalog_crawler.authoring.drafting.files.record_fields import (
    EACH,
    KEYED,
    Place,
    is_headed_list,
    is_scalar,
    path_of,
    sketch_at,
)
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.authoring.drafting.trial import plan_for
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.json_document import JsonReader
from catalog_crawler.reading.containers.json_values import DECODER, cell_text, flattened
from catalog_crawler.spec.containers import Json
from catalog_crawler.spec.errors import Held, quoted

_STARTS = re.compile(r"""\s*+(?:\)\]\}',?|while\(1\);|for ?\(;;\);|(?:/\*\*/\s*)?[\w$.]+\s*\(|")?\s*[\[{]""")
_ASSIGNED = re.compile(r"\s*(?:var|let|const|window\.)")
_DATA = re.compile(r"data|items|results?|records|rows|features|value|hits|entries|content|docs|observations")
_ASIDE = re.compile(r"links|errors?|facets|aggregations|meta(?:data)?|included|filters|columns|cols|fields|warnings")
_NOTICE = re.compile(r"error.*|message|msg|detail|status(?:_code)?|code|success|ok|title|type|reason|path|timestamp")
_MOST_DEPTH, _MOST_NODES, _MOST_PLACES = 10, 5000, 2000
# A list within each record is a part of that record, unless it is much the larger.
_NESTING_PENALTY = 6


@dataclass(order=True)
class Candidate:
    weight: float
    place: Place = field(compare=False)


def of_json(body: Body, start: str, encoding: str | None) -> list[Sketch]:
    """None of them if the text is not JSON."""
    if _ASSIGNED.match(start):
        from catalog_crawler.authoring.drafting.files.scripts import in_script

        return [sketch for _, sketch in in_script(body.text(encoding))]
    if not _STARTS.match(start):
        return []
    plan = plan_for({"kind": "json", **({"encoding": encoding} if encoding else {})})
    assert isinstance(plan.container, Json)
    try:
        document = JsonReader(plan, plan.container).document(body)
    except Held:
        if lines := _documents_by_line(start):
            place = Place((EACH,), lines, [])
            sketch = sketch_at(place)
            return [Sketch({"container": {"kind": "jsonl"}}, sketch.fields, sketch.questions, sketch.notes)]
        if re.match(r'\s*(?:\[\s*)*\{\s*"', start):
            raise
        return []
    return sketches_in(document, str(body))


def sketches_in(document: Any, where: str) -> list[Sketch]:
    if is_headed_list(document) and document[1]:
        sketch = sketch_at(Place((EACH,), document[1], []))
        sketch.entry["container"]["rows"] = "$[1]"
        return [sketch]
    places = [candidate.place for candidate in candidates_in(document)[:8]] or [_whole(document, where)]
    sketches = [sketch_at(place) for place in places]
    if others := [path_of(place.keys) or "$" for place in places[1:4] if _is_elsewhere(place, places[0])]:
        sketches[0].notes.append(f"Other records stand at {', '.join(others)}. An example of a value chooses them.")
    return sketches


def _is_elsewhere(place: Place, chosen: Place) -> bool:
    """A list within the chosen records is drafted with them."""
    return len(place.nodes) > 1 and not (chosen.keys and place.keys[: len(chosen.keys)] == chosen.keys)


def candidates_in(document: Any) -> list[Candidate]:
    found = []
    for count, place in enumerate(_places(Place((), [document], []))):
        if count > _MOST_PLACES:
            break
        if weight := _weight(place):
            found.append(Candidate(weight, place))
    scalars = sum(map(is_scalar, flattened(document).values())) if isinstance(document, dict) else 0
    # One record with a short list in it, such as its tags, is still one record.
    return sorted((one for one in found if one.weight >= min(scalars / 2, 3) or _is_named(one.place)), reverse=True)


def _is_named(place: Place) -> bool:
    return any(_DATA.fullmatch(key) for key in place.keys if isinstance(key, str))


def _whole(document: Any, where: str) -> Place:
    members = flattened(document) if isinstance(document, dict) else {}
    values = {key: value for key, value in members.items() if is_scalar(value) and value is not None}
    text = quoted(cell_text(document), 120)
    if not values or any(value == [] and _DATA.fullmatch(key.rpartition(".")[2]) for key, value in members.items()):
        raise NothingToDraft(f"{where} has no records. It reads {text}. Propose a sample that has some.")
    if all(_NOTICE.fullmatch(name_of(key.partition(".")[0])) for key in values) or members.get("error"):
        raise NothingToDraft(f"{where} is a notice rather than data: {text}. Check the address and its key.")
    return Place((), [document], [])


def _documents_by_line(start: str) -> list[Any]:
    lines, documents = [line for line in start.split("\n")[:_MOST_NODES] if line.strip()], []
    for line in lines:
        with suppress(ValueError, RecursionError):
            documents.append(DECODER.decode(line))
    return documents if len(documents) > max(1, 0.8 * len(lines) - 1) else []


def _places(place: Place) -> Iterator[Place]:
    """Every path of the document, with lists and keyed objects as wildcards."""
    yield place
    if len(place.keys) >= _MOST_DEPTH:
        return
    nodes = [_opened(node) for node in place.nodes] if not place.depth else place.nodes
    lists = [node for node in nodes if isinstance(node, list)]
    objects = [node for node in nodes if isinstance(node, dict)]
    if lists:
        yield from _places(place.below(EACH, [item for one in lists for item in one]))
    elif objects and _are_keyed(objects):
        yield from _places(place.below(KEYED, [item for one in objects for item in one.values()], objects))
    else:
        for key in dict.fromkeys(key for one in objects[:200] for key, item in one.items() if _may_hold(item, place)):
            yield from _places(place.below(key, [one[key] for one in objects if key in one], objects))


def _may_hold(item: Any, place: Place) -> bool:
    return not is_scalar(item if place.depth else _opened(item))


def _opened(node: Any) -> Any:
    """Web services often send their JSON as a string within JSON."""
    if isinstance(node, str) and node.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return DECODER.decode(node)
    return node


def _are_keyed(objects: Sequence[dict[str, Any]]) -> bool:
    """Whether their keys are data: dates, numbers or codes, or the names of objects that are all alike."""
    first = max(objects[:50], key=len)
    if first and all(re.match(r"[0-9]", key) for key in first) and (len(first) > 1 or len(objects) == 1):
        return True
    values = list(first.values())[:200]
    if len(values) > 2 and all(isinstance(value, dict) and value for value in values):
        return Counter(tuple(value) for value in values).most_common(1)[0][1] >= 0.7 * len(values)
    are_codes = len(first) > 4 and all(re.fullmatch("[A-Z]{2,6}", key) for key in first)
    return are_codes and len(objects) == 1 and not any(isinstance(value, str) for value in values)


def _weight(place: Place) -> float:
    """About how many cells it gives."""
    nodes = place.nodes[:200]
    if not nodes:
        return 0
    if labels := place.chart_labels:
        return 2 * len(labels) * len(place.nodes)
    cells = 0.0
    if columns := place.parallel:
        cells = sum(len(node[key]) for node in nodes for key in columns)
    elif place.keys and place.keys[-1] in (EACH, KEYED):
        if all(isinstance(node, list) for node in nodes):
            is_even = len({len(node) for node in nodes}) <= 2 and len(nodes[0]) <= 200
            cells = sum(is_scalar(item) for node in nodes for item in node) if is_even else 0
        elif all(isinstance(node, dict) for node in nodes):
            cells = 0 if _are_keyed(nodes) else sum(is_scalar(v) for node in nodes for v in flattened(node).values())
        elif all(map(is_scalar, nodes)):
            cells = len(nodes) * (1 if place.keys[-1] == KEYED else 0.4)
    names = [name_of(key) for key in place.keys if isinstance(key, str)]
    factor = 0.1 if any(map(_ASIDE.fullmatch, names)) else 2 if names and _DATA.fullmatch(names[-1]) else 1
    lists = place.keys.count(EACH) + bool(columns)
    return float(cells * len(place.nodes) / len(nodes) * factor / _NESTING_PENALTY ** max(lists - 1, 0))

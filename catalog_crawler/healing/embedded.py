"""Records in JSON, whether that is the whole file or stands in a page's scripts."""

import json
import re
from collections.abc import Iterator
from typing import Any

from catalog_crawler.healing.baseline import Firmness, Look
from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.prospects import Prospect, Written
from catalog_crawler.healing.values import Values, usual_family
from catalog_crawler.healing.wording import units_of
from catalog_crawler.reading.containers.json_values import DECODER, cell_text
from catalog_crawler.reading.containers.markup import Element

_DEEPEST = 10
_MOST_PLACES = 300
_MOST_RECORDS = 1000
_ASSIGNMENT = re.compile(r"([\w$.]{1,80})\s*=\s*(?=[\[{])")
_PLAIN_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def embedded_prospects(root: Element, *, is_list: bool) -> Iterator[Prospect]:
    for script in root.iter("script"):
        text, kind, name = script.text or "", script.get("type", ""), script.get("id")
        selector = f"script[id={json.dumps(name)}]" if name else f"script[type={json.dumps(kind)}]"
        starts: list[tuple[int, Written]] = [(len(text) - len(text.lstrip()), {"script": selector})]
        if "json" not in kind:
            starts = [(m.end(), {"after": rf"{re.escape(m[1])}\s*="}) for m in _ASSIGNMENT.finditer(text)][:50]
        for start, place in starts:
            try:
                document = DECODER.raw_decode(text, start)[0]
            except (ValueError, RecursionError):
                continue
            for prospect in json_prospects(document, {"kind": "json", **place}, is_list=is_list):
                prospect.is_embedded = True
                yield prospect


def json_prospects(document: Any, container: Written, *, is_list: bool) -> Iterator[Prospect]:
    pending: list[tuple[str, Any, int]] = [("$", document, 0)]
    for _ in range(_MOST_PLACES):
        if not pending:
            return
        path, node, depth = pending.pop(0)
        is_records = isinstance(node, list) and bool(node) and all(isinstance(item, dict) for item in node)
        if is_records if is_list else isinstance(node, dict):
            yield _prospect(node[:_MOST_RECORDS] if is_list else [node], container | {"rows": path}, is_list)
        # One of several like objects is not the page's own record, nor is a list within it the page's list.
        members = node.items() if isinstance(node, dict) else enumerate(node if len(node) == 1 else ())
        if isinstance(node, list) and path.endswith("@graph']"):
            members = enumerate(node)
        for key, child in members if depth < _DEEPEST else ():
            if isinstance(child, dict | list):
                pending.append((path + _step(key), child, depth + 1))


def column_sighting(label: str, values: Values, place: Any, *, is_named: bool = True) -> Sighting:
    """A column that has nothing around it but its name."""
    look = Look(family=usual_family(values[:100]))
    if is_named:
        look.label, look.firmness = label, Firmness.CERTAIN
        look.units = sorted(units_of(re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", label)))
    return Sighting(values, look, [place])


def _prospect(records: list[dict[str, Any]], container: Written, is_list: bool) -> Prospect:
    flat = [dict(_leaves(record, ())) for record in records]
    candidates = []
    for keys in dict.fromkeys(keys for leaves in flat for keys in leaves):
        seen = column_sighting(" ".join(keys), [cell_text(leaves.get(keys)) for leaves in flat], keys)
        if seen.example:
            # In {price: {amount: 5}} and {offer: {price: 5}}, either end may be the name that counts.
            is_generic = keys[-1].casefold() in ("value", "amount", "name", "text")
            seen.look.aliases = [keys[-2] if is_generic else keys[-1]] if len(keys) > 1 else []
            seen.look.firmness = Firmness.LIKELY
            candidates.append(seen)

    def extracts_for(seen: Sighting) -> Iterator[Written]:
        yield {"strategy": "path", "path": "".join(map(_step, seen.places[0])).removeprefix(".")}

    labels = [seen.look.label for seen in candidates]
    return Prospect(candidates, extracts_for, lambda: iter([container]), is_list, labels)


def _leaves(record: dict[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and len(keys) < 3:
            yield from _leaves(value, (*keys, key))
        elif not isinstance(value, dict | list):
            yield (*keys, key), value


def _step(key: str | int) -> str:
    return f".{key}" if isinstance(key, str) and _PLAIN_KEY.fullmatch(key) else f"[{key!r}]"

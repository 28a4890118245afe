"""Records that a script holds as a literal."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from catalog_crawler.authoring.drafting.files.record_fields import sketch_at
from catalog_crawler.authoring.drafting.files.records import candidates_in
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.reading.containers.json_document import decode_literal
from catalog_crawler.reading.containers.json_values import cell_text, refuse_deep_nesting

_LITERAL = re.compile(
    r"""(?<![\w$.])([\w$.]{1,60})\s*([=(:])\s*(?=\[\s*[\[{]|\{\s*(?:"[^"\n]{1,60}"|'[^'\n]{1,60}'|\w+)\s*:)"""
)
_NUMBER = re.compile(r"""[:\[,] ?"?-?[0-9][0-9.,:/ T-]*"?(?=[,\]}])""")
_MOST_LITERALS = 60
_FEWEST_RECORDS = 3

# How many figures its records have, which settings and menus lack; and the sketch.
Embedded = tuple[int, Sketch]


def in_script(code: str, selector: str | None = None) -> list[Embedded]:
    """With a `selector`, the element holds nothing but JSON."""
    found: list[Embedded] = []
    for options, start in [({"script": selector}, len(code) - len(code.lstrip()))] if selector else _starts(code):
        with suppress(ValueError, ArithmeticError, RecursionError, NothingToDraft):
            literal = decode_literal(code, start)
            refuse_deep_nesting(literal)
            found += _of_literal(literal, options)
    return sorted(found, key=lambda one: -one[0])


def _starts(code: str) -> Iterator[tuple[dict[str, Any], int]]:
    for match in islice(_LITERAL.finditer(code), _MOST_LITERALS):
        yield {"after": rf"\b{re.escape(match[1].lstrip('$.'))}\s*{re.escape(match[2])}"}, match.end()


def _of_literal(literal: Any, options: dict[str, Any]) -> Iterator[Embedded]:
    for candidate in candidates_in(literal)[:3]:
        place = candidate.place
        if len(place.nodes) >= _FEWEST_RECORDS or place.parallel:
            sketch = sketch_at(place)
            sketch.entry["container"] = {"kind": "json", **options} | sketch.entry["container"]
            sketch.notes.append("The records are read from a script, with no browser.")
            if len(sketch.fields) > 1:
                yield len(_NUMBER.findall(cell_text(place.nodes) or "")), sketch

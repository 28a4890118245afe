"""Reads the pages of a long list in a second process, and so on a second core.

It judges nothing. It gives a page's values with a number that stands for all that the gate's verdict depends on,
and the values are used only if a page with that number has passed the gate itself.
"""

import pickle
from dataclasses import dataclass
from functools import partial
from io import BufferedRWPair
from itertools import chain
from typing import Any

from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.page_gate import PageGate
from catalog_crawler.healing.values import Values
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.html import HtmlReader
from catalog_crawler.reading.containers.markup import base_url
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.source import Source

SIZE_BYTES = 4


@dataclass(frozen=True)
class Skim:
    values: dict[str, Values]
    likeness: int
    base_url: str


def framed(message: object) -> bytes:
    content = pickle.dumps(message)
    return len(content).to_bytes(SIZE_BYTES) + content


def serve(parent: BufferedRWPair) -> None:
    """Takes the source and how it looked, then answers each body in turn, until its parent hangs up."""
    if (setup := _receive(parent)) is None:
        return
    source: Source = setup[0]
    was: Appearance = setup[1]
    assert isinstance(source.entry.container, Html)
    html, gate = HtmlReader(Plan(source), source.entry.container), PageGate(Plan(source))
    numbers: dict[object, int] = {}

    def skim(body: Body) -> Skim | None:
        try:
            values, likeness = gate.skim(page := Page(html.parse(body)), was)
        except Held:
            return None
        if likeness is None:
            return None
        return Skim(values, numbers.setdefault(likeness, len(numbers)), base_url(page.root, body.url))

    for answer in chain([None], map(skim, iter(partial(_receive, parent), None))):
        parent.write(framed(answer))
        parent.flush()


def _receive(stream: BufferedRWPair) -> Any:
    size = int.from_bytes(stream.read(SIZE_BYTES))
    content = stream.read(size)
    return pickle.loads(content) if size and len(content) == size else None

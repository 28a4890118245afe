"""Prospects: places where the records might be now, each with the columns that it offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.healing.block_gate import Block
from catalog_crawler.healing.evidence import Sighting

Written = dict[str, Any]


@dataclass
class Prospect:
    candidates: list[Sighting]
    # The extracts that would lead to a candidate, best first.
    extracts_for: Callable[[Sighting], Iterator[Written]]
    # The changes to the container that would lead to the rows, best first.
    containers: Callable[[], Iterator[Written]]
    is_list: bool = True
    labels: list[str] = field(default_factory=list)
    block: Block | None = None
    is_embedded: bool = False

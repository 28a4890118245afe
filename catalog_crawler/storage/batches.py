"""Long lists in parts, since a statement takes only so many parameters."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

MOST_PARAMETERS = 500

T = TypeVar("T")


def batched(values: Sequence[T], size: int = MOST_PARAMETERS) -> Iterator[list[T]]:
    """Python has this as itertools.batched from 3.12."""
    return (list(values[start : start + size]) for start in range(0, len(values), size))

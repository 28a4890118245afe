"""Keeps the garbage collector from slowing a process's start and end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python's default of 700 suits small programs; a page alone makes thousands of short-lived objects.
_ALLOCATIONS_BETWEEN_SEARCHES = 50_000


@contextmanager
def quick_start() -> Iterator[None]:
    """Modules never become garbage, yet the collector would search them again and again as more are imported."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_SEARCHES)
        gc.enable()

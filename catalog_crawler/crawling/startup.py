"""Keeps the garbage collector from slowing a process's start and end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_start() -> Iterator[None]:
    """Modules never become garbage, yet the collector would search them again and again as more are imported."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

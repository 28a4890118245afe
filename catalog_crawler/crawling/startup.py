"""Shortens the start of a process that crawls, and tunes its memory management."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from threading import Event, Thread

# Python's default of 700 suits small programs; a page alone makes thousands of short-lived objects.
_ALLOCATIONS_BETWEEN_SEARCHES = 50_000
# glibc's M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD. By default it gives back each parsed page's memory.
_HEAP_OPTIONS = {-1: 64 * 2**20, -2: 16 * 2**20, -3: 32 * 2**20}
_HAS_STARTED = Event()


@contextmanager
def importing_http_client() -> Iterator[None]:
    """Most of that import is OpenSSL reading certificates, for which it lets go of the interpreter."""
    # What it shares with other libraries comes first, so that no two threads meet in a package that is half imported.
    for shared in ("scrapy", "yarl", "email.policy"):
        import_module(shared)
    (importer := Thread(target=import_module, args=("aiohttp",))).start()
    try:
        yield
    finally:
        importer.join()


@contextmanager
def quick_start() -> Iterator[None]:
    """Modules never become garbage, yet the collector would search them again and again as more are imported."""
    if _HAS_STARTED.is_set():
        # A process starts once. Freezing again would keep all the garbage of its earlier runs.
        yield
        return
    _HAS_STARTED.set()
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, size in _HEAP_OPTIONS.items():
            mallopt(option, size)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_BETWEEN_SEARCHES)
        gc.enable()

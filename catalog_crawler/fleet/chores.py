"""Things that are done again and again, each in a thread of its own, so that none can delay or break another."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from catalog_crawler.spec.errors import CatalogCrawlerError

logger = logging.getLogger(__name__)

_PARTING_SECONDS = 3
_SOONEST_AFTER_FAILURE = 1
_LATEST_AFTER_FAILURE = 3600


class Chores:
    def __init__(self) -> None:
        self._over = threading.Event()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """One that takes longer is cut off when the process ends, as it would be by a kill."""
        self._over.set()
        give_up = time.monotonic() + _PARTING_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, give_up - time.monotonic()))

    def every(self, seconds: float, name: str, chore: Callable[[], object], *, first_after: float = 0) -> None:
        thread = threading.Thread(target=self._repeat, args=(seconds, name, chore, first_after), name=name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def _repeat(self, seconds: float, name: str, chore: Callable[[], object], wait: float) -> None:
        """A failure is logged once for as long as it lasts."""
        trouble = None
        while not self._over.wait(wait):
            try:
                chore()
            except Exception as error:
                if str(error) != trouble and isinstance(error, CatalogCrawlerError | OSError):
                    logger.warning("The %s failed, and will try again: %s", name, error)
                elif str(error) != trouble:
                    logger.exception("A fault in catalog-crawler stopped the %s, which will try again", name)
                trouble, wait = str(error), min(max(seconds, _SOONEST_AFTER_FAILURE), _LATEST_AFTER_FAILURE)
            else:
                if trouble is not None:
                    logger.info("The %s works again.", name)
                trouble, wait = None, seconds

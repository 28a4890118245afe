"""Whether a file may still be being written."""

import re
import time
from dataclasses import dataclass

from catalog_crawler.crawling.transports.sessions import Node

LONGEST_WATCH = 10
# How far a server's clock may be from ours.
_CLOCK_ERROR = 300
_TEMPORARY = re.compile(r"^(?:\.|~\$)|(?:~|\.(?:tmp|temp|part|partial|filepart|crdownload|uploading))$", re.IGNORECASE)


def is_temporary(name: str) -> bool:
    return bool(_TEMPORARY.search(name))


@dataclass(frozen=True)
class Settling:
    seconds: float

    @property
    def watch(self) -> float:
        """How long a run waits to see whether a file changes. For a longer time, the file's date has to do."""
        return min(self.seconds, LONGEST_WATCH)

    def is_recent(self, file: Node) -> bool:
        return _age(file) < self.watch + _CLOCK_ERROR

    def is_too_young(self, file: Node) -> bool:
        if self.seconds <= LONGEST_WATCH or file.modified is None:
            return False
        # A date far ahead is simply wrong, and waiting for it would hold the file back for good.
        return -_CLOCK_ERROR < time.time() - file.modified < self.seconds

    def wait_for(self, file: Node) -> float:
        # A date in whole seconds may be up to one behind.
        return 0 if file.modified is None else max(0, min(self.watch, self.watch + 1 - _age(file)))

    def stamp_of(self, file: Node) -> str | None:
        """Within the second that it is dated, a file can change again under the same date. Watching outlasts that."""
        is_coarse = file.touched is None and self.watch < 1 and self.is_recent(file)
        return None if file.modified is None or is_coarse else " ".join(str(n) for n in file.state if n is not None)


def _age(file: Node) -> float:
    changed = file.touched or file.modified
    return 0 if changed is None else time.time() - changed

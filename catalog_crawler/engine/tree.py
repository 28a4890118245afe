"""The record tree: which of an artifact's records descend from which row of another."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from catalog_crawler.spec.errors import Held
from catalog_crawler.storage.raw import RawFile

T = TypeVar("T")


class Descent:
    """`rows` has each parent row's file and position; `sizes`, the rows that the container found in each file."""

    def __init__(self, rows: Iterable[tuple[str, int]], sizes: Mapping[str, int], files: Mapping[str, RawFile]) -> None:
        self._sizes, self._files = sizes, files
        self._rows: dict[tuple[str, int | None], list[int]] = defaultdict(list)
        for index, (name, position) in enumerate(rows):
            self._rows[name, None if sizes[name] == 1 else position].append(index)

    def sort(self, children: Iterable[tuple[str, T]]) -> dict[int, list[T]]:
        """From things with their file's name, to those under each row. A row that was dropped takes its own along."""
        found: dict[int, list[T]] = defaultdict(list)
        for name, child in children:
            if (row := self._row_above(self._files[name])) is not None:
                found[row].append(child)
        return found

    def reaches(self, name: str) -> bool:
        return self._nearest(self._files[name]) is not None

    def _nearest(self, file: RawFile) -> tuple[str, int | None] | None:
        if file.path.name in self._sizes:
            return file.path.name, None
        return next(((name, position) for name, position in reversed(file.ancestors) if name in self._sizes), None)

    def _row_above(self, file: RawFile) -> int | None:
        if (nearest := self._nearest(file)) is None:
            return None
        name, position = nearest
        rows = self._rows.get((name, None if self._sizes[name] == 1 else position), [])
        if len(rows) > 1 or (position is None and self._sizes[name] > 1):
            raise Held(
                f"{self._files[name].url} has several rows, and nothing says which of them the records of {file.url} "
                "belong to. Expand over those rows, one link each; for values within a row, use a selector's fields."
            )
        return rows[0] if rows else None

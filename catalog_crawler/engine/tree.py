"""The record tree: which of an artifact's records descend from which row of another."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile

T = TypeVar("T")


class Tree:
    """A run's files by their names, and the artifacts that read each."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.files: dict[str, RawFile] = {}

    def readers(self, file: RawFile) -> Sequence[str]:
        if not (flow := self._source.entry.flow):
            return list(self._source.outputs)
        # A run that is rebuilt goes by what its nodes emit now.
        return flow.emitted(file.node) if file.node and file.node in flow.nodes else file.artifacts

    def is_counted_as(self, artifact: str, above: RawFile, below: RawFile) -> bool:
        """Whether the row that was followed in `above` has the same position for this artifact."""
        flow, outputs = self._source.entry.flow, self._source.outputs
        containers = {name: outputs[name].entry.container for name in self.readers(above) if name in outputs}
        way = [below.node, *flow.above(below.node)] if flow and below.node and below.node in flow.nodes else []
        followed = [name for name in containers if flow and any(flow.nodes[node].consumes == name for node in way)]
        # An expansion over elements goes by the first artifact that has rows.
        followed = followed or [name for name, found in containers.items() if getattr(found, "rows", None)][:1]
        return all(containers[name] == containers[artifact] for name in followed)


class Descent:
    """`rows` has each parent row's file and position; `sizes`, the rows that its container found in each file."""

    def __init__(self, tree: Tree, parent: str, rows: Iterable[tuple[str, int]], sizes: Mapping[str, int]) -> None:
        self._tree, self._parent, self._sizes = tree, parent, sizes
        self._rows: dict[tuple[str, int | None], list[int]] = defaultdict(list)
        for index, (name, position) in enumerate(rows):
            self._rows[name, None if sizes[name] == 1 else position].append(index)

    def sort(self, children: Sequence[tuple[str, T]]) -> dict[int, list[T]]:
        """From things with their file's name, to those under each row. A row that was dropped takes its own along."""
        above = {name: self._row_above(self._tree.files[name]) for name in dict(children)}
        found: dict[int, list[T]] = defaultdict(list)
        for name, child in children:
            if (row := above[name]) is not None:
                found[row].append(child)
        return found

    def reaches(self, name: str) -> bool:
        return self._nearest(self._tree.files[name]) is not None

    def _nearest(self, file: RawFile) -> tuple[str, int | None] | None:
        if file.path.name in self._sizes:
            return file.path.name, None
        return next(((name, position) for name, position in reversed(file.ancestors) if name in self._sizes), None)

    def _row_above(self, file: RawFile) -> int | None:
        if (nearest := self._nearest(file)) is None:
            return None
        name, position = nearest
        above, has_several = self._tree.files[name], self._sizes[name] > 1
        rows = self._rows.get((name, position if has_several else None), [])
        is_named = position is not None and self._tree.is_counted_as(self._parent, above, file)
        if len(rows) > 1 or (has_several and not is_named):
            raise Held(
                f"{above.url} has several rows of {self._parent}, and nothing says which of them the records of "
                f"{file.url} belong to. Let the node consume {self._parent}, with one link in each row; for values "
                "within a row, use a selector's fields."
            )
        return rows[0] if rows else None

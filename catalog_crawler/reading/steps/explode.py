"""Lists, parallel lists and keyed objects to rows."""

from typing import Any

import polars as pl

from catalog_crawler.reading.containers.json_values import (
    DECODER,
    column_name,
    column_texts,
    flattened,
    refuse_deep_nesting,
)
from catalog_crawler.reading.containers.stored_numbers import declares_comma
from catalog_crawler.reading.steps.base import Reshaper, refuse_too_many
from catalog_crawler.reading.table import MAX_COLUMNS, PROBLEM
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.steps import Explode


class ExplodeStep(Reshaper[Explode]):
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = {self.scope.column(frame, name): name for name in self.spec.columns}
        parents: list[int] = []
        children: list[dict[str, Any]] = []
        for row, cells in enumerate(frame.select(list(columns)).iter_rows()):
            made = self._children(columns, cells)
            parents += [row] * len(made)
            children += made
            refuse_too_many(len(parents), self.spec)
        names = dict.fromkeys([*columns, *filter(None, [self.spec.key_to]), *(key for c in children for key in c)])
        if len(names) > MAX_COLUMNS:
            raise Held(f"explode would make more than {MAX_COLUMNS:,} columns, the limit. Check its columns.")
        comma = declares_comma(self.scope.plan)
        cells_by_name = ((name, [child.get(name) for child in children]) for name in names)
        new = (pl.Series(name, column_texts(values, comma=comma), pl.String) for name, values in cells_by_name)
        return frame[pl.Series(parents, dtype=pl.Int64)].with_columns(new)

    def _children(self, columns: dict[str, str], cells: tuple[str | None, ...]) -> list[dict[str, Any]]:
        lists = [self._items(cell) for cell in cells]
        unexploded = dict(zip(columns, cells, strict=True))
        sound = [items for items in lists if items is not None]
        if len(sound) < len(lists):
            return [unexploded | {PROBLEM: "explode needs a list or an object; for plain text, set separator"}]
        if any(items.keys() != sound[0].keys() for items in sound):
            lengths = " and ".join(str(len(items)) for items in sound)
            problem = f"explode cannot pair {', '.join(columns.values())}: they have {lengths} items, or other keys"
            # One reject per item that is lost, so that they weigh what they would have.
            return [{PROBLEM: problem}] * max(map(len, sound))
        children = []
        for key in sound[0]:
            child = {self.spec.key_to: key} if self.spec.key_to else {}
            for (column, name), items in zip(columns.items(), sound, strict=True):
                child[column] = item = items[key]
                if isinstance(item, dict | list):
                    members = item if isinstance(item, dict) else {str(n): part for n, part in enumerate(item)}
                    child |= {column_name(k): v for k, v in flattened(members, f"{name}.").items()}
            children.append(child)
        return children

    def _items(self, cell: str | None) -> dict[Any, Any] | None:
        if cell is None:
            return {}
        try:
            value = cell.split(self.spec.separator) if self.spec.separator else DECODER.decode(cell)
            refuse_deep_nesting(value)
        except (ValueError, ArithmeticError, RecursionError):
            return None
        if isinstance(value, list):
            return dict(enumerate(value))
        return value if isinstance(value, dict) else None

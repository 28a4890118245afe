"""The last good run's rows, found again by their key."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import combinations
from math import log10

from catalog_crawler.healing.values import FIGURES, Values, as_number, essence, is_distinctive, usual_family

# Fewer rows than this can agree by chance, unless their values are distinctive.
_ENOUGH_ROWS = 3
_MOST_AGREE = 0.8

# For each row of a page, the known row that it is.
Alignment = list[int | None]


class KnownRows:
    def __init__(self, columns: Mapping[str, Values], declared_key: Sequence[str]) -> None:
        self.columns, self._declared_key = columns, declared_key

    @cached_property
    def _cores(self) -> dict[str, list[str | None]]:
        return {name: cores_of(values) for name, values in self.columns.items()}

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """The declared key, then whatever tells the known rows apart. Measured figures identify nothing."""
        naming = [name for name, values in self.columns.items() if all(values) and usual_family(values) not in FIGURES]
        options = [tuple(self._declared_key), *((name,) for name in naming), *combinations(naming[:5], 2)]
        options += [(name,) for name, values in self.columns.items() if all(values) and name not in naming][:1]
        unique: list[tuple[str, ...]] = []
        for key in options:
            is_usable = key and all(name in self._cores for name in key) and not any(set(k) <= set(key) for k in unique)
            if is_usable and len(self._index(key)) >= 0.9 * len(self._cores[key[0]]):
                unique.append(key)
        return unique

    def align(self, columns: Iterable[Values]) -> Alignment | None:
        """By whichever of a page's columns hold the most known keys."""
        cores = [cores_of(values) for values in columns]
        best: Alignment = []
        for key in self.keys if cores else ():
            parts = [max(cores, key=partial(self._overlap, name)) for name in key]
            index = self._index(key)
            found = [index.get(values) for values in zip(*parts, strict=True)]
            best = max(best, found, key=_count)
        return best if _count(best) else None

    def agreement(self, name: str, values: Values, alignment: Alignment | None) -> tuple[int, int]:
        """How many rows that are known could be compared, and how many of them have their known value."""
        pairs = self._pairs(name, values, alignment)
        return len(pairs), sum(now == before for now, before in pairs)

    def proves(self, name: str, values: Values, alignment: Alignment | None) -> bool:
        pairs = self._pairs(name, values, alignment)
        same = {now for now, before in pairs if now and now == before}
        if sum(now == before for now, before in pairs) < _MOST_AGREE * len(pairs):
            return False
        # Row numbers are found again in any list; they prove something only if other known values come with them.
        is_own_key = self.keys[:1] == [(name,)] and usual_family(self.columns[name]) in FIGURES
        return (len(same) >= _ENOUGH_ROWS and not is_own_key) or sum(map(is_distinctive, same)) >= 2

    def rescaled(self, name: str, values: Values, alignment: Alignment | None) -> float | None:
        """The power of ten by which all known rows differ, if they do. Real values do not move so."""
        pairs = [(as_number(now), as_number(before)) for now, before in self._pairs(name, values, alignment)]
        ratios = [now / before for now, before in pairs if now and before]
        if len({before for now, before in pairs if now and before}) < _ENOUGH_ROWS or min(ratios) <= 0:
            return None
        factor: float = 10.0 ** round(log10(ratios[0]))
        is_scaled = sum(abs(ratio / factor - 1) < 0.01 for ratio in ratios) >= _MOST_AGREE * len(ratios)
        return factor if is_scaled and not 0.05 < factor < 20 else None

    def shares_vocabulary(self, name: str, values: Values) -> bool:
        """Whether a column of recurring words, such as a status or a court, still has the same ones."""
        before, now = list(filter(None, self._cores.get(name, ()))), list(filter(None, cores_of(values)))
        if len(set(before)) > len(before) / 2 or usual_family(self.columns.get(name, ())) not in ("text", "code"):
            return False
        return len(set(before) & set(now)) >= 2 and sum(value in set(before) for value in now) >= 0.6 * len(now)

    def _pairs(self, name: str, values: Values, alignment: Alignment | None) -> list[tuple[str | None, str]]:
        before = self._cores.get(name)
        if before is None or alignment is None:
            return []
        rows = ((value, before[row]) for value, row in zip(values, alignment, strict=False) if row is not None)
        return [(value and essence(value), known) for value, known in rows if known]

    def _index(self, key: tuple[str, ...]) -> dict[tuple[str | None, ...], int]:
        return {values: row for row, values in enumerate(zip(*(self._cores[name] for name in key), strict=True))}

    def _overlap(self, name: str, column: list[str | None]) -> int:
        return len(set(self._cores[name]).intersection(column) - {None})


def cores_of(values: Values) -> list[str | None]:
    return [(value and essence(value)) or None for value in values]


def _count(alignment: Alignment) -> int:
    return len(set(alignment) - {None})

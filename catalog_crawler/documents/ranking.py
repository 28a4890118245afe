"""The best chunks for a query: by meaning, by words, or by both."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from catalog_crawler.documents.embedding import Vector
from catalog_crawler.documents.index import Index, one_of

Ranking = list[tuple[str, float]]
# The usual constant of reciprocal rank fusion, and how far down each list it looks.
_DAMPING, _DEPTH = 60, 50
_MOST_ROUNDS = 20


def best_chunks(
    index: Index,
    where: str,
    limit: int,
    vector: Vector | None,
    words: str | None,
    collected_at: Mapping[str, str],
    *,
    latest_among: str | None,
) -> list[tuple[dict[str, Any], float]]:
    """Each from the newest batch that has it. None is of a record that came again later in `latest_among`."""
    outdated: set[str] = set()
    for _ in range(_MOST_ROUNDS):
        scores = dict(_ranked(index, _without(where, outdated), limit, vector, words))
        copies = sorted(index.chunks(f"{where} AND {one_of('key', scores)}"), key=lambda c: collected_at[c["batch"]])
        newest = {copy["key"]: copy for copy in copies}
        records = {copy["record"] for copy in copies if copy["record"] and latest_among}
        versions = index.chunks(f"{latest_among} AND {one_of('record', records)}") if records else []
        versions.sort(key=lambda chunk: collected_at[chunk["batch"]])
        last = {chunk["record"]: collected_at[chunk["batch"]] for chunk in versions}
        current = {chunk["key"] for chunk in versions if collected_at[chunk["batch"]] == last[chunk["record"]]}
        outdated |= {chunk["key"] for chunk in versions} - current
        if outdated.isdisjoint(scores):
            break
    return [(newest[key], score) for key, score in scores.items() if key not in outdated]


def _without(where: str, keys: Collection[str]) -> str:
    return f"{where} AND NOT ({one_of('key', keys)})" if keys else where


def _ranked(index: Index, where: str, limit: int, vector: Vector | None, words: str | None) -> Ranking:
    """Keys and scores. Given both, a score is 1 for a chunk that is first in both lists."""
    searches: list[Callable[[str, int], Ranking]] = [partial(index.nearest, vector)] if vector else []
    searches += [partial(index.matching, words)] if words else []
    if len(searches) == 1:
        return _distinct(searches[0], where, limit, limit)
    fused: dict[str, float] = defaultdict(float)
    for search in searches:
        for rank, (key, _) in enumerate(_distinct(search, where, limit, max(limit, _DEPTH)), 1):
            fused[key] += (_DAMPING + 1) / (_DAMPING + rank) / len(searches)
    return sorted(fused.items(), key=lambda scored: -scored[1])[:limit]


def _distinct(search: Callable[[str, int], Ranking], where: str, least: int, most: int) -> Ranking:
    """A series has an unchanged passage once in each run, and its copies may fill a whole answer."""
    best: dict[str, float] = {}
    asked = most
    while True:
        found = search(_without(where, best), asked)
        best |= dict(reversed(found))
        if len(found) < asked or len(best) >= least:
            return sorted(best.items(), key=lambda scored: (-scored[1], scored[0]))[:most]
        asked = min(4 * asked, 10_000)

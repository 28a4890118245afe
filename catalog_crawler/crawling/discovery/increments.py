"""What an incremental source need not fetch, or need not publish, because a published run has it."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from dataclasses import replace
from itertools import islice

from catalog_crawler.crawling.requests import Ask, validators_from
from catalog_crawler.engine.run import Run
from catalog_crawler.storage.items import Seen, digest_of
from catalog_crawler.storage.raw import RawFile

_LOOKED_UP_TOGETHER = 500


class Increments:
    def __init__(self, run: Run, recording: list[RawFile] | None) -> None:
        entry = run.source.entry
        self._source, self._items, self._recheck = entry.name, run.workspace.ledger.items, entry.discovery.recheck
        self._applies = entry.is_incremental and not entry.discovery.snapshot_on_pull
        self._is_conditional = getattr(entry.transport, "conditional", True)
        # A replay has no earlier runs. What its run passed over, it passes over too.
        self._recorded = recording and {file.item for file in recording if file.is_data or file.is_missing}
        self._seen: dict[str, Seen] = {}
        self._asked: set[str] = set()

    def wanted(self, asks: Iterable[Ask]) -> Iterator[Ask]:
        if not self._applies:
            yield from asks
            return
        pending = iter(asks)
        while chunk := list(islice(pending, _LOOKED_UP_TOGETHER)):
            earlier = self._items.latest(self._source, [ask.item for ask in chunk])
            for ask in chunk:
                if ask.item in self._asked or (self._recorded and ask.item not in self._recorded):
                    continue
                self._asked.add(ask.item)
                if (seen := earlier.get(ask.item)) is None:
                    yield ask
                elif ask.stamp != seen.stamp if ask.stamp else self._recheck:
                    self._seen[ask.item] = seen
                    # Where the listing shows a change, the bytes decide.
                    is_conditional = self._is_conditional and ask.method == "GET" and not ask.stamp
                    yield replace(ask, validators=validators_from(seen.headers)) if is_conditional else ask

    async def only_new(self, files: AsyncGenerator[RawFile, None]) -> AsyncGenerator[RawFile, None]:
        """An item that is known waits until it is whole: one page that differs revises the list."""
        waiting: list[RawFile] = []
        async with aclosing(files):
            async for file in files:
                if waiting and waiting[0].item != file.item:
                    for revised in self._unless_same(waiting):
                        yield revised
                    waiting = []
                if file.item in self._seen:
                    waiting.append(file)
                else:
                    yield file
        for revised in self._unless_same(waiting) if waiting else ():
            yield revised

    def _unless_same(self, files: list[RawFile]) -> list[RawFile]:
        seen = self._seen[files[0].item]
        if digest_of(files) != seen.digest:
            return files
        for file in files:
            file.is_data = False
        self._items.restamp(seen, files[0])
        return []

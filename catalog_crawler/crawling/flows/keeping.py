"""Lands captures in the raw zone, each with its place in the tree of records."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.flows.moves import Capture, Stumble
from catalog_crawler.crawling.flows.scope import Record, Scope
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.storage.raw import RawFile, save, sha256_of, share, without_secrets


class Keeper:
    def __init__(self, run: Run, fetcher: Fetcher, first: Ask, scrub: Callable[[str], str]) -> None:
        self._run, self._fetcher, self._first, self._scrub = run, fetcher, first, scrub

    def keep(self, capture: Capture, node: str, artifacts: Sequence[str], scope: Scope) -> RawFile:
        file = self._landed(capture)
        file.node, file.artifacts, file.ancestors = node, list(artifacts), list(scope.ancestors)
        file.values, file.is_data = scope.values, True
        return file

    def pass_over(self, stumble: Stumble) -> None:
        """Raises it, unless something is missing and the entry allows that. It is then noted for the run's report."""
        if stumble.missing is None or not self._run.source.entry.discovery.may_be_missing:
            raise stumble
        file = self._landed(stumble.missing)
        file.is_data, file.is_missing = False, True

    async def records(self, artifact: str, files: Sequence[RawFile], *, is_public: bool) -> list[Record]:
        return [
            Record(file.path.name, row.position, row.values, file.final_url, is_public)
            for file in files
            for row in await asyncio.to_thread(self._run.records, artifact, file)
        ]

    def _landed(self, capture: Capture) -> RawFile:
        file, content, url = capture.content, capture.content, self._scrub(capture.url)
        if not isinstance(file, RawFile):
            key = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:32]
            file = RawFile(Path(), url, url, request_key=key, status=capture.status)
            file.headers = {name: self._scrub(value) for name, value in without_secrets(capture.headers).items()}
            place = self._fetcher.admit(file)
            if isinstance(content, Path):
                file.sha256, file.size = sha256_of(content.replace(place)), place.stat().st_size
            elif isinstance(content, bytes):
                file.sha256, file.size = save(content, place), len(content)
        elif file.is_data or file is not self._fetcher.last:
            # Files are read again in the order of their numbers, each as one node's.
            earlier, file = file.path, replace(file, records=0)
            share(earlier, self._fetcher.admit(file))
        file.item, file.period = self._first.item, self._first.period
        return file

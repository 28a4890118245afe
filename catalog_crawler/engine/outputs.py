"""All the artifacts of a run: one engine each, fed the files that it reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from threading import Lock

import polars as pl

from catalog_crawler.checking.checker import BASE_URL
from catalog_crawler.checking.cleaning import clean
from catalog_crawler.checking.scalars import resolve
from catalog_crawler.engine.assembly import Assembly, changes_records
from catalog_crawler.engine.engine import Engine, Findings, History
from catalog_crawler.engine.extraction import Batch, Extraction
from catalog_crawler.engine.hooks import Hooks, load_all
from catalog_crawler.engine.tree import Tree
from catalog_crawler.healing.healer import Memory
from catalog_crawler.reading.scope import Lookups
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile


@dataclass(frozen=True)
class Row:
    """A record as text, and where it stands in its file."""

    position: int
    values: dict[str, str | None]


class Outputs:
    def __init__(
        self,
        source: Source,
        lookups: Lookups,
        history: History,
        memory_of: Callable[[Source], Memory],
        arguments: Mapping[str, str],
    ) -> None:
        self._order = source.reading_order
        self.installed = load_all(source.entry)
        self._tree = Tree(source)
        nested = {child for output in source.outputs.values() for child in output.nested.values()}
        assemblies: dict[str, Assembly] = {}
        self.engines: dict[str, Engine] = {}
        for name, output in source.outputs.items():
            hooks = Hooks(output, self.installed, arguments)
            if name in nested or changes_records(output):
                assemblies[name] = Assembly(output, hooks, assemblies, self._tree)
            extraction = Extraction(output, lookups, memory_of(output), hooks)
            self.engines[name] = Engine(extraction, history.of(name), assemblies.get(name))
        self._numbers = count()
        self._scouts: dict[str, Extraction] = {}
        self._one_scout_at_a_time = Lock()

    def reads(self, artifact: str, file: RawFile) -> bool:
        return artifact in self._tree.readers(file)

    def read(self, files: Iterable[RawFile]) -> Iterator[Batch]:
        files = list(files)
        self._tree.files.update((file.path.name, file) for file in files)
        for name in self._order:
            own = [file for file in files if self.reads(name, file)]
            yield from self._numbered(name, self.engines[name].extraction.read(own))

    def finish(self) -> Iterator[Batch]:
        for name in self._order:
            yield from self._numbered(name, self.engines[name].extraction.finish())

    def process(self, files: Iterable[RawFile]) -> Iterator[Batch]:
        """Reads and checks in one go. A crawl does the same in two, with Scrapy's pipelines between."""
        for batch in chain(self.read(files), self.finish()):
            checked = self.check(batch.artifact, batch.texts, batch.rejects, batch.delimiter, last=batch.last)
            batch.rows, batch.rejects = checked
            yield batch

    def check(
        self, name: str, texts: pl.DataFrame | None, rejects: list[pl.DataFrame], delimiter: str | None, *, last: bool
    ) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        with _naming(name):
            rows, rejects = self.engines[name].check(texts, rejects, delimiter, last=last)
        return rows, rejects if name == MAIN else [frame.with_columns(artifact=pl.lit(name)) for frame in rejects]

    def records(self, artifact: str, file: RawFile) -> list[Row]:
        """One file's rows, ahead of its turn to be read. Steps over the whole run see this file alone."""
        engine = self.engines[artifact]
        with self._one_scout_at_a_time, _naming(artifact):
            # One that raises is left with half a file, and is not put back.
            scout = self._scouts.pop(artifact, None) or engine.extraction.twin()
            batches = [*scout.read([file]), *scout.finish()]
            self._scouts[artifact] = scout
        return [row for batch in batches if batch.texts is not None for row in _as_rows(batch.texts, engine.source)]

    def findings(self, *, complete: bool) -> dict[str, Findings]:
        found = {name: engine.findings(complete=complete) for name, engine in self.engines.items()}
        for name, findings in found.items():
            findings.events = [replace(event, artifact=name) for event in findings.events]
            findings.objections = [_about(name, objection) for objection in findings.objections]
        return found

    def _numbered(self, name: str, batches: Iterator[Batch]) -> Iterator[Batch]:
        with _naming(name):
            for batch in batches:
                batch.artifact, batch.number = name, next(self._numbers)
                yield batch


def _as_rows(texts: pl.DataFrame, source: Source) -> Iterator[Row]:
    columns = {
        f.name: (texts[f.name] if f.data_type.is_nested else clean(texts[f.name], f).values) for f in source.fields
    }
    links = [field.name for field in source.fields if field.type == "url"]
    rows = pl.DataFrame(columns).iter_rows(named=True)
    for position, base, values in zip(texts["_position"], texts[BASE_URL], rows, strict=True):
        yield Row(position, values | {name: values[name] and resolve(base, values[name]) for name in links})


def _about(artifact: str, message: str) -> str:
    return message if artifact == MAIN else f"Artifact {artifact}: {message}"


@contextmanager
def _naming(artifact: str) -> Iterator[None]:
    try:
        yield
    except Held as refusal:
        if artifact == MAIN:
            raise
        raise Held(_about(artifact, str(refusal))) from None

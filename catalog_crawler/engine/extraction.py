"""Raw files to batches of text: container, then steps, then one column per field."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from catalog_crawler.checking.checker import as_rejects
from catalog_crawler.checking.cleaning import clean, trimmed
from catalog_crawler.engine.batching import Batcher
from catalog_crawler.engine.hooks import Hooks
from catalog_crawler.engine.projection import LINEAGE_NAMES, Projection
from catalog_crawler.healing.healer import Healer, Memory
from catalog_crawler.reading.files import FileReader
from catalog_crawler.reading.plan import Plan, comparable
from catalog_crawler.reading.scope import Lookups, MissingColumn, Scope
from catalog_crawler.reading.steps import reshaper_for
from catalog_crawler.reading.table import PROBLEM, Table, for_people, located
from catalog_crawler.spec.extract import Column
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile


@dataclass
class Batch:
    """The Scrapy item. `texts` are read from the files; validation turns them into `rows` and more `rejects`."""

    texts: pl.DataFrame | None = field(repr=False)
    rejects: list[pl.DataFrame] = field(repr=False)
    delimiter: str | None
    last: bool = False
    artifact: str = MAIN
    number: int = 0
    rows: pl.DataFrame | None = field(default=None, repr=False)


class Extraction:
    def __init__(
        self, source: Source, lookups: Lookups, memory: Memory, hooks: Hooks | None = None, healer: Healer | None = None
    ) -> None:
        self.plan, self.hooks = Plan(source), hooks or Hooks(source, {}, {})
        self._scope = Scope(self.plan, lookups)
        self.healer = healer or Healer(self.plan, memory)
        self._files = FileReader(
            self.plan, self.healer, self.hooks.pre_extract if self.hooks.named.pre_extract else None
        )
        self._batcher = Batcher()
        self._steps = [reshaper_for(step, self._scope) for step in source.entry.steps]
        self.projection = Projection(self._scope, memory.door)
        self._spellings: dict[str, str] = {}
        self._examined: tuple[RawFile, list[Table]] | None = None
        self._rejects: list[pl.DataFrame] = []
        # By the raw file's name: how many rows the container found in it, and its address.
        self.sizes: Counter[str] = Counter()
        self._urls: dict[str, str] = {}

    def twin(self) -> "Extraction":
        """Another reader behind the same gate, whose rows do not count towards the run's."""
        return Extraction(self.plan.source, self._scope.lookups, self.healer.memory, self.hooks, self.healer)

    def examine(self, file: RawFile) -> list[Table]:
        """A page's tables, for paging to look at before the page is read."""
        self._examined = (file, list(self._files.tables(file)))
        return self._examined[1]

    def read(self, files: Iterable[RawFile]) -> Iterator[Batch]:
        for file in files:
            yield from self._batches_of(self.reshaped(file))

    def finish(self) -> Iterator[Batch]:
        yield from self._batches_of(self.remainder())
        yield self._batch(None, last=True)

    def reshaped(self, file: RawFile, steps: int | None = None) -> Iterator[pl.DataFrame]:
        """Frames after the first so many steps, or after all."""
        name = file.path.name
        self.sizes[name], self._urls[name] = 0, file.url
        is_examined = self._examined is not None and self._examined[0] is file
        unread = self._files.tables(file, is_known_page=self.healer.has_examined(file.path))
        for table in self._examined[1] if self._examined and is_examined else unread:
            self._scope.delimiter = table.delimiter or self._scope.delimiter
            self.sizes[name] += len(table)
            if len(table) or table.header:
                self._respell(table)
                for frame in self._batcher.add(name, table):
                    yield from self._through([self._with_helpers(frame)], 0, steps)

    def remainder(self, steps: int | None = None) -> Iterator[pl.DataFrame]:
        yield from self._through(map(self._with_helpers, self._batcher.flush()), 0, steps)
        for index, step in enumerate(self._steps[:steps]):
            yield from self._through(step.flush(), index + 1, steps)

    def take_rejects(self) -> list[pl.DataFrame]:
        rejects, self._rejects = self._rejects, []
        return rejects

    def _through(self, frames: Iterable[pl.DataFrame], index: int, steps: int | None) -> Iterator[pl.DataFrame]:
        for frame in frames:
            had_rows, frame = len(frame) > 0, self._without_problems(frame)
            if index >= len(self._steps[:steps]):
                # A header with no rows still shows which columns are there, unless steps were to make them.
                if len(frame) or not (had_rows or self._steps):
                    yield frame
            elif len(frame):
                yield from self._through(self._steps[index].push(frame), index + 1, steps)

    def _batches_of(self, frames: Iterator[pl.DataFrame]) -> Iterator[Batch]:
        try:
            for frame in frames:
                frame, texts = self.projection.project(frame)
                if PROBLEM in frame.columns:
                    texts = texts.filter(frame[PROBLEM].is_null())
                    self._without_problems(frame)
                texts = self.projection.records_only(texts)
                yield self._batch(self._post_extract(texts) if self.hooks.named.post_extract and len(texts) else texts)
        except MissingColumn as refusal:
            self.projection.note_missing(refusal)
            raise

    def _batch(self, texts: pl.DataFrame | None, *, last: bool = False) -> Batch:
        return Batch(texts, self.take_rejects(), self._scope.delimiter, last)

    def _post_extract(self, texts: pl.DataFrame) -> pl.DataFrame:
        names, parts = [spec.name for spec in self.plan.source.fields], []
        for part in texts.partition_by("_raw_file", maintain_order=True):
            given, url = list(enumerate(part.select(names).iter_rows(named=True))), self._urls[part["_raw_file"][0]]
            rows = self.hooks.on_records("post_extract", given, names, url=url, as_text=True)
            origins = pl.Series([origin for origin, _ in rows], dtype=pl.Int64)
            changed = (pl.Series(name, [row.get(name) for _, row in rows], dtype=pl.String) for name in names)
            parts.append(part.select(pl.all().gather(origins)).with_columns(map(trimmed, changed)))
        return pl.concat(parts)

    def _without_problems(self, frame: pl.DataFrame) -> pl.DataFrame:
        if PROBLEM not in frame.columns:
            return frame
        if len(bad := frame.filter(pl.col(PROBLEM).is_not_null())):
            lineage = bad.select(list(LINEAGE_NAMES)).rename(LINEAGE_NAMES)
            self._rejects.append(as_rejects(lineage, bad[PROBLEM], for_people(bad)))
            self._scope.rejected_any = True
        return frame.filter(pl.col(PROBLEM).is_null()).drop(PROBLEM)

    def _respell(self, table: Table) -> None:
        """Files of one run may differ in a header's case or spaces; the first spelling stands for all."""
        first = {name: self._spellings.setdefault(comparable(name), name) for name in table.header}
        if renamed := {name: new for name, new in first.items() if new not in table.columns}:
            table.columns = {renamed.get(name, name): cells for name, cells in table.columns.items()}
        self.projection.header |= dict.fromkeys(renamed.get(name, name) for name in table.header)

    def _with_helpers(self, frame: pl.DataFrame) -> pl.DataFrame:
        if PROBLEM in frame.columns and not frame[PROBLEM].has_nulls():
            return frame
        for name, helper in self.plan.source.entry.columns.items():
            extract = self.plan.extracts[name]
            column = self.plan.column_of(extract, frame.columns) if isinstance(extract, Column) else located(name)
            if column is None or column not in frame.columns:
                raise MissingColumn(name, extract.describe(), frame)
            self._scope.used.add(column)
            frame = frame.with_columns(clean(frame[column], helper).values.alias(located(name)))
        return frame

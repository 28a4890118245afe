"""The two ways in which a step works: frame by frame, or on rows that it has gathered."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Generic, TypeVar

import polars as pl

from catalog_crawler.reading.scope import Scope
from catalog_crawler.reading.table import FILE, MEMBER
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.steps import BaseStep

MAX_GATHERED_ROWS = 10_000_000

S = TypeVar("S", bound=BaseStep, covariant=True)


class Reshaper(ABC, Generic[S]):
    def __init__(self, spec: S, scope: Scope) -> None:
        self.spec, self.scope = spec, scope

    def push(self, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
        yield self._applied(frame)

    def flush(self) -> Iterator[pl.DataFrame]:
        yield from ()

    @abstractmethod
    def apply(self, frame: pl.DataFrame) -> pl.DataFrame: ...

    def _applied(self, frame: pl.DataFrame) -> pl.DataFrame:
        try:
            return self.apply(frame)
        except pl.exceptions.PolarsError as error:
            cause = quoted(str(error).splitlines()[0], most=160)
            raise Held(f"The {type(self.spec).__name__} step failed: {cause}. Check the columns it names.") from None


class Gathering(Reshaper[S]):
    """Sees a whole file at once, or the whole run."""

    per_file: ClassVar[bool]

    def __init__(self, spec: S, scope: Scope) -> None:
        super().__init__(spec, scope)
        self._frames: list[pl.DataFrame] = []

    def push(self, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for part in by_file(frame) if self.per_file else [frame]:
            if self.per_file and self._frames and file_of(part) != file_of(self._frames[0]):
                yield from self.flush()
            self._frames.append(part)
            refuse_too_many(sum(map(len, self._frames)), self.spec)

    def flush(self) -> Iterator[pl.DataFrame]:
        frames, self._frames = self._frames, []
        if any(map(len, frames)):
            yield self._applied(pl.concat(frames, how="diagonal"))


def refuse_too_many(rows: int, spec: BaseStep) -> None:
    if rows > MAX_GATHERED_ROWS:
        kind = type(spec).__name__
        raise Held(f"The {kind} step would hold over {MAX_GATHERED_ROWS:,} rows, the limit. Filter before it.")


def by_file(frame: pl.DataFrame) -> list[pl.DataFrame]:
    return frame.partition_by(FILE, MEMBER, maintain_order=True) if len(frame) else []


def file_of(frame: pl.DataFrame) -> tuple[str | None, ...]:
    return frame[FILE][0], frame[MEMBER][0]

"""Rows written in the formats that `export` and `preview` offer, a batch at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import polars as pl

from catalog_crawler.engine.rendering import as_cells, inert_cells, jsonable
from catalog_crawler.spec.errors import CatalogCrawlerError


def write_rows(rows: pl.LazyFrame, form: str, out: BinaryIO) -> None:
    if form == "parquet":
        rows.sink_parquet(out)
        return
    pieces = {"csv": _csv, "jsonl": _json_lines, "json": _json, "markdown": _markdown}[form]
    for piece in pieces(rows):
        out.write(piece.encode())


def _frames(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield from (frame for frame in rows.collect_batches(chunk_size=50_000) if len(frame))


def _csv(rows: pl.LazyFrame) -> Iterator[str]:
    yield pl.DataFrame(schema=dict.fromkeys(rows.collect_schema(), pl.String)).write_csv()
    for frame in _frames(rows):
        yield inert_cells(frame).write_csv(include_header=False)


def _json_lines(rows: pl.LazyFrame) -> Iterator[str]:
    return (jsonable(frame).write_ndjson() for frame in _frames(rows))


def _json(rows: pl.LazyFrame) -> Iterator[str]:
    yield "["
    for index, lines in enumerate(_json_lines(rows)):
        yield ("," if index else "") + "\n" + lines.rstrip("\n").replace("\n", ",\n")
    yield "\n]\n"


def _markdown(rows: pl.LazyFrame) -> Iterator[str]:
    names = rows.collect_schema().names()
    yield f"| {' | '.join(names)} |\n|{' --- |' * len(names)}\n"
    escaped = pl.all().fill_null("").str.replace_all(r"([\\|`*_\[\]<>&~])", r"\$1").str.replace_all(r"[\r\n]+", " ")
    for frame in _frames(rows):
        yield "".join(f"| {' | '.join(cells)} |\n" for cells in as_cells(frame).select(escaped).iter_rows())


def write_file(rows: pl.LazyFrame, form: str, path: Path) -> None:
    """A failure leaves any earlier file as it was. Devices and links are written through."""
    in_place = path.is_symlink() or (path.exists() and not path.is_file())
    draft = path if in_place else path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as out:
            write_rows(rows, form, out)
        if not in_place:
            draft.replace(path)
    except OSError as error:
        raise CatalogCrawlerError(f"{path} cannot be written: {error.strerror or error}. Check --output.") from None
    finally:
        if not in_place:
            draft.unlink(missing_ok=True)

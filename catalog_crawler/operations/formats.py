"""Rows written in the formats that `export` and `preview` offer, a batch at a time."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import polars as pl

from catalog_crawler.documents.markdown import assembled
from catalog_crawler.engine.published import reading_published
from catalog_crawler.engine.rendering import as_cells, inert_cells, jsonable
from catalog_crawler.spec.errors import CatalogCrawlerError

_OF_DOCUMENTS = ["url", "element", "type", "level", "heading_path", "text", "cells", "page", "box", "xpath"]


def write_rows(rows: pl.LazyFrame, form: str, out: BinaryIO) -> None:
    with reading_published():
        if form == "parquet":
            # Polars would report a closed pipe or a full disk at `out` as a damaged file.
            with TemporaryFile() as whole:
                rows.sink_parquet(whole)
                whole.seek(0)
                shutil.copyfileobj(whole, out)
            return
        pieces = {"csv": _csv, "jsonl": _json_lines, "json": _json, "markdown": _markdown}[form]
        for piece in pieces(rows):
            out.write(piece.encode())


def _frames(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    yield from (frame for frame in rows.collect_batches(chunk_size=50_000) if len(frame))


def _header_and_frames(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The header is escaped like any row, since the preview of a step shows a publisher's own."""
    yield pl.DataFrame([rows.collect_schema().names()], orient="row")
    yield from _frames(rows)


def _csv(rows: pl.LazyFrame) -> Iterator[str]:
    for frame in _header_and_frames(rows):
        yield inert_cells(frame).write_csv(include_header=False)


def _json_lines(rows: pl.LazyFrame) -> Iterator[str]:
    return (jsonable(frame).write_ndjson() for frame in _frames(rows))


def _json(rows: pl.LazyFrame) -> Iterator[str]:
    yield "["
    for index, lines in enumerate(_json_lines(rows)):
        yield ("," if index else "") + "\n" + lines.rstrip("\n").replace("\n", ",\n")
    yield "\n]\n"


def _markdown(rows: pl.LazyFrame) -> Iterator[str]:
    """Documents are assembled. With lineage or other columns beside them, their elements are rows like any."""
    if rows.collect_schema().names() == _OF_DOCUMENTS:
        return assembled(element for frame in _frames(rows) for element in frame.iter_rows(named=True))
    return _markdown_table(rows)


def _markdown_table(rows: pl.LazyFrame) -> Iterator[str]:
    escaped = pl.all().fill_null("").str.replace_all(r"[\\|`*_\[\]<>&~]", r"\$0").str.replace_all(r"[\r\n]+", " ")
    # An underscore inside a word, as in depth_m, is no markup.
    escaped = escaped.str.replace_all(r"([^\W_])\\_\B", "${1}_")
    for index, frame in enumerate(_header_and_frames(rows)):
        yield "".join(f"| {' | '.join(cells)} |\n" for cells in as_cells(frame).select(escaped).iter_rows())
        if not index:
            yield f"|{' --- |' * frame.width}\n"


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

"""Puts one published run into the index."""

import hashlib
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from catalog_crawler.documents.chunks import Chunk, of_documents, of_records
from catalog_crawler.documents.corpus import Corpus
from catalog_crawler.documents.embedding import Embedder
from catalog_crawler.documents.index import Index, origin_of
from catalog_crawler.engine.published import LINEAGE, contract_of, reading_published, scan_runs
from catalog_crawler.engine.rendering import as_cells
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.search import Vectorize
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace

_CHUNKS_PER_WRITE = 2000


def index_run(
    workspace: Workspace, index: Index, embedder: Embedder, run: RunRecord, corpus: Corpus, batch: str
) -> tuple[int, int]:
    """How many chunks it has, and how many were embedded. What an earlier attempt wrote is kept."""
    written, seen, embedded = index.keys_of(batch), set[str](), 0
    rows = _rows(workspace, run, corpus, batch)
    with reading_published():
        while some := list(islice(rows, _CHUNKS_PER_WRITE)):
            fresh = {row["key"]: row for row in reversed(some) if row["key"] not in seen and row["key"] not in written}
            seen.update(row["key"] for row in some)
            texts = {row["digest"]: row["text"] for row in fresh.values()}
            vectors = index.vectors(texts)
            unknown = sorted(texts.keys() - vectors.keys(), key=lambda digest: len(texts[digest]))
            vectors |= zip(unknown, embedder.passages([texts[digest] for digest in unknown]), strict=True)
            index.add([row | {"vector": vectors[row["digest"]]} for row in fresh.values()])
            embedded += len(unknown)
    return len(seen), embedded


def _rows(workspace: Workspace, run: RunRecord, corpus: Corpus, batch: str) -> Iterator[dict[str, Any]]:
    settings = corpus.settings
    if (own := run.of(settings.artifact)) is None or not own.schema_ref:
        return
    published = scan_runs(workspace, [run], contract_of(workspace, own.schema_ref), settings.artifact)
    files = {file["file"]: file for file in workspace.folders(run).raw.manifest()["files"]}
    is_document = own.schema_ref == DOCUMENT
    for chunk in _chunks(published, settings, is_document=is_document):
        row, file = chunk.row, files.get(chunk.row["_raw_file"], {})
        raw = {"url": file.get("url"), "file": row["_raw_file"], "sha256": file.get("sha256"), "member": row["_member"]}
        page = row["page"] if is_document else None
        raw |= {"position": int(row["_position"] or 0) or None, "page": page and int(page)}
        raw |= {"xpath": row["xpath"] if is_document else None}
        record = _digest(run.source, *map(row.get, corpus.replacing_key)) if corpus.replacing_key else ""
        yield {
            "record": record,
            "batch": batch,
            "origin": origin_of(run.accepted_from or run.run_id, row["_raw_file"]),
            "key": _digest(run.source, raw["url"], raw["member"], record, chunk.text),
            "digest": _digest(chunk.text),
            "text": chunk.text,
            "raw": json.dumps(raw),
        }


def _chunks(published: pl.LazyFrame, settings: Vectorize, *, is_document: bool) -> Iterator[Chunk]:
    frames = published.collect_batches(chunk_size=10_000)
    if is_document and not settings.text:
        return of_documents((row for frame in frames for row in frame.iter_rows(named=True)), settings.chunk_size)
    fields = [name for name in published.collect_schema() if name not in LINEAGE]
    records = (row for frame in frames for row in as_cells(frame).iter_rows(named=True))
    return of_records(records, fields, settings.text, settings.chunk_size)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

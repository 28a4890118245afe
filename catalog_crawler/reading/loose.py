"""A table in a local file that no entry describes, read by the same containers as a source's."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from catalog_crawler.reading.containers import reader_for
from catalog_crawler.reading.files import FileReader
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, PROBLEM, is_hidden
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import Held, InvalidDocument, InvalidRequest
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile

_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), "spreadsheet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".jl", ".jsonlines"), "jsonl"),
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
}
OPTIONS_ADVICE = "Container options are given as --container KEY=VALUE."


@dataclass(frozen=True)
class LooseTable:
    # Text, under the file's own headers.
    cells: pl.DataFrame
    # For each row: its number in the file, and why it is not whole, if it is not.
    positions: list[int]
    problems: list[str | None]
    delimiter: str | None


def read_table(path: Path, labels: Sequence[str], options: Mapping[str, Any] = {}) -> LooseTable:
    """`labels` are headers to look for, and `options` are an entry's container's. Its kind follows from the name."""
    if not path.is_file():
        raise InvalidRequest(f"{path} is not a file. Check the path.")
    suffixes = [suffix.lower() for suffix in reversed(path.suffixes)]
    kind = next((_BY_SUFFIX[suffix] for suffix in suffixes[:2] if suffix in _BY_SUFFIX), "csv")
    try:
        return _read(path, labels, {"kind": kind, **options})
    except Held as refusal:
        if kind == "json" and "kind" not in options:
            # Scrapers often give JSON lines this name.
            with suppress(Held):
                if not any((lines := _read(path, labels, {"kind": "jsonl", **options})).problems):
                    return lines
        advice = f" {OPTIONS_ADVICE}" if " set " in str(refusal).lower() else ""
        raise InvalidRequest(f"{refusal}{advice}") from None


def _read(path: Path, labels: Sequence[str], container: dict[str, Any]) -> LooseTable:
    entry = {"name": "file", "owner": "nobody", "transport": {"path": "file", "kind": "folder"}}
    entry |= {"schema_ref": "file@v1", "container": container, "checks": {"allow_empty": True}}
    try:
        Document("", "", entry, {("container",): 1} | {("container", key): 1 for key in container}).validate(Entry)
    except InvalidDocument as error:
        raise InvalidRequest(
            "\n".join(f"--{one.key.replace('.', ' ', 1)}: {one.message}" for one in error.mistakes)
        ) from None
    fields = [
        {"name": f"f{n}", "type": "string", "extract": {"strategy": "column", "column": label}}
        for n, label in enumerate(labels)
    ]
    plan = Plan(Source.from_definition({"entry": entry, "contract": {"schema": "file@v1", "fields": fields}}))
    frames, positions, problems, delimiter = [pl.DataFrame()], list[int](), list[str | None](), None
    for table in FileReader(plan, reader_for(plan)).tables(RawFile.local(path, str(path))):
        columns = {
            name: pl.Series(cells, dtype=pl.String) for name, cells in table.columns.items() if not is_hidden(name)
        }
        # A delimiter at the end of each line makes a column that has neither a name nor a value.
        frames.append(pl.DataFrame({n: cells for n, cells in columns.items() if n in table.header or cells.count()}))
        positions.extend(table.columns[POSITION])
        problems.extend(table.columns.get(PROBLEM, [None] * len(table)))
        delimiter = table.delimiter
    return LooseTable(pl.concat(frames, how="diagonal"), positions, problems, delimiter)

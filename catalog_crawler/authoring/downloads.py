"""How a downloaded file is read: its container by its name and first bytes, and a field for each of its columns."""

import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from catalog_crawler.authoring.columns import Column, Reading, name_of
from catalog_crawler.reading.table import unique_names

# Gives the table that the container of a reading finds in the file.
Tabulate = Callable[[Reading], pl.DataFrame]

_BY_SUFFIX = {
    **dict.fromkeys((".xlsx", ".xls", ".xlsb", ".ods"), "spreadsheet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **{f".{kind}": kind for kind in ("json", "parquet", "pdf", "xml")},
}
_ROWS_BEFORE_HEADER = 30
_SAMPLED_ROWS = 5000


def only_its_name(name: str) -> Reading:
    """For a file whose columns are not known yet, or cannot be found."""
    return Reading({"kind": kind_of(name)}, [Column("file", {"strategy": "file_name"}, [], stays_text=True)])


def kind_of(name: str) -> str:
    return _BY_SUFFIX.get(PurePosixPath(name.lower().removesuffix(".gz")).suffix, "csv")


def reading_of_file(path: Path, name: str, tabulate: Tabulate) -> Reading | None:
    container = {"kind": kind_of(name)}
    if name.lower().endswith(".zip") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            container["kind"] = kind_of(next((one for one in archive.namelist() if not one.endswith("/")), ""))
    if container["kind"] in ("json", "jsonl"):
        return _of_json(path, container)
    if container["kind"] == "parquet":
        table = pl.read_parquet(path, n_rows=_SAMPLED_ROWS, glob=False).select(~pl.selectors.nested()).cast(pl.String)
        return Reading(container, [Column(one.name, None, one.to_list()) for one in table])
    if container["kind"] == "xml":
        return None
    first = Column("first", {"strategy": "column_index", "index": 0}, [])
    cells = tabulate(Reading(container | {"header": False, "short_rows": "pad"}, [first]))
    rows = cells.select(pl.selectors.starts_with("column_")).head(_SAMPLED_ROWS).rows()
    # Titles above the header are narrower than it is.
    header = max(range(len(rows[:_ROWS_BEFORE_HEADER])), key=lambda n: sum(map(bool, rows[n])), default=None)
    if header is None:
        return None
    labels = unique_names([label or "" for label in rows[header]])
    body = [row for row in rows[header + 1 :] if any(row)]
    named = [Column(label, None, [row[n] for row in body]) for n, label in enumerate(labels) if rows[header][n]]
    return Reading(container, named) if named else None


def _of_json(path: Path, container: dict[str, str]) -> Reading | None:
    try:
        content = path.read_bytes()
        lines = filter(bytes.strip, content.splitlines()[:_SAMPLED_ROWS]) if container["kind"] == "jsonl" else None
        document = (
            json.loads(content, parse_float=str)
            if lines is None
            else [json.loads(line, parse_float=str) for line in lines]
        )
        keys, records = max(_lists_in(document, ()), key=lambda found: len(found[1]))
    except (ValueError, RecursionError):
        return None
    records = records[:_SAMPLED_ROWS]
    nested = {key for record in records for key, value in record.items() if isinstance(value, dict | list)}
    columns = [
        Column(key, _path_to(key), [None if one.get(key) is None else str(one[key]) for one in records])
        for key in dict.fromkeys(key for record in records for key in record if key not in nested)
    ]
    rows = {"rows": "$" + "".join(f"[{json.dumps(key)}]" for key in keys)} if keys else {}
    return Reading(container | rows, columns) if columns else None


def _path_to(key: str) -> dict[str, str] | None:
    return None if key == name_of(key) else {"strategy": "path", "path": f"[{json.dumps(key)}]"}


def _lists_in(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[dict[str, Any]]]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield keys, value
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from _lists_in(inner, (*keys, key))

"""A run against the output of the scraper that it is to replace."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from catalog_crawler.checking.comparison import Spelling, compare_frames
from catalog_crawler.operations.consume import scan
from catalog_crawler.operations.history import find_run, require_source
from catalog_crawler.reading.loose import OPTIONS_ADVICE, LooseTable, read_table
from catalog_crawler.reading.plan import comparable
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.errors import Held, InvalidRequest, listed, quoted, suggest
from catalog_crawler.spec.extract import Column
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.workspace import Workspace


def compare(
    workspace: Workspace,
    name: str,
    legacy: Path,
    *,
    run_id: str | None = None,
    every_run: bool = False,
    artifact: str = MAIN,
    key: Sequence[str] = (),
    columns: Mapping[str, str] = {},
    ignore: Sequence[str] = (),
    container: Mapping[str, Any] = {},
    timezone: str | None = None,
    time_format: str | None = None,
    tolerance: float = 0,
    examples: int = 5,
) -> dict[str, Any]:
    """By default the latest published run, by its contract's key. `columns` gives a field's header in the file."""
    rows, source, run_id = _published(workspace, name, run_id, every_run, artifact)
    fields = {field.name: field for field in source.fields if field.name in rows.columns}
    if unknown := [field for field in (*key, *columns) if field not in rows.columns]:
        raise InvalidRequest(f"{name} has no field {quoted(unknown[0])}. {suggest(unknown[0], rows.columns)}")
    labels = {
        field: [columns[field]] if field in columns else [field, *_label(fields.get(field))] for field in rows.columns
    }
    table = read_table(legacy, [label for own in labels.values() for label in own], container)
    theirs = _under_our_names(table, labels, columns, legacy)
    if unknown := [column for column in ignore if column not in (known := [*rows.columns, *theirs.columns])]:
        raise InvalidRequest(f"--ignore: there is no column {quoted(unknown[0])}. {suggest(unknown[0], known)}")
    ours, theirs = (side[[column for column in side.columns if column not in ignore]] for side in (rows, theirs))
    key = list(key or [field for field in source.contract.key if field not in ignore])
    if lacking := [field for field in key if field not in theirs.columns]:
        raise InvalidRequest(
            f"{legacy} has no column for the key {quoted(lacking[0])}; it has {listed(theirs.columns)}. "
            f"Give --column {lacking[0]}=HEADER, or another --key."
        )
    _require_options(timezone, time_format, tolerance, key)
    spellings = {
        field.name: Spelling(
            zone=timezone or source.zone_of(field) or "UTC",
            time_formats=[time_format] if time_format else list(dict.fromkeys([None, field.format])),
            decimal_mark=container.get("decimal_mark"),
            delimiter=table.delimiter,
            unit=field.unit,
            null_values=field.null_values,
        )
        for field in fields.values()
    }
    try:
        found = compare_frames(ours, theirs, key, examples=examples, tolerance=tolerance, spellings=spellings)
    except Held as refusal:
        advice = "Here, that is --time-format or --container decimal_mark=MARK."
        raise InvalidRequest(f"{legacy}: {refusal} {advice}") from None
    notes = [] if key or found.is_same else ["With no key, a row that differs is both missing and extra. Give --key."]
    zones = {
        spellings[n].zone
        for n in found.fields.keys() | set(key or ours.columns)
        if n in fields and fields[n].type == "timestamp"
    }
    if zones and not found.is_same:
        notes.append(f"Times with no offset were read as {listed(sorted(zones))}. --timezone says otherwise.")
    return {"source": name, "run_id": run_id, "legacy_file": str(legacy)} | found.summary() | {"notes": notes}


def _published(
    workspace: Workspace, name: str, run_id: str | None, every_run: bool, artifact: str
) -> tuple[pl.DataFrame, Source, str | None]:
    require_source(workspace, name)
    workspace.approved(name)
    if run_id and every_run:
        raise InvalidRequest("Give either --run or --all-runs.")
    run = find_run(workspace, run_id, name) if run_id else workspace.ledger.runs.last_published(name)
    if run is None:
        raise InvalidRequest(f"{name} has no published run to compare. Run `catalog-crawler run {name}` first.")
    run_id = None if every_run else run.run_id
    rows = scan(name, artifact=artifact, run_id=run_id, home=workspace.home).collect()
    version = workspace.ledger.versions.numbered(name, run.version) or workspace.approved(name)
    return rows, version.source.output(artifact), run_id


def _label(field: ContractField | None) -> list[str]:
    """An old scraper often kept the publisher's header."""
    return [field.extract.column] if field and isinstance(field.extract, Column) and field.extract.column else []


def _under_our_names(
    table: LooseTable, labels: Mapping[str, list[str]], given: Mapping[str, str], path: Path
) -> pl.DataFrame:
    if broken := next((pair for pair in zip(table.positions, table.problems, strict=True) if pair[1]), None):
        raise InvalidRequest(
            f"{path}, row {broken[0]}: {broken[1]}. Mend it, or it cannot be compared. {OPTIONS_ADVICE}"
        )
    headers, names = table.cells.columns, dict[str, str]()
    if not headers:
        return pl.DataFrame(schema=dict.fromkeys(labels, pl.String))
    # What the user said comes first, then fields' names, then the publisher's headers.
    wanted = sorted(
        ((field not in given, rank, field, label) for field in labels for rank, label in enumerate(labels[field]))
    )
    for *_, field, label in wanted:
        fitting = [label] if label in headers else [one for one in headers if comparable(one) == comparable(label)]
        if len(fitting) == 1 and fitting[0] not in names and field not in names.values():
            names[fitting[0]] = field
        elif field in given:
            raise InvalidRequest(f"{path} has no column {quoted(label)} for {field}. {suggest(label, headers)}")
    if not names:
        raise InvalidRequest(
            f"No column of {path} is named as a field is; it has {listed(headers)}. Give --column FIELD=HEADER, "
            "or, for JSON with its rows further in, --container rows=PATH."
        )
    others = {header: f"{header} (unpaired)" for header in headers if header in labels}
    return table.cells.rename(others | names)


def _require_options(timezone: str | None, time_format: str | None, tolerance: float, key: Sequence[str]) -> None:
    try:
        parse_zone(timezone or "UTC")
    except ValueError as error:
        raise InvalidRequest(f"--timezone: {error}") from None
    try:
        ContractField.model_validate({"name": "at", "type": "timestamp", "format": time_format})
    except ValueError:
        raise InvalidRequest('--time-format takes a strftime pattern with a year, such as "%d/%m/%Y %H:%M".') from None
    if tolerance and not key:
        raise InvalidRequest("--tolerance needs a key to pair the rows by. Give --key.")

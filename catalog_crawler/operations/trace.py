"""From a published value back to where it came from."""

from typing import Any

import polars as pl

from catalog_crawler.engine.published import LINEAGE, reading_published
from catalog_crawler.engine.rendering import as_cells, plain_rows
from catalog_crawler.operations.consume import scan
from catalog_crawler.operations.history import find_run
from catalog_crawler.spec.errors import InvalidRequest, suggest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.storage.expiry import expired_among
from catalog_crawler.storage.workspace import Workspace


def trace(
    workspace: Workspace,
    name: str,
    where: dict[str, str],
    field: str | None,
    run_id: str | None,
    limit: int,
    artifact: str = MAIN,
) -> list[dict[str, Any]]:
    """`where` compares fields with their text in an export; for numbers, any spelling of the value will do."""
    rows = scan(name, artifact=artifact, run_id=run_id, lineage=True, home=workspace)
    fields = [column for column in rows.collect_schema() if column not in LINEAGE]
    for wanted in (*where, *filter(None, [field])):
        if wanted not in fields:
            raise InvalidRequest(f"{name} has no field {wanted}. {suggest(wanted, fields)}")
    found: list[dict[str, Any]] = []
    with reading_published():
        for frame in rows.collect_batches():
            for column, text in where.items():
                frame = frame.filter(_equals(frame[column], text))
            found += plain_rows(frame.head(limit - len(found)))
            if len(found) >= limit:
                break
    if not found:
        raise InvalidRequest(f"No published row of {name} fits. Write values as `export` does, or choose a --run.")
    return [_origin(workspace, artifact, row, [field] if field else fields) for row in found]


def _equals(values: pl.Series, text: str) -> pl.Series:
    same_text = as_cells(values.to_frame()).to_series().fill_null("") == text
    if not values.dtype.is_numeric():
        return same_text
    return same_text | (values.cast(pl.Float64) == pl.Series([text]).cast(pl.Float64, strict=False)).fill_null(False)


def _origin(workspace: Workspace, artifact: str, row: dict[str, Any], fields: list[str]) -> dict[str, Any]:
    run = find_run(workspace, row["_run_id"])
    version = workspace.ledger.versions.numbered(run.source, run.version)
    assert version is not None
    own, files = run.by_artifact()[artifact], {file.path.name: file for file in workspace.folders(run).raw.listed()}
    if (file := files.get(row["_raw_file"])) is None:
        if expired_among(workspace.ledger.database, [run], "raw"):
            raise InvalidRequest(f"The raw files of run {run.run_id} were removed by retention.zones in policy.yaml.")
        address = workspace.zones.address_of(workspace.folders(run).raw.path)
        raise InvalidRequest(f"The raw files of run {run.run_id} are gone. Restore {address}.")
    return {
        "run_id": run.run_id,
        "raw_file": workspace.zones.address_of(file.path),
        **{key: getattr(file, key) for key in ("url", "sha256", "fetched_at")},
        "member": row["_member"],
        "position": row["_position"],
        "version": version.number,
        "schema_ref": own.schema_ref,
        **{key: getattr(version, key) for key in ("checksum", "approved_by", "approved_at")},
        **{key: getattr(run, key) for key in ("arguments", "hooks") if getattr(run, key)},
        "fields": {
            name: {"value": row[name]} | {k: v for k, v in own.provenance.get(name, {}).items() if k != "filled"}
            for name in fields
        },
    }

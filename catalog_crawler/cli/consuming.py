"""Commands that print rows."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from catalog_crawler.cli.terminal import (
    AsJson,
    Limit,
    Name,
    RunId,
    TableLimit,
    evidence_of,
    pairs,
    print_json,
    print_table,
    row_limit,
    tell,
    workspace,
)
from catalog_crawler.spec.errors import Held, InvalidRequest, listed
from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.operations.preview import Preview

_REJECTS_TOLD = 10
Artifact = Annotated[str, typer.Option(help="One of the source's named outputs.")]


def preview(
    name: Name,
    inputs: Annotated[list[Path] | None, typer.Option("--input", help="A local file; needs no approval.")] = None,
    run_id: RunId = None,
    params: Annotated[list[str] | None, typer.Option("--param", help="With --input: NAME=VALUE for `param`.")] = None,
    step: Annotated[int | None, typer.Option(help="Show the table after this step; 0 is the container's.")] = None,
    form: Annotated[Literal["table", "jsonl", "json", "csv", "markdown"], typer.Option("--format")] = "table",
    limit: TableLimit = None,
    artifact: Artifact = MAIN,
) -> None:
    """Show the rows that an entry gives. Stores nothing."""
    from catalog_crawler.engine.rendering import as_cells
    from catalog_crawler.operations import preview as operation
    from catalog_crawler.operations.formats import write_rows

    result = operation.preview(workspace(), name, inputs or (), run_id, step, pairs(params, "--param"), artifact)
    shown = result.rows.head(row_limit(limit, in_table=form == "table"))
    if form == "table" and shown.width:
        print_table(shown.columns, as_cells(shown).iter_rows())
    elif shown.width and not result.objections:
        write_rows(shown.lazy(), form, sys.stdout.buffer)
    sys.stdout.flush()
    _tell_findings(result)
    if result.objections:
        raise Held("A run would be held. " + "\n".join(result.objections))


def _tell_findings(result: "Preview") -> None:
    for reject in islice((row for frame in result.rejects for row in frame.iter_rows(named=True)), _REJECTS_TOLD):
        within = f" in {reject['artifact']}" if "artifact" in reject else ""
        tell(f"rejected{within}, position {reject['_position']}: {reject['reason']}")
    if unread := [event.field for event in result.events if event.kind == "new_column"]:
        tell(f"Columns that nothing reads: {listed(unread)}.")
    for event in result.events:
        if event.kind != "new_column" and event.response != "fail":
            tell(f"{event.kind}: {event.detail}")
    if result.rows.width or not result.objections:
        tell(f"{counted(len(result.rows), 'row')}, {sum(map(len, result.rejects)):,} rejected.")


def export(
    name: Name,
    form: Annotated[
        Literal["csv", "jsonl", "json", "markdown", "parquet"] | None,
        typer.Option("--format", help="Default: the entry's `format`, else csv."),
    ] = None,
    artifact: Artifact = MAIN,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")] = None,
    schema: Annotated[str | None, typer.Option(help="Pin a contract version, as NAME@v1 or v1.")] = None,
    runs: Annotated[
        Literal["latest", "all"] | None, typer.Option(help="`all` keeps rows that were since revised.")
    ] = None,
    run_id: RunId = None,
    as_of: Annotated[str | None, typer.Option(help="Only what was collected by this ISO 8601 time.")] = None,
    latest_per_key: Annotated[bool, typer.Option("--latest-per-key", help="The last row of each key.")] = False,
    lineage: Annotated[bool, typer.Option("--lineage", help="Add the columns that start with _.")] = False,
) -> None:
    """Write a source's published rows."""
    from catalog_crawler.operations.consume import default_format, scan
    from catalog_crawler.operations.formats import write_file, write_rows

    rows = scan(
        name,
        artifact=artifact,
        schema=schema,
        runs=runs,
        run_id=run_id,
        as_of=as_of,
        latest_per_key=latest_per_key,
        lineage=lineage,
    )
    chosen = form or default_format(workspace(), name, artifact)
    if output:
        write_file(rows, chosen, output)
    elif form == "parquet" and sys.stdout.isatty():
        raise InvalidRequest("Parquet is not for a terminal. Give --output FILE.")
    else:
        write_rows(rows, chosen, sys.stdout.buffer)
        sys.stdout.flush()
    if rows.head(1).collect().is_empty():
        tell(f"No published rows of {name} fit; `catalog-crawler runs {name}` shows its runs.")


def trace(
    name: Name,
    where: Annotated[list[str] | None, typer.Option(help="FIELD=VALUE, to pick rows. May be repeated.")] = None,
    field: Annotated[str | None, typer.Option(help="Only this field.")] = None,
    run_id: RunId = None,
    limit: Limit = 5,
    artifact: Artifact = MAIN,
    as_json: AsJson = False,
) -> None:
    """Lead from published values to their raw file, position, strategy and approved version."""
    from catalog_crawler.operations import trace as operation

    origins = operation.trace(workspace(), name, pairs(where, "--where"), field, run_id, limit, artifact)
    if as_json:
        print_json(origins)
        return
    columns = ("value", "strategy", "selector", "rung", "confidence")
    for origin in origins:
        fields = origin.pop("fields")
        rows = ([name, *map(found.get, columns), evidence_of(found)] for name, found in fields.items())
        print_table(("field", *columns, "evidence"), rows)
        print()
        print_table(("", ""), [(key, value) for key, value in origin.items() if value is not None])
        print()

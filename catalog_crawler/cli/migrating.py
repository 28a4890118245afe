"""Commands for moving sources over from older scrapers."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from catalog_crawler.cli.actors import LOGIN
from catalog_crawler.cli.terminal import AsJson, Name, RunId, pairs, print_json, print_table, progress, tell, workspace
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.spec.wording import counted

_INVENTORY = "A CSV, workbook or YAML list of sources."
Container = Annotated[list[str] | None, typer.Option(help="How to read the file, as KEY=VALUE: encoding=cp1252.")]


def import_(
    file: Annotated[Path, typer.Argument(help=_INVENTORY, show_default=False)],
    by: Annotated[str | None, typer.Option(help="Who imports. Default: your login name.")] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve them too. Needs --by.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check every row, and change nothing.")] = False,
    container: Container = None,
    as_json: AsJson = False,
) -> None:
    """Put the sources of an inventory into the approval queue. Importing it again adds only what changed."""
    from catalog_crawler.operations.importing import import_inventory

    if approve and not by:
        raise InvalidRequest("An approval needs the name of who gives it. Add --by YOUR_NAME.")
    with progress() as bar:
        task = bar.add_task("Importing", detail="")
        done = import_inventory(
            workspace(),
            file,
            by or LOGIN,
            dry_run=dry_run,
            approve=approve,
            container=_options(container),
            on_row=lambda row, total: bar.update(task, total=total, advance=1),
        )
    if as_json:
        print_json(asdict(done))
    elif shown := [row for row in done.rows if row.outcome in ("new", "changed") or row.version]:
        print_table(
            ("row", "source", "outcome", "draft", "approved as"),
            ((r.row, r.name, r.outcome, r.draft, r.version) for r in shown),
        )
    for row in (row for row in done.rows if row.error):
        tell(f"{file}:{row.row}: {row.name or 'no name'}: {row.error}")
    if done.ignored_columns:
        tell(f"These columns are no keys of an entry, and were passed over: {', '.join(done.ignored_columns)}.")
    counts = Counter("approved" if row.version else row.outcome for row in done.rows)
    totals = ", ".join(f"{count:,} {outcome.replace('error', 'with errors')}" for outcome, count in counts.items())
    tell(f"{counted(len(done.rows), 'row')}: {totals}." + " Nothing was changed." * dry_run)
    if any(row.draft and not row.version for row in done.rows) and not approve:
        tell("Next: read them with `drafts` and `diff NAME`, then repeat this with --approve --by YOUR_NAME.")
    raise typer.Exit(InvalidRequest.exit_code if any(row.error for row in done.rows) else 0)


def inventory(
    file: Annotated[Path | None, typer.Argument(help=_INVENTORY, show_default=False)] = None,
    container: Container = None,
    as_json: AsJson = False,
) -> None:
    """Reconcile the catalog, the ledger and an inventory, by pattern and owner. Exits with 1 if they disagree."""
    from catalog_crawler.operations import reconciling

    found = reconciling.inventory(workspace(), file, _options(container))
    if as_json:
        print_json(found)
        raise typer.Exit(0 if found["is_reconciled"] else 1)
    for key in ("pattern", "owner"):
        totals = found[f"by_{key}"]
        columns = ["sources", *(status for status in reconciling.STATUSES if any(own[status] for own in totals))]
        rows = ([own[key] or "(none)", *(own[column] or None for column in columns)] for own in totals)
        print_table([key, *(column.replace("_", " ") for column in columns)], rows)
        print(flush=True)
    problems = [(source["name"], problem) for source in found["sources"] for problem in source["problems"]]
    if problems := problems + [(row["name"], f"row {row['row']}: {row['error']}") for row in found["faulty_rows"]]:
        print_table(("source", "disagreement"), problems)
    tell(f"{counted(len(found['sources']), 'source')}, {counted(len(problems), 'disagreement')}.")
    raise typer.Exit(0 if found["is_reconciled"] else 1)


def compare(
    name: Name,
    legacy_file: Annotated[Path, typer.Argument(help="CSV, JSON, JSON lines, Parquet or a workbook.")],
    run: RunId = None,
    all_runs: Annotated[bool, typer.Option("--all-runs", help="What `export` gives, not the latest run.")] = False,
    artifact: Annotated[str, typer.Option(help="One of its named outputs.")] = MAIN,
    key: Annotated[list[str] | None, typer.Option(help="A field to pair rows by. Default: the contract's.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="A field's header in the file: FIELD=HEADER.")] = None,
    ignore: Annotated[list[str] | None, typer.Option(help="A field or column to leave out.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of its times with no offset. Default: the source's.")] = None,
    time_format: Annotated[str | None, typer.Option(help="Of its dates and times, such as %d/%m/%Y.")] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="Numbers this close count as equal.")] = 0,
    examples: Annotated[int, typer.Option(min=0, max=10**6, help="How many of each difference to show.")] = 5,
    container: Container = None,
    as_json: AsJson = False,
) -> None:
    """Check a run against an old scraper's output, by key and field. Exits with 1 if they differ."""
    from catalog_crawler.operations import legacy

    found = legacy.compare(
        workspace(),
        name,
        legacy_file,
        run_id=run,
        every_run=all_runs,
        artifact=artifact,
        key=[field.strip() for given in key or () for field in given.split(",")],
        columns=pairs(column, "--column"),
        ignore=ignore or (),
        container=_options(container),
        timezone=timezone,
        time_format=time_format,
        tolerance=tolerance,
        examples=examples,
    )
    print_json(found) if as_json else _print_comparison(found)
    for note in found["notes"]:
        tell(f"note: {note}")
    tell(f"{name} and {legacy_file} {'agree' if found['is_same'] else 'differ'}.")
    raise typer.Exit(0 if found["is_same"] else 1)


def _print_comparison(found: dict[str, Any]) -> None:
    examples = found["examples"]
    facts = {"rows in the run": found["ours"], "rows in the file": found["theirs"], "the same": found["matched"]}
    faults = {
        "different": found["different"],
        **{f"  in {field}": count for field, count in found["fields"].items()},
        "missing from the run": found["missing"],
        "extra in the run": found["extra"],
        "duplicates in the run": found["duplicates"]["ours"],
        "duplicates in the file": found["duplicates"]["theirs"],
        "columns missing from the run": ", ".join(found["missing_columns"]),
        "extra columns in the run": ", ".join(found["extra_columns"]),
    }
    print_table(("", ""), [*facts.items(), *(pair for pair in faults.items() if pair[1])])
    if different := examples["different"]:
        print()
        rows = ([*one["key"].values(), one["field"], one["ours"], one["theirs"]] for one in different)
        print_table([*found["key"], "field", "run", "file"], rows, "Different")
    titles = {"missing": "Missing", "extra": "Extra", "duplicates_ours": "Duplicates in the run"}
    for kind, title in (titles | {"duplicates_theirs": "Duplicates in the file"}).items():
        if examples[kind]:
            print(f"\n{title}")
            print_table(list(examples[kind][0]), (list(row.values()) for row in examples[kind]))
    print(end="", flush=True)


def _options(given: list[str] | None) -> dict[str, Any]:
    from catalog_crawler.authoring.inventory import cell_value

    return {key: cell_value(value) for key, value in pairs(given, "--container").items()}

"""Where things are kept, and for how long."""

from dataclasses import asdict
from typing import Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import AsJson, print_json, print_table, tell
from catalog_crawler.spec.wording import counted


def move(by: By = LOGIN, as_json: AsJson = False) -> None:
    """Copy this workspace to CATALOG_LEDGER_URL and CATALOG_ZONES_URL, verify the copy, and switch to it."""
    from catalog_crawler.operations import moving

    space = terminal.workspace()
    with terminal.progress() as progress:
        task = progress.add_task("Moving", total=None, detail="")
        moved = moving.move(space, by, lambda files, size: progress.update(task, detail=f"{files:,} files"))
    if as_json:
        print_json(asdict(moved))
    if moved.was_done:
        tell(f"This workspace is already in {moved.ledger} and {moved.zones}.")
        return
    if moved.rows:
        tell(f"Copied and verified {counted(sum(moved.rows.values()), 'row')} in {moved.ledger}.")
    if space.bucket:
        tell(f"Copied and verified {counted(moved.files, 'file')} ({moved.bytes:,} bytes) in {moved.zones}.")
    tell(f"Keep the settings for every command and machine. Nothing was deleted from {space.data}.")


def prune(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Remove what is older than `retention` in policy.yaml allows. `serve` does this daily."""
    from catalog_crawler.operations import retention

    pruned = retention.prune(terminal.workspace(), dry_run=dry_run, by=by)
    rows = [("ledger", key, count) for key, count in pruned.ledger.items()]
    rows += [(source, f"runs in {zone}/", n) for source, zones in pruned.zones.items() for zone, n in zones.items()]
    if as_json:
        print_json(asdict(pruned))
    elif rows:
        print_table(("of", "what", "would go" if dry_run else "removed"), rows)
    for note in pruned.notes:
        tell(note)
    if not rows:
        tell("Nothing is old enough to go.")

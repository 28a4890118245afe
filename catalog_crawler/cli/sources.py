"""Commands that make, check and approve a workspace's files."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from catalog_crawler.cli.terminal import (
    AsJson,
    Everything,
    Names,
    counted,
    named_or_all,
    print_json,
    printable,
    tell,
    workspace,
)
from catalog_crawler.spec.errors import InvalidRequest


def init(
    folder: Annotated[Path | None, typer.Argument(help="Default: CATALOG_HOME, or the current folder.")] = None,
) -> None:
    """Make a workspace. Files that exist are kept."""
    from catalog_crawler.operations import scaffold

    home = folder or Path(os.environ.get("CATALOG_HOME") or ".").expanduser()
    for path in scaffold.init(home):
        tell(f"wrote {home / path}")
    tell("Next: write catalog/NAME.yaml and schemas/NAME@v1.yaml after the samples, then run `catalog-crawler check`.")


def check(names: Names = None, as_json: AsJson = False) -> None:
    """Validate entries, contracts and the policy."""
    from catalog_crawler.operations import validation

    report = validation.check(workspace(), names or ())
    if as_json:
        print_json(asdict(report))
    else:
        for line in (*report.mistakes, *(f"warning: {warning}" for warning in report.warnings)):
            tell(line)
        checked = f"{counted(report.entries, 'entry', 'entries')} and {counted(report.contracts, 'contract')}"
        tell(f"Checked {checked}: {counted(len(report.mistakes), 'mistake')}.")
    raise typer.Exit(InvalidRequest.exit_code if report.mistakes else 0)


def approve(
    by: Annotated[str, typer.Option(help="Who approves; it goes into the audit trail.", show_default=False)],
    names: Names = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Freeze an entry and its contract as the version that runs, and show the diff."""
    from catalog_crawler.operations import approval

    space, approvals, exit_code = workspace(), [], 0
    for name in named_or_all(names, everything, space.entry_names()):
        try:
            approvals.append(done := approval.approve(space, name, by))
        except InvalidRequest as refusal:
            tell(f"{refusal}\n{name}: not approved.")
            exit_code = refusal.exit_code
            continue
        if done.diff and not as_json:
            print(printable(done.diff), flush=True)
        tell(f"{name}: {'approved as' if done.is_new else 'no change since'} version {done.version}.")
    if as_json:
        print_json(list(map(asdict, approvals)))
    raise typer.Exit(exit_code)

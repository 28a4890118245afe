"""Commands that make and check a workspace's files."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from catalog_crawler.cli.terminal import AsJson, Names, print_json, tell, workspace
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.wording import counted


def init(
    folder: Annotated[Path | None, typer.Argument(help="Default: CATALOG_HOME, or the current folder.")] = None,
) -> None:
    """Make a workspace. Files that exist are kept."""
    from catalog_crawler.operations import scaffold

    home = folder or Path(os.environ.get("CATALOG_HOME") or ".").expanduser()
    for path in scaffold.init(home):
        tell(f"wrote {home / path}")
    tell("Next, in that folder: `catalog-crawler propose URL` drafts a source. Or write one after the samples.")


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

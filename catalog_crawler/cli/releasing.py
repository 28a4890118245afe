"""The command that publishes a held run."""

from typing import Annotated

import typer

from catalog_crawler.cli.actors import RequiredBy
from catalog_crawler.cli.terminal import AsJson, print_json, tell, workspace

Run = Annotated[str, typer.Argument(help="Its id, or the start or end of it.", show_default=False)]


def release(run: Run, by: RequiredBy, as_json: AsJson = False) -> None:
    """Publish a held run that you have checked, and take its page as the new baseline."""
    from catalog_crawler.operations import held_runs

    record = held_runs.release(workspace(), run, by)
    tell(record)
    if record.exit_code:
        tell("It was not released. A release waives doubts, but cannot supply rows or fields that were not read.")
    if as_json:
        print_json(record.summary())
    raise typer.Exit(record.exit_code)

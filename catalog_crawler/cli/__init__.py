"""The command line. Commands import what they need when they run, so that `--help` starts quickly."""

import io
import logging
import os
import sys

import typer

from catalog_crawler.cli import (
    collecting,
    consuming,
    contracts,
    doctor,
    fixtures,
    flows,
    inspecting,
    recording,
    reviewing,
    series,
    sources,
)
from catalog_crawler.spec.errors import CatalogCrawlerError

app = typer.Typer(
    help="Governed data feeds from YAML catalog entries. The workspace is CATALOG_HOME, or the current folder.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS = {
    "Author": (sources.init, inspecting.patterns, recording.record, sources.check, consuming.preview, sources.approve),
    "Collect": (collecting.run, series.backfill, collecting.reprocess),
    "Inspect": (inspecting.list_, inspecting.runs, inspecting.show, series.periods, inspecting.audit, doctor.doctor),
    "Decide": (reviewing.release, reviewing.reject),
    "Use": (consuming.export, consuming.trace),
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(_command.__name__.rstrip("_"), rich_help_panel=_panel)(_command)
app.add_typer(contracts.app, name="schema", rich_help_panel="Author")
app.add_typer(flows.app, name="flow", rich_help_panel="Author")
app.add_typer(reviewing.app, name="repairs", rich_help_panel="Decide")
app.add_typer(fixtures.app, name="fixtures", rich_help_panel="Author")


def main(arguments: list[str] | None = None) -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Collected text need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="catalog-crawler")
    except CatalogCrawlerError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        # The reader, such as head, has what it wanted. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"{error.filename or 'Output'}: {error.strerror}. Check the path and the free space.", file=sys.stderr)
        sys.exit(1)

"""The command line. A command's module is imported when it is called, so that each starts quickly."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module

import typer

from catalog_crawler.cli.commands import PLACES, overview
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest, quoted, suggest


def command_app(name: str) -> typer.Typer:
    module, _, attribute = PLACES[name].partition(":")
    found = getattr(import_module(f"catalog_crawler.cli.{module}"), attribute or name)
    if isinstance(found, typer.Typer):
        app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
        app.add_typer(found, name=name)
        return app
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, callback=lambda: None)
    app.command(name)(found)
    return app


def _dispatch(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("--help", "-h"):
        print(overview())
        sys.exit(0 if arguments else InvalidRequest.exit_code)
    if arguments[0] not in PLACES:
        hint = suggest(arguments[0], PLACES)
        hint = hint if hint.endswith("?") else "`catalog-crawler --help` lists them."
        raise InvalidRequest(f"There is no command {quoted(arguments[0])}. {hint}")
    if os.environ.get("SENTRY_DSN") or os.environ.get("CATALOG_LOG_FORMAT"):
        from catalog_crawler.crawling import faults, logs

        logs.format_logs()
        faults.report_faults()
    command_app(arguments[0])(arguments, prog_name="catalog-crawler")


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # The process is ours. By default, the collector would search the modules again and again as they load.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Collected text need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _dispatch(sys.argv[1:] if arguments is None else arguments)
    except CatalogCrawlerError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        # The reader, such as head, has what it wanted. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"{error.filename or 'Output'}: {error.strerror}. Check the path and the free space.", file=sys.stderr)
        sys.exit(1)

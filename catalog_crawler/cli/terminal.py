"""What the commands share: the workspace, common options, and output for people and for programs."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.wording import minute

if TYPE_CHECKING:
    from rich.progress import Progress

    from catalog_crawler.storage.workspace import Workspace

Name = Annotated[str, typer.Argument(help="The source.", show_default=False)]
OptionalName = Annotated[str | None, typer.Argument(help="Only this source.", show_default=False)]
Names = Annotated[list[str] | None, typer.Argument(help="The sources.", show_default=False)]
Everything = Annotated[bool, typer.Option("--all", help="Every entry in the catalog.")]
AsJson = Annotated[bool, typer.Option("--json", help="For programs.")]
Limit = Annotated[int, typer.Option(min=1, max=2**31, help="At most this many.")]
TableLimit = Annotated[int | None, typer.Option(min=1, max=2**31, help="Default: 20 in a table, else all.")]
Settings = Annotated[list[str] | None, typer.Option("--set", "-s", help="A Scrapy setting, NAME=VALUE.")]
RunId = Annotated[str | None, typer.Option("--run", help="A run's id, or its start or end.", show_default=False)]

_STYLES = {
    **dict.fromkeys(("published", "approved", "passed", "present"), "green"),
    **dict.fromkeys(("quarantined", "edited", "unapproved", "partial"), "yellow"),
    **dict.fromkeys(("failed", "invalid", "missing"), "red"),
}


def workspace() -> "Workspace":
    from catalog_crawler.storage.workspace import Workspace

    return Workspace.find()


def named_or_all(names: list[str] | None, everything: bool, list_all: Callable[[], Sequence[str]]) -> Sequence[str]:
    if bool(names) == everything:
        raise InvalidRequest("Name one or more sources, or give --all.")
    if not (chosen := names or list_all()):
        tell("The catalog has no entries. Write one as catalog/NAME.yaml.")
    return chosen


def pairs(texts: Iterable[str] | None, option: str) -> dict[str, str]:
    split = [text.partition("=") for text in texts or ()]
    if wrong := [key for key, sign, _ in split if not sign]:
        raise InvalidRequest(f"{option} takes NAME=VALUE, not {wrong[0]}.")
    return {key: value for key, _, value in split}


def row_limit(given: int | None, *, in_table: bool) -> int:
    """A program must not get part of a list without having asked for that."""
    return given or (20 if in_table else 2**31)


def time_cell(moment: str | None) -> str | None:
    return moment and minute(moment)


def evidence_of(found: dict[str, Any]) -> str:
    """From a field's provenance."""
    repair = [f"repair {found['repair']}"] if "repair" in found else []
    return "; ".join([*repair, *found.get("evidence", ())])


def printable(value: object) -> str:
    """Collected text must not move the cursor or recolour the terminal."""
    text = "" if value is None else str(value)
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def tell(message: object) -> None:
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, title=title, title_justify="left", title_style="bold", show_edge=False)
    table.show_header = any(headers)
    for header in headers:
        table.add_column(Text(printable(header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell), style=_STYLES.get(str(cell), "")) for cell in row))
    # In a pipe, a line per row serves grep better than wrapped cells.
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def progress() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TextColumn("{task.fields[detail]}"), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())

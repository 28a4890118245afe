"""The command that turns a person's visit to a site into a draft."""

import getpass
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import print_table, printable, tell, workspace
from catalog_crawler.spec.approval import UNASSIGNED
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.authoring.recording import Event
    from catalog_crawler.operations.recording import Proposal

_ROWS_SHOWN = 10
_HOW_TO = (
    "Recording. Go to the data as you always do, and download it, or press F8 and click the values to collect. "
    "To finish, press F9 there or Ctrl-C here."
)


def record(
    name: Annotated[str, typer.Option(help="The new source's name.", show_default=False)],
    url: Annotated[str | None, typer.Argument(help="Where to start.", show_default=False)] = None,
    attach: Annotated[str | None, typer.Option(help="Your own browser's CDP address: http://127.0.0.1:9222.")] = None,
    file: Annotated[Path | None, typer.Option("--from", help="A recording, or DevTools Recorder JSON.")] = None,
    download: Annotated[
        bool | None, typer.Option("--download/--page", help="For DevTools JSON: what its last click brings.")
    ] = None,
    owner: Annotated[str, typer.Option(help="The team that answers for the source.")] = UNASSIGNED,
    by: By = LOGIN,
    yes: Annotated[bool, typer.Option("--yes", help="Save the draft if it replays, with no questions.")] = False,
) -> None:
    """Record a visit in a browser, replay it, and save it as a draft entry."""
    from catalog_crawler.operations import recording as operation

    if (url is None) == (file is None) or (file and attach):
        raise InvalidRequest("Give a URL to record, or --from FILE, which needs no --attach.")
    space = workspace()
    if file:
        recording = operation.load(space, name, file, download=download)
    else:
        recording = operation.record(space, name, url or "", attach, _tell_event)
    path = operation.keep(space, name, recording)
    tell(f"The recording is in {path}.")
    try:
        _ask_for_secrets(operation.missing_secrets(name, recording))
        tell("Replaying it in a fresh browser.")
        proposal = operation.propose(space, name, recording, owner, tell)
        _confirm(proposal, asks=not yes)
        for saved in operation.submit(space, proposal, by):
            tell(f"wrote {saved}")
    except CatalogCrawlerError as error:
        again = f"catalog-crawler record --from {shlex.quote(str(path))} --name {name}"
        tell(f"{error}\nNo draft was saved. To try again from the recording: {again}")
        raise typer.Exit(error.exit_code) from None
    tell(f"Next: read the draft, then run `catalog-crawler approve {name} --by YOUR_NAME`.")


def _tell_event(event: "Event") -> None:
    if event.kind == "start":
        tell(_HOW_TO)
    elif event.kind != "end":
        subject = event.targets[0].describe() if event.targets else event.name or event.value or ""
        tell(f"  {event.kind} {subject}".rstrip() + (f" (a {event.secret}, not recorded)" if event.secret else ""))


def _ask_for_secrets(variables: list[str]) -> None:
    if variables and not sys.stdin.isatty():
        raise InvalidRequest(f"A recording holds no secrets, and the replay needs them. Set {', '.join(variables)}.")
    for variable in variables:
        try:
            os.environ[variable] = getpass.getpass(f"{variable} is not set. Its value, for this replay only: ")
        except (EOFError, KeyboardInterrupt):
            raise InvalidRequest(f"\nThe replay needs {variable}. Set it.") from None


def _confirm(proposal: "Proposal", *, asks: bool) -> None:
    from catalog_crawler.engine.rendering import as_cells

    tell(f"Every step replayed, and gave {counted(len(proposal.rows), 'row')}.")
    print_table(proposal.rows.columns, as_cells(proposal.rows.head(_ROWS_SHOWN)).iter_rows())
    sys.stdout.flush()
    for note in proposal.notes:
        tell(f"note: {note}")
    for step, url in sorted(proposal.steps.items(), key=lambda pair: pair[0].number):
        tell(f"{step.number:>3}. {step.text}")
        if asks and not _agrees(f"     Then it was on {url}. Is that right?"):
            raise InvalidRequest(f"{step} was not confirmed.")


def _agrees(question: str) -> bool:
    while True:
        print(printable(question), "[Y/n] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise InvalidRequest("\nNobody answered. Confirm each step at a terminal, or give --yes.")
        if (answer := line.strip().lower()) in ("", "y", "yes", "n", "no"):
            return not answer.startswith("n")

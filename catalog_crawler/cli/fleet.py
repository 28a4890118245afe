"""Commands that steer the fleet."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import (
    AsJson,
    Everything,
    Name,
    Names,
    OptionalName,
    print_json,
    print_table,
    tell,
    time_cell,
)
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.storage.queue import DeadLetter
    from catalog_crawler.storage.workspace import Workspace

dlq = typer.Typer(help="See, retry and dismiss the runs that used up their attempts.", no_args_is_help=True)

Letters = Annotated[list[str] | None, typer.Argument(help="Run ids, their ends, or sources.", show_default=False)]
AllLetters = Annotated[bool, typer.Option("--all", help="Every dead letter.")]


def trigger(
    name: Name,
    window: Annotated[str | None, typer.Option(help="The periods FROM/TO, instead of those that are due.")] = None,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Queue a run for the fleet, and return at once."""
    from catalog_crawler.operations import fleet

    space = terminal.workspace()
    accepted = fleet.trigger(space, name, window, by=by, limited=False)
    tell(f"{name}: queued (run {accepted.run_id}). `catalog-crawler runs {name}` follows it.")
    tell_if_unserved(space)
    if as_json:
        print_json(asdict(accepted))


def pause(
    names: Names = None,
    everything: Everything = False,
    reason: Annotated[str | None, typer.Option(help="Why; others will see it.")] = None,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Keep the fleet from starting runs of sources."""
    from catalog_crawler.operations import fleet

    space = terminal.workspace()
    paused = [fleet.pause(space, name, by=by, reason=reason) for name in _sources(space, names, everything)]
    for standing in paused:
        tell(f"{standing.source}: paused by {standing.paused_by}, until `catalog-crawler resume {standing.source}`.")
    if as_json:
        print_json([*map(asdict, paused)])


def resume(names: Names = None, everything: Everything = False, by: By = LOGIN, as_json: AsJson = False) -> None:
    """Let paused sources run again, from their next slot."""
    from catalog_crawler.operations import fleet

    space = terminal.workspace()
    resumed = [fleet.resume(space, name, by=by) for name in _sources(space, names, everything)]
    for standing in resumed:
        following = f"Its next slot is at {standing.next_slot[:19]}Z." if standing.next_slot else "It has no next slot."
        tell(f"{standing.source}: resumed. {following}")
    if as_json:
        print_json([*map(asdict, resumed)])


@dlq.command("list")
def list_(
    name: OptionalName = None,
    as_json: AsJson = False,
) -> None:
    """List dead letters, newest first."""
    from catalog_crawler.operations.fleet import dead_letters

    letters = dead_letters(terminal.workspace(), name)
    if as_json:
        print_json([*map(asdict, letters)])
    elif not letters:
        tell("There are no dead letters.")
    else:
        headers = "run", "source", "window", "died (UTC)", "attempts", "repeats", "diagnosis"
        rows = (
            (d.run_id, d.source, d.window, time_cell(d.died_at), d.attempts, d.repeats, d.diagnosis) for d in letters
        )
        print_table(headers, rows)


@dlq.command()
def retry(letters: Letters = None, everything: AllLetters = False, by: By = LOGIN, as_json: AsJson = False) -> None:
    """Queue dead letters again, under the version that is approved now."""
    from catalog_crawler.operations.fleet import retry_dead_letter

    if _decide(retry_dead_letter, "queued again", letters, everything, by, as_json):
        tell_if_unserved(terminal.workspace())


@dlq.command()
def dismiss(letters: Letters = None, everything: AllLetters = False, by: By = LOGIN, as_json: AsJson = False) -> None:
    """Give dead letters up. Their runs stay on record as failed."""
    from catalog_crawler.operations.fleet import dismiss_dead_letter

    _decide(dismiss_dead_letter, "dismissed", letters, everything, by, as_json)


def tell_if_unserved(space: "Workspace") -> None:
    from catalog_crawler.operations.fleet import is_served

    if not is_served(space):
        tell("No scheduler is running, so what is queued waits for `catalog-crawler serve`.")


def _decide(
    act: "Callable[..., DeadLetter]", outcome: str, named: list[str] | None, everything: bool, by: str, as_json: bool
) -> int:
    from catalog_crawler.operations.fleet import dead_letters, find_dead_letters

    if bool(named) == everything:
        raise InvalidRequest("Name one or more runs or sources, or give --all.")
    space = terminal.workspace()
    found = [letter for name in named for letter in find_dead_letters(space, name)] if named else dead_letters(space)
    letters = [act(space, letter.run_id, by=by) for letter in dict.fromkeys(found)]
    tell(f"{counted(len(letters), 'dead letter')} {outcome}.")
    if as_json:
        print_json([*map(asdict, letters)])
    return len(letters)


def _sources(space: "Workspace", names: list[str] | None, everything: bool) -> list[str]:
    """A misspelt name is found before anything is changed."""
    chosen = terminal.named_or_all(names, everything, lambda: [v.name for v in space.ledger.versions.all_active()])
    return [space.approved(name).name for name in chosen]

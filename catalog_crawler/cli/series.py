"""Commands for sources that come in periods."""

from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.fleet import tell_if_unserved
from catalog_crawler.cli.terminal import AsJson, Name, Settings, print_json, print_table, tell
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.crawling.runner import Outcome
    from catalog_crawler.operations.coverage import Coverage

_FROM = typer.Option("--from", help="A year, month, day or time, in the publisher's zone.", show_default=False)
_TO = typer.Option("--to", help="The same; it is included.", show_default=False)


def backfill(
    name: Name,
    start: Annotated[str, _FROM],
    end: Annotated[str, _TO],
    per_run: Annotated[int, typer.Option(min=1, max=10_000, help="Periods that are published together.")] = 1,
    again: Annotated[bool, typer.Option("--again", help="Also ask for present periods, to find revisions.")] = False,
    queue: Annotated[bool, typer.Option("--queue", help="Leave the runs to the fleet, and return at once.")] = False,
    by: By = LOGIN,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Collect the periods that are missing. Start it again to resume."""
    if queue:
        from catalog_crawler.operations.fleet import queue_backfill

        space = terminal.workspace()
        accepted = queue_backfill(space, name, start, end, by=by, per_run=per_run, again=again, limited=False)
        tell(f"{name}: {counted(len(accepted), 'run')} queued. `catalog-crawler periods {name}` follows them.")
        tell_if_unserved(space)
        if as_json:
            print_json([*map(asdict, accepted)])
        return
    from catalog_crawler.operations.backfill import plan_backfill, run_backfill
    from catalog_crawler.operations.coverage import coverage
    from catalog_crawler.storage.runs import RunRecord

    space = terminal.workspace()
    plan = plan_backfill(space, name, start, end, per_run=per_run, again=again)
    with terminal.progress() as bars:
        task = bars.add_task(name, total=len(plan.windows), detail="")

        def show(outcome: "Outcome") -> None:
            done = len(plan.outcomes)
            bars.update(task, completed=done, detail=f"{done:,} of {counted(len(plan.windows), 'run')}")
            tell(f"{plan.windows[done - 1]}: {outcome}")

        run_backfill(space, name, plan, terminal.pairs(settings, "-s"), show)
    if left := plan.windows[len(plan.outcomes) :]:
        tell(f"Stopped before {left[0].partition('/')[0]}. Mend the cause above, and start it again to resume.")
    tell(_totals(coverage(space, name, start, end)))
    if as_json:
        print_json([outcome.summary() for outcome in plan.outcomes if isinstance(outcome, RunRecord)])
    raise typer.Exit(max((outcome.exit_code for outcome in plan.outcomes), default=0))


def periods(
    name: Name,
    start: Annotated[str | None, _FROM] = None,
    end: Annotated[str | None, _TO] = None,
    as_json: AsJson = False,
) -> None:
    """Show which periods are present, missing or under embargo."""
    from catalog_crawler.operations.coverage import coverage

    found = coverage(terminal.workspace(), name, start, end)
    if as_json:
        print_json([*map(asdict, found)])
        return
    stretches = [list(stretch) for _, stretch in groupby(found, lambda period: period.state)]
    rows = ((same[0].period, same[-1].period, f"{len(same):,}", same[0].state) for same in stretches)
    print_table(("from", "to", "periods", "state"), rows)
    tell(_totals(found))


def _totals(found: "list[Coverage]") -> str:
    states = sorted(period.state for period in found)
    counts = [f"{len(list(same)):,} {state}" for state, same in groupby(states)]
    return f"{counted(len(found), 'period')}{': ' * bool(counts)}{', '.join(counts)}."

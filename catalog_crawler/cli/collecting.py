"""Commands that make runs."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.terminal import AsJson, Everything, Name, Names, Settings, print_json, tell
from catalog_crawler.crawling.startup import quick_start
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from catalog_crawler.crawling.runner import Outcome
    from catalog_crawler.engine.run import Run

_EVENTS_SHOWN = 5


def run(
    names: Names = None,
    everything: Everything = False,
    window: Annotated[str | None, typer.Option(help="The periods FROM/TO, instead of those that are due.")] = None,
    arguments: Annotated[
        list[str] | None, typer.Option("-a", "--argument", help="NAME=VALUE for a declared parameter.")
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
) -> None:
    """Collect sources, many in one process. Exits with the highest of their codes."""
    with quick_start():
        from catalog_crawler.operations.collect import collect
        from catalog_crawler.operations.history import active_sources
        from catalog_crawler.storage.runs import RunRecord

    space, overrides = terminal.workspace(), terminal.pairs(settings, "-s")
    if (level := overrides.get("LOG_LEVEL", "").upper()) in logging.getLevelNamesMapping():
        logging.getLogger().setLevel(level)
    chosen = terminal.named_or_all(names, everything, lambda: active_sources(space))
    with terminal.progress() as bars:
        display = _Display(bars, len(chosen))
        outcomes = collect(
            space,
            chosen,
            overrides,
            window=window,
            arguments=terminal.pairs(arguments, "-a"),
            on_progress=display.advance,
            on_outcome=display.finish,
        )
    if as_json:
        print_json([outcome.summary() for outcome in outcomes.values() if isinstance(outcome, RunRecord)])
    raise typer.Exit(max((outcome.exit_code for outcome in outcomes.values()), default=0))


def reprocess(
    name: Name,
    run_ids: Annotated[list[str] | None, typer.Option("--run", help="Only this run, which may be a held one.")] = None,
    outdated: Annotated[bool, typer.Option("--outdated", help="Only runs of an earlier version.")] = False,
    as_json: AsJson = False,
) -> None:
    """Rebuild runs from their raw files under the approved version."""
    from catalog_crawler.operations import reprocess as operation

    space, records = terminal.workspace(), []
    if space.is_edited(version := space.approved(name)):
        tell(f"The files of {name} were edited since approval. Version {version.number} is used.")
    with terminal.progress() as bars:
        task = bars.add_task(name, total=None, detail="")
        for record in operation.reprocess(space, name, run_ids or (), outdated_only=outdated):
            records.append(record)
            tell(record)
            bars.update(task, detail=counted(len(records), "run"))
    if not records:
        tell(f"{name} has no run to rebuild. One that this version held can be named with --run.")
    if as_json:
        print_json([record.summary() for record in records])
    raise typer.Exit(max((record.exit_code for record in records), default=0))


class _Display:
    def __init__(self, bars: "Progress", sources: int) -> None:
        self._bars, self._sources, self._done = bars, sources, 0
        self._overall = bars.add_task("sources", total=sources, detail=f"0 of {sources:,}")
        self._tasks: dict[str, TaskID] = {}

    def advance(self, run: "Run") -> None:
        name, files = run.source.name, len(run.files)
        if name not in self._tasks:
            discovery = run.source.entry.discovery
            is_counted = discovery.kind == "template" and all(p.range or p.values for p in discovery.params.values())
            total = discovery.count if is_counted and not discovery.detail else None
            self._tasks[name] = self._bars.add_task(name, total=total, detail="")
        self._bars.update(
            self._tasks[name], completed=files, detail=f"{counted(files, 'file')}, {counted(run.engine.records, 'row')}"
        )

    def finish(self, name: str, outcome: "Outcome") -> None:
        if name in self._tasks:
            self._bars.remove_task(self._tasks.pop(name))
        self._done += 1
        self._bars.update(self._overall, completed=self._done, detail=f"{self._done:,} of {self._sources:,}")
        tell(outcome)
        # A held run's diagnosis says it all. A published one may hide a repair, or a field that is now null.
        if not isinstance(outcome, Exception) and outcome.exit_code == 0:
            for event in outcome.drift_events[:_EVENTS_SHOWN]:
                tell(f"  {event.kind} ({event.field}): {event.detail}")
            if (more := len(outcome.drift_events) - _EVENTS_SHOWN) > 0:
                tell(f"  `catalog-crawler show {outcome.run_id}` has {more} more.")

"""Commands that show the fleet's health, and its incidents and alerts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import (
    AsJson,
    Names,
    OptionalName,
    TableLimit,
    print_json,
    print_table,
    row_limit,
    tell,
    time_cell,
    workspace,
)
from catalog_crawler.spec.wording import counted, shortened

if TYPE_CHECKING:
    from catalog_crawler.operations.status import SourceStatus

_SOURCES_SHOWN = 20

alerts = typer.Typer(help="See incidents and undelivered alerts, check now, or send a test.", no_args_is_help=True)


def status(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help=f"Every source, not the {_SOURCES_SHOWN} gravest.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if one is failing, held, stale or frozen.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the fleet's health, and the sources that need attention first."""
    from catalog_crawler.operations import status as operation

    space = workspace()
    for name in names or ():
        space.approved(name)
    sources = operation.sources(space, names or None)
    fleet = operation.fleet(space, sources)
    if as_json:
        print_json(fleet | {"sources": [vars(source) for source in sources]})
    elif not sources:
        tell("No source is approved yet. `catalog-crawler list` shows the entries.")
    else:
        print_table(("", ""), _overall(fleet, has_schedules=any(source.next_slot for source in sources)))
        gravest = sorted(sources, key=lambda source: operation.HEALTHS.index(source.health))
        shown = gravest if everything or names else gravest[:_SOURCES_SHOWN]
        print()
        headers = ("source", "owner", "health", "last good (UTC)", "rows", "next slot", "why")
        print_table(headers, (_row(source, in_full=bool(names)) for source in shown))
        if len(shown) < len(sources):
            tell(f"And {len(sources) - len(shown):,} more, which --all shows.")
    raise typer.Exit(int(check and any(source.health in operation.UNHEALTHY for source in sources)))


def _overall(fleet: dict[str, Any], *, has_schedules: bool) -> Iterator[tuple[str, str]]:
    yield "sources", _tally(fleet["health"])
    yield "last hour", _tally(fleet["runs_last_hour"]) or "no runs"
    alive = Counter(member["kind"] for member in fleet["members"] if member["is_alive"])
    if alive["scheduler"]:
        yield "fleet", ", ".join(counted(alive[kind], kind) for kind in ("scheduler", "node", "worker"))
    elif has_schedules or fleet["queue"]["queued"]:
        yield "fleet", "no scheduler is alive: start `catalog-crawler serve`"
    if down := [member["name"] for member in fleet["members"] if member["kind"] == "node" and not member["is_alive"]]:
        yield "nodes down", ", ".join(down)
    queue = fleet["queue"]
    counts = {"running": queue["running"], "waiting": queue["queued"], "dead": queue["dead_letters"]}
    if load := _tally(counts | {"slots skipped lately": queue["missed_slots"]}):
        yield "queue", load
    if (lateness := queue["lateness_p95_seconds"]) is not None:
        yield "lateness", f"{lateness:.1f} s at the 95th percentile"
    if breakers := fleet["open_breakers"]:
        yield "left alone", ", ".join(f"{b['site']} until {time_cell(b['until'])}" for b in breakers[:_SOURCES_SHOWN])
    if waiting := _tally({f"by {channel}": count for channel, count in fleet["undelivered"].items()}):
        yield "undelivered", f"{waiting}: see `catalog-crawler alerts list`"
    if fleet["watched_at"] or has_schedules:
        yield "watched", time_cell(fleet["watched_at"]) or "never: `serve` or `catalog-crawler alerts check` does it"


def _row(source: "SourceStatus", *, in_full: bool) -> tuple[object, ...]:
    rows = source.last_published and f"{source.last_published['records']:,}"
    why = source.why if in_full else shortened(source.why or "", 120)
    return (
        source.name,
        source.owner,
        source.health,
        time_cell(source.last_good_at),
        rows,
        time_cell(source.next_slot),
        why,
    )


@alerts.command("list")
def list_(
    name: OptionalName = None,
    everything: Annotated[bool, typer.Option("--all", help="Also notices, and incidents that are over.")] = False,
    as_json: AsJson = False,
    limit: TableLimit = None,
) -> None:
    """List open incidents, newest first, and the alerts that are not yet delivered."""
    from catalog_crawler.operations import alerts as operation

    space, most = workspace(), row_limit(limit, in_table=not as_json)
    incidents = operation.incidents(space, name, open_only=not everything, limit=most)
    waiting = [alert for alert in operation.undelivered(space, 2**31) if name in (None, alert.source)][:most]
    if as_json:
        print_json({"incidents": [*map(asdict, incidents)], "undelivered": [*map(asdict, waiting)]})
        return
    if incidents:
        print_table(
            ("incident", "source", "owner", "kind", "since (UTC)", *["closed"] * everything, "diagnosis"),
            (
                (
                    *(i.id, i.source, i.owner, i.kind, time_cell(i.since), *[time_cell(i.closed_at)] * everything),
                    f"{i.diagnosis}\nNext step: {i.next_step}" if name else i.diagnosis,
                )
                for i in incidents
            ),
        )
    else:
        tell("There are no incidents." if everything else "No incident is open.")
    if waiting:
        print()
        print_table(
            ("source", "kind", "event", "owner", "channel", "attempts", "next (UTC)", "error"),
            (
                (a.source, a.kind, a.event, a.owner, a.channel, a.attempts, time_cell(a.next_attempt), a.error)
                for a in waiting
            ),
            "Undelivered",
        )


@alerts.command()
def check(as_json: AsJson = False) -> None:
    """Watch every source once and deliver what waits, as `serve` does. For cron. Exits 1 if an alert is undelivered."""
    from catalog_crawler.operations import alerts as operation

    watched = operation.check(workspace())
    if as_json:
        print_json(asdict(watched))
    found = f"{counted(watched.sources, 'source')}, {counted(watched.open_incidents, 'open incident')}"
    tell(f"{found}. Alerts and events: {watched.delivered:,} delivered, {watched.undelivered:,} waiting.")
    raise typer.Exit(int(watched.undelivered > 0))


@alerts.command("test")
def try_out(
    owner: Annotated[str, typer.Argument(help="As in the entries.", show_default=False)],
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Send a test alert on each of an owner's channels. Exits 1 if one fails."""
    from catalog_crawler.operations import alerts as operation

    trials = operation.send_test(workspace(), owner, by=by)
    if as_json:
        print_json([*map(asdict, trials)])
    for trial in trials:
        tell(
            f"To {trial.owner} by {trial.channel}: "
            + (f"not delivered. {trial.error}" if trial.error else "delivered.")
        )
    raise typer.Exit(int(any(trial.error for trial in trials)))


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)

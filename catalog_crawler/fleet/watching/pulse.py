"""Finds out since when a source's values, and its newest time, have not moved."""

from datetime import datetime, timedelta

import polars as pl

from catalog_crawler.engine.published import reading_published, scan_runs
from catalog_crawler.spec.errors import CatalogCrawlerError, listed
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.overview import Overview, Standing
from catalog_crawler.storage.pulses import Pulse
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

# Of more runs than this within the limit, so many are read, evenly spaced.
MOST_RUNS_READ = 200


def take_pulse(
    workspace: Workspace, version: Version, standing: Standing, limit: timedelta, before: Pulse | None
) -> Pulse:
    """Reads runs from the newest back, until both have moved: two runs, for a source that is alive."""
    source = version.source
    values, time = _watched(source)
    start = stamp(datetime.fromisoformat(standing.good) - limit)
    overview = Overview(workspace.ledger.database)
    runs = overview.published_back_to(source.name, version.schema_ref, start) if values or time else []
    fresh = [run for run in runs if before is None or run[1] > before.seen_at]
    chosen = dict.fromkeys([*fresh[:: len(fresh) // MOST_RUNS_READ + 1], *fresh[-1:]])
    newest: list[str | None] = [None, None]
    since, is_still = [standing.good] * 2, [True, True]
    for number, (run_id, collected_at) in enumerate(chosen):
        reading = _read(workspace, source, run_id, values, time)
        newest = newest if number else reading
        is_still = [
            was and now is not None and now == first for was, now, first in zip(is_still, reading, newest, strict=True)
        ]
        since = [collected_at if still else moment for still, moment in zip(is_still, since, strict=True)]
        if not any(is_still):
            break
    if before:
        earlier = [(before.values_digest, before.values_since), (before.newest_time, before.time_since)]
        for which, (was, moment) in enumerate(earlier):
            if was is not None and is_still[which] and (not chosen or was == newest[which]):
                newest[which], since[which] = was, moment
    return Pulse(source.name, version.number, standing.published, newest[0], since[0], newest[1], since[1])


def _watched(source: Source) -> tuple[list[str], str | None]:
    """By default only what looks like a live feed is watched: a list of ports may well stay as it is."""
    entry, kinds = source.entry, {field.name: field.data_type.kind for field in source.contract.fields}
    limits, times = entry.monitors, [name for name, kind in kinds.items() if kind == "timestamp"]
    if unknown := [name for name in (*limits.frozen_fields, limits.time_field) if name and name not in kinds]:
        raise CatalogCrawlerError(f"monitors names {listed(unknown)}, which the contract lacks. Correct the entry.")
    if not (times or entry.is_series or limits.frozen_after or limits.frozen_fields or limits.time_field):
        return [], None
    times += [name for name, kind in kinds.items() if kind == "date" and entry.is_series]
    values = limits.frozen_fields or [name for name, kind in kinds.items() if kind not in ("timestamp", "date")]
    return values, limits.time_field or next(iter(times), None)


def _read(workspace: Workspace, source: Source, run_id: str, values: list[str], time: str | None) -> list[str | None]:
    """A digest of the distinct values and of the newest ones, and the newest time."""
    figures = {"all": pl.struct(values).hash().unique().sum()} if values else {}
    if time:
        figures["time"] = pl.col(time).max()
    if values and time:
        is_newest = pl.col(time) == pl.col(time).max()
        figures["newest"] = pl.struct(values).filter(is_newest).hash().unique().sum()
    with reading_published():
        scan = scan_runs(workspace, workspace.ledger.runs.matching(run_id), source.contract)
        found = scan.select(**figures).collect().row(0, named=True)
    newest = found.get("time")
    return [
        f"{found['all']} {found.get('newest', '')}" if values else None,
        stamp(newest) if isinstance(newest, datetime) else None if newest is None else str(newest),
    ]

"""Where a source stands in time: the periods that are due, and its high-water mark."""

import logging
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, takewhile

import polars as pl

from catalog_crawler.engine.published import contract_of, reading_published, scan_runs
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.base import parse_duration, parse_zone
from catalog_crawler.spec.discovery_base import MAX_REQUESTS
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.periods import Calendar, parse_span
from catalog_crawler.spec.placeholders import Period, Value
from catalog_crawler.storage.raw import RawFile

logger = logging.getLogger(__name__)


def calendar_of(entry: Entry) -> Calendar:
    if entry.calendar is None or not entry.is_incremental:
        advice = "Give its discovery a parameter such as {date: {period: day}}, and leave it incremental."
        raise InvalidRequest(f"{entry.name} is not a series of periods, so it has no windows. {advice}")
    return entry.calendar


def periods_in(calendar: Calendar, window: str, most: int = MAX_REQUESTS) -> list[Period]:
    periods = list(islice(calendar.within(window), most + 1))
    if len(periods) > most:
        raise InvalidRequest(f"The window {window} has more than {most:,} periods, which is the limit. Split it.")
    return periods


def released_in(entry: Entry, window: str, now: datetime) -> list[Period]:
    calendar = calendar_of(entry)
    if not (periods := periods_in(calendar, window)):
        raise InvalidRequest(f"{entry.name} has no period in {window}. Check it against since and weekdays.")
    if not (released := [period for period in periods if calendar.released_at(period) <= now]):
        moment = calendar.released_at(periods[0]).astimezone(calendar.zone)
        raise InvalidRequest(f"{periods[0].label} is under embargo until {moment:%Y-%m-%d %H:%M %Z}. Ask again then.")
    return released


def periods_due(run: Run, parameter: Parameter, recording: list[RawFile] | None) -> list[Period]:
    entry, now = run.source.entry, datetime.fromisoformat(run.record.collected_at)
    calendar = entry.calendar
    assert calendar is not None and isinstance(parameter.look_back, int)
    if recording is not None:
        labels = dict.fromkeys(file.period for file in recording if file.period)
        return [period for label in labels for period in islice(calendar.within(label), 1)]
    if window := run.record.window:
        released = released_in(entry, window, now)
        if held_back := len(periods_in(calendar, window)) - len(released):
            logger.warning("%d periods after %s are under embargo, and are left out.", held_back, released[-1].label)
        return released
    newest_first = calendar.released(now)
    due = list(islice(newest_first, min(parameter.look_back, MAX_REQUESTS) + 1))
    if entry.is_incremental and (last := run.workspace.ledger.items.last_scheduled_period(entry.name)):
        # The last one may have grown since, so it is asked for again; those that a backfill brought are not.
        present = run.workspace.ledger.items.periods(entry.name, first=last)
        missed = takewhile(lambda period: period.label >= last, newest_first)
        due += islice((p for p in missed if p.label == last or p.label not in present), MAX_REQUESTS)
    return due[::-1]


def high_water_mark(run: Run, parameter: Parameter, recorded: str | None) -> Value:
    assert parameter.high_water and parameter.start is not None
    zone = parse_zone(parameter.tz or run.source.entry.timezone or "UTC")
    kind = next(field.type for field in run.source.fields if field.name == parameter.high_water)
    greatest = None if recorded else _greatest_published(run, parameter.high_water)
    if kind == "int":
        return int(recorded or parameter.start) if greatest is None else int(str(greatest)) - int(parameter.look_back)
    if isinstance(greatest, date):
        mark = greatest if isinstance(greatest, datetime) else datetime.combine(greatest, time(), zone)
        mark -= parse_duration(str(parameter.look_back)) if parameter.look_back else timedelta()
    else:
        mark = parse_span(recorded or parameter.start)[0]
    mark = mark.astimezone(zone) if mark.tzinfo else mark.replace(tzinfo=zone)
    return Period(mark, mark, has_clock=kind == "timestamp")


def _greatest_published(run: Run, field: str) -> object:
    workspace, source = run.workspace, run.source
    last = workspace.ledger.runs.last_published(source.name, schema_ref=source.contract.ref, with_rows=True)
    if last is None:
        return None
    with reading_published():
        rows = scan_runs(workspace, [last], contract_of(workspace, last.schema_ref))
        greatest = rows.select(pl.col(field).max()).collect().item()
    # A row that is dated in the future must not carry the mark past rows that are yet to come.
    collected = datetime.fromisoformat(last.collected_at).astimezone(UTC)
    if isinstance(greatest, date):
        return min(greatest, collected if isinstance(greatest, datetime) else collected.date())
    return greatest

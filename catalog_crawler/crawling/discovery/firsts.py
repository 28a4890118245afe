"""The requests that an entry itself names: one for each combination of its parameters."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod

import polars as pl

from catalog_crawler.crawling.discovery.hooked import after_hooks
from catalog_crawler.crawling.discovery.timeline import high_water_mark, periods_due
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.engine.run import Run
from catalog_crawler.reading.table import as_text
from catalog_crawler.spec.discovery_base import MAX_REQUESTS, Selection
from catalog_crawler.spec.errors import FetchFailed, Held, quoted, suggest
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.placeholders import Value
from catalog_crawler.storage.raw import RawFile


def first_requests(run: Run, recording: list[RawFile] | None) -> Iterable[Ask]:
    entry, asks = run.source.entry, _combinations(run, recording)
    # Otherwise these only lead to what is to be discovered.
    are_the_data = not (isinstance(entry.discovery, Selection) or entry.discovery.detail or entry.flow)
    return after_hooks(run, asks) if are_the_data else asks


def _combinations(run: Run, recording: list[RawFile] | None) -> Iterator[Ask]:
    params = run.source.entry.discovery.params
    # Parameters from one source move together, row by row.
    choices: dict[str, list[dict[str, Value]]] = {}
    for name, parameter in params.items():
        if not parameter.source:
            choices[name] = [{name: value} for value in _values(run, name, parameter, recording)]
        elif f"source {parameter.source}" not in choices:
            choices[f"source {parameter.source}"] = _rows_of(run, parameter.source)
    if (count := prod(map(len, choices.values()))) > MAX_REQUESTS:
        advice = "Collect earlier periods with backfill, or split the entry."
        raise FetchFailed(f"The parameters make {count:,} requests; the limit is {MAX_REQUESTS:,}. {advice}")
    collected = {name for name, parameter in params.items() if parameter.source or parameter.default is not None}
    for parts in product(*choices.values()):
        yield Ask.of(run.source.entry.transport, {name: v for part in parts for name, v in part.items()}, collected)


def _values(run: Run, name: str, parameter: Parameter, recording: list[RawFile] | None) -> Sequence[Value]:
    if parameter.range:
        return range(parameter.range[0], parameter.range[1] + 1, parameter.step)
    if parameter.default is not None:
        return [run.record.arguments[name]]
    if parameter.period:
        return periods_due(run, parameter, recording)
    if parameter.high_water:
        return [high_water_mark(run, parameter, recording[0].values.get(name) if recording else None)]
    return list(dict.fromkeys(parameter.values))


def _rows_of(run: Run, source: str) -> list[dict[str, Value]]:
    rows = run.lookups(source, None)
    fields = {name: p.field or name for name, p in run.source.entry.discovery.params.items() if p.source == source}
    for name, field in fields.items():
        if field not in rows.columns:
            raise Held(f"The parameter {name} needs the field {field} of {source}. {suggest(field, rows.columns)}")
    columns = {name: rows[f] if rows[f].dtype.is_integer() else as_text(rows[f]) for name, f in fields.items()}
    chosen = pl.DataFrame(columns).drop_nulls().unique(maintain_order=True).to_dicts()
    if not chosen and not run.source.entry.checks.allow_empty:
        raise Held(f"The latest run of {source} has no row with {', '.join(fields.values())}. Check that source.")
    if steps := [value for row in chosen for value in row.values() if value in (".", "..")]:
        raise Held(f"{source} has the value {quoted(steps[0])}, which would lead to another address. Filter it out.")
    return chosen

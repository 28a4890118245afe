"""OpenLineage events, which go through the outbox as alerts do."""

from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID, uuid5

from catalog_crawler.fleet.watching.verdicts import inert
from catalog_crawler.reading.plan import Plan, time_columns
from catalog_crawler.spec.extract import Column, Constant, SqlExpression
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.sql import parse_sql
from catalog_crawler.spec.steps import Join
from catalog_crawler.storage.database import Database
from catalog_crawler.storage.outbox import LINEAGE, Outbox
from catalog_crawler.storage.runs import RunRecord, State

PRODUCER = "urn:catalog-crawler"
_SPEC = "https://openlineage.io/spec"
_ENDINGS = {
    **dict.fromkeys((State.PUBLISHED, State.UNCHANGED, State.SUPERSEDED), "COMPLETE"),
    **dict.fromkeys((State.FAILED, State.QUARANTINED), "FAIL"),
}
_CUT_SHORT = ("The process ended before", "worker was killed", "stopped before its end", "stopped the run before")

Dataset = dict[str, Any]


def announce(database: Database, namespace: str, record: RunRecord, source: Callable[[], Source]) -> None:
    """The events that the run has had so far, each once, however many attempts and processes there are."""
    # A held run has had its FAIL, and a run ends only once.
    run_id = str(uuid5(UUID(record.run_id), "released")) if record.decision == "released" else record.run_id
    outbox, topic = Outbox(database), f"run:{run_id}"
    if not outbox.events_of(topic) - {"START"}:
        outbox.post_once(topic, LINEAGE, dict(_events(namespace, run_id, record, source())))


def _events(namespace: str, run_id: str, record: RunRecord, source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    upstream = [{"namespace": namespace, "name": name} for name in dict(source.entry.upstream)]
    start = {
        "eventType": "START",
        "eventTime": record.started_at,
        "producer": PRODUCER,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": run_id},
        "job": {"namespace": namespace, "name": source.name},
        "inputs": [_origin(source), *upstream],
        "outputs": [],
    }
    yield "START", start
    if (ending := _ENDINGS.get(record.state)) is None:
        return
    end = start | {"eventTime": record.finished_at}
    if ending == "COMPLETE":
        end["outputs"] = [_output(namespace, record, output) for output in source.published.values()]
    else:
        ending = "ABORT" if any(words in (record.diagnosis or "") for words in _CUT_SHORT) else ending
        error = {"message": inert(record.diagnosis or ""), "programmingLanguage": "python"}
        end["run"] = {"runId": run_id, "facets": {"errorMessage": _facet("1-0-1", "ErrorMessageRunFacet", **error)}}
    yield ending, end | {"eventType": ending}


def _origin(source: Source) -> Dataset:
    """Without the query, which may hold a key. Not parsed as a URL, since it may have placeholders anywhere."""
    scheme, _, rest = source.entry.transport.address.partition("?")[0].partition("://")
    host, _, path = rest.partition("/")
    return {"namespace": f"{scheme}://{host.rpartition('@')[2]}", "name": f"/{path}"}


def _output(namespace: str, record: RunRecord, output: Source) -> Dataset:
    own, plan = record.of(output.artifact), Plan(output)
    fields = [
        {"name": field.name, "type": field.type} | ({"description": field.description} if field.description else {})
        for field in output.contract.fields
    ]
    columns = {}
    for field in output.fields:
        found = own.provenance.get(field.name, {}) if own else {}
        is_repaired = "repair" in found
        inputs = [(None, found["selector"])] if is_repaired else [*_field_inputs(plan, field.name)]
        inputs += [pair for name in time_columns(field).values() for pair in _column_inputs(plan, name, {field.name})]
        columns[field.name] = {
            "inputFields": [
                ({"namespace": namespace, "name": joined} if joined else _origin(output)) | {"field": name}
                for joined, name in dict.fromkeys(inputs)
            ]
        }
    statistics = _facet("1-0-2", "OutputStatisticsOutputDatasetFacet", rowCount=own.records if own else 0)
    return {
        "namespace": namespace,
        "name": output.name if output.artifact == MAIN else f"{output.name}.{output.artifact}",
        "facets": {
            "schema": _facet("1-1-1", "SchemaDatasetFacet", fields=fields),
            "columnLineage": _facet("1-2-0", "ColumnLineageDatasetFacet", fields=columns),
        },
        "outputFacets": {"outputStatistics": statistics},
    }


def _field_inputs(plan: Plan, name: str, passed: set[str] | None = None) -> Iterator[tuple[str | None, str]]:
    """The publisher's columns or selectors, or a joined source's fields, that a field's values come from."""
    extract, passed = plan.extracts[name], {name, *(passed or ())}
    if isinstance(extract, SqlExpression):
        for column in parse_sql(extract.expression).columns:
            yield from _column_inputs(plan, column, passed)
    elif isinstance(extract, Column) and extract.column:
        yield from _column_inputs(plan, extract.column, passed)
    elif not isinstance(extract, Constant):
        yield None, extract.describe() or extract.strategy


def _column_inputs(plan: Plan, column: str, passed: set[str]) -> Iterator[tuple[str | None, str]]:
    step = next((step for step in reversed(plan.source.entry.steps) if column in step.makes), None)
    if isinstance(step, Join) and step.source:
        yield step.source, column
    elif step is None and column in plan.extracts and column not in passed:
        yield from _field_inputs(plan, column, passed)
    else:
        yield from ((None, name) for name in (step.reads if step else None) or [column])


def _facet(version: str, name: str, **content: Any) -> dict[str, Any]:
    return {"_producer": PRODUCER, "_schemaURL": f"{_SPEC}/facets/{version}/{name}.json#/$defs/{name}", **content}

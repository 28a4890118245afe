"""A close look at runs: their rows and rejects a page at a time, their raw files, and the origin of one value."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, islice
from typing import Any

import polars as pl

from catalog_crawler.engine.dry_run import Preview, dry_run
from catalog_crawler.engine.engine import History
from catalog_crawler.engine.excerpts import excerpt
from catalog_crawler.engine.memory import recall
from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.engine.published import LINEAGE, LatestRuns, reading_published
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.healing.healer import Memory
from catalog_crawler.llm.door import Door
from catalog_crawler.operations.consume import scan
from catalog_crawler.operations.history import find_run, runs
from catalog_crawler.spec.artifact_rules import declared
from catalog_crawler.spec.errors import InvalidRequest, quoted, suggest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

# Of raw files that are read again while somebody waits.
MOST_REREAD_BYTES = 20_000_000


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    unit: str | None


@dataclass(frozen=True)
class Rows:
    columns: list[Column]
    rows: list[dict[str, Any]]
    offset: int
    total: int
    # False for a held run, whose first raw files are read again.
    is_published: bool
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Origin:
    source: str
    run_id: str
    artifact: str
    field: str
    record: dict[str, Any]
    # Strategy, selector, rung, confidence and evidence.
    provenance: dict[str, Any]
    confidence: float | None
    file: str
    member: str | None
    position: int | None
    url: str
    fetched_at: str
    sha256: str
    is_page: bool
    excerpt: str | None
    version: int
    approved_by: str


@dataclass(frozen=True)
class Point:
    run_id: str
    state: str
    at: str
    rows: int
    rejected: int
    seconds: float | None
    # The share of the rows in which each field has a value. Empty unless the run published some.
    fill: dict[str, float]


def trend(workspace: Workspace, name: str, limit: int = 60) -> list[Point]:
    """The latest collections that have ended, oldest first."""
    ended = [run for run in runs(workspace, name, limit) if run.finished_at and not run.accepted_from]
    return [_point(run) for run in reversed(ended) if run.state != State.QUEUED]


def rows_of(workspace: Workspace, run_id: str, artifact: str = MAIN, offset: int = 0, limit: int = 25) -> Rows:
    run = find_run(workspace, run_id)
    source = source_of(workspace, run, artifact)
    if run.state == State.QUARANTINED:
        files = data_files(workspace, run, artifact)
        sizes = accumulate(file.size for file in files)
        first = [file for file, size in zip(files, sizes, strict=True) if size <= MOST_REREAD_BYTES]
        for file in first:
            file.verify()
        whole = source_of(workspace, run, None)
        found = read_again(workspace, whole, first, artifact, run.arguments).rows if first else pl.DataFrame()
        notes = [f"Read from the first {len(first):,} of {len(files):,} files."] if len(first) < len(files) else []
        return Rows(columns_of(source), [*plain_rows(found.slice(offset, limit))], offset, len(found), False, notes)
    published = scan(run.source, artifact=artifact, run_id=run.run_id, home=workspace)
    with reading_published():
        total, page = published.select(pl.len()).collect().item(), published.slice(offset, limit).collect()
    return Rows(columns_of(source), [*plain_rows(page)], offset, total, True)


def rejects_of(workspace: Workspace, run_id: str, offset: int = 0, limit: int = 25) -> list[dict[str, Any]]:
    path = workspace.folders(find_run(workspace, run_id)).rejected
    if not path.is_file():
        return []
    with path.open(encoding="utf-8") as lines:
        # A kill may have cut the last line short.
        return [json.loads(line) for line in islice(lines, offset, offset + limit) if line.endswith("\n")]


def origin_of(workspace: Workspace, run_id: str, row: int, name: str, artifact: str = MAIN) -> Origin:
    """`row` counts the run's published rows from 0."""
    published = scan(find_run(workspace, run_id).source, artifact=artifact, run_id=run_id, lineage=True, home=workspace)
    with reading_published():
        found = next(plain_rows(published.slice(row, 1).collect()), None)
    if found is None:
        raise InvalidRequest(f"Run {run_id} has no row {row}. Rows count from 0.")
    record = {key: value for key, value in found.items() if key not in LINEAGE}
    if name not in record:
        raise InvalidRequest(f"The run has no field {quoted(name)}. {suggest(name, record)}")
    run = find_run(workspace, found["_run_id"])
    version, source = workspace.ledger.versions.numbered(run.source, run.version), source_of(workspace, run, artifact)
    assert version is not None
    file = raw_file(workspace, run.run_id, found["_raw_file"])
    return Origin(
        source=run.source,
        run_id=run.run_id,
        artifact=artifact,
        field=name,
        record=record,
        provenance=run.by_artifact()[artifact].provenance.get(name, {}),
        confidence=found["_confidence"],
        file=file.path.name,
        member=found["_member"],
        position=found["_position"],
        url=file.final_url,
        fetched_at=file.fetched_at,
        sha256=file.sha256,
        is_page=source.entry.container.kind == "html" and not found["_member"],
        excerpt=excerpt(file, source, found, record),
        version=version.number,
        approved_by=version.approved_by,
    )


def raw_file(workspace: Workspace, run_id: str, name: str) -> RawFile:
    """On this machine, and as it was fetched."""
    run = find_run(workspace, run_id)
    file = next((file for file in workspace.folders(run).raw.listed() if file.path.name == name), None)
    if file is None:
        raise InvalidRequest(f"Run {run.run_id} has no raw file {quoted(name)}. Retention may have removed it.")
    file.verify()
    return file


def data_files(workspace: Workspace, run: RunRecord, artifact: str = MAIN) -> list[RawFile]:
    """At least one. Their bodies may not be on this machine until they are verified."""
    files = [file for file in workspace.folders(run).raw.listed() if file.is_data]
    if not (files := [file for file in files if not file.node or artifact in file.artifacts]):
        raise InvalidRequest(f"Run {run.run_id} has no raw files. Retention may have removed them.")
    return files


def source_of(workspace: Workspace, run: RunRecord, artifact: str | None) -> Source:
    """As it was approved for that run."""
    version = workspace.ledger.versions.numbered(run.source, run.version)
    assert version is not None
    return version.source if artifact is None else version.source.output(artifact)


def columns_of(source: Source) -> list[Column]:
    return [Column(field.name, field.type, field.unit) for field in source.contract.fields]


def read_again(
    workspace: Workspace,
    source: Source,
    files: Sequence[RawFile],
    artifact: str = MAIN,
    arguments: dict[str, str] | None = None,
) -> Preview:
    """With the repairs that a run would use. No model is called, and nothing is stored."""
    policy = workspace.ledger.versions.policy(None, SYSTEM)

    def memory_of(output: Source) -> Memory:
        return recall(
            workspace.ledger, output, policy, Door(workspace.ledger, policy, source.name, None, read_only=True)
        )

    values = declared(source.entry) | (arguments or {})
    return dry_run(Outputs(source, LatestRuns(workspace, source), History(), memory_of, values), artifact, list(files))


def _point(run: RunRecord) -> Point:
    began, ended = (datetime.fromisoformat(moment or "") for moment in (run.started_at, run.finished_at))
    # A released run ended when a person said so.
    seconds = None if run.decision == "released" else round((ended - began).total_seconds(), 3)
    counted = {name: proof["filled"] for name, proof in run.provenance.items() if "filled" in proof and run.records}
    fill = {name: round(min(1, filled / run.records), 4) for name, filled in counted.items()}
    return Point(run.run_id, run.state, run.collected_at, run.records, run.quarantined, seconds, fill)

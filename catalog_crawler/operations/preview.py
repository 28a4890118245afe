"""What an entry makes of some bytes, with nothing stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from catalog_crawler.engine.engine import Engine, History
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.engine.memory import recall
from catalog_crawler.engine.published import LatestRuns
from catalog_crawler.engine.run import StandIns
from catalog_crawler.healing.healer import Memory
from catalog_crawler.llm.door import Door
from catalog_crawler.operations.history import find_run
from catalog_crawler.reading.table import POSITION, for_people
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, InvalidRequest
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import Event, RunRecord, State
from catalog_crawler.storage.workspace import Workspace


@dataclass
class Preview:
    rows: pl.DataFrame
    rejects: list[pl.DataFrame] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # Why a run would be held.
    objections: list[str] = field(default_factory=list)


def preview(
    workspace: Workspace,
    name: str,
    inputs: Sequence[Path] = (),
    run_id: str | None = None,
    step: int | None = None,
    params: Mapping[str, str] | None = None,
) -> Preview:
    """Reads with the entry as it stands on disk: local files, a run's raw files, or what the approved one fetches."""
    source = workspace.draft(name).source if workspace.has_entry(name) else workspace.approved(name).source
    if step is not None and not 0 <= step <= len(source.entry.steps):
        raise InvalidRequest(f"--step goes from 0, the container's table, to {len(source.entry.steps)} for {name}.")
    with _files(workspace, source, inputs, run_id, dict(params or {})) as files:
        lookups = LatestRuns(workspace, source)
        memory = _memory(workspace, source, with_repairs=run_id is not None)
        if step is None:
            return _rows(Engine(source, lookups, History(), memory), files)
        extraction = Extraction(source, lookups, memory)
        frames = [frame for file in files for frame in extraction.reshaped(file, step)] + [*extraction.remainder(step)]
        shown = [for_people(frame).with_columns(_position=frame[POSITION]) for frame in frames]
        return Preview(pl.concat(shown, how="diagonal") if shown else pl.DataFrame(), extraction.take_rejects())


def _memory(workspace: Workspace, source: Source, *, with_repairs: bool) -> Memory:
    """A run's files are read as the run read them; any others by the entry alone. No model is ever called."""
    if not workspace.has_ledger:
        return Memory()
    policy = workspace.ledger.versions.policy(None, SYSTEM)
    door = Door(workspace.ledger, policy, source.name, None, read_only=True)
    return recall(workspace.ledger, source, policy, door) if with_repairs else Memory(door=door)


def _rows(engine: Engine, files: list[RawFile]) -> Preview:
    names = [spec.name for spec in engine.source.fields]
    frames, rejects, stopped = [], [], []
    try:
        for batch in engine.process(files):
            assert batch.rows is not None
            frames.append(batch.rows.select(names))
            rejects += batch.rejects
    except Held as refusal:
        stopped.append(str(refusal))
    findings = engine.findings(complete=not stopped)
    objections = list(dict.fromkeys(stopped + findings.objections))
    return Preview(pl.concat(frames) if frames else pl.DataFrame(), rejects, findings.events, objections)


@contextmanager
def _files(
    workspace: Workspace, source: Source, inputs: Sequence[Path], run_id: str | None, values: dict[str, str | None]
) -> Iterator[list[RawFile]]:
    if inputs and run_id:
        raise InvalidRequest("Give either --input or --run.")
    if missing := [path for path in inputs if not path.is_file()]:
        raise InvalidRequest(f"{missing[0]} is not a file. Check --input.")
    if inputs:
        yield [replace(RawFile.local(path, source.entry.transport.address), values=values) for path in inputs]
    elif run_id:
        record = find_run(workspace, run_id, source.name)
        yield _data_files(workspace, find_run(workspace, record.same_as) if record.same_as else record)
    else:
        with _fetched(workspace, source.name) as files:
            yield files


@contextmanager
def _fetched(workspace: Workspace, name: str) -> Iterator[list[RawFile]]:
    from catalog_crawler.crawling.assignment import Assignment, Commons
    from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
    from catalog_crawler.operations.collect import scratch_workspace

    version, outcomes = workspace.approved(name), list[Outcome]()
    with scratch_workspace(version.source) as scratch:
        # The policy and the hosts' budgets are the real workspace's; only the run is thrown away.
        commons = Commons(workspace)
        commons.workspace = scratch
        assignment = Assignment(
            version, commons, stand_ins=StandIns(LatestRuns(workspace, version.source), Door.replaying({}))
        )
        crawl_all([assignment], crawl_settings({}), lambda _, outcome: outcomes.append(outcome))
        (outcome,) = outcomes
        if isinstance(outcome, CatalogCrawlerError):
            raise outcome
        if outcome.state == State.FAILED:
            raise CatalogCrawlerError(outcome.diagnosis)
        yield _data_files(scratch, outcome)


def _data_files(workspace: Workspace, record: RunRecord) -> list[RawFile]:
    files = [file for file in workspace.folders(record).raw.files() if file.is_data]
    if not files:
        raise InvalidRequest(f"Run {record.run_id} has no raw files. Choose another, or use --input.")
    return files

"""What an entry makes of some bytes, with nothing stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from catalog_crawler.engine.dry_run import Preview as Preview
from catalog_crawler.engine.dry_run import dry_run
from catalog_crawler.engine.engine import History
from catalog_crawler.engine.memory import recall
from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.engine.published import LatestRuns
from catalog_crawler.engine.run import StandIns
from catalog_crawler.healing.healer import Memory
from catalog_crawler.llm.door import Door
from catalog_crawler.operations.history import find_run
from catalog_crawler.reading.table import POSITION, for_people
from catalog_crawler.spec.artifact_rules import declared
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace


def preview(
    workspace: Workspace,
    name: str,
    inputs: Sequence[Path] = (),
    run_id: str | None = None,
    step: int | None = None,
    params: Mapping[str, str] | None = None,
    artifact: str = MAIN,
) -> Preview:
    """Reads with the entry as it stands on disk: local files, a run's raw files, or what the approved one fetches."""
    source = workspace.draft(name).source if workspace.has_entry(name) else workspace.approved(name).source
    steps = len(source.output(artifact).entry.steps)
    if step is not None and not 0 <= step <= steps:
        raise InvalidRequest(f"--step goes from 0, the container's table, to {steps} for {name}.")
    arguments = declared(source.entry)
    arguments |= {key: value for key, value in (params or {}).items() if key in arguments and inputs}
    with _files(workspace, source, inputs, run_id, {**arguments, **(params or {})}) as files:
        arguments |= find_run(workspace, run_id).arguments if run_id else {}
        if inputs and source.entry.flow:
            files = [replace(file, artifacts=[artifact]) for file in files]
        memory_of = partial(_memory, workspace, with_repairs=run_id is not None)
        outputs = Outputs(source, LatestRuns(workspace, source), History(), memory_of, arguments)
        if step is None:
            return dry_run(outputs, artifact, files)
        extraction, files = outputs.engines[artifact].extraction, [f for f in files if outputs.reads(artifact, f)]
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

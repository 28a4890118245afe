"""What an entry makes of some bytes, with nothing stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import polars as pl

from catalog_crawler.authoring.drafting.trial import sample_file, with_its_date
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

if TYPE_CHECKING:
    from catalog_crawler.operations.drafts import Sample


def preview(
    workspace: Workspace,
    name: str,
    inputs: Sequence[Path] = (),
    run_id: str | None = None,
    step: int | None = None,
    params: Mapping[str, str] | None = None,
    artifact: str = MAIN,
) -> Preview:
    """Reads with the entry as it stands on disk: local files, a run's raw files, or what the approved one fetches.

    A draft that waits for approval sends no request, and reads the sample that it was made from.
    """
    source, sample = _subject(workspace, name, wants_sample=not inputs and not run_id)
    steps = len(source.output(artifact).entry.steps)
    if step is not None and not 0 <= step <= steps:
        raise InvalidRequest(f"--step goes from 0, the container's table, to {steps} for {name}.")
    arguments = declared(source.entry)
    arguments |= {key: value for key, value in (params or {}).items() if key in arguments and inputs}
    values: dict[str, str | None] = {**arguments, **(params or {})}
    with _saved(source, sample) if sample else _files(workspace, source, inputs, run_id, values) as files:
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


def _subject(workspace: Workspace, name: str, *, wants_sample: bool) -> "tuple[Source, Sample | None]":
    is_approved = workspace.has_ledger and workspace.ledger.versions.current(name) is not None
    if is_approved or not workspace.has_ledger or (workspace.has_entry(name) and not wants_sample):
        return workspace.draft(name).source if workspace.has_entry(name) else workspace.approved(name).source, None
    from catalog_crawler.operations import drafts

    if not workspace.has_entry(name) and not any(name in (one.name, one.id) for one in drafts.waiting(workspace)):
        return workspace.approved(name).source, None
    proposal = drafts.find(workspace, name)
    source = drafts.parsed(workspace, proposal.entry_text, proposal.contracts).source
    sample = drafts.sample_of(workspace, proposal) if wants_sample else None
    if wants_sample and sample is None:
        advice = f"Give a file with --input, or run `catalog-crawler approve {name} --by YOUR_NAME`."
        raise InvalidRequest(f"{name} is not approved, and has no saved sample. {advice}")
    return source, sample


@contextmanager
def _saved(source: Source, sample: "Sample") -> Iterator[list[RawFile]]:
    url = sample.url or source.entry.transport.address
    with TemporaryDirectory(prefix="catalog-crawler-") as folder:
        file = sample_file(Path(folder), sample.content, sample.file_name, url, sample.content_type)
        yield [with_its_date(file)]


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

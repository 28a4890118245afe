"""Fixtures: a run's responses with its rows, replayed offline through the real spider."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
from catalog_crawler.engine.published import contract_of, scan_runs, with_accepted
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.engine.run import StandIns
from catalog_crawler.llm.door import Door
from catalog_crawler.operations.collect import scratch_workspace
from catalog_crawler.operations.consume import scan
from catalog_crawler.operations.formats import write_rows
from catalog_crawler.operations.history import find_run, require_source
from catalog_crawler.spec.artifact_rules import arguments_for, declared
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, InvalidRequest
from catalog_crawler.spec.names import MAIN, qualified
from catalog_crawler.storage.raw import RawFolder
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

EXPECTED = "expected.jsonl"
_EXAMPLES_PER_FIELD = 3


@dataclass
class Replay:
    source: str
    rows: int = 0
    # What went wrong with the run as a whole, and with each field.
    faults: list[str] = field(default_factory=list)
    differences: dict[str, list[str]] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not self.faults and not self.differences


def folder_of(workspace: Workspace, name: str) -> Path:
    return workspace.home / "catalog" / "fixtures" / name


def add_fixture(workspace: Workspace, name: str, run_id: str | None = None) -> Path:
    """Saves a published run, by default the latest, in place of any earlier fixture."""
    require_source(workspace, name)
    workspace.approved(name)
    run = find_run(workspace, run_id, name) if run_id else workspace.ledger.runs.last_published(name)
    run = find_run(workspace, run.same_as) if run and run.same_as else run
    if run is None or run.state != State.PUBLISHED:
        raise InvalidRequest(f"A fixture is made from a published run. Run `catalog-crawler run {name}` first.")
    raw, folder = workspace.folders(run).raw, folder_of(workspace, name)
    if not raw.manifest()["complete"]:
        raise InvalidRequest(f"The raw files of run {run.run_id} are gone. Run `catalog-crawler run {name}` anew.")
    draft = folder.with_name(f".{name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    files = []
    for file in raw.files():
        file.verify()
        files.append(replace(file, path=shutil.copyfile(file.path, draft / file.path.name)))
    answers = {key: answer for key, answer in raw.manifest().get("answers", {}).items() if key.startswith("extraction")}
    about = {key: value for key, value in (("answers", answers), ("arguments", run.arguments)) if value}
    RawFolder(draft).seal(files, complete=True, source=name, **about)
    for other, pinned, joined_id in raw.manifest()["joined"]:
        joined = find_run(workspace, joined_id)
        seen = [own for own in with_accepted(workspace, [joined]) if own is joined or own.started_at < run.started_at]
        rows = scan_runs(workspace, seen, contract_of(workspace, joined.schema_ref))
        rows.sink_parquet(_joined_file(draft, other, pinned))
    for artifact in (artifact for artifact, own in run.by_artifact().items() if own.schema_ref):
        with _expected_file(draft, artifact).open("wb") as expected:
            write_rows(scan(name, artifact=artifact, run_id=run.run_id, home=workspace), "jsonl", expected)
    # Git would otherwise change the bodies' line ends on some machines.
    (draft / ".gitattributes").write_text("* -text\n")
    shutil.rmtree(folder, ignore_errors=True)
    return draft.rename(folder)


def replay(workspace: Workspace, name: str) -> Replay:
    """Runs the entry as it stands on disk, approved or not, in a workspace of its own."""
    folder = folder_of(workspace, name)
    try:
        source = workspace.draft(name).source
        if not (folder / EXPECTED).is_file():
            raise InvalidRequest(f"There is no fixture. Run the source, then `catalog-crawler fixtures add {name}`.")
        expected = {artifact: _expected_rows(_expected_file(folder, artifact)) for artifact in source.published}
        recording, manifest = RawFolder(folder).files(), RawFolder(folder).manifest()
        if manifest.get("first_page_only"):
            from catalog_crawler.authoring.drafting.trial import first_page_of

            source = first_page_of(source)
        given = {key: value for key, value in manifest.get("arguments", {}).items() if key in declared(source.entry)}
        answers, arguments = manifest.get("answers", {}), arguments_for(source.entry, given)
        if lost := [file.path for file in recording if not file.path.is_file()]:
            raise InvalidRequest(f"{lost[0]} is missing. Restore it, or add the fixture again.")
    except CatalogCrawlerError as error:
        return Replay(name, faults=[str(error)])

    def lookups(other: str, pinned: str | None) -> pl.DataFrame:
        if not _joined_file(folder, other, pinned).is_file():
            raise Held(f"The fixture has no rows of {other} to join with. Add it again.")
        return pl.read_parquet(_joined_file(folder, other, pinned), glob=False)

    outcomes: list[Outcome] = []
    with scratch_workspace(source) as scratch:
        stand_ins = StandIns(lookups, Door.replaying(answers))
        assignment = Assignment(scratch.approved(name), Commons(scratch), recording, stand_ins, arguments=arguments)
        crawl_all([assignment], crawl_settings({}), lambda _, outcome: outcomes.append(outcome))
        (outcome,) = outcomes
        if not isinstance(outcome, RunRecord):
            return Replay(name, faults=[str(outcome)])
        if outcome.state != State.PUBLISHED:
            blamed = {
                qualified(e.artifact, e.field): [e.detail] for e in outcome.drift_events if e.kind != "new_column"
            }
            return Replay(name, faults=[f"The run was {outcome.state}: {outcome.diagnosis}"], differences=blamed)
        result = Replay(name)
        result.faults += [
            f"A repair was needed. {e.detail}" for e in outcome.drift_events if e.kind == "selector_repaired"
        ]
        for artifact, wanted in expected.items():
            rows = list(plain_rows(scan(name, artifact=artifact, home=scratch).collect()))
            _compare(result, artifact, outcome.by_artifact()[artifact], rows, wanted)
        for path in sorted(set(folder.glob("expected-*.jsonl")) - {_expected_file(folder, own) for own in expected}):
            result.faults.append(f"{path.name} is of an artifact that is no longer published. Add the fixture again.")
        return result


def _compare(
    result: Replay, artifact: str, run: RunRecord, rows: list[dict[str, Any]], expected: list[dict[str, Any]]
) -> None:
    result.rows += len(rows)
    if len(rows) != len(expected):
        whose = "" if artifact == MAIN else f" of {artifact}"
        result.faults.append(f"{len(rows):,} rows{whose} came out, and {len(expected):,} are expected.")
    for name in dict.fromkeys([*run.provenance, *(expected[0] if expected else ())]):
        if name not in run.provenance or (expected and name not in expected[0]):
            fault = "is not in the contract" if name not in run.provenance else "is not expected"
            result.differences[qualified(artifact, name)] = [fault]
            continue
        pairs = enumerate(zip(rows, expected, strict=False), 1)
        wrong = [(n, row[name], wanted.get(name)) for n, (row, wanted) in pairs if row[name] != wanted.get(name)]
        lines = [f"row {n}: expected {wanted!r}, got {got!r}" for n, got, wanted in wrong[:_EXAMPLES_PER_FIELD]]
        lines += [f"and {len(wrong) - len(lines):,} more rows"] * (len(wrong) > len(lines))
        # A repair would hide that the entry's own selector is broken.
        if (rung := run.provenance[name]["rung"]) != "declared":
            lines.append(f"was found only by a repair ({rung}); correct its selector")
        if lines:
            result.differences[qualified(artifact, name)] = lines


def _expected_file(folder: Path, artifact: str) -> Path:
    return folder / (EXPECTED if artifact == MAIN else f"expected-{artifact}.jsonl")


def _expected_rows(path: Path) -> list[dict[str, Any]]:
    try:
        return [{**json.loads(line)} for line in path.read_bytes().splitlines() if line.strip()]
    except FileNotFoundError:
        raise InvalidRequest(f"{path} is missing. Run the source, and add the fixture again.") from None
    except (ValueError, TypeError) as error:
        raise InvalidRequest(f"{path} is not one JSON object per line: {error}. Mend it, or add it again.") from None


def _joined_file(folder: Path, source: str, pinned: str | None) -> Path:
    return folder / f"joined-{source}{f'-{pinned}' if pinned else ''}.parquet"

"""From a recording to a draft: an entry and its contract that have replayed, and wait for approval."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from catalog_crawler.authoring.alternatives import read_otherwise
from catalog_crawler.authoring.columns import Column, Reading
from catalog_crawler.authoring.downloads import only_its_name, reading_of_file
from catalog_crawler.authoring.generation import Generated, generate
from catalog_crawler.authoring.loading import load_recording
from catalog_crawler.authoring.marks import reading_of
from catalog_crawler.authoring.recording import Event, Recording
from catalog_crawler.authoring.writing import contract_text, entry_text
from catalog_crawler.browser.launch import SETTING, find_browser, require_extra
from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
from catalog_crawler.engine.published import LatestRuns
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.engine.run import StandIns
from catalog_crawler.llm.door import Door
from catalog_crawler.operations import drafts
from catalog_crawler.operations.collect import scratch_workspace
from catalog_crawler.operations.preview import Preview, preview
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, Held, InvalidRequest
from catalog_crawler.spec.flow.steps import Step, steps_of
from catalog_crawler.spec.names import check_source_name
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.workspace import Workspace

MOST_REPLAYS = 8
_ROWS_KEPT = 20
_WHOLE_PAGE = Reading({"kind": "html"}, [Column("text", {"strategy": "css", "selector": "body"}, [], stays_text=True)])


@dataclass(frozen=True)
class Proposal:
    """A draft that has replayed and is not saved yet."""

    name: str
    entry_text: str
    contract_text: str
    # Each with the address that it first came to.
    steps: dict[Step, str]
    rows: pl.DataFrame
    notes: list[str]


class ReplayFailed(FetchFailed):
    def __init__(self, diagnosis: str, step: Step | None) -> None:
        super().__init__(f"The replay failed. {diagnosis}")
        self.step = step


def record(
    workspace: Workspace, name: str, url: str, attach: str | None, on_event: Callable[[Event], None]
) -> Recording:
    _require_ready(workspace, name)
    if not re.match(r"https?://[^\s/]", url):
        raise InvalidRequest("Give the address to start at, with its http:// or https://. For a file, use --from.")
    from catalog_crawler.authoring.capture import capture

    return capture(url, attach, on_event, _browser())


def load(workspace: Workspace, name: str, path: Path, *, download: bool | None = None) -> Recording:
    _require_ready(workspace, name)
    return load_recording(path, download=download)


def keep(workspace: Workspace, name: str, recording: Recording) -> Path:
    """Named by its content, so that no recording replaces another. Its pages may be private, and so is the file."""
    path = workspace.data / "recordings" / f"{name}-{recording.checksum[:12]}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.part")
    part.touch(mode=0o600)
    part.write_bytes(recording.content)
    return part.replace(path)


def missing_secrets(name: str, recording: Recording) -> list[str]:
    """The environment variables that the replay needs and that are not set."""
    return [variable for variable in generate(recording, name).variables if not os.environ.get(variable)]


def propose(workspace: Workspace, name: str, recording: Recording, owner: str, tell: Callable[[str], None]) -> Proposal:
    """Replays the recording's flow as a run would, under the workspace's policy and budgets."""
    for replays_left in reversed(range(MOST_REPLAYS)):
        drafter = _Drafter(workspace, name, owner, recording, tell)
        try:
            return drafter.propose()
        except ReplayFailed as failure:
            step = failure.step
            index = (
                drafter.made.origins.get((step.node, int(step.part[-1])))
                if step and step.part[0] == "actions"
                else None
            )
            if index is None or not replays_left or not (other := read_otherwise(recording, index, str(failure))):
                raise
            recording = other
            tell(f"{step} did not work. Trying its next reading, as {keep(workspace, name, recording)}.")
    raise AssertionError


def submit(workspace: Workspace, proposal: Proposal, by: str) -> list[Path]:
    """Puts it into the approval queue. Returns its files, where the workspace has any."""
    _require_free(workspace, proposal.name)
    steps = [{"step": str(step), "url": url} for step, url in proposal.steps.items()]
    details = {"steps": steps, "preview": list(plain_rows(proposal.rows.head(_ROWS_KEPT)))}
    contracts = {f"{proposal.name}@v1": proposal.contract_text}
    about: dict[str, Any] = {"origin": "recorder", "notes": proposal.notes, "details": details}
    queued = drafts.submit(workspace, proposal.entry_text, contracts, by=by, to_files=True, **about)
    return list(_places(workspace, proposal.name)) if queued.in_files else []


def save(workspace: Workspace, proposal: Proposal) -> list[Path]:
    _require_free(workspace, proposal.name)
    entry, contract = _places(workspace, proposal.name)
    for path, text in ((contract, proposal.contract_text), (entry, proposal.entry_text)):
        path.parent.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    return [entry, contract]


def _places(workspace: Workspace, name: str) -> tuple[Path, Path]:
    return workspace.home / f"catalog/{name}.yaml", workspace.home / f"schemas/{name}@v1.yaml"


def _require_ready(workspace: Workspace, name: str) -> None:
    """Before a person spends time on a recording."""
    try:
        check_source_name(name)
    except ValueError as error:
        raise InvalidRequest(f"--name: {error}") from None
    _require_free(workspace, name)
    drafts.require_free(workspace, name, "")
    workspace.policy()
    _browser()


def _browser() -> str:
    require_extra()
    return find_browser(crawl_settings({}).get(SETTING))


def _require_free(workspace: Workspace, name: str) -> None:
    if taken := [path for path in _places(workspace, name) if path.exists()]:
        raise InvalidRequest(f"{taken[0]} exists, and is left as it is. Choose another --name, or remove it.")


class _Drafter:
    def __init__(
        self, workspace: Workspace, name: str, owner: str, recording: Recording, tell: Callable[[str], None]
    ) -> None:
        self._workspace, self._name, self._owner, self._recording = workspace, name, owner, recording
        self.made: Generated = generate(recording, name)
        self._tell, self._reached = tell, dict[Step, str]()

    def propose(self) -> Proposal:
        course, notes = self.made.course, list(self.made.course.notes)
        recorded = self._of_snapshot()
        stand_in = only_its_name("") if course.downloads else _WHOLE_PAGE
        with self._replayed(self._source(recorded[0] if recorded else stand_in)) as files:
            reading = recorded[0] if recorded else self._of_file(files[-1], notes)
            paths = [file.path for file in files]
            found = self._read(reading, paths)
        if found.objections:
            raise Held("The flow replayed, but a run would be held. " + "\n".join(found.objections))
        notes += ["Nothing was marked, so the fields are a guess."] if not course.marks and not course.downloads else []
        notes += [f"{sum(map(len, found.rejects)):,} of the replay's rows were rejected."] if found.rejects else []
        if recorded and not course.paging and not recorded[1].equals(found.rows):
            notes.append(
                f"The replay's {len(found.rows):,} rows are not the {len(recorded[1]):,} that were recorded. "
                "Unless the data has changed since, a step is missing."
            )
        texts = self._texts(reading)
        return Proposal(self._name, *texts, self._reached, found.rows, notes)

    def _of_snapshot(self) -> tuple[Reading, pl.DataFrame] | None:
        if (reading := self.made.reading) is None:
            return None
        html = self._recording.snapshots[self.made.course.snapshot or ""]
        with TemporaryDirectory(prefix="catalog-crawler-") as folder:
            (path := Path(folder) / "page.html").write_text(html, encoding="utf-8")
            reading = self._with_types_that_hold(reading, path)
            return reading, self._read(reading, [path]).rows

    def _of_file(self, file: RawFile, notes: list[str]) -> Reading:
        reading = None
        with suppress(Held):
            if self.made.course.downloads:
                reading = reading_of_file(file.path, file.given_name, lambda one: self._read(one, [file.path], 0).rows)
            else:
                reading = reading_of(file.path.read_text(encoding="utf-8", errors="replace"))
        if reading and not self._read(_as_text(reading), [file.path]).objections:
            return self._with_types_that_hold(reading, file.path)
        notes.append("No table was found in what the flow ends on. Write the container and the fields yourself.")
        return only_its_name(file.given_name) if self.made.course.downloads else _WHOLE_PAGE

    def _with_types_that_hold(self, reading: Reading, path: Path) -> Reading:
        def holds(one: Reading) -> bool:
            found = self._read(one, [path])
            return not found.objections and not found.rejects

        if holds(reading):
            return reading
        settled = _as_text(reading)
        for index, column in enumerate(reading.columns):
            tried = replace(settled, columns=[*settled.columns[:index], column, *settled.columns[index + 1 :]])
            settled = tried if column.typing["type"] != "string" and holds(tried) else settled
        return settled

    def _texts(self, reading: Reading) -> tuple[str, str]:
        return entry_text(self._name, self._owner, self.made, reading), contract_text(self._name, reading)

    def _source(self, reading: Reading) -> Source:
        entry, contract = self._texts(reading)
        return Source.from_documents(Document.parse("The draft", entry), Document.parse("Its contract", contract))

    def _steps(self, source: Source) -> list[Step]:
        assert source.entry.flow is not None
        return steps_of(source.entry.flow, source.entry.transport.address)

    def _read(self, reading: Reading, paths: list[Path], step: int | None = None) -> Preview:
        with TemporaryDirectory(prefix="catalog-crawler-") as home:
            trial = Workspace(Path(home))
            save(trial, Proposal(self._name, *self._texts(reading), {}, pl.DataFrame(), []))
            return preview(trial, self._name, paths, step=step)

    @contextmanager
    def _replayed(self, source: Source) -> Iterator[list[RawFile]]:
        outcomes = list[Outcome]()
        with scratch_workspace(source) as scratch:
            # The policy and the hosts' budgets are the real workspace's; only the run is thrown away.
            commons = Commons(self._workspace, on_step=self._passed)
            commons.workspace = scratch
            stand_ins = StandIns(LatestRuns(self._workspace, source), Door.replaying({}))
            assignment = Assignment(scratch.approved(self._name), commons, stand_ins=stand_ins)
            crawl_all([assignment], crawl_settings({}), lambda _, outcome: outcomes.append(outcome))
            (outcome,) = outcomes
            if isinstance(outcome, CatalogCrawlerError):
                raise outcome
            files = [file for file in scratch.folders(outcome).raw.files() if file.is_data]
            if outcome.state == State.FAILED or not files:
                diagnosis = outcome.diagnosis or "It kept no page and no file."
                failed = next((step for step in self._steps(source) if str(step) in diagnosis), None)
                raise ReplayFailed(self._with_evidence_kept(diagnosis, scratch.folders(outcome).quarantine), failed)
            if skipped := [step for step in self._steps(source) if step not in self._reached]:
                raise ReplayFailed(f"{skipped[0]} was never reached, so it is not confirmed. Record again.", None)
            yield files

    def _passed(self, step: Step, url: str) -> None:
        if step not in self._reached:
            self._reached[step] = url
            self._tell(f"  step {step.number} passed")

    def _with_evidence_kept(self, diagnosis: str, evidence: Path) -> str:
        """A failed step leaves a screenshot and the DOM, which would go with the scratch workspace."""
        folder = keep(self._workspace, self._name, self._recording).with_suffix("")
        for path in evidence.glob("step-*"):
            folder.mkdir(mode=0o700, exist_ok=True)
            shutil.copy(path, folder)
        return diagnosis.replace(str(evidence), str(folder))


def _as_text(reading: Reading) -> Reading:
    return replace(reading, columns=[replace(column, stays_text=True) for column in reading.columns])

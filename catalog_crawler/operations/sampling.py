"""Samples for authoring. They are fetched as a run would fetch them, and nothing of them is kept."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from catalog_crawler.authoring.drafting.sketch import NothingToDraft
from catalog_crawler.authoring.drafting.trial import sample_file, source_of
from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
from catalog_crawler.crawling.secrets.stores import lending
from catalog_crawler.engine.published import LatestRuns
from catalog_crawler.engine.run import StandIns
from catalog_crawler.llm.door import Door
from catalog_crawler.operations.collect import scratch_workspace
from catalog_crawler.spec.errors import CatalogCrawlerError, FetchFailed, InvalidRequest
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

MAX_SAMPLE_BYTES = 256 * 2**20
MAX_SECONDS = 180


@dataclass(frozen=True)
class TrialRun:
    """A real run, in a workspace that is thrown away."""

    record: RunRecord
    workspace: Workspace
    # Every body that arrived, error pages too.
    files: list[RawFile]

    @property
    def diagnosis(self) -> str:
        """Without the advice to preview this run, which will be gone."""
        return (self.record.diagnosis or "Nothing came.").partition(" To try a corrected entry")[0]


class Sampler:
    """Unless it `is_trusted`, it reaches public web addresses only, and those under `allow_private_hosts`."""

    def __init__(self, workspace: Workspace, cleanup: ExitStack, *, is_trusted: bool) -> None:
        self.workspace, self.is_trusted, self._cleanup = workspace, is_trusted, cleanup
        self.commons = Commons(workspace)
        # Values by their references, for secrets that came with the request and are in no store yet.
        self.secrets: dict[str, str] = {}

    def fetch(self, transport: str | Mapping[str, Any], auth: Mapping[str, Any] | None = None) -> RawFile:
        """One body, by its address or by an entry's `transport` and `auth`."""
        transport = {"url": transport} if isinstance(transport, str) else dict(transport)
        # Rendering needs a page's container. Any other body is refused unread by Parquet's, and still lands.
        container = "parquet"
        field: dict[str, Any] = {"name": "text", "type": "string"}
        if transport.get("render"):
            container, field = "html", field | {"extract": {"strategy": "css", "selector": "body"}}
        entry = {"transport": transport, "container": container, **({"auth": dict(auth)} if auth else {})}
        trial = self.run(source_of(entry, [field]))
        if data := [file for file in trial.files if file.is_data]:
            return data[0]
        raise _refusal(trial)

    def keep(self, content: bytes, file_name: str, url: str, content_type: str | None = None) -> RawFile:
        """Bytes that came another way, as if they had been fetched from `url`."""
        if len(content) > MAX_SAMPLE_BYTES:
            raise InvalidRequest(f"The sample is over {MAX_SAMPLE_BYTES >> 20} MiB, the limit. Give its first part.")
        folder = self._cleanup.enter_context(TemporaryDirectory(prefix="catalog-crawler-"))
        return sample_file(Path(folder), content, file_name, url, content_type)

    def run(self, source: Source, recording: Sequence[RawFile] | None = None) -> TrialRun:
        """Live, or from the saved responses of `recording`."""
        if not self.is_trusted and source.entry.transport.kind != "http":
            raise InvalidRequest("From here, only an http:// or https:// address can be sampled. Upload the file.")
        outcomes: list[Outcome] = []
        self.commons.workspace = scratch = self._cleanup.enter_context(scratch_workspace(source))
        stand_ins = StandIns(LatestRuns(self.workspace, source), Door.replaying({}))
        saved = None if recording is None else list(recording)
        assignment = Assignment(scratch.approved(source.name), self.commons, saved, stand_ins)
        limits = {"DOWNLOAD_MAXSIZE": MAX_SAMPLE_BYTES, "CATALOG_MAX_RUN_TIME": MAX_SECONDS, "CATALOG_MAX_WAIT": 60}
        settings = {name: str(value) for name, value in (limits | {"CATALOG_PUBLIC_ONLY": not self.is_trusted}).items()}
        with lending(self.secrets):
            crawl_all([assignment], crawl_settings(settings), lambda _, outcome: outcomes.append(outcome))
        (outcome,) = outcomes
        if isinstance(outcome, CatalogCrawlerError):
            raise outcome
        return TrialRun(outcome, scratch, scratch.folders(outcome).raw.files())


@contextmanager
def sampling(workspace: Workspace, *, is_trusted: bool = True) -> Iterator[Sampler]:
    """Its files last until the end of the block."""
    with ExitStack() as cleanup:
        yield Sampler(workspace, cleanup, is_trusted=is_trusted)


def _refusal(trial: TrialRun) -> CatalogCrawlerError:
    diagnosis = trial.diagnosis
    if "DOWNLOAD_MAXSIZE" in diagnosis:
        return InvalidRequest(f"The file is over {MAX_SAMPLE_BYTES >> 20} MiB, the limit. Propose its first part.")
    if "led to the private address" in diagnosis:
        diagnosis = diagnosis.replace("A public host led to", "The address leads to")
    if trial.files and trial.files[-1].status == 401:
        return NothingToDraft(f"{trial.files[-1].url} asks for a login (HTTP 401). Save a sample, and propose that.")
    return (NothingToDraft if trial.record.state == State.QUARANTINED else FetchFailed)(diagnosis)

"""What `verify` found, and what the checks of one source share."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from catalog_crawler.storage import audit
from catalog_crawler.storage.holdings import Store
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Finding:
    # A note is no fault, and needs no action.
    status: Literal["fault", "mended", "note"]
    kind: str
    source: str | None
    run_id: str | None
    problem: str
    # For a fault, the next step. For the others, what was done or what follows.
    remedy: str


@dataclass
class Report:
    sources: int = 0
    runs: int = 0
    # Those that were read and hashed.
    files: int = 0
    bytes: int = 0
    findings: list[Finding] = field(default_factory=list)

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "fault"]

    def add(self, part: "Report") -> None:
        self.runs, self.files, self.bytes = self.runs + part.runs, self.files + part.files, self.bytes + part.bytes
        self.findings += part.findings

    def summary(self) -> dict[str, Any]:
        return {"is_sound": not self.faults} | asdict(self)


@dataclass(frozen=True)
class Checkup:
    workspace: Workspace
    store: Store
    source: str
    report: Report
    by: str
    mends: bool
    sets_aside: bool

    def address(self, key: str) -> str:
        return f"{self.store.url}/{key}"

    def fault(self, kind: str, run_id: str | None, problem: str, next_step: str) -> None:
        self.report.findings.append(Finding("fault", kind, self.source, run_id, problem, next_step))

    def note(self, kind: str, run_id: str | None, problem: str, consequence: str) -> None:
        self.report.findings.append(Finding("note", kind, self.source, run_id, problem, consequence))

    def mend(self, kind: str, run_id: str | None, problem: str, action: Callable[[], str]) -> None:
        """The action says what it did."""
        if not self.mends:
            self.fault(kind, run_id, problem, f"`catalog-crawler verify {self.source}` mends that.")
            return
        done = action()
        with self.workspace.ledger.database.writing(durable=False) as connection:
            audit.record(connection, self.by, "mend", self.source, kind=kind, run_id=run_id, done=done)
        self.report.findings.append(Finding("mended", kind, self.source, run_id, problem, done))

    def give_up(self, kind: str, run_id: str | None, problem: str, next_step: str, action: Callable[[], str]) -> None:
        """For a remedy that only a person may choose."""
        if self.sets_aside:
            self.mend(kind, run_id, problem, action)
        else:
            last_resort = f"Failing that, `catalog-crawler verify {self.source} --set-aside` goes on without it."
            self.fault(kind, run_id, problem, f"{next_step} {last_resort}")

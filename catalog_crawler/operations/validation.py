"""Checks a workspace's files without sending a request."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from catalog_crawler.operations.anchoring import frail_selectors
from catalog_crawler.operations.approval import require_approvable
from catalog_crawler.operations.history import known_sources
from catalog_crawler.spec.document import Keys
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest, Mistake, suggest
from catalog_crawler.spec.policy import Policy
from catalog_crawler.spec.steps import Join
from catalog_crawler.storage.catalog import POLICY_FILE, Draft
from catalog_crawler.storage.workspace import Workspace


@dataclass
class Report:
    entries: int = 0
    contracts: int = 0
    mistakes: list[Mistake] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, path: str) -> Iterator[None]:
        try:
            yield
        except InvalidRequest as error:
            found = error.mistakes if isinstance(error, InvalidDocument) else [Mistake(path, 1, "", str(error))]
            self.mistakes += [mistake for mistake in found if mistake not in self.mistakes]


def check(workspace: Workspace, names: Sequence[str] = ()) -> Report:
    report, policy = Report(), Policy()
    with report.noting(POLICY_FILE):
        if document := workspace.policy_document():
            policy = document.validate(Policy)
    checked_refs: set[str] = set()
    for name in names or workspace.entry_names():
        report.entries += 1
        with report.noting(f"catalog/{name}.yaml"):
            draft = workspace.draft(name)
            checked_refs.update(draft.contracts)
            require_approvable(workspace, draft, policy)
            report.warnings += [*_unknown_partners(workspace, draft), *_written_secrets(draft)]
            report.warnings += frail_selectors(workspace, draft)
            approved = workspace.ledger.versions.current(name) if workspace.has_ledger else None
            if approved and approved.checksum != draft.source.checksum:
                report.warnings.append(f"{name} was edited since approval; runs use version {approved.number}.")
    for ref in () if names else sorted(set(workspace.contract_refs()) - checked_refs):
        with report.noting(f"schemas/{ref}.yaml"):
            workspace.contract_document(ref)
    report.contracts = len(checked_refs if names else workspace.contract_refs())
    for path in sorted([*workspace.home.glob("catalog/*.yml"), *workspace.home.glob("schemas/*.yml")]):
        report.warnings.append(f"{path.relative_to(workspace.home)} is not read. Rename it to end in .yaml.")
    return report


def _unknown_partners(workspace: Workspace, draft: Draft) -> Iterator[str]:
    entry = draft.source.entry
    named: dict[Keys, str | None] = {("steps", n): s.source for n, s in enumerate(entry.steps) if isinstance(s, Join)}
    for key, artifact in entry.artifacts.items():
        named |= {("artifacts", key, "steps", n): s.source for n, s in enumerate(artifact.steps) if isinstance(s, Join)}
    named |= {("discovery", "params", name): parameter.source for name, parameter in entry.discovery.params.items()}
    for keys, source in named.items():
        if source and not workspace.has_entry(source) and source not in (known := known_sources(workspace)):
            yield str(draft.entry.mistake((*keys, "source"), f"no such source. {suggest(source, known)}"))


def _written_secrets(draft: Draft) -> Iterator[str]:
    for name in getattr(draft.source.entry.transport, "headers", ()):
        if name.lower() in ("authorization", "proxy-authorization", "x-api-key"):
            advice = "If it is a secret, name it by reference under auth."
            yield str(draft.entry.mistake(("transport", "headers", name), f"is stored and shown as written. {advice}"))

"""Running sources."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from catalog_crawler.crawling.assignment import Commons
from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
from catalog_crawler.engine.run import Run
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.workspace import Workspace


def collect(
    workspace: Workspace,
    names: Sequence[str],
    settings: dict[str, str] | None = None,
    *,
    window: str | None = None,
    arguments: Mapping[str, str] = {},
    on_progress: Callable[[Run], None] = lambda run: None,
    on_outcome: Callable[[str, Outcome], None] = lambda name, outcome: None,
) -> dict[str, Outcome]:
    """Finishes every source, whatever becomes of the others."""
    outcomes: dict[str, Outcome] = {}

    def note(name: str, outcome: Outcome) -> None:
        outcomes[name] = outcome
        on_outcome(name, outcome)

    commons, assignments = Commons(workspace, on_progress), []
    for name in dict.fromkeys(names):
        try:
            assignments.append(commons.assign(name, window, arguments))
        except InvalidRequest as refusal:
            note(name, refusal)
    crawl_all(assignments, crawl_settings(settings or {}), note)
    return {name: outcomes[name] for name in names}


@contextmanager
def scratch_workspace(source: Source) -> Iterator[Workspace]:
    """A workspace that is thrown away, for a real run that must leave nothing behind."""
    with TemporaryDirectory(prefix="catalog-crawler-") as home:
        workspace = Workspace(Path(home))
        try:
            workspace.ledger.versions.approve(source, "", "", by="scratch")
            yield workspace
        finally:
            workspace.ledger.database.close()

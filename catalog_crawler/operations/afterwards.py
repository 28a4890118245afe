"""What follows a run that had no spider, and so passed neither its monitors nor its last pipeline."""

from collections.abc import Sequence

from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace


def alert_and_index(workspace: Workspace, records: Sequence[RunRecord]) -> None:
    """Call it without the source's lock, since both may wait on other machines."""
    from catalog_crawler.fleet.watching.chores import after_runs
    from catalog_crawler.operations.search import catch_up

    if records:
        after_runs(workspace, records)
    for source in {record.source for record in records}:
        catch_up(workspace, source)

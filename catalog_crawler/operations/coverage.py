"""Which periods of a series are present, and which are missing."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from catalog_crawler.crawling.discovery.timeline import calendar_of, periods_in
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Coverage:
    period: str
    # A partial one lacks some of its files.
    state: Literal["present", "partial", "missing", "embargoed"]
    released_at: str
    run_id: str | None = None


def coverage(workspace: Workspace, name: str, start: str | None = None, end: str | None = None) -> list[Coverage]:
    """By default from `since`, or else the first period that was collected, to the newest that is released."""
    entry, now = workspace.approved(name).source.entry, datetime.now(UTC)
    calendar, collected = calendar_of(entry), workspace.ledger.items.periods(name)
    newest = next((period.label for period in calendar.released(now)), calendar.since or "")
    start = start or calendar.since or min(collected, default=end or newest)
    found = []
    for period in periods_in(calendar, f"{start}/{end or max(start, newest)}"):
        release = calendar.released_at(period)
        if period.label in collected:
            run_id, is_whole = collected[period.label]
            found.append(Coverage(period.label, "present" if is_whole else "partial", stamp(release), run_id))
        else:
            found.append(Coverage(period.label, "missing" if release <= now else "embargoed", stamp(release)))
    return found

"""Judges runs from the ledger: those that had no spider, and those whose process did not live to do it."""

import logging
from collections.abc import Iterable
from contextlib import suppress

from catalog_crawler.fleet.watching.courier import deliver
from catalog_crawler.fleet.watching.monitors import NONE_TO_REVIEW, Terms
from catalog_crawler.fleet.watching.suite import judge
from catalog_crawler.fleet.watching.verdicts import Case, Verdict, settle
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.outbox import Outbox
from catalog_crawler.storage.reviews import Reviews
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

# By the version's checksum. Validating an entry takes longer than judging its run.
_TERMS: dict[str, Terms] = {}


def judge_stored(workspace: Workspace, policy: Policy, record: RunRecord) -> None:
    database, version = workspace.ledger.database, workspace.ledger.versions.numbered(record.source, record.version)
    if version is None or record.accepted_from:
        return
    # A run that was queued when its source was retired ends as failed, which is nobody's trouble.
    is_called_off = record.state == State.FAILED and workspace.ledger.versions.retired(record.source)
    if version.checksum not in _TERMS:
        _TERMS[version.checksum] = Terms.of(version.source.entry)
    if not is_called_off:
        judge(database, policy, record, _TERMS[version.checksum])
    if lineage := policy.alerts.lineage:
        from catalog_crawler.fleet.watching.lineage import announce

        announce(database, lineage.namespace, record, lambda: version.source)


def after_runs(workspace: Workspace, records: Iterable[RunRecord]) -> None:
    """For a release or a rebuild. Its verdict stands, whatever becomes of the alerts."""
    try:
        policy = workspace.policy()
        for record in records:
            judge_stored(workspace, policy, record)
        if Outbox(workspace.ledger.database).has_due():
            deliver(workspace, policy)
    except CatalogCrawlerError as error:
        logger.warning("Alerts are left to `serve` or `catalog-crawler alerts check`. %s", error)


def after_review(workspace: Workspace, source: str) -> None:
    """The incident ends with the last record that waits. If it cannot now, the watcher ends it."""
    database, over = workspace.ledger.database, Verdict("review", resolution=NONE_TO_REVIEW, is_quiet=True)
    with suppress(CatalogCrawlerError):
        if not Reviews(database).count_waiting(source):
            settle(database, workspace.policy(), Case(source, "", ""), [over], lambda _: True)

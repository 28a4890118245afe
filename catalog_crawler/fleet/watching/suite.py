"""The Spidermon suite that every finished run goes through."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from spidermon import Action, MonitorRunner, MonitorSuite
from sqlalchemy import func, select

from catalog_crawler.fleet.watching.history import History
from catalog_crawler.fleet.watching.monitors import MONITORS, Examined, Terms
from catalog_crawler.fleet.watching.verdicts import Case, is_news, settle
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.database import Database, LedgerError
from catalog_crawler.storage.incidents import Incidents
from catalog_crawler.storage.overview import Overview, Standing
from catalog_crawler.storage.runs import RunRecord, State

logger = logging.getLogger(__name__)

FINISHED = (State.PUBLISHED, State.UNCHANGED, State.FAILED, State.QUARANTINED)


class RecordIncidents(Action):  # type: ignore[misc]
    """Opens and closes incidents, and puts their alerts in the outbox. A run that changes none writes nothing."""

    def __init__(self, database: Database, policy: Policy) -> None:
        super().__init__()
        self._database, self._policy = database, policy
        self.trouble: LedgerError | None = None

    def run_action(self) -> None:
        examined: Examined = self.data.examined
        record = examined.record
        case = Case(record.source, examined.terms.owner, record.collected_at, record.run_id)
        verdicts = [found.monitor.verdict for found in self.result.monitor_results if found.monitor.verdict]
        if news := [verdict for verdict in verdicts if is_news(verdict, case, examined.incidents)]:
            try:
                settle(self._database, self._policy, case, news, partial(_decides, record))
            except LedgerError as error:
                self.trouble = error


def judge(
    database: Database, policy: Policy, record: RunRecord, terms: Terms, stats: Mapping[str, Any] = {}
) -> list[str]:
    """Returns the kinds that failed. Judging a run again, from any process, changes nothing."""
    if record.state not in FINISHED or record.accepted_from:
        return []
    incidents = Incidents(database).open(record.source)
    history = History(Overview(database), record) if record.state == State.PUBLISHED else None
    has_failed = record.state == State.FAILED or any(incident.kind == "failed" for incident in incidents)
    advice = _about_dead_letters(database, record.source) if has_failed else ""
    in_review = _in_review(database, record) if terms.is_reviewed else (0, 0)
    action = RecordIncidents(database, policy)
    suite = MonitorSuite(monitors=[monitor("test_run") for monitor in MONITORS], monitors_finished_actions=[action])
    examined = Examined(record, terms, incidents, history, advice, *in_review)
    result = MonitorRunner().run(suite, examined=examined, stats=stats)
    faults = [trace for _, trace in result.errors] + [done.error for done in result.monitors_finished_action_results]
    for trace in filter(None, faults):
        logger.error("A fault in catalog-crawler stopped a monitor of %s:\n%s", record.source, trace)
    if action.trouble:
        raise action.trouble
    return [monitor.kind for monitor, _ in result.failures]


def _decides(record: RunRecord, standing: Standing) -> bool:
    """A rebuilt old run, or one that a later run has overtaken, says nothing about the source as it is now."""
    at = record.collected_at
    if record.state in (State.FAILED, State.QUARANTINED):
        return standing.trouble == record.state and at >= max(standing.failed, standing.held)
    return standing.trouble is None and at >= (standing.published if record.state == State.PUBLISHED else standing.good)


def _about_dead_letters(database: Database, source: str) -> str:
    from catalog_crawler.storage.queue import Queue

    how = f"`catalog-crawler dlq retry {source}` runs it again, and `dlq dismiss` closes it"
    return (
        f" A run that used up its attempts waits as a dead letter: {how}."
        if Queue(database).dead_letters(source)
        else ""
    )


def _in_review(database: Database, record: RunRecord) -> tuple[int, int]:
    from catalog_crawler.storage.reviews import Reviews, reviews

    with database.reading() as connection:
        own = connection.scalar(select(func.count()).where(reviews.c.run_id == record.run_id)) or 0
    return own, sum(Reviews(database).count_waiting(record.source).values())

"""Delivers what is due in the outbox. It blocks, so a crawl calls it in a thread."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from spidermon import MonitorRunner, MonitorSuite

from catalog_crawler.fleet.watching.actions import ACTIONS
from catalog_crawler.fleet.watching.verdicts import route
from catalog_crawler.spec.policy import Policy
from catalog_crawler.storage.outbox import CLAIM_SECONDS, LINEAGE, Message, Outbox
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

_PLACES_AT_ONCE = 8
# More alerts than this for one owner go as one message, as after an outage that hit all their sources.
_TOLD_ONE_BY_ONE = 3


def deliver(workspace: Workspace, policy: Policy) -> int:
    """Returns how many were delivered. A place that fails is not tried again in this round."""
    outbox = Outbox(workspace.ledger.database)
    with ThreadPoolExecutor(_PLACES_AT_ONCE, "courier") as threads:
        return sum(threads.map(lambda place: _serve(outbox, policy, workspace.home, *place), outbox.places()))


def attempt(policy: Policy, home: Path, owner: str, channel: str, contents: list[dict[str, Any]]) -> str | None:
    """Returns why it failed, if it did."""
    action = ACTIONS[channel](policy, home, owner, contents)
    result = MonitorRunner().run(MonitorSuite(monitors_finished_actions=[action]))
    if (trace := result.monitors_finished_action_results[0].error) and not action.failure:
        logger.error("A fault in catalog-crawler stopped a delivery by %s:\n%s", channel, trace)
        return "A fault in catalog-crawler stopped it. Please report it, with the log."
    return action.failure


def _serve(outbox: Outbox, policy: Policy, home: Path, owner: str, channel: str) -> int:
    delivered, give_up = 0, time.monotonic() + CLAIM_SECONDS / 3
    while time.monotonic() < give_up and (claimed := outbox.claim(owner, channel)):
        told, channels = route(policy, owner)
        channels = [LINEAGE] * bool(policy.alerts.lineage) if channel == LINEAGE else channels
        try:
            if not channels:
                outbox.done(claimed, dropped_because="The policy no longer names a place for it.")
                continue
            # If the owner has moved to another channel, what waits goes there.
            way = channel if channel in channels else channels[0]
            for parcel in _parcels(policy, way, claimed):
                if time.monotonic() > give_up:
                    break
                if failure := attempt(policy, home, told, way, [message.content for message in parcel]):
                    outbox.failed(parcel, failure)
                    what = "A lineage event" if way == LINEAGE else f"An alert to {told} by {way}"
                    logger.warning("%s was not delivered, and is kept. %s", what, failure)
                    return delivered
                outbox.done(parcel)
                delivered += len(parcel)
        finally:
            outbox.give_back(claimed)
    return delivered


def _parcels(policy: Policy, channel: str, messages: list[Message]) -> list[list[Message]]:
    is_file = channel == LINEAGE and policy.alerts.lineage is not None and policy.alerts.lineage.file is not None
    is_digest = channel in ("email", "slack") and len(messages) > _TOLD_ONE_BY_ONE
    return [messages] if is_file or is_digest else [[message] for message in messages]

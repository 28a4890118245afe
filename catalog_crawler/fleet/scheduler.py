"""Queues the slots that are due, and takes back the runs of silent workers. Any number may run at once."""

import logging
import os
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from catalog_crawler.engine.recovery import reclaim
from catalog_crawler.spec.base import seconds_in
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.batches import batched
from catalog_crawler.storage.leases import Lease, LeaseLost, Leases
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.queue import Queue
from catalog_crawler.storage.schedules import BATCH, Schedules
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

REPORT_SECONDS, ALIVE_SECONDS = 5, 20
# The catalog is read in at most this share of the time, however large it is.
_SHARE_FOR_READING = 0.02


class Contact:
    """How long the ledger has answered without a break. A worker could not be heard before that."""

    def __init__(self) -> None:
        self._since = self._last = time.monotonic()

    @contextmanager
    def judging(self, lease_seconds: float) -> Iterator[bool]:
        """Whether silence counts against a worker yet."""
        moment = time.monotonic()
        if moment - self._last > max(REPORT_SECONDS, lease_seconds / 2):
            self._since = moment
        self._last = moment
        try:
            yield moment - self._since > lease_seconds / 2
        except CatalogCrawlerError:
            self._since = time.monotonic()
            raise


class Scheduler:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.database = workspace, workspace.ledger.database
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.rules = workspace.policy().fleet
        self._schedules, self._members, self._contact = Schedules(self.database), Members(self.database), Contact()
        self._policy_seen: object = ()
        self._unreadable: set[tuple[str, int]] = set()
        self._next_reading = self._next_report = 0.0
        self._ticked_at: float | None = None

    def tick(self) -> None:
        if (wait := self._schedules.seconds_to_next_slot()) is not None and wait <= 0:
            while self._schedules.queue_due():
                pass
        if (moment := time.monotonic()) >= self._next_report:
            self._members.report("scheduler", self.name, ALIVE_SECONDS)
            self._next_report = moment + REPORT_SECONDS
        self._ticked_at = moment

    def trouble(self) -> str | None:
        is_ticking = self._ticked_at is not None and time.monotonic() - self._ticked_at < ALIVE_SECONDS
        return None if is_ticking else "The scheduler is not queuing runs; see the log."

    def follow_catalog(self) -> None:
        if (began := time.monotonic()) < self._next_reading:
            return
        # In this order, a source that is enrolled meanwhile is not taken for a retired one.
        known, active = self._schedules.versions(), self.workspace.ledger.versions.all_active()
        self._next_reading = began + min(60, (time.monotonic() - began) / _SHARE_FOR_READING)
        changed = [each for each in active if known.get(each.name) != each.number and self._is_readable(each)]
        gone = list(known.keys() - {version.name for version in active})
        for versions in batched(changed, BATCH):
            self._schedules.follow(versions)
        for names in batched(gone, BATCH):
            self._schedules.drop(names)

    def follow_policy(self) -> None:
        """Only an edit is stored, so two schedulers with different files do not undo each other for ever."""
        file = self.workspace.home / "policy.yaml"
        if (content := file.read_bytes() if file.is_file() else None) != self._policy_seen:
            self.workspace.policy()
            self._policy_seen = content
        self.rules = self.workspace.ledger.versions.policy(None, SYSTEM).fleet

    def sweep(self) -> None:
        leases = Leases(self.database, self.rules)
        with self._contact.judging(seconds_in(self.rules.lease)) as is_fair:
            # The ledger is asked either way, to learn whether it answers.
            self._members.all("scheduler")
            expired = leases.take_expired() if is_fair else []
        self.reclaim(expired)

    def reclaim(self, leases: Iterable[Lease]) -> None:
        for lease in leases:
            try:
                reclaim(self.workspace, lease)
                logger.warning("%s: run %s was taken back from a worker that is gone.", lease.source, lease.run_id)
            except LeaseLost:
                continue
            except (CatalogCrawlerError, OSError) as error:
                logger.warning("%s: run %s cannot be taken back yet. %s", lease.source, lease.run_id, error)

    def tidy(self) -> None:
        Queue(self.database).forget_the_done()
        self._members.forget_the_gone()

    def leave(self) -> None:
        self._members.leave("scheduler", self.name)

    def _is_readable(self, version: Version) -> bool:
        """One version that this release cannot read must not stop the schedules of all."""
        if (key := (version.name, version.number)) in self._unreadable:
            return False
        try:
            return version.source is not None
        except (ValidationError, CatalogCrawlerError):
            self._unreadable.add(key)
            logger.warning("Version %d of %s is not valid in this release. Check it and approve it again.", *key[::-1])
            return False

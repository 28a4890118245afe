"""The scheduler, leases and workers in this process, on both kinds of ledger, with a clock that the test moves."""

import asyncio
from dataclasses import replace

from catalog_crawler.crawling.assignment import Commons
from catalog_crawler.crawling.runner import crawl_all, crawl_settings
from catalog_crawler.engine.run import Run
from catalog_crawler.fleet import worker
from catalog_crawler.fleet.scheduler import Scheduler
from catalog_crawler.fleet.watching.chores import watch
from catalog_crawler.operations import fleet
from catalog_crawler.storage import fleet_tables, leases, queue, schedules
from catalog_crawler.storage.leases import Leases
from catalog_crawler.storage.workspace import Workspace
from tests.fleet.cluster import approve, readings


class Bench:
    def __init__(self, space, site, monkeypatch):
        self.space, self.url, self.ahead = space, readings(site), 0.0
        self.workspace = Workspace.find()
        for module in (leases, queue, schedules):
            monkeypatch.setattr(module, "clock", lambda connection: fleet_tables.clock(connection) + self.ahead)
        monkeypatch.setattr(worker, "_POLL_SECONDS", 0.01)

    def add(self, name="s", url=None, **entry):
        approve(self.workspace, name, url or self.url, **entry)

    def trigger(self, name="s"):
        return fleet.trigger(self.workspace, name, by="tests").run_id

    def tick(self, later=0):
        self.ahead += later
        scheduler = Scheduler(self.workspace)
        scheduler.follow_catalog()
        scheduler.tick()

    @property
    def leases(self):
        return Leases(self.workspace.ledger.database, self.workspace.policy().fleet)

    def worker(self, alone=False, **settings):
        return worker.Worker(self.workspace, crawl_settings({"RETRY_TIMES": "0"} | settings), "job", alone=alone)

    def work(self, later=0, **options):
        self.ahead += later
        asyncio.run(self.worker(**options).work(idle_seconds=0))

    def attempt(self, lease):
        outcomes, assignment = [], replace(Commons(self.workspace).assign(lease.source), lease=lease)
        crawl_all([assignment], crawl_settings({}), lambda _, outcome: outcomes.append(outcome))
        return outcomes[0]

    def begin(self, lease):
        """And do no more, as a process that dies."""
        Run(self.workspace, self.workspace.approved(lease.source), self.workspace.policy(), lease=lease)

    def sweep(self):
        self.ahead += 31
        Scheduler(self.workspace).reclaim(self.leases.take_expired())

    def runs(self, name="s"):
        return self.workspace.ledger.runs.newest(name, 1000)[::-1]

    def incidents(self):
        """Oldest first, with whether each is over."""
        watch(self.workspace)
        found = self.space.cli("alerts", "list", "--all", "--json").json["incidents"]
        return [(incident["kind"], bool(incident["closed_at"])) for incident in reversed(found)]

    def states(self, name="s"):
        return [(run.state, run.attempt) for run in self.runs(name)]

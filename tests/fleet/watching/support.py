"""A workspace whose owner is told through a webhook on loopback."""

import json

from uuid_utils import uuid7

from catalog_crawler.storage.database import now
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace
from tests.support import field

FIELDS = [field("name", required=True), field("depth", "int")]


def depths(count, *, blank=0, bad=0, base=0):
    cells = [""] * blank + ["deep"] * bad + [base + n for n in range(count - blank - bad)]
    return "name,depth\n" + "".join(f"berth {n},{cell}\n" for n, cell in enumerate(cells))


class Watch:
    def __init__(self, space, site, receiver):
        self.space, self.site, self.receiver = space, site, receiver
        self.hook = receiver.serve("/hook", "ok")
        self._read = 0
        self.policy()

    @property
    def workspace(self):
        return Workspace.find()

    def policy(self, **keys):
        self.space.write("policy.yaml", {"owners": {"tests": {"webhook": self.hook}}} | keys)

    def add(self, name="depths", fields=FIELDS, container="csv", **entry):
        self.space.add(name, f"{self.site.url}/{name}", fields, container, **entry)

    def run(self, body, name="depths", **answer):
        self.site.serve(f"/{name}", body, **answer)
        return self.space.run(name)

    def fail(self, name="depths"):
        return self.run("gone", name, status=404)

    def leave_running(self):
        """What a process that is killed leaves in the ledger."""
        self.workspace.ledger.runs.start(RunRecord(str(uuid7()), "depths", 1, "depths@v1", State.RUNNING, now(), now()))

    def check(self):
        return self.space.cli("alerts", "check", "--json").json

    def alerts(self):
        """Those since the last call."""
        visits, self._read = self.receiver.visits[self._read :], len(self.receiver.visits)
        return [json.loads(visit.body) for visit in visits]

    def told(self):
        return [(alert["event"], alert["incident"]["kind"]) for alert in self.alerts()]

    def listed(self, *arguments):
        return self.space.cli("alerts", "list", "--json", *arguments).json

    def status(self, name="depths"):
        return self.space.cli("status", name, "--json").json["sources"][0]

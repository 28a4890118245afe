"""A real fleet on loopback: Scrapyd nodes, `serve`, and a check of what became of every slot.

The benchmark uses it at full size, and the tests at a small one.
"""

import itertools
import os
import random
import signal
import socket
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from types import SimpleNamespace

import polars as pl
from sqlalchemy import func, select

from catalog_crawler.fleet.nodes import Node, NodeError
from catalog_crawler.fleet.scrapyd import PARENT_VARIABLE, USERNAME, configuration
from catalog_crawler.operations import serving
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.timetable import timetable_of
from catalog_crawler.storage.fleet_tables import Stage, run_queue
from catalog_crawler.storage.members import Members
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.tables import runs
from catalog_crawler.storage.workspace import Workspace
from tests.support import BIN

PASSWORD = "planted-node-password"
ROWS = 20


def until(condition, seconds=240):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "It never happened."
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def readings(site, delay=0.0):
    """Other bytes at each visit, so that every run has something to publish. Each row says which visit it is from."""
    visits = itertools.count()

    def answer(visit):
        number = next(visits)
        time.sleep(delay)
        visit.reply("visit,gauge,level\n" + "".join(f"{number},G{row},{row}.{number % 10}\n" for row in range(ROWS)))

    site.routes["/readings.csv"] = answer
    return f"{site.url}/readings.csv"


def approve(workspace, name, url, **entry):
    """Straight into the ledger, with no YAML anywhere."""
    kinds = {"visit": "int", "gauge": "string", "level": "decimal(5,1)"}
    contract = {"schema": "readings@v1", "fields": [{"name": key, "type": kind} for key, kind in kinds.items()]}
    basics = {
        "name": name,
        "owner": "tests",
        "transport": {"url": url},
        "container": "csv",
        "schema_ref": "readings@v1",
    }
    entry = basics | {"politeness": {"max_rps": 5000, "max_concurrency": 32}} | entry
    workspace.ledger.versions.approve(Source.from_definition({"entry": entry, "contract": contract}), "", "", "tests")


def do_upkeep(workspace):
    """Each of `serve`'s slow chores once, without the wait."""
    serving._add_upkeep(SimpleNamespace(every=lambda seconds, name, chore, first_after: chore()), workspace)


class Process:
    def __init__(self, folder, command, environment):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._command, self._environment, self.popen = folder, command, environment, None

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.popen = subprocess.Popen(
                self._command, cwd=self.folder, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def kill(self):
        """With all that it started, as when its machine dies."""
        if self.popen and self.popen.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
            self.popen.wait()


class ScrapydNode(Process):
    def __init__(self, folder, environment, conf=None):
        port = free_port()
        own = {"SCRAPYD_HTTP_PORT": str(port), "SCRAPYD_PASSWORD": PASSWORD, PARENT_VARIABLE: str(os.getpid())}
        super().__init__(folder, [BIN / "scrapyd", "--pidfile="], environment | own)
        (folder / "scrapyd.conf").write_text(conf or configuration())
        self.url = f"http://127.0.0.1:{port}"
        self.api = Node(self.url, (USERNAME, PASSWORD))

    def jobs(self, state="running"):
        with suppress(NodeError):
            return self.api.call("listjobs")[state]
        return []

    def is_up(self):
        with suppress(NodeError):
            return self.api.call("daemonstatus")
        return False


@dataclass
class Verdict:
    slots: int = 0
    published: int = 0
    # In a run that failed, or that says that it stands in for them.
    failed: int = 0
    missed: int = 0
    retried: int = 0
    lateness: list = field(default_factory=list)
    faults: list = field(default_factory=list)


class Cluster:
    def __init__(self, folder, ledger_url=None, zones_url=None, nodes=2, policy=""):
        """With zones on S3 each node has a home of its own. Otherwise they share one, as on a shared disk."""
        self.folder, home = folder, folder / "home"
        (home / "catalog").mkdir(parents=True)
        (home / "policy.yaml").write_text(policy or "{}")
        self.workspace = Workspace(home, ledger_url, zones_url)
        self.workspace.policy()
        places = {"CATALOG_HOME": str(home), "CATALOG_LEDGER_URL": ledger_url, "CATALOG_ZONES_URL": zones_url}
        self.environment = {name: value for name, value in (dict(os.environ) | places).items() if value}
        self.nodes = [
            ScrapydNode(own, self.environment | ({"CATALOG_HOME": str(own)} if zones_url else {}))
            for own in (folder / f"node-{number}" for number in range(nodes))
        ]
        command = [BIN / "catalog-crawler", "serve", "--port=0", *(f"--node={node.url}" for node in self.nodes)]
        self.scheduler = Process(folder / "serve", command, self.environment | {"SCRAPYD_PASSWORD": PASSWORD})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (self.scheduler, *self.nodes):
            process.kill()

    def start(self):
        for process in (*self.nodes, self.scheduler):
            process.start()

    def rows(self, query):
        with self.workspace.ledger.database.reading() as connection:
            return connection.execute(query).all()

    def count(self, *conditions):
        return self.rows(select(func.count()).select_from(run_queue).where(*conditions))[0][0]

    def workers(self):
        return [member for member in Members(self.workspace.ledger.database).all("worker") if member.is_alive]

    def busy_job(self):
        """A node, and one of its jobs that has a run under way."""
        under_way = select(run_queue.c.worker).join(runs, runs.c.run_id == run_queue.c.run_id)
        jobs = [(node, job) for node in self.nodes for job in node.jobs()]
        busy = {row.worker for row in self.rows(under_way.where(runs.c.state == State.RUNNING))}
        return next(((node, job) for node, job in jobs if job["id"] in busy), None)

    def wreck(self, postgres, seconds, seed, tell=lambda what: None):
        """Each of four faults once, in a random order and at random moments."""
        chance, began = random.Random(seed), time.monotonic()
        faults = chance.sample(["worker", "node", "scheduler", "database"], 4)
        for fault, moment in zip(faults, sorted(chance.uniform(0, seconds) for _ in faults), strict=True):
            time.sleep(max(0, began + moment - time.monotonic()))
            node, job = until(self.busy_job)
            tell(f"{time.monotonic() - began:.0f} s: {fault}")
            down = chance.uniform(0, seconds / 30)
            if fault == "worker":
                os.kill(job["pid"], signal.SIGKILL)
            elif fault == "database":
                postgres.stop(crash=True)
                time.sleep(down)
                postgres.start()
            else:
                (victim := node if fault == "node" else self.scheduler).kill()
                time.sleep(down)
                victim.start()

    def judge(self, start, end):
        """Waits for the slots from `start` to `end` to be over, then holds the timetables against ledger and files."""
        is_open = run_queue.c.slot <= end, run_queue.c.stage.in_((Stage.WAITING, Stage.LEASED))
        until(lambda: time.time() > end and self.count(run_queue.c.slot > end) and not self.count(*is_open), 900)
        # The files first: a run that commits after this look is not over when the ledger is read.
        folders = Counter(path.name.removeprefix("run_id=") for path in self.workspace.data.glob("curated/*/*/*/*"))
        self.__exit__()
        columns = runs.c.state, runs.c.attempt, runs.c.diagnosis, runs.c.started_at, runs.c.finished_at
        found = self.rows(select(run_queue, *columns).join(runs, runs.c.run_id == run_queue.c.run_id))
        verdict, by_source = Verdict(), defaultdict(list)
        for row in found:
            by_source[row.source].append(row)
        for version in self.workspace.ledger.versions.all_active():
            self._judge_slots(verdict, timetable_of(version.source.entry), by_source[version.name], start, end)
            over = sorted((row.started_at, row.finished_at) for row in by_source[version.name] if row.finished_at)
            if any(earlier[1] > later[0] for earlier, later in itertools.pairwise(over)):
                verdict.faults.append(f"{version.name} overlapped itself")
        self._judge_files(verdict, [row for row in found if row.slot <= end], folders)
        verdict.faults += [f"{run_id} has files and no record" for run_id in folders.keys() - {r.run_id for r in found}]
        return verdict

    def _judge_slots(self, verdict, timetable, rows, start, end):
        slot = start
        while (slot := timetable.after(slot)) <= end:
            verdict.slots += 1
            if len(owners := [row for row in rows if row.slot <= slot <= row.last_slot]) != 1:
                verdict.faults.append(f"{len(owners)} runs for the slot {datetime.fromtimestamp(slot)}")
            elif (row := owners[0]).slot != slot:
                verdict.missed += 1
                verdict.faults += [] if "missed" in (row.diagnosis or "") else [f"{row.run_id} hides a missed slot"]
            elif row.state == State.PUBLISHED:
                verdict.published += 1
                verdict.retried += row.attempt > 1
                verdict.lateness.append(row.began_at - slot)
            elif row.state == State.FAILED and row.diagnosis:
                verdict.failed += 1
            else:
                verdict.faults.append(f"{row.run_id} ended {row.state}: {row.diagnosis}")

    def _judge_files(self, verdict, rows, folders):
        for row in rows:
            if folders[row.run_id] != (row.state == State.PUBLISHED):
                verdict.faults.append(f"{row.run_id} is {row.state}, with {folders[row.run_id]} published folders")
        parts = pl.scan_parquet(self.workspace.data / "curated/**/*.parquet", hive_partitioning=False)
        each = parts.group_by("_run_id").agg(pl.len(), visits=pl.col("visit").n_unique(), visit=pl.first("visit"))
        mixed = (pl.col("len") != ROWS) | (pl.col("visits") != 1) | pl.col("visit").is_duplicated()
        verdict.faults += [f"{run_id} has wrong rows" for run_id in each.filter(mixed).collect()["_run_id"]]


def pull_from_one_site(cluster, site, rate, seconds):
    """Keeps both nodes busy with one site. Returns its visits, and how many runs each node made."""
    url = readings(site)
    for number in range(8):
        polite = {"max_rps": rate, "max_concurrency": 8}
        approve(cluster.workspace, f"gauge-{number}", url, schedule="rate(1 second)", politeness=polite)
    cluster.start()

    def runs_by_node():
        made = Counter(row.worker for row in cluster.rows(select(run_queue).where(run_queue.c.stage == Stage.DONE)))
        return [sum(made[job["id"]] for job in node.jobs() + node.jobs("finished")) for node in cluster.nodes]

    until(lambda: all(runs_by_node()))
    before, first = runs_by_node(), len(site.visits)
    time.sleep(seconds)
    until(lambda: all(now > then for now, then in zip(runs_by_node(), before, strict=True)))
    made = [now - then for now, then in zip(runs_by_node(), before, strict=True)]
    return sorted(visit.at for visit in site.visits[first:]), made


def most_within(moments, seconds):
    return max(sum(first <= moment < first + seconds for moment in moments) for first in moments)

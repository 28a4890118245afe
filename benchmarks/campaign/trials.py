"""One fault after another, and after each the same questions."""

import itertools
import os
import random
import shutil
import signal
import sqlite3
import threading
from collections import Counter, defaultdict
from contextlib import closing, suppress
from types import SimpleNamespace

from benchmarks.campaign import servers
from benchmarks.campaign.world import OPERATIONS, World
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.workspace import Workspace

# Trials in one workspace, each of which meets what the earlier ones left.
AGE = 9


class Trials:
    """A kind of fault is a method. It harms the task's command, and says what it did, or None if it came too late."""

    def __init__(self, folder, seed, site, victims, postgres=None, s3=None):
        self._folder, self._site, self._victims, self._postgres, self._bucket = folder, site, victims, postgres, s3
        self._random, self._numbers, self._world, self._age = random.Random(seed), itertools.count(), None, 0
        self._operations = itertools.cycle(OPERATIONS)
        self._manners = itertools.cycle(servers.MANNERS)
        # For each operation, how its last unharmed command went.
        self._usual = {}
        self.tallies, self.broken = defaultdict(Counter), []

    def run(self, kind, count, on_trial=lambda: None):
        while count:
            if self._world is None or self._age >= AGE:
                self._new_world()
            operation = self._random.choice(OPERATIONS[:2]) if kind == "server" else next(self._operations)
            task, harm = self._world.task(operation), None
            try:
                harm = self._try(kind, operation, task)
            except AssertionError as broken:
                self.broken.append(f"{kind} in {operation}: {broken}")
                self._world, harm = None, "broken"
            if harm:
                count, self._age = count - 1, self._age + 1
                self.tallies[f"{kind}: how"][harm] += 1
                self.tallies[f"{kind}: in"][operation] += 1
                on_trial()

    def _try(self, kind, operation, task):
        world = self._world
        if kind not in ("server", "s3") and operation not in self._usual:
            self._usual[operation] = fate = self._victims.run(task.command)
            assert fate.code == 0, fate.log
            world.rows[task.source] = task.after
            task = world.task(operation)
        runs = world.runs(task.source)
        harm, fate = getattr(self, f"_{kind}")(task, self._usual.get(operation))
        assert fate.code in (0, 1, -signal.SIGKILL), f"{harm}: it ended with {fate.code}. {fate.log}"
        assert "A fault in catalog-crawler" not in fate.log and "Traceback" not in fate.log, f"{harm}: {fate.log}"
        landing = self._landing(task, runs)
        try:
            self._question(kind, task, fate, landing)
        except AssertionError as broken:
            raise AssertionError(f"{harm}, {landing}: {broken}. Its log: {fate.log}") from None
        if harm:
            self.tallies[f"{kind}: left"][landing] += 1
        return harm

    def _question(self, kind, task, fate, landing):
        world, states = self._world, (task.before, task.after)
        exported, curated = world.exported(task.source), world.curated(task.source)
        assert exported in states, f"export has {_difference(exported, task)}"
        assert fate.code or exported == curated == task.after, "it reported success, and its rows are not there"
        if curated not in states:
            # A folder cannot swap two runs in one step.
            is_swapping = (
                task.command[0] == "reprocess" and landing == "committed, the ledger behind" and not self._bucket
            )
            assert is_swapping and set(curated) >= set(task.after), f"curated/ has {_difference(curated, task)}"
            self.tallies[f"{kind}: left"]["of the committed: a run and its replacement both in curated/"] += 1
        # Half the time it is the next command that must put things right.
        if self._random.random() < 0.5:
            self._verify(task, may_mend=True)
            assert world.exported(task.source) == world.curated(task.source) in states, "verify left a partial state"
        done = world.space.cli(*task.command)
        assert done.code == 0 or (done.code == 2 and "was already" in done.err), f"the next command failed: {done.err}"
        for reader, rows in (("export", world.exported(task.source)), ("curated/", world.curated(task.source))):
            assert rows == task.after, f"after the next command, {reader} has {_difference(rows, task)}"
        world.rows[task.source] = task.after
        if self._verify(task, may_mend=True):
            self._verify(task, may_mend=False)

    def _verify(self, task, *, may_mend):
        done = self._world.space.cli("verify", task.source, "--json", *(() if may_mend else ("--no-mend",)))
        assert done.code == 0, f"verify found {done.out} {done.err}"
        found = done.json["findings"]
        assert all(each["status"] == "mended" for each in found), f"verify noted {found}"
        self.tallies["verify: mended"].update(each["kind"] for each in found)
        return found

    def _landing(self, task, runs):
        """Judged by what it left."""
        workspace = Workspace.find()
        for run in workspace.ledger.runs.in_state(task.source, State.RUNNING):
            if (folders := workspace.folders(run)).committed_verdict():
                return "committed, the ledger behind"
            return "running, rows staged" if folders.staging.is_dir() else "running, nothing staged"
        if (now := self._world.runs(task.source)) == runs:
            return "nothing begun" if task.command[0] != "release" else "nothing begun, or held again"
        return f"recorded as {now[0]['state']}"

    def _kill(self, task, usual):
        if self._random.random() < 0.5:
            how, fate = "at a step", self._victims.run(task.command, kill_at=self._random.randrange(usual.steps))
        else:
            # The first command of a kind had modules to import, and the machine's load changes.
            after = self._random.random() * usual.seconds
            how, fate = "at a time", self._victims.run(task.command, kill_after=after)
            usual.seconds = usual.seconds * 1.05 if fate.code else fate.seconds
        return how if fate.code == -signal.SIGKILL else None, fate

    def _disk(self, task, usual):
        if self._random.random() < 0.5:
            how, harm = "ENOSPC injected from a step on", {"full_from": self._random.randrange(usual.steps)}
        else:
            with closing(self._sqlite()) as ledger:
                ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            how, harm = "real EFBIG, by RLIMIT_FSIZE", {"largest_file": int(2 ** self._random.uniform(14, 18))}
        fate = self._victims.run(task.command, **harm)
        assert not fate.code or "free space" in fate.log, f"{how}: the message has no next step. {fate.log}"
        return how if fate.code else None, fate

    def _lock(self, task, usual):
        with closing(self._sqlite()) as ledger:

            def lock():
                # Unless the command is in a transaction itself.
                with suppress(sqlite3.OperationalError):
                    ledger.execute("BEGIN IMMEDIATE")

            fate = self._victims.run(task.command, lock, pause_at=self._random.randrange(usual.steps))
        return "locked from a step on" if fate.code else None, fate

    def _restart(self, task, usual):
        how, paused = self._random.choice(["restarted", "crashed and restarted", "down until the end"]), []

        def harm():
            paused.append(self._postgres.stop(crash=how == "crashed and restarted"))
            if how != "down until the end":
                self._postgres.start()

        fate = self._victims.run(task.command, harm, pause_at=self._random.randrange(usual.steps))
        self._postgres.start()
        return how if paused else None, fate

    def _s3(self, task, usual):
        how = self._random.choice(["one error", "one lost answer", "down from then on", "a lost answer, then down"])
        first, changes, turn, failed = self._random.randrange(9), itertools.count(), threading.Lock(), []

        def fault(method, path, carry_out):
            with turn:
                is_first = not failed and method not in ("GET", "HEAD") and next(changes) == first
                if is_first or (failed and "down" in how):
                    failed.append(carry_out() if is_first and "lost" in how else None)
                    return 503
            return carry_out()

        self._bucket.fault = fault
        try:
            fate = self._here(task.command)
        finally:
            self._bucket.fault = None
        return how if failed else None, fate

    def _server(self, task, usual):
        routes, manner = self._site.routes, next(self._manners)
        path = self._random.choice(self._world.last_files)
        proper, body = routes[path], self._world.bodies[path]
        cut = self._random.randrange(100, len(body) - 100)
        routes[path] = lambda visit: manner(visit, body, cut)
        try:
            fate = self._here([*task.command, "-s", f"DOWNLOAD_TIMEOUT={servers.TIMEOUT}", "-s", "RETRY_TIMES=0"])
        finally:
            routes[path] = proper
        assert fate.code == 1 and ": failed (" in fate.log, f"{manner.__name__} did not fail the run. {fate.log}"
        # On a busy machine, the other file may have timed out first.
        return manner.__name__.replace("_", " ") if f"{path} " in fate.log else None, fate

    def _here(self, command):
        done = self._world.space.cli(*command)
        return SimpleNamespace(code=done.code, log=done.err)

    def _sqlite(self):
        return sqlite3.connect(self._world.space.home / "data/ledger.sqlite", timeout=0, isolation_level=None)

    def _new_world(self):
        if self._world:
            shutil.rmtree(self._world.space.home)
        for name in ("CATALOG_LEDGER_URL", "CATALOG_ZONES_URL"):
            os.environ.pop(name, None)
        if self._postgres:
            os.environ["CATALOG_LEDGER_URL"] = self._postgres.new_database()
            os.environ["CATALOG_ZONES_URL"] = self._bucket.new_zones()
        self._world, self._age = World(self._folder / f"home-{next(self._numbers)}", self._site, self._bucket), 0


def _difference(rows, task):
    return f"{(rows - task.after).total():,} rows too many and {(task.after - rows).total():,} too few"

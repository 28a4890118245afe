import errno
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.runs import Runs
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import RunFolders
from tests.crawling.helpers import FIELDS, ROWS, answer, in_turn, numbers, published, refused, wait_until

KILLED_AT = """
import os, signal
from catalog_crawler.cli import main
from catalog_crawler.storage import raw, runs, zones
{step} = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
main(["run", "s"])
"""


def states(space):
    return [run["state"] for run in space.cli("runs", "s", "--json").json]


@pytest.mark.parametrize(
    ("step", "is_committed"), [("raw.RawFolder.seal", False), ("zones._move", False), ("runs.Runs.finish", True)]
)
def test_kill_leaves_all_or_nothing_and_the_next_run_mends_the_ledger(site, space, step, is_committed):
    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    killed = subprocess.run([sys.executable, "-c", KILLED_AT.format(step=step)], timeout=120)
    assert killed.returncode == -signal.SIGKILL
    assert numbers(space) == ([1, 2, 3] if is_committed else [])
    space.run("s")
    assert states(space) == (["unchanged", "published"] if is_committed else ["published", "failed"])
    assert numbers(space) == [row["n"] for row in space.export("s")] == [1, 2, 3]
    assert not list(space.home.glob("data/staging/*/*"))


def test_kill_in_mid_download(site, space):
    def half(visit):
        visit.reply("n\n" + "7\n" * 2**20, 200, {"Content-Length": 2**22})
        visit.rfile.read(1)

    site.routes["/d.csv"] = in_turn(half, answer(ROWS))
    space.add("s", f"{site.url}/d.csv", FIELDS)
    process = space.start("catalog-crawler", "run", "s")
    wait_until(lambda: list(space.home.glob("data/raw/**/*.csv")))
    process.kill()
    process.communicate()
    assert published(space) == [1, 2, 3] and states(space) == ["published", "failed"]


def test_second_run_of_a_source_waits_for_the_first(site, space, caplog):
    def once_the_second_waits(visit):
        wait_until(lambda: "Another run of s" in caplog.text)
        visit.reply(ROWS)

    site.routes["/d.csv"] = once_the_second_waits
    space.add("s", f"{site.url}/d.csv", FIELDS)
    first = space.start("catalog-crawler", "run", "s")
    wait_until(lambda: site.pages_visited)
    threading.Thread(target=first.communicate).start()
    space.run("s")
    assert first.wait(120) == 0 and states(space) == ["unchanged", "published"] and numbers(space) == [1, 2, 3]


@pytest.mark.parametrize("rows", [200_000, 1_000_000], ids=["kept in memory", "spooled"])
def test_body_that_does_not_fit_on_the_disk(site, space, rows):
    space.add("s", site.serve("/d.csv", "n\n" + "7\n" * rows), FIELDS)
    # The limit is on every file, and the log of a new ledger is larger.
    with Workspace.find().ledger.database.reading() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    process = space.start("catalog-crawler", "run", "s")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (300_000, limits[1]))
    _, log = process.communicate(timeout=120)
    assert process.returncode == 1 and "free space" in log and "Traceback" not in log, log
    site.serve("/d.csv", ROWS)
    assert published(space) == [1, 2, 3] and states(space) == ["published", "failed"]


@pytest.mark.parametrize(
    ("method", "name"),
    [("write_bytes", "part-"), ("write_text", "manifest.json"), ("write_text", "run.json"), ("rename", "")],
)
def test_disk_that_fills_at_a_later_step(site, space, monkeypatch, method, name):
    def full(path, *arguments, real=getattr(Path, method), **options):  # noqa: B008
        if name in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **options)

    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    with monkeypatch.context() as patch:
        patch.setattr(Path, method, full)
        assert "No space left" in refused(space)
    assert published(space) == [1, 2, 3]


def test_a_release_that_breaks_down_leaves_the_held_run_as_it_was(backend, site, space, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    space.add("s", site.serve("/d.csv", "n\n1\nbad\n"), FIELDS)
    run = space.run("s")["run_id"]
    held = space.cli("show", run, "--json").json
    assert (held["state"], held["quarantined"]) == ("quarantined", 1)
    monkeypatch.setattr(RunFolders, "stage", full)
    done = space.cli("release", run, "--by", "pilots")
    assert done.code == 1 and "was not released" in done.err and "No space left" in done.err
    assert space.cli("show", run, "--json").json == held


def test_ledger_that_fails_after_the_commit_is_caught_up(site, space, monkeypatch):
    def full(*_):
        raise LedgerError("The disk is full.")

    space.add("s", site.serve("/d.csv", ROWS), FIELDS)
    with monkeypatch.context() as patch:
        patch.setattr(Runs, "finish", full)
        done = space.cli("run", "s")
    assert done.code == 1 and "the rows are published" in done.err
    space.run("s")
    assert states(space) == ["unchanged", "published"] and numbers(space) == [1, 2, 3]

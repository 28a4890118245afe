"""`serve` and Scrapyd as people start them."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from scrapyd.config import Config
from scrapyd.exceptions import ConfigError

from catalog_crawler.fleet.chores import Chores
from catalog_crawler.fleet.nodes import Node, NodeError
from catalog_crawler.fleet.scrapyd import PROJECT, USERNAME, configuration
from catalog_crawler.fleet.scrapyd.service import application
from catalog_crawler.operations.serving import running_fleet
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.workspace import Workspace
from tests.fleet.cluster import until
from tests.support import BIN, ROOT, field


def processes_in(folder):
    found = {}
    for place in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (place / "cwd").readlink().is_relative_to(folder):
                found[int(place.name)] = (place / "cmdline").read_text()
    return found


@pytest.fixture
def serving(space):
    """The process, its address and its Scrapyd's."""
    space.cli("init")
    space.write("policy.yaml", "{}")
    process = space.start("catalog-crawler", "serve", "--port", 0)
    urls = []
    while len(urls) < 2:
        line = process.stderr.readline()
        assert line, "serve ended"
        urls += re.findall(r"(?:Serving .* on|Scrapyd is at) (http://[\d.]+:\d+)", line)
    yield process, *urls
    process.terminate()
    process.communicate(timeout=120)


def states(space, name):
    return [run["state"] for run in space.cli("runs", name, "--json").json]


def test_serve_runs_schedules_and_jobs_of_others_then_stops_cleanly(space, site, serving):
    process, url, scrapyd = serving
    space.add("due", site.serve("/d.csv", "n\n1\n"), [field("n", "int")], schedule="rate(1 day)")
    space.add("asked", f"{site.url}/d.csv", [field("n", "int")])
    until(lambda: states(space, "due") == ["published"])
    until(lambda: httpx.get(f"{url}/readyz", trust_env=False, timeout=60).status_code == 200)
    with pytest.raises(NodeError, match="refused the login"):
        Node(scrapyd, (USERNAME, "")).call("listjobs")

    password = space.home / "data/scrapyd/password"
    assert password.stat().st_mode & 0o077 == 0
    space.write("scrapy.cfg", (space.home / "scrapy.cfg").read_text().replace("http://127.0.0.1:6800", scrapyd))
    environment = os.environ | {"SCRAPYD_PASSWORD": password.read_text()}
    done = subprocess.run([BIN / "scrapyd-deploy"], cwd=space.home, env=environment, capture_output=True, text=True)
    assert '"spiders": 1' in done.stdout, done.stderr
    Node(scrapyd, (USERNAME, password.read_text())).call(
        "schedule", timeout=120, project=PROJECT, spider="source", name="asked"
    )
    until(lambda: states(space, "asked") == ["published"])

    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0 and not processes_in(space.home)


def test_a_dead_scrapyd_is_started_again_and_none_outlives_a_killed_serve(space, site, serving):
    [first] = until(lambda: processes_in(space.home))
    os.kill(first, signal.SIGKILL)
    space.add("due", site.serve("/d.csv", "n\n1\n"), [field("n", "int")], schedule="rate(1 day)")
    until(lambda: states(space, "due") == ["published"])
    assert any("CATALOG_WORKER" in command for command in processes_in(space.home).values())
    serving[0].kill()
    until(lambda: not processes_in(space.home))


def test_scrapyd_is_not_opened_to_the_network_without_a_password(monkeypatch):
    monkeypatch.delenv("SCRAPYD_PASSWORD", raising=False)
    with pytest.raises(ConfigError, match="SCRAPYD_PASSWORD"):
        application(Config({"bind_address": "0.0.0.0", "username": USERNAME}))


def test_the_configuration_at_the_top_is_the_one_that_is_shipped():
    assert (ROOT / "scrapyd.conf").read_text() == configuration()


def test_serve_refuses_what_cannot_work(space):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = space.cli("serve", "--port", taken.getsockname()[1])
    assert done.code == 2 and "--port" in done.err

    for address, says in (("node-1:6800", "http://HOST"), ("http://node.invalid:6800", "PostgreSQL")):
        with pytest.raises(InvalidRequest, match=says), running_fleet(Workspace.find(), [address]):
            pass


def test_a_chore_that_fails_stops_no_other_and_is_logged_once(caplog):
    failed, done = [], []
    with Chores() as chores:
        chores.every(0.01, "bad chore", lambda: failed.append(1) or 1 / 0)
        chores.every(0.01, "good chore", lambda: done.append(1))
        until(lambda: len(failed) > 1 and len(done) > 1)
    assert [record.threadName for record in caplog.records] == ["bad chore"]

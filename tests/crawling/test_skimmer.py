import asyncio
import os
import signal
import socket
import sys

import pytest

from catalog_crawler.crawling import skimmer
from catalog_crawler.healing.healer import Healer
from tests.crawling.helpers import refused
from tests.support import HTML, css

PAGES = 6
FIELDS = [css("ship", "a", "url", attr="href"), css("n", "td:nth-child(2)", "int", required=True)]


def page(number, rows=3, header="Cargo (t)"):
    row = '<tr><td><a href="s{0}">Ship</a></td><td>{0}</td></tr>'
    body = "".join(row.format(number * 10 + n) for n in range(rows))
    return f"<html><body><table><thead><tr><th>Ship</th><th>{header}</th></tr></thead><tbody>{body}</tbody></table>"


@pytest.fixture
def skimmed(site, space, monkeypatch):
    """A list that has had its first run. The files that the second process's values were taken for."""
    for number in range(1, PAGES + 1):
        site.serve(f"/list/{number}", page(number), HTML)
    discovery = {"kind": "template", "params": {"n": {"range": [1, PAGES]}}, "snapshot_on_pull": True}
    entry = {"discovery": discovery, "politeness": {"max_rps": 5000, "max_concurrency": 1}}
    space.add("s", f"{site.url}/list/{{n}}", FIELDS, {"kind": "html", "rows": "tbody tr"}, **entry)
    space.run("s")
    names, skim, read_skim = [], skimmer.Skimmer.skim, Healer._read_skim

    async def once_it_is_ready(self, healer, body):
        while (found := await skim(self, healer, body)) is None and not (self._requests or self._task.done()):
            await asyncio.sleep(0.02)
            if self._requests:
                return await skim(self, healer, body)
        return found

    monkeypatch.setattr(skimmer, "_LEAST_PAGES", PAGES)
    # The tests' other threads only serve pages.
    monkeypatch.setattr(skimmer, "_can_fork", lambda: True)
    monkeypatch.setattr(skimmer.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(skimmer.Skimmer, "skim", once_it_is_ready)
    monkeypatch.setattr(Healer, "_read_skim", lambda *given: names.append(given[2].path.name) or read_skim(*given))
    yield names
    assert not skimmer.Skimmer.is_taken


@pytest.mark.parametrize("can_fork", [True, False])
def test_pages_that_are_like_one_that_passed_give_the_same_rows(site, space, skimmed, monkeypatch, can_fork):
    monkeypatch.setattr(skimmer, "_can_fork", lambda: can_fork)
    expected = space.export("s")[:-3]
    site.serve(f"/list/{PAGES}", page(PAGES, rows=0), HTML)
    run = space.run("s")
    assert space.export("s", "--run", run["run_id"]) == expected
    assert len(skimmed) == PAGES - 2


def test_a_page_that_differs_meets_the_gate_itself(site, space, skimmed):
    site.serve("/list/5", page(5, header="Cargo (kg)"), HTML)
    assert "kg" in refused(space, state="quarantined")
    assert "000005" not in skimmed and "000004" in skimmed


def test_a_second_process_that_dies_costs_no_row(space, skimmed, monkeypatch):
    def serve_and_die(parent):
        parent.write(skimmer.framed(None))
        parent.flush()
        parent.read(1)

    monkeypatch.setattr(skimmer, "serve", serve_and_die)
    assert (space.run("s")["records"], skimmed) == (3 * PAGES, [])


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
def test_a_copy_holds_nothing_of_the_run_open_and_ends_with_it(monkeypatch):
    monkeypatch.setattr(skimmer, "serve", lambda parent: parent.write(b"up") and (parent.flush() or parent.read()))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        child = skimmer._fork(theirs)
        assert ours.recv(2) == b"up"
        os.kill(child, signal.SIGINT)
        assert os.listdir(f"/proc/{child}/fd") == ["0"]  # noqa: PTH208
    assert os.waitpid(child, 0) == (child, 0)

"""However a page, the browser or the run ends, nothing is left of the browser."""

import os
import signal
import tempfile
import threading
from pathlib import Path

import pytest

from benchmarks.browser_memory import measure
from tests.crawling.browsing.pages import add_page, add_rendered, numbered, processes_using, shell
from tests.crawling.helpers import ONE_TRY, QUICK, published, refused, silent, wait_until
from tests.support import HTML


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    # Made after tmp_path, and not under it, which is too long for the socket that Chromium keeps there.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield folder
        wait_until(lambda: not processes_using(folder))
        assert not [path for path in Path(folder).iterdir() if "browser" in path.name or "playwright" in path.name]


def browser_ids(folder):
    return [pid for pid, line in processes_using(folder).items() if "--user-data-dir" in line and "--type=" not in line]


def test_of_five_pages_the_one_that_drops_the_connection_is_named(site, space, temporary):
    for n in range(1, 6):
        site.serve(f"/{n}", shell(f"add({n})"), HTML)
    site.routes["/3"] = lambda visit: None
    add_rendered(space, f"{site.url}/{{n}}", discovery=numbered(1, 5))
    assert f"{site.url}/3 could not be fetched" in refused(space)


def test_a_script_that_never_ends_fails_its_page(site, space):
    add_page(site, space, "add(1); while (true) {}", transport={"timeout": 1})
    assert f"Rendering {site.url}/ took over 1 s" in refused(space)


def test_a_tracker_that_never_answers_holds_up_neither_its_host_nor_the_run(site, space):
    site.routes["/analytics"] = silent
    for n in (1, 2):
        site.serve(f"/{n}", shell(f"add({n}); fetch('/analytics', {{method: 'POST'}})"), HTML)
    politeness = QUICK | {"max_concurrency": 1}
    add_rendered(
        space, f"{site.url}/{{n}}", discovery=numbered(1, 2), politeness=politeness, transport={"timeout": 600}
    )
    assert published(space, "-s", "CATALOG_MAX_RUN_TIME=60") == [1, 2]


@pytest.mark.parametrize(("number", "cause"), [(signal.SIGKILL, "crashed"), (signal.SIGSTOP, "took over 2 s")])
def test_a_browser_that_crashes_or_freezes_ends_the_run(site, space, temporary, number, cause):
    def strike(visit):
        (browser,) = browser_ids(temporary)
        os.kill(browser, number)
        visit.reply([2])

    site.routes["/more"] = strike
    add_page(site, space, "add(1); load('/more')", transport={"timeout": 2})
    diagnosis = refused(space, *ONE_TRY)
    assert cause in diagnosis
    assert site.url in diagnosis


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_the_run_and_all_its_group_leaves_nothing(site, space, temporary, number):
    asked = threading.Event()
    site.routes["/more"] = lambda visit: (asked.set(), silent(visit))
    add_page(site, space, "load('/more')", transport={"timeout": 600})
    process = space.start("catalog-crawler", "run", "s", start_new_session=True)
    wait_until(lambda: asked.is_set() or process.poll() is not None)
    assert process.poll() is None, process.communicate()
    assert browser_ids(temporary)
    os.killpg(process.pid, number)
    _, err = process.communicate(timeout=60)
    assert process.returncode != 0
    assert "Traceback" not in err
    wait_until(lambda: not list(Path(temporary).glob("catalog-browser-*")))


def test_many_sources_take_turns_with_the_browsers(site, space, temporary):
    at_once = []
    site.routes["/rows"] = lambda visit: (at_once.append(len(browser_ids(temporary))), visit.reply([1]))
    for name in "ab":
        add_rendered(space, site.serve("/", shell("load('/rows')"), HTML), name)
    done = space.cli("run", "--all", "-s", "CATALOG_CONCURRENT_BROWSERS=1")
    assert (done.code, at_once) == (0, [1, 1])


@pytest.mark.skipif(not Path("/proc/self/smaps_rollup").exists(), reason="memory is read from /proc")
def test_memory_does_not_grow_with_the_pages(tmp_path):
    samples = measure(tmp_path / "bench", pages=8, megabytes_a_page=100)
    assert min(samples[-2:]) < max(samples[:3]) + 250

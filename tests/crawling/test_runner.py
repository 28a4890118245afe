import signal

import pytest

from tests.crawling.helpers import FIELDS, ROWS, add_files, numbers, published, silent, wait_until


def test_every_source_is_finished_and_the_highest_code_wins(site, space):
    space.add("failing", f"{site.url}/missing", FIELDS)
    space.add("good", site.serve("/good", ROWS), FIELDS)
    assert space.cli("run", "--all").code == 1
    space.add("draft", site.serve("/draft", ROWS), FIELDS, approve=False)
    space.write("catalog/broken.yaml", "name: [")
    assert space.cli("run", "--all").code == 2
    space.add("held", site.serve("/held", "other\n1\n"), FIELDS)
    done = space.cli("run", "--all", "--json", "-s", "CATALOG_CONCURRENT_SOURCES=1")
    states = {run["source"]: run["state"] for run in done.json}
    assert (done.code, states) == (3, {"failing": "failed", "good": "unchanged", "held": "quarantined"})
    assert "/draft" not in [visit.path for visit in site.visits]


def test_failed_source_frees_its_places_at_the_host(site, space):
    add_files(site, space, 9, "a")
    site.routes |= {f"/a/{n}.csv": silent for n in range(2, 10)}
    del site.routes["/a/1.csv"]
    add_files(site, space, 3, "b")
    assert space.cli("run", "--all", "-s", "CATALOG_CONCURRENT_SOURCES=1").code == 1
    assert numbers(space, "b") == [1, 2, 3]


@pytest.mark.parametrize(
    ("command", "number"),
    [
        (("catalog-crawler", "run", "--all", "-s", "CATALOG_CONCURRENT_SOURCES=1"), signal.SIGINT),
        (("catalog-crawler", "run", "s"), signal.SIGTERM),
        (("scrapy", "crawl", "source", "-a", "name=s"), signal.SIGTERM),
    ],
)
def test_signal_ends_the_run_as_failed(site, space, command, number):
    add_files(site, space, 2, "t")
    add_files(site, space, 4, transport={"timeout": 3600})
    site.routes["/s/3.csv"] = silent
    process = space.start(*command)
    wait_until(lambda: "/s/3.csv" in [visit.path for visit in site.visits])
    process.send_signal(number)
    _, log = process.communicate(timeout=120)
    assert process.returncode == 1 and "Traceback" not in log, log
    (run,) = space.cli("runs", "--json").json
    assert run["state"] == "failed" and "stopped" in run["diagnosis"] and not numbers(space)
    site.serve("/s/3.csv", "n\n3\n")
    assert published(space) == [1, 2, 3, 4]

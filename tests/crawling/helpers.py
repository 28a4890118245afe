"""A small source, and ways to say what became of its run."""

import logging
import time
from itertools import pairwise

from tests.support import field

FIELDS = [field("n", "int", required=True)]
ROWS = "n\n1\n2\n3\n"
ONE_TRY = ("-s", "RETRY_TIMES=0")
QUICK = {"max_rps": 5000}
NO_ROBOTS = {"max_rps": 5000, "respect_robots": False}


def numbers(space, name="s"):
    return [row["n"] for row in space.curated(name)]


def published(space, *arguments, name="s"):
    run = space.run(name, *arguments)
    assert run["state"] == "published", run["diagnosis"]
    return numbers(space, name)


def refused(space, *arguments, name="s", state="failed"):
    """The diagnosis of a run that must leave what is published as it was."""
    before = numbers(space, name)
    done = space.cli("run", name, "--json", *arguments)
    (run,) = done.json
    assert (run["state"], done.code) == (state, {"failed": 1, "quarantined": 3}[state]), run["diagnosis"]
    assert numbers(space, name) == before
    assert not list(space.home.glob("data/staging/*/*"))
    assert "A fault in" not in run["diagnosis"]
    return run["diagnosis"]


def add_files(site, space, count, name="s", **entry):
    """A template over /NAME/1.csv and so on, each holding its own number."""
    for n in range(1, count + 1):
        site.serve(f"/{name}/{n}.csv", f"n\n{n}\n")
    discovery = {"kind": "template", "params": {"n": {"range": [1, count]}}}
    space.add(name, f"{site.url}/{name}/{{n}}.csv", FIELDS, discovery=discovery, **entry)


def in_turn(*routes):
    """A route that answers as each of these once, and then as the last."""
    waiting = list(routes)
    return lambda visit: (waiting.pop(0) if len(waiting) > 1 else waiting[0])(visit)


def answer(body, status=200, **headers):
    return lambda visit: visit.reply(body, status, {name.replace("_", "-"): value for name, value in headers.items()})


def wire(content):
    return lambda visit: visit.wfile.write(content)


def silent(visit):
    visit.rfile.read(1)


def gaps(visits):
    return [later - earlier for earlier, later in pairwise(sorted(visit.at for visit in visits))]


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.01)


def tracebacks(caplog):
    return [r.getMessage() for r in caplog.get_records("call") if r.exc_info and r.levelno >= logging.WARNING]

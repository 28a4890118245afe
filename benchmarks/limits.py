"""Tries the documented limits just past their edge, under a cap on memory and processor time.

    python benchmarks/limits.py [WORD ...]

Each case runs a command in a forked process, on a workspace and a loopback server of its own. It passes if the command
fails with a message that names the limit, and publishes nothing. Where it is cheap, the edge itself is tried too, and
must be accepted. A limit that would take gigabytes or hours to reach is lowered, and the table says so. WORDs choose
cases by their name. The exit code is 1 if a case fails.
"""

import argparse
import importlib
import logging
import os
import resource
import signal
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.limit_cases import CASES, Case
from tests.support import Site, Space

# Loaded before the fork, so that a case's time is its own.
WARM = ("operations.preview", "operations.approval", "operations.collect", "crawling.spider", "crawling.http")


def attempt(case: Case, size: int) -> str | None:
    """The refusal, or None if the command succeeded."""
    with tempfile.TemporaryDirectory() as folder, Site() as site:
        os.environ["CATALOG_HOME"] = f"{folder}/home"
        space = Space(Path(folder, "home"))
        done = case.attempt(space, site, size)
        if done.code and list(space.home.glob("data/curated/**/*.parquet")):
            raise AssertionError("rows were published")
        return done.err + done.out if done.code else None


def verdict(case: Case) -> str:
    if case.lowered and case.lowered.startswith("catalog_crawler."):
        module, _, name = case.lowered.rpartition(".")
        getattr(owner := importlib.import_module(module), name)
        setattr(owner, name, case.edge)
    if (refusal := attempt(case, case.edge + 1)) is None:
        return "accepted"
    if case.words not in refusal or "A fault in" in refusal:
        return f"refused in other words: {refusal[:300]}"
    if case.tries_edge and (refusal := attempt(case, case.edge)):
        return f"refused at the edge: {refusal[:300]}"
    return "ok"


def capped(case: Case, gibibytes: float, seconds: int) -> tuple[str, resource.struct_rusage]:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (int(gibibytes * 2**30),) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
            signal.alarm(seconds * 10)
            said = verdict(case)
        except BaseException as error:
            said = f"crashed: {error!r:.300}"
        os.write(writing, " ".join(said.split()).encode())
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading, encoding="utf-8") as pipe:
        said = pipe.read()
    _, status, usage = os.wait4(child, 0)
    return said or f"killed by {signal.Signals(os.WTERMSIG(status)).name}", usage


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--gibibytes", type=float, default=4, help="of address space, for each case")
    parser.add_argument("--seconds", type=int, default=30, help="of processor time, for each case")
    options = parser.parse_args()
    logging.disable()
    for module in WARM:
        importlib.import_module(f"catalog_crawler.{module}")
    print("| Limit | Edge | Result | CPU s | Peak MB |\n|---|---|---|---|---|")
    failures = 0
    for case in CASES:
        if not options.words or any(word in case.name for word in options.words):
            said, usage = capped(case, options.gibibytes, options.seconds)
            edge = f"{case.edge:,}" + " (lowered)" * bool(case.lowered) + ", both sides" * case.tries_edge
            cost = f"{usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss >> 10}"
            print(f"| {case.name} | {edge} | {said} | {cost} |", flush=True)
            failures += said != "ok"
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())

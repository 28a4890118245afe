"""Measures how the commands' cost grows with the catalog and the ledger.

python benchmarks/ledger_scale.py [--entries 1000] [--times 10] [--skip "run --all"]

It builds one workspace of that many entries with 100 runs each, and one that is so many times larger. A tenth of the
runs belong to one source, and a series has one run for each entry. Past runs are bulk copies of a real one.
Each size has its own process, and start-up is left out, since it would flatter the larger one. Times are CPU time.
The exit code is 1 if the time per unit grows by more than 1.3 times.
"""

import argparse
import gc
import os
import shutil
import sqlite3
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.workspace import Workspace
from tests.support import Site, Space

MOST_GROWTH = 1.3
RUNS_PER_ENTRY = 100
REPEATS = 9
LONG, SERIES = "long-history", "series"
DEPTHS = "berth,depth\n" + "".join(f"B{n},{n}.5\n" for n in range(20))
ENTRY = """\
name: {name}
owner: port-analytics
transport: {{url: "{url}"}}
container: csv
schema_ref: {name}@v1
schedule: rate(1 year)
politeness: {{max_rps: 5000, max_concurrency: 32}}
"""
CONTRACT = """\
schema: {name}@v1
fields:
  - {{name: berth, type: string, required: true}}
  - {{name: depth, type: "decimal(6,2)", unit: m, range: [0, 40]}}
"""
JOIN = "steps: [{kind: join, source: long-history, on: {berth: berth}, take: [depth]}]\n"
# Most runs of a source find nothing new.
STATES = ("published", *["unchanged"] * 7, "failed", "unchanged")


def write_catalog(space, url, entries):
    """One entry in twenty uses another's rows."""
    extras = {LONG: "", SERIES: "discovery: {kind: static_path, snapshot_on_pull: true}\n"}
    extras |= {f"source-{n:05}": JOIN if n % 20 == 0 else "" for n in range(entries - len(extras))}
    for name, extra in extras.items():
        space.write(f"catalog/{name}.yaml", ENTRY.format(name=name, url=url) + extra)
        space.write(f"schemas/{name}@v1.yaml", CONTRACT.format(name=name))
    return list(extras)


def past_runs(names):
    """Each one's id, source, state and time, oldest first and a second apart."""
    total, others = len(names) * RUNS_PER_ENTRY, names[2:]
    first = datetime.now(UTC) - timedelta(days=1, seconds=total)
    for n in range(total):
        source, state = others[n * 9 // 10 % len(others)], STATES[n // len(names) % 10]
        if n % 10 == 0:
            source, state = LONG, STATES[n // 10 % 10]
        elif n % RUNS_PER_ENTRY == 1:
            source, state = SERIES, "published"
        moment = first + timedelta(seconds=n)
        digits = f"{int(moment.timestamp() * 1000):012x}"
        yield f"{digits[:8]}-{digits[8:]}-7000-8000-{n:012x}", source, state, stamp(moment)


def fill_ledger(workspace, names):
    real = workspace.ledger.runs.last_published(SERIES)
    own = {"run_id": "id", "source": "name", "state": "outcome", "schema_ref": "name || '@v1'"}
    own |= dict.fromkeys(("started_at", "finished_at", "collected_at"), "moment")
    with closing(sqlite3.connect(workspace.local_ledger)) as ledger, ledger:
        ledger.execute("PRAGMA cache_size = -300000")
        ledger.execute("CREATE TEMP TABLE past (id, name, outcome, moment)")
        ledger.executemany("INSERT INTO past VALUES (?, ?, ?, ?)", past_runs(names))
        columns = ", ".join(own.get(name, f'"{name}"') for _, name, *_ in ledger.execute("PRAGMA table_info(runs)"))
        ledger.execute("CREATE TEMP TABLE model AS SELECT * FROM runs WHERE run_id = ?", [real.run_id])
        ledger.execute(f"INSERT INTO runs SELECT {columns} FROM past, model")
        ledger.execute(
            "INSERT INTO audit (at, actor, action, subject, detail) "
            "SELECT moment, 'system', 'run_' || outcome, name, json_object('run_id', id) FROM past"
        )
        of_series = ledger.execute("SELECT id, moment FROM past WHERE name = ?", [SERIES]).fetchall()
    for run_id, moment in of_series:
        copy = workspace.folders(replace(real, run_id=run_id, collected_at=moment))
        shutil.copytree(workspace.folders(real).curated, copy.curated, copy_function=os.link)


def measure(url, entries, skipped):
    """For each command, its seconds per unit."""
    costs = {}
    with TemporaryDirectory() as folder:
        os.environ["CATALOG_HOME"] = str(Path(folder, "home"))
        space = Space(Path(folder, "home"))

        def seconds(command):
            gc.collect()
            start = time.process_time()
            done = space.cli(*command.split())
            # `status` exits with 1 where a source is unhealthy.
            assert done.code == 0 or (command.startswith("status") and done.out), f"{command}: {done.err[-2000:]}"
            return time.process_time() - start

        def cost(command, unit="call"):
            if command not in skipped:
                took = (
                    median(seconds(command) for _ in range(REPEATS)) if unit == "call" else seconds(command) / entries
                )
                costs[command, unit] = took

        names = write_catalog(space, url, entries)
        cost("approve --all --by benchmark", "entry")
        seconds(f"run {LONG} {SERIES}")
        fill_ledger(Workspace(space.home), names)
        for command in ("check", "list --json", "list", "status --json"):
            cost(command, "entry")
        for command in ("runs --limit 20", f"runs {LONG} --limit 20", f"run {LONG}", f"export {LONG}"):
            cost(command)
        cost(f"export {SERIES}", "run")
        cost("run --all", "entry")
    return costs


def measure_when_warm(url, entries, skipped):
    # As the command line sets it.
    gc.set_threshold(50_000)
    measure(url, 4, skipped)
    gc.freeze()
    return measure(url, entries, skipped)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--entries", type=int, default=1000)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--skip", action="append", default=[], metavar="COMMAND")
    options = parser.parse_args()
    sizes = options.entries, options.entries * options.times
    with Site() as site, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        url = site.serve("/depths.csv", DEPTHS)
        small, large = (pool.submit(measure_when_warm, url, size, options.skip).result() for size in sizes)
    headers = (f"{size:,} entries, {size * RUNS_PER_ENTRY:,} runs" for size in sizes)
    print(f"| Command | CPU ms per | {' | '.join(headers)} | Growth |\n|---|---|---|---|---|")
    for (command, unit), before in small.items():
        after = large[command, unit]
        print(f"| `{command}` | {unit} | {before * 1000:.2f} | {after * 1000:.2f} | {after / before:.2f} |")
    return any(large[key] > MOST_GROWTH * before for key, before in small.items())


if __name__ == "__main__":
    sys.exit(main())

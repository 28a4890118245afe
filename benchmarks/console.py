"""Measures what the console's pages cost with a large fleet.

python benchmarks/console.py [--entries 1000] [--home FOLDER]

The workspace is that of ledger_scale.py, with 100 runs for each entry. Times are the median CPU time of a request
in this process, once it has served the page. A --home is kept, and used again.
"""

import argparse
import os
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.ledger_scale import DEPTHS, LONG, SERIES, fill_ledger, write_catalog
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web.app import create_app
from tests.support import Site, Space
from tests.web.console.visiting import Visitor

PAGES = ("/", "/?q=source-009", "/inbox", f"/sources/{LONG}", f"/sources/{LONG}/data", "/audit", "/spending")


def build(home, entries):
    space = Space(home)
    with Site() as site:
        names = write_catalog(space, site.serve("/depths.csv", DEPTHS), entries)
        for command in ("approve --all --by benchmark", f"run {LONG} {SERIES}"):
            done = space.cli(*command.split())
            assert done.code == 0, done.err[-2000:]
    fill_ledger(Workspace(home), names)


def milliseconds(visitor, path):
    start = time.process_time()
    visitor.get(path).raise_for_status()
    return (time.process_time() - start) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--entries", type=int, default=1000)
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        home = options.home or Path(folder, "home")
        os.environ["CATALOG_HOME"] = str(home)
        if not home.exists():
            build(home, options.entries)
        visitor = Visitor(create_app(Workspace(home)))
        print("| Page | CPU ms |\n|---|---|")
        for path in PAGES:
            _, *later = (milliseconds(visitor, path) for _ in range(6))
            print(f"| `{path}` | {median(later):.0f} |")


if __name__ == "__main__":
    main()

"""How often the records in each band of confidence are right.

    python benchmarks/confidence.py FOLDER [FOLDER ...]

Each FOLDER has one folder per case, as for witness.py. A source collects the page before its change, then the page
after it. A record of the second run is right if each value is the expected one, apart from case, spaces and how a
number is spelt. It is incomplete if it lacks a value that the page has, and otherwise differs.
"""

import argparse
import json
import logging
import os
import sys
import tempfile
from collections import Counter, defaultdict
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.witness import page
from tests.support import HTML, Site, Space, css

BANDS = {"1": 1, "0.9 to 0.99": 0.9, "0.75 to 0.89": 0.75, "0.51 to 0.74": 0.51, "0.5 or less": 0}


def plainly(value: Any) -> str:
    text = "" if value is None else "".join(str(value).split()).replace("\ufeff", "").casefold()
    try:
        return f"{Decimal(text.lstrip('£$').replace(',', '')).normalize():f}"
    except InvalidOperation:
        return text


def judge(row: dict[str, Any], expected: list[dict[str, Any]]) -> str:
    """By the expected record that it is nearest to."""
    verdicts = set()
    for record in expected:
        spellings = {name: value if isinstance(value, list) else [value] for name, value in record.items()}
        unlike = [name for name, texts in spellings.items() if plainly(row.get(name)) not in map(plainly, texts)]
        verdicts.add("differs" if any(row.get(name) for name in unlike) else "incomplete" if unlike else "right")
    return next((verdict for verdict in ("right", "incomplete") if verdict in verdicts), "differs")


def measure(space: Space, site: Site, folder: Path) -> list[tuple[float, str]]:
    case, name = json.loads((folder / "case.json").read_text()), folder.name
    types = {f["name"]: "decimal(14,2)" if f["type"] == "decimal" else f["type"] for f in case["fields"]}
    fields = [css(f["name"], f["css"], types[f["name"]], f.get("attr"), required=f["required"]) for f in case["fields"]]
    container = {"kind": "html", **({"rows": case["rows"]} if case["rows"] else {})}
    space.add(name, site.serve(f"/{name}", page(folder, "before"), HTML), fields, container)
    space.run(name)
    site.serve(f"/{name}", page(folder, "after"), HTML)
    rows = space.export(name, "--lineage") if space.run(name)["state"] == "published" else []
    return [(row["_confidence"], judge(row, case["after"])) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    logging.disable(logging.WARNING)
    for folder in parser.parse_args().folders:
        tally: dict[str, Counter[str]] = defaultdict(Counter)
        cases: dict[str, set[str]] = defaultdict(set)
        with tempfile.TemporaryDirectory() as scratch, Site() as site:
            os.environ["CATALOG_HOME"] = str((space := Space(Path(scratch, "home"))).home)
            for case in sorted(path.parent for path in folder.glob("*/case.json")):
                judged = measure(space, site, case)
                for confidence, verdict in judged:
                    band = next(name for name, least in BANDS.items() if confidence >= least)
                    tally[band][verdict] += 1
                    cases[band].add(case.name)
                if differing := [confidence for confidence, verdict in judged if verdict == "differs"]:
                    print(f"{case.name}: {len(differing)} of {len(judged)} differ, at {differing[0]}", file=sys.stderr)
        print(f"{folder.name}: confidence, cases, records, right, incomplete, differs")
        for band, counts in ((band, tally[band]) for band in BANDS):
            numbers = len(cases[band]), counts.total(), counts["right"], counts["incomplete"], counts["differs"]
            print(f"  {band:14}", *(f"{number:6}" for number in numbers))


if __name__ == "__main__":
    main()

"""How the built-in witness judges repairs: true ones, and wrong ones that are forced past the gate.

    python benchmarks/witness.py FOLDER [PART_OF_A_NAME ...]

FOLDER has one folder per case, with before.html, after.html (or .html.gz) and case.json:
    {"rows": CSS or null, "fields": [{"name", "type", "css", "required"}], "after": [the true records]}
Pages are served on loopback, and none of the requests that they make is sent, so linked style sheets are missing.
"""

import argparse
import gzip
import json
import logging
import os
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import polars as pl
from parsel import Selector

sys.path.insert(0, str(Path(__file__).parent.parent))

from catalog_crawler.healing.recipe import Recipe
from catalog_crawler.healing.values import agree
from catalog_crawler.storage.workspace import Workspace
from tests.browser.witness.forcing import force_repair
from tests.support import HTML, Site, Space, css

Json = dict[str, Any]


def page(folder: Path, which: str) -> bytes:
    plain = folder / f"{which}.html"
    return plain.read_bytes() if plain.exists() else gzip.decompress((folder / f"{which}.html.gz").read_bytes())


class Trial:
    """One source, collected before and after the change."""

    def __init__(self, space: Space, site: Site, folder: Path, name: str) -> None:
        self.space, self.site, self.folder, self.name = space, site, folder, name
        self.case = json.loads((folder / "case.json").read_text())
        url = site.serve(f"/{name}", page(folder, "before"), HTML)
        # As text, so that no wrong repair is caught by its type instead.
        fields = [css(f["name"], f["css"], attr=f.get("attr"), required=f["required"]) for f in self.case["fields"]]
        container = {"kind": "html", **({"rows": self.case["rows"]} if self.case["rows"] else {})}
        self._source = name, url, fields, container
        self._approve()
        space.run(name)

    def after(self, forced: Recipe | None = None, sample: int = 0) -> Json:
        self._approve(witness={"sample": sample})
        if forced:
            force_repair(self.name, forced)
        self.site.serve(f"/{self.name}", page(self.folder, "after"), HTML)
        run: Json = self.space.run(self.name)
        return run

    def is_true(self, run: Json, name: str) -> bool | None:
        """Whether the values that the run read are the field's. None if it read none."""
        parts = sorted(self.space.home.glob(f"data/*/{self.name}/**/run_id={run['run_id']}/**/*.parquet"))
        read = [value for part in parts for value in pl.read_parquet(part)[name] if value]
        spellings = [row[name] if isinstance(row[name], list) else [row[name]] for row in self.case["after"]]
        true = {str(text) for texts in spellings for text in texts if text is not None}
        same = sum(any(agree(value, text) for text in true) for value in read[:50])
        return 2 * same > len(read[:50]) if read else None

    def _approve(self, **entry: Json) -> None:
        self.space.add(*self._source, transport={"skip_requests": ["*"]}, **entry)


def wrong_recipes(trial: Trial, run: Json) -> dict[str, Recipe]:
    """The true repair with each field moved on to its neighbour's place, and the broken selectors left as they are."""
    declared = {f["name"]: {"strategy": "css", "selector": f["css"]} for f in trial.case["fields"]}
    stored = Workspace.find().ledger.repairs.newest(trial.name)
    after = Selector(page(trial.folder, "after").decode(errors="replace"))
    rows = after.css(trial.case["rows"]) if trial.case["rows"] else after
    still_match = all(rows.css(place["selector"]) for place in declared.values())
    recipes = {"old selector": Recipe({}, declared)} if still_match else {}
    if stored and run["state"] == "published":
        recipe = stored[0].content["recipe"]
        places = {name: place for name, place in (declared | recipe["extracts"]).items() if name not in recipe["lost"]}
        lost = {name: place for name, place in recipe["extracts"].items() if name in recipe["lost"]}
        moved = dict(zip(places, [*list(places.values())[1:], *list(places.values())[:1]], strict=True))
        recipes["neighbour"] = Recipe(recipe["container"], moved | lost, tuple(recipe["lost"]))
    return recipes


def measure(space: Space, site: Site, folder: Path, tally: dict[str, Counter[str]], seconds: list[float]) -> None:
    def count(group: str, run: Json, verdicts: list[Json], expected: str) -> None:
        for said in verdicts:
            tally[f"{group}, fields"][said["verdict"]] += 1
            if said["verdict"] != expected:
                print(f"{folder.name}: {group}: {said['field']} is {said['verdict']}: {said['reason']}", flush=True)
        if verdicts:
            # They come gravest first.
            tally[f"{group}, runs"][verdicts[0]["verdict"]] += 1

    trial = Trial(space, site, folder, folder.name)
    began = time.monotonic()
    run = trial.after(sample=1)
    seconds += [time.monotonic() - began] if run["witness"] else []
    true = [said for said in run["witness"] or () if trial.is_true(run, said["field"])]
    repaired = [said for said in true if run["provenance"][said["field"]]["rung"] != "declared"]
    count("true repairs", run, repaired, "confirmed")
    count("sound selectors", run, [said for said in true if said not in repaired], "confirmed")
    for number, (kind, recipe) in enumerate(wrong_recipes(trial, run).items() if trial.case["broken"] else ()):
        forced = Trial(space, site, folder, f"{folder.name}-{number}")
        held = forced.after(recipe)
        wrong = [said for said in held["witness"] or () if forced.is_true(held, said["field"]) is False]
        count(f"forced ({kind})", held, wrong, "wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("only", nargs="*", help="parts of the names of cases")
    parser.add_argument("--keep", type=Path, help="a new folder for the workspace, with its pictures")
    arguments = parser.parse_args()
    cases = [path.parent for path in sorted(arguments.folder.glob("*/case.json"))]
    if not (cases := [case for case in cases if any(part in case.name for part in arguments.only or [""])]):
        sys.exit(f"{arguments.folder} has no such case. Each is a folder with a case.json.")
    logging.disable(logging.WARNING)
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    seconds: list[float] = []
    with tempfile.TemporaryDirectory() as scratch, Site() as site:
        space = Space(arguments.keep or Path(scratch, "home"))
        os.environ["CATALOG_HOME"] = str(space.home)
        for case in cases:
            measure(space, site, case, tally, seconds)
    print(f"\n{len(cases)} cases")
    for group, counts in sorted(tally.items()):
        print(f"{group:32}{counts.total():4}: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.most_common()))
    if seconds:
        print(f"A witnessed run took {sorted(seconds)[len(seconds) // 2]:.1f} s, or at most {max(seconds):.1f} s.")


if __name__ == "__main__":
    main()

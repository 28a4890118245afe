"""Drafts each case's "before" page from one example per field, and tries the draft on its "after" page.

    python benchmarks/drafting_pages.py FOLDER... [--only PART_OF_A_NAME]... [--heal]

The folders have cases in the format of `catalog-crawler eval`. No model is used.

Drafted:  every row of the "before" page has the expected value, through the drafter and a real run.
Survives: the same on the "after" page, by the selectors alone: a first run, with nothing to compare or repair by,
          and no field required, so that each counts by itself. Fields that the page no longer has can only be wrong.
--heal:   also the drafted source's second run, with the gate and repairs, as it would be in use.
"""

import argparse
import logging
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from catalog_crawler.authoring.golden import Verdict, cases_in, spellings
from catalog_crawler.operations.evaluation import bench, drafted_source, expected_before, own_source, verdicts
from catalog_crawler.spec.source import Source

TARGET = 0.9


def renamed(source, name):
    entry = source.definition["entry"] | {"name": name}
    return Source.from_definition(source.definition | {"entry": entry})


def measure(case, heal):
    optional = [field.model_copy(update={"required": False}) for field in case.spec.fields]
    case, notes = replace(case, spec=case.spec.model_copy(update={"fields": optional})), []
    before, after = case.page("before"), case.page("after")
    with bench() as runs:
        own = own_source(case, "own")
        expected = expected_before(case, None if case.spec.before else runs.run(own, before))
        draft = drafted_source(runs, case, expected, "drafted", notes)
        found = {"drafted": verdicts(case, expected, draft and runs.run(draft, before))}
        for title, source in (("drafted selectors", draft), ("cases' own selectors", own)):
            alone = source and runs.run(renamed(source, f"{source.name}-alone"), after)
            found[f"after, {title}"] = verdicts(case, case.spec.after, alone)
        if heal:
            found["after, drafted and healed"] = verdicts(case, case.spec.after, draft and runs.run(draft, after))
    for stage, by_name in found.items():
        rows = expected if stage == "drafted" else case.spec.after
        found[stage] = {n: v for n, v in by_name.items() if spellings(rows, n) or v == Verdict.WRONG}
    return found, notes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--only", action="append")
    parser.add_argument("--heal", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.CRITICAL)
    drafted = Counter()
    for folder in arguments.folders:
        tally = defaultdict(Counter)
        for case in cases_in(folder):
            if not any(part in case.folder.name for part in arguments.only or [""]):
                continue
            found, notes = measure(case, arguments.heal)
            for stage, by_name in found.items():
                tally[stage].update(by_name.values())
                faults = [f"{name} {verdict}" for name, verdict in by_name.items() if verdict != Verdict.RIGHT]
                if faults and "own" not in stage:
                    print(f"{case.folder.name}: {stage}: {', '.join(faults)}", *notes, file=sys.stderr)
        for stage, counts in tally.items():
            print(f"{folder.name}: {stage}:", ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict))
        drafted += tally["drafted"]
    print(f"Drafted exactly: {drafted[Verdict.RIGHT]} of {drafted.total()} fields")
    sys.exit(not drafted or drafted[Verdict.RIGHT] < TARGET * drafted.total())


if __name__ == "__main__":
    main()

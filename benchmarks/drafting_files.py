"""Does a draft preview a publisher's main table with no edit?

    python benchmarks/drafting_files.py FOLDER [CASE...] [--show]

FOLDER has a folder per case, with the file, `case.json` and `expected.jsonl`. The drafter sees only the file.

A case passes if the engine reads the file with the draft, objects to nothing, and at least 95% of the expected rows
are found in the preview. A row is found if one previewed row holds each of its values as a whole cell, each field
always in the same column. Only where the case has more rows than the file, as when it unpivots, may the column vary
and a value be a column's label. Numbers are compared at the expected precision. Times are not compared: the cases give
them in UTC, from a zone that only their task names, and a draft asks for that zone. Rows that a case filters out are
no fault, so the stricter figure also demands the same number of rows.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from catalog_crawler.authoring.drafting.drafter import Draft, draft_sample
from catalog_crawler.engine.rendering import as_cells
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.storage.raw import RawFile

LEAST_FOUND = 0.95
TARGET = 0.75
_TRUTHS = {"y": "true", "n": "false"}


def spelling(value: Any, decimals: int | None) -> str | None:
    text = " ".join(str(value).split()).lower()
    if decimals is None:
        return _TRUTHS.get(text, text)
    try:
        return f"{Decimal(text):.{decimals}f}".removeprefix("-" if not Decimal(text) else "")
    except InvalidOperation:
        return None


def share_found(draft: Draft, fields: list[dict[str, Any]], expected: list[dict[str, Any]]) -> float:
    columns, is_reshaped = [column.to_list() for column in as_cells(draft.rows)], len(expected) > len(draft.rows)
    labels = {spelling((f.get("extract") or {}).get("column", f["name"]), None) for f in draft.contract["fields"]}
    holders: dict[str, tuple[int | None, dict[str | None, set[int]]]] = {}
    for field in (field for field in fields if field["type"] not in ("timestamp", "date")):
        written = [str(row[field["name"]]).partition(".")[2] for row in expected if row[field["name"]] is not None]
        is_number = field["type"].startswith(("int", "float", "decimal"))
        decimals = min(max(map(len, written), default=0), 6) if is_number else None
        index, wanted = defaultdict(set), {spelling(row[field["name"]], decimals) for row in expected}
        spelled = [[cell and spelling(cell, decimals) for cell in column] for column in columns]
        for column in spelled if is_reshaped else [max(spelled, key=lambda cells: len(wanted & set(cells) - {None}))]:
            for number, cell in enumerate(column):
                index[cell].add(number)
        holders[field["name"]] = decimals, index

    def is_found(row: dict[str, Any]) -> bool:
        wanted = [(spelling(row[name], n), index) for name, (n, index) in holders.items() if row[name] is not None]
        places = [index.get(text, set()) for text, index in wanted if not (is_reshaped and text in labels)]
        return not places or bool(set.intersection(*places))

    return sum(map(is_found, expected)) / len(expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--show", action="store_true", help="print each draft")
    options = parser.parse_intermixed_args()
    cases = [path.parent for path in sorted(options.folder.glob("*/case.json"))]
    cases = [case for case in cases if not options.cases or case.name in options.cases]
    passed = exact = 0
    for folder in cases:
        case, started = json.loads((folder / "case.json").read_text()), time.process_time()
        expected = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
        try:
            draft = draft_sample(RawFile.local(folder / case["file"], "https://publisher.example/file"), "sample")
        except CatalogCrawlerError as error:
            print(f"FAIL {folder.name:28} no draft: {error}")
            continue
        seconds, share = time.process_time() - started, share_found(draft, case["fields"], expected)
        passed += share >= LEAST_FOUND
        exact += share >= LEAST_FOUND and len(draft.rows) == len(expected)
        print(
            f"{'ok  ' if share >= LEAST_FOUND else 'FAIL'} {folder.name:28} {share:4.0%} of {len(expected):5} rows "
            f"found in {len(draft.rows):5} x {draft.rows.width:2}, {draft.rejected} rejected, "
            f"{len(draft.questions)} questions, {seconds:.1f} s"
        )
        if options.show:
            print(draft.entry_text, draft.contract_text, *draft.notes, sep="\n")
    print(f"{passed} of {len(cases)} drafts preview the main table; {exact} of them with exactly the case's rows.")
    return int(passed < TARGET * len(cases))


if __name__ == "__main__":
    sys.exit(main())

"""Writes a small workspace with this release, for every later one to open: python -m tests.storage.kept.write

VERSION.tar.gz is its backup, and VERSION.json what the commands said of it. Once a version is released, its two files
never change.
"""

import gzip
import json
import os
import socket
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from catalog_crawler.operations import drafts
from catalog_crawler.storage.workspace import Workspace
from tests.operations import berths
from tests.support import HTML, ROOT, Site, Space, field

HERE = Path(__file__).parent
BY = ("--by", "pilots")
DEPTHS = [field("berth", required=True), field("depth", "decimal(6,2)", unit="m", required=True)]
SOURCES = ("berths", "calls", "depths")
QUESTIONS = [
    *(("export", name, "--format", "jsonl", "--runs", "all", "--lineage") for name in SOURCES),
    ("runs", "--json"),
    ("review", "list", "--all", "--json"),
    ("repairs", "list", "--json"),
    ("drafts", "--json"),
    ("history", "depths", "--json"),
    ("tokens", "list", "--json"),
]


def ask(space, *command):
    done = space.cli(*command)
    assert done.code == 0, done.err
    return done.rows if command[0] == "export" else done.json if "--json" in command else None


def fill(space, site):
    """Gives the token, without the mark that makes scanners take it for a real one."""
    space.write("policy.yaml", "politeness: {max_rps: 5000}\n")
    url = site.serve("/depths.csv", "berth,depth\nNorth quay,12.45\nSouth quay,9.15\nSlip,dry\n")
    space.add("depths", url, DEPTHS, schedule="rate(1 hour)", checks={"max_rejected_share": 0.5})
    space.run("depths"), space.run("depths")
    space.add("depths", url, [*DEPTHS, field("note")], schedule="rate(1 hour)", checks={"max_rejected_share": 0.5})
    site.serve("/depths.csv", "berth,depth,note\nNorth quay,12.50,dredged\n")
    ask(space, "reprocess", "depths", "--run", space.run("depths")["run_id"])
    site.serve("/depths.csv", "gone", status=404)
    space.run("depths")
    ask(space, "trigger", "depths", *BY)

    site.serve("/calls/", '<html><body><a href="1.csv">1</a></body></html>', HTML)
    site.serve("/calls/1.csv", "ship,at\nAurora,2026-07-01T06:00:00Z\n")
    fields = [field("ship", required=True), field("at", "timestamp", required=True)]
    space.add("calls", f"{site.url}/calls/", fields, discovery={"kind": "links", "match": r"\.csv$"})
    space.run("calls")
    ask(space, "pause", "calls", "--reason", "The port is closed.", *BY)

    container, review = {"kind": "html", "rows": "li.berth"}, {"min_confidence": 1, "max_waiting": 4}
    space.add("berths", site.serve("/berths", berths.page(), HTML), list(berths.FIELDS), container, review=review)
    space.run("berths")
    site.serve("/berths", berths.page(depth="x9"), HTML)
    space.run("berths")
    for decision in (("accept", 1), ("correct", 2, "depth=9.25"), ("reject", 3)):
        ask(space, "review", *decision, *BY)
    site.serve("/berths", berths.page((*berths.ROWS, ("Marina", "3.55", "Boats")), depth="x9"), HTML)
    space.run("berths")

    entry = {"name": "tides", "owner": "tests", "transport": {"url": url}, "container": "csv", "schema_ref": "tides@v1"}
    contract = {"schema": "tides@v1", "fields": DEPTHS}
    sample = drafts.Sample("tides.csv", b"berth,depth\nFerry ramp,7.65\n")
    drafts.submit(Workspace.find(), json.dumps(entry), {"tides@v1": json.dumps(contract)}, by="clerks", sample=sample)
    return ask(space, "tokens", "create", "dashboard", "--json", *BY)["token"].removeprefix("cct_")


def write(target):
    with TemporaryDirectory() as folder, Site() as site:
        os.environ["CATALOG_HOME"] = str(home := Path(folder, "home"))
        token = fill(space := Space(home), site)
        said = {"url": site.url, "token": token, "answers": [[asked, ask(space, *asked)] for asked in QUESTIONS]}
        ask(space, "backup", archive := Path(folder, "backup.tar.gz"), *BY)
        content, text = archive.read_bytes(), json.dumps(said, indent=1) + "\n"
    for local in (folder, str(ROOT), socket.gethostname()):
        assert local.encode() not in gzip.decompress(content) + text.encode(), f"It would name {local}."
    Path(f"{target}.tar.gz").write_bytes(content)
    Path(f"{target}.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write(HERE / version("catalog-crawler"))

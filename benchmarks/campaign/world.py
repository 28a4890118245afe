"""Three sources, what their publisher has served, and so which rows must be published."""

import hashlib
import io
import json
import os
from collections import Counter
from dataclasses import dataclass

import polars as pl

from tests.operations import berths
from tests.support import HTML, Space, field

BY = ("--by", "pilots")
FIELDS = [field("batch", required=True), field("n", "int", required=True), field("note")]
# Of a CSV file, which has one bad row too.
ROWS = 200
OPERATIONS = ("run", "run of a series", "reprocess", "release", "review", "reprocess of a reviewed run")


@dataclass
class Task:
    source: str
    command: tuple
    # The source's rows before the command, and once it has done its work. No other state may ever be seen.
    before: Counter
    after: Counter


class World:
    """`depths` holds current state in two files, `calls` is a series, and `berths` has records that wait for review."""

    def __init__(self, home, site, s3=None):
        os.environ["CATALOG_HOME"] = str(home)
        self.space, self.site, self._s3, self._editions = Space(home), site, s3, 0
        self.rows = {name: Counter() for name in ("depths", "calls", "berths")}
        two = {"kind": "template", "params": {"n": {"range": [1, 2]}}}
        self.space.add("depths", f"{site.url}/depths/{{n}}", FIELDS, discovery=two)
        self.space.add("calls", f"{site.url}/calls/", FIELDS, discovery={"kind": "links", "match": r"\.csv$"})
        container, review = {"kind": "html", "rows": "li.berth"}, {"min_confidence": 1, "max_waiting": 4}
        address = f"{site.url}/berths/{{n}}"
        self.space.add("berths", address, list(berths.FIELDS), container, discovery=two, review=review)
        self._calls, self.bodies, self.last_files = [], {}, []
        for operation in OPERATIONS[:2]:
            self.do(self.task(operation))
        first, second = self._pages(4, "depth")
        self.do(self._task("berths", ("run", "berths"), first + second))

    def task(self, operation):
        """Whatever must come before it is done here, unharmed."""
        if operation == "run":
            new = [self._file(f"/depths/{n}") for n in (1, 2)]
            return self._task("depths", ("run", "depths"), sum(new, Counter()))
        if operation == "run of a series":
            self._calls += [f"/calls/{len(self._calls) + n}.csv" for n in (0, 1)]
            links = "".join(f'<a href="{path}">file</a>' for path in self._calls)
            self.site.serve("/calls/", f"<html><body>{links}</body></html>", HTML)
            return self._task("calls", ("run", "calls"), sum(map(self._file, self._calls[-2:]), Counter()))
        if operation == "reprocess":
            source = ("depths", "calls")[self._editions % 2]
            self._editions += 1
            runs = [run["run_id"] for run in self.runs(source) if run["state"] == "published"][:2]
            return self._task(source, ("reprocess", source, *(word for run in runs for word in ("--run", run))))
        # The second page is redesigned, so its records wait for review. More than four hold the run.
        first, second = self._pages(5 if operation == "release" else 4, "x9")
        run = self.space.run("berths")
        if operation == "release":
            assert run["state"] == "quarantined", run["diagnosis"]
            return self._task("berths", ("release", run["run_id"], *BY), first + second)
        assert (run["state"], run["quarantined"]) == ("published", 4), run["diagnosis"]
        self.rows["berths"] += first
        waiting = self.space.cli("review", "list", "--run", run["run_id"], "--json").json[:2]
        accepted = Counter(review["record"]["berth"] for review in waiting)
        review = self._task("berths", ("review", "accept", *(review["id"] for review in waiting), *BY), accepted)
        if operation == "review":
            return review
        self.do(review)
        return Task("berths", ("reprocess", "berths", "--run", run["run_id"]), review.after, review.before)

    def do(self, task):
        done = self.space.cli(*task.command)
        assert done.code == 0, done.err
        self.rows[task.source] = task.after

    def runs(self, source):
        return self.space.cli("runs", source, "--json", "--limit", 50).json

    def exported(self, source):
        done = self.space.cli(
            "export", source, "--format", "parquet", *(() if source == "calls" else ("--runs", "all"))
        )
        assert done.code == 0, f"export failed: {done.err}"
        return _tally([pl.read_parquet(done.out.encode(errors="surrogateescape"))])

    def curated(self, source):
        """As another tool reads the zone: every Parquet file of a folder, or what the manifests in a bucket list."""
        if not self._s3:
            return _tally(map(pl.read_parquet, self.space.home.glob(f"data/curated/{source}/**/*.parquet")))
        url = f"{os.environ['CATALOG_ZONES_URL']}/curated/{source}"
        bucket, _, prefix = url.removeprefix("s3://").partition("/")

        def read(key):
            return self._s3.client.get_object(Bucket=bucket, Key=f"{prefix}/{key}")["Body"].read()

        folders = [key.removesuffix("_manifest.json") for key in self._s3.keys(url) if key.endswith("_manifest.json")]
        manifests = {folder: json.loads(read(f"{folder}_manifest.json")) for folder in folders}
        replaced = {manifest["replaces"] for manifest in manifests.values()} - {None}
        return _tally(
            pl.read_parquet(io.BytesIO(read(folder + part["file"])))
            for folder, manifest in manifests.items()
            if not replaced & {manifest["run_id"], manifest["accepted_from"]}
            for part in manifest["parts"]
        )

    def _task(self, source, command, new=()):
        return Task(source, command, self.rows[source], self.rows[source] + Counter(new))

    def _file(self, path):
        self._editions += 1
        rows = [f"b{self._editions},{n}" for n in range(ROWS)]
        # The notes make bodies and parts larger than the ledger's log, so that a limit on size meets them too.
        lines = [f"{row},{hashlib.shake_128(row.encode()).hexdigest(300)}" for row in rows]
        self.bodies[path] = "\n".join(["batch,n,note", *lines, f"b{self._editions},unknown,", ""]).encode()
        self.last_files = [*self.last_files[-1:], path]
        self.site.serve(path, self.bodies[path])
        return Counter(rows)

    def _pages(self, records, design):
        self._editions += 1
        pages = []
        for n, (count, depth) in enumerate([(4, "depth"), (records, design)], 1):
            rows = [(f"Quay {self._editions}{'AB'[n - 1]}{i}", f"{7 + i}.25", "Ore") for i in range(count)]
            self.site.serve(f"/berths/{n}", berths.page(rows, depth=depth), HTML)
            pages.append(Counter(row[0] for row in rows))
        return pages


def _tally(frames):
    tally = Counter()
    for rows in frames:
        name = pl.col("berth") if "berth" in rows.columns else pl.format("{},{}", "batch", "n")
        tally.update(rows.select(name).to_series())
    return tally

"""Attempts that are driven by hand."""

from dataclasses import replace

import polars as pl

from catalog_crawler.storage.database import now
from catalog_crawler.storage.runs import RunRecord, State


def exported(space, *arguments):
    return [row["n"] for row in space.export("s", *arguments)]


class Attempt:
    def __init__(self, workspace, number=1, run_id="run", day="2026-07-01", **more):
        self.record = RunRecord(run_id, "s", 1, "s@v1", State.RUNNING, now(), day, attempt=number, **more)
        self.workspace, self.folders = workspace, workspace.folders(self.record)
        self.verdict = replace(self.record, state=State.PUBLISHED, finished_at=now())

    def stage(self, *values, first=0):
        for number, value in enumerate(values, first):
            self.folders.stage(number, pl.DataFrame({"n": [value]}), "main", "s@v1")
        return self

    def publish(self, last_check=lambda: None):
        self.folders.publish(self.verdict, last_check)

    def abandon(self):
        """As another process does, which has only the ledger's record."""
        return self.workspace.folders(replace(self.record, decision=None)).abandon()

    def published(self):
        return [pl.read_parquet(part).item() for part in self.workspace.folders(self.verdict).parts()]

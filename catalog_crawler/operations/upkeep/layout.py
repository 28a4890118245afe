"""Each run is where the ledger says, and `curated/` has nothing else. For a source that is locked and idle."""

import shutil
from functools import partial
from pathlib import Path

from catalog_crawler.operations.upkeep import adoption
from catalog_crawler.operations.upkeep.findings import Checkup
from catalog_crawler.storage import integrity
from catalog_crawler.storage.expiry import expired
from catalog_crawler.storage.holdings import SET_ASIDE, Folder, folders_in
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State
from catalog_crawler.storage.s3.folders import RUN_MANIFEST


class Layout:
    def __init__(self, checkup: Checkup) -> None:
        self._checkup, self._database = checkup, checkup.workspace.ledger.database
        self._seen = -1

    def check(self) -> None:
        self._clear_staging()
        faults = len(self._checkup.report.faults)
        self._look()
        for folder in self._curated:
            if (run := self._records.get(folder.run_id)) is None or run.state not in VISIBLE:
                self._settle_stray(folder, run)
        has_strays = len(self._checkup.report.faults) > faults
        self._look()
        self._settle_displaced()
        self._look()
        self._settle_curated()
        self._look()
        # A stray may be what replaced them.
        if not has_strays:
            self._bring_back()
        adoption.restore_items(self._checkup, self._records)
        self._note_the_rest()

    def _look(self) -> None:
        """Again only if something may have changed."""
        checkup = self._checkup
        if self._seen != len(checkup.report.findings):
            self._seen, self._records = len(checkup.report.findings), integrity.runs_of(self._database, checkup.source)
            self._curated, self._foreign = folders_in(checkup.store, "curated", checkup.source)
            self._superseded, _ = folders_in(checkup.store, "superseded", checkup.source)
            self._pruned = {run for run, zones in expired(self._database, checkup.source).items() if "curated" in zones}

    def _clear_staging(self) -> None:
        def remove(folder: Path) -> str:
            shutil.rmtree(folder)
            return "It was removed."

        for folder in sorted((self._checkup.workspace.zones.root / "staging" / self._checkup.source).glob("[!.]*/")):
            problem = f"{folder} has rows that were never published."
            self._checkup.mend("staging", folder.name.partition(".")[0], problem, partial(remove, folder))

    def _settle_stray(self, folder: Folder, run: RunRecord | None) -> None:
        checkup, address = self._checkup, self._checkup.address(folder.key)

        def remove() -> str:
            checkup.store.delete(f"{folder.key}/{name}" for name in folder.parts)
            return "They were removed."

        has_no_manifest = checkup.workspace.zones.is_remote and RUN_MANIFEST not in folder.names
        if run and has_no_manifest and not checkup.workspace.folders(run).committed_verdict():
            checkup.mend("staging", run.run_id, f"{address} has parts that were never published.", remove)
            return
        try:
            adoption.adopt(checkup, folder, self._superseded)
        except adoption.CannotAdopt as reason:
            problem = f"{address} is not published in the ledger, and cannot be recorded: {reason}."
            step = "If there is a newer copy of the ledger, use that."
            checkup.give_up("unrecorded_run", folder.run_id, problem, step, partial(self._set_aside, folder))

    def _settle_displaced(self) -> None:
        """Runs that the ledger has as published, and whose rows would be there twice."""
        checkup, accepted = self._checkup, integrity.accepted_in(self._database, self._checkup.source)
        published = [run for run in self._records.values() if run.state == State.PUBLISHED]
        newest = {run.collected_at: run.run_id for run in published if not run.accepted_from}

        def supersede(run: RunRecord) -> str:
            integrity.supersede(self._database, run.run_id)
            return "It is superseded now."

        for run in published:
            if not run.accepted_from:
                problem = f"Run {newest[run.collected_at]} has published the same bytes."
                if newest[run.collected_at] != run.run_id:
                    checkup.mend("doubled_run", run.run_id, problem, partial(supersede, run))
            elif newest.get(run.collected_at) != run.accepted_from:
                problem = f"It adds to run {run.accepted_from}, which is not published."
                checkup.mend("linked_run", run.run_id, problem, partial(supersede, run))
            elif run.run_id not in accepted:
                problem = "It publishes records that the review queue does not have as accepted."
                checkup.mend("linked_run", run.run_id, problem, partial(supersede, run))
            elif (rows := sum(own.records for own in run.by_artifact().values())) != accepted[run.run_id]:
                problem = f"It has {rows:,} records, and {accepted[run.run_id]:,} were accepted for it."
                step = f"`catalog-crawler reprocess {run.source} --run {run.run_id}` puts them in review again."
                checkup.fault("linked_run", run.run_id, problem, step)

    def _settle_curated(self) -> None:
        checkup = self._checkup
        for folder in self._curated:
            if (run := self._records.get(folder.run_id)) is None or run.state not in VISIBLE:
                continue
            address, listed = checkup.address(folder.key), set(run.parts or ())
            own = checkup.workspace.folders(run).curated.relative_to(checkup.workspace.zones.root).as_posix()
            if folder.key != own:
                problem = f"{address} is not the run's place, which is {own}."
                checkup.mend("misplaced_run", run.run_id, problem, partial(self._set_aside, folder))
            elif run.state == State.SUPERSEDED:
                problem = "It is superseded, and its rows were in curated/."
                checkup.mend("misplaced_run", run.run_id, problem, partial(self._move, folder, "superseded"))
            elif listed and (unlisted := folder.parts - listed) and run.run_id not in self._pruned:
                problem = f"{address}/{min(unlisted)} is no part of the run."
                checkup.mend("unlisted_part", run.run_id, problem, partial(self._set_aside, folder, unlisted))

    def _bring_back(self) -> None:
        for folder in self._superseded:
            run = self._records.get(folder.run_id)
            if run and run.state == State.PUBLISHED and run.run_id not in self._pruned:
                problem = "It is published, and its rows were in superseded/."
                self._checkup.mend("misplaced_run", run.run_id, problem, partial(self._move, folder, "curated"))

    def _note_the_rest(self) -> None:
        checkup = self._checkup
        if foreign := [key for key in self._foreign if key.endswith(".parquet")]:
            problem = f"{checkup.address(foreign[0])} belongs to no run, and other tools may take it for published."
            checkup.fault("foreign_file", None, problem, "Move it out of curated/.")
        for run_id in sorted(self._records.keys() & {each.run_id or "" for each in checkup.report.findings}):
            if (run := self._records[run_id]).state == State.PUBLISHED:
                adoption.note_lost_reviews(checkup, run)
        others = [each for zone in ("raw", "quarantine") for each in folders_in(checkup.store, zone, checkup.source)[0]]
        if unknown := [folder for folder in (*others, *self._superseded) if folder.run_id not in self._records]:
            more = f", and {len(unknown) - 1:,} more," if unknown[1:] else ""
            problem = f"{checkup.address(unknown[0].key)}{more} belongs to no run in the ledger."
            checkup.note("unknown_folder", None, problem, "Nothing reads it, so it is left as it is.")

    def _move(self, folder: Folder, zone: str) -> str:
        """Where the run has files in both zones, those in the right one stay."""
        store, target = self._checkup.store, folder.key_in(zone)
        there = {key.removeprefix(f"{target}/") for key in store.sizes(f"{target}/")}
        if folder.names - there:
            store.move(folder.key, target, folder.names - there if there else None)
        if folder.names & there:
            self._set_aside(folder)
        return f"They are in {zone}/ now."

    def _set_aside(self, folder: Folder, names: set[str] | None = None) -> str:
        store, target = self._checkup.store, f"{SET_ASIDE}/{folder.key}"
        while store.sizes(f"{target}/"):
            target += "+"
        store.move(folder.key, target, names)
        return f"It was moved to {self._checkup.address(target)}."

"""Applies the policy's `retention`: to the ledger's bulk, and where a rule asks for it, to the zones."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

from catalog_crawler.spec.retention import FOREVER, ZoneRule, parse_keep
from catalog_crawler.storage import audit, pruning
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.expiry import note_expiry
from catalog_crawler.storage.locks import REMOVALS
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import ZONES


@dataclass
class Pruned:
    dry_run: bool
    # Rows, by their key in `retention`.
    ledger: dict[str, int] = field(default_factory=dict)
    # For each source, the number of runs whose files went, by zone.
    zones: dict[str, dict[str, int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def prune(workspace: Workspace, *, dry_run: bool = False, by: str = audit.SYSTEM, at: datetime | None = None) -> Pruned:
    """It may be stopped at any moment, and run beside the fleet. Ages are counted up to `at`, by default now."""
    pruned, moment = Pruned(dry_run), at or datetime.now(UTC)
    if not workspace.has_ledger:
        return pruned
    retention, database, counts = workspace.policy(by).retention, workspace.ledger.database, Counter[str]()
    sources = pruning.sources(database)
    for source in sources:
        if rule := retention.rule_for(source):
            _prune_zones(workspace, source, rule, moment, pruned, by)
        waits_for = {zone for zone in ("raw", "quarantine") if rule and getattr(rule, zone) != FOREVER}
        for key, state in (("unchanged_runs", State.UNCHANGED), ("failed_runs", State.FAILED)):
            if before := _cut_off(getattr(retention, key), moment):
                counts[key] += pruning.prune_runs(database, source, state, before, waits_for=waits_for, dry_run=dry_run)
    if before := _cut_off(retention.model_calls, moment):
        counts["model_calls"] = pruning.prune_model_calls(database, before, dry_run=dry_run)
    pruned.ledger = dict(+counts)
    for number, rule in enumerate(retention.zones, 1):
        if not any(retention.rule_for(source) is rule for source in sources):
            pruned.notes.append(f"Rule {number} of retention.zones holds for no source. Check its names and its place.")
    if pruned.ledger and not dry_run:
        with database.writing() as connection:
            audit.record(connection, by, "prune", "ledger", **asdict(pruned)["ledger"])
    return pruned


def _prune_zones(workspace: Workspace, source: str, rule: ZoneRule, at: datetime, pruned: Pruned, by: str) -> None:
    database, lock, counts = workspace.ledger.database, workspace.lock(source), Counter[str]()
    removals = workspace.lock(REMOVALS)
    cut_offs = {zone: before for zone in ZONES if (before := _cut_off(getattr(rule, zone), at))}
    if "curated" in cut_offs and workspace.approved(source).source.entry.discovery.parameter_with("high_water"):
        del cut_offs["curated"]
        pruned.notes.append(f"The rows of {source} stay: its high-water mark and its current state are read from them.")
    # Keeps a reprocess or a release from reading files as they go.
    if not (pruned.dry_run or lock.acquire(wait=False)):
        pruned.notes.append(f"{source} is busy, so its files stay until the next time.")
        return
    try:
        if not (pruned.dry_run or removals.acquire(wait=False)):
            pruned.notes.append(f"A backup or another prune is under way, so the files of {source} stay for now.")
            return
        for zone, before in cut_offs.items():
            for run in pruning.due_in(database, source, zone, before):
                folders = workspace.folders(run)
                has_files = zone in folders.places()
                if not pruned.dry_run:
                    note_expiry(database, run.run_id, pruning.zone_of(zone), is_done=False)
                    folders.remove(zone)
                    note_expiry(database, run.run_id, pruning.zone_of(zone), is_done=True)
                counts[zone] += has_files
    finally:
        removals.release()
        lock.release()
        if +counts:
            pruned.zones[source] = dict(+counts)
        if +counts and not pruned.dry_run:
            with database.writing() as connection:
                audit.record(connection, by, "prune", source, runs=dict(+counts), collected_before=cut_offs)


def _cut_off(keep: str, at: datetime) -> str | None:
    return stamp(at - span) if (span := parse_keep(keep)) else None

"""Reads a finished run's files against its manifest and its record. They never change, so this takes no lock."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import polars as pl

from catalog_crawler.operations.upkeep.findings import Checkup
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.main_artifact import MAIN
from catalog_crawler.storage import integrity
from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.errors import ZonesError
from catalog_crawler.storage.expiry import expired, note_expiry
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State
from catalog_crawler.storage.s3.folders import RUN_MANIFEST
from catalog_crawler.storage.stored import from_stored

_FROM_BACKUP = "Copy it back from a backup."


@dataclass(frozen=True)
class Damage:
    zone: str
    problem: str


def check_contents(checkup: Checkup, record: RunRecord, pruned: set[str]) -> None:
    if not (found := damage_of(checkup, record, pruned)):
        return
    # Retention may have come by meanwhile, or a reprocess.
    ledger = checkup.workspace.ledger
    pruned = expired(ledger.database, record.source).get(record.run_id, set())
    for current in ledger.runs.matching(record.run_id):
        damaged = [damage for damage in found if damage.zone not in pruned and current.state != State.RUNNING]
        for damage in damaged:
            _report(checkup, current, damage, has_raw="raw" not in pruned | {each.zone for each in damaged})


def damage_of(checkup: Checkup, record: RunRecord, pruned: set[str]) -> list[Damage]:
    """At most one for each zone."""
    found = []
    for zone, check in {"raw": _in_raw, "curated": _in_parts, "quarantine": _in_quarantine}.items():
        try:
            problems = [] if zone in pruned else list(check(checkup, record))
        except (ZonesError, LedgerError):
            raise
        except CatalogCrawlerError as error:
            problems = [str(error).partition(". ")[0] + "."]
        except OSError as error:
            problems = [f"{error.filename or 'A file'} cannot be read: {error.strerror}."]
        if problems:
            found.append(Damage(zone, problems[0] + (f" And {len(problems) - 1:,} more." if problems[1:] else "")))
    return found


def _report(checkup: Checkup, record: RunRecord, damage: Damage, *, has_raw: bool) -> None:
    kind, step = f"damaged_{damage.zone}", _FROM_BACKUP
    if damage.zone == "curated" and record.state == State.PUBLISHED and has_raw:
        rebuild = f"`catalog-crawler reprocess {record.source} --run {record.run_id}` rebuilds the run"
        checkup.fault(kind, record.run_id, damage.problem, f"Copy it back from a backup, or {rebuild}.")
        return
    checkup.give_up(kind, record.run_id, damage.problem, step, partial(_write_off, checkup, record, damage.zone))


def _write_off(checkup: Checkup, record: RunRecord, zone: str) -> str:
    """Its files stay. Published rows are withdrawn, so that the next run collects them anew if it can."""
    database = checkup.workspace.ledger.database
    if zone == "curated" and record.state == State.PUBLISHED:
        integrity.supersede(database, record.run_id)
    note_expiry(database, record.run_id, zone, is_done=True)
    return f"Its {'rows' if zone == 'curated' else f'files in {zone}/'} now count as removed."


def _in_raw(checkup: Checkup, record: RunRecord) -> Iterator[str]:
    raw = checkup.workspace.folders(record).raw
    try:
        files = raw.listed()
    except (KeyError, TypeError, AttributeError):
        raise CatalogCrawlerError(f"The manifest in {checkup.address(_key(checkup, raw.path))} is damaged") from None
    # A run that failed may have ended before it had one.
    if not files and record.files + bool(record.accepted_from) and record.state != State.FAILED:
        yield f"{checkup.address(_key(checkup, raw.path))} has no manifest."
    for file in files:
        if found := checkup.store.stored_sha256(key := _key(checkup, file.path)):
            checkup.report.files += 1
            checkup.report.bytes += file.size
        if found is None and file.is_data:
            yield f"{checkup.address(key)} is missing."
        elif found and file.sha256 and found != file.sha256:
            yield f"{checkup.address(key)} is not the body that was fetched."


def _in_parts(checkup: Checkup, record: RunRecord) -> Iterator[str]:
    if record.state not in VISIBLE:
        return
    rows, is_whole = Counter[str](), True
    for name, sha256 in (record.parts or {}).items():
        address, content = _published_file(checkup, record, name)
        if content is None or hashlib.sha256(content).hexdigest() != sha256:
            is_whole = False
            yield f"{address} is {'missing' if content is None else 'not the part that was published'}."
            continue
        checkup.report.files += 1
        checkup.report.bytes += len(content)
        artifact = PurePosixPath(name).parent.name.removeprefix("artifact=") or MAIN
        rows[artifact] += pl.scan_parquet(content).select(pl.len()).collect().item()
    for artifact, own in record.by_artifact().items() if is_whole else ():
        if own.schema_ref and own.records != rows[artifact]:
            of = "" if artifact == MAIN else f" of {artifact}"
            yield f"The ledger counts {own.records:,} rows{of}, and the parts have {rows[artifact]:,}."
    if checkup.workspace.zones.is_remote and is_whole:
        address, text = _published_file(checkup, record, RUN_MANIFEST)
        listed = from_stored(text, address).get("parts", ()) if text else ()
        if {part.get("file"): part.get("sha256") for part in listed} != record.parts:
            yield f"{address} {'lists other parts than were published' if text else 'is missing'}."


def _in_quarantine(checkup: Checkup, record: RunRecord) -> Iterator[str]:
    if record.quarantined and record.state in VISIBLE:
        folder = _key(checkup, checkup.workspace.folders(record).by_zone()["quarantine"])
        if f"{folder}/rejected.jsonl" not in checkup.store.sizes(f"{folder}/"):
            yield f"{checkup.address(folder)}/rejected.jsonl is missing."


def _published_file(checkup: Checkup, record: RunRecord, name: str) -> tuple[str, bytes | None]:
    """In the order in which a reprocess moves it."""
    folders = checkup.workspace.folders(record)
    keys = [_key(checkup, folder / name) for folder in (folders.curated, folders.superseded)]
    for key in keys:
        if (content := checkup.store.read(key)) is not None:
            return checkup.address(key), content
    return checkup.address(keys[record.state == State.SUPERSEDED]), None


def _key(checkup: Checkup, path: Path) -> str:
    return path.relative_to(checkup.workspace.zones.root).as_posix()

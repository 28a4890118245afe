"""A one-machine workspace as it was at one moment, while its runs go on.

The ledger is copied first, and decides: a run that it has not seen end is left out, and a run that it has as published
is stored in `curated/`, though a reprocess may have moved it since.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from catalog_crawler.engine.recovery import recover_if_idle
from catalog_crawler.operations.upkeep import archive
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage import audit, integrity, private
from catalog_crawler.storage.database import Database, LedgerError, now
from catalog_crawler.storage.disk import Disk
from catalog_crawler.storage.holdings import SET_ASIDE, Folder, folders_in, sources_in
from catalog_crawler.storage.locks import REMOVALS
from catalog_crawler.storage.overview import Overview
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.stored import flush_to_disk
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.storage.zones import ZONES

_OWN_FILES = ("policy.yaml", "scrapy.cfg", "scrapyd.conf", ".gitignore")
_OWN_FOLDERS = ("catalog", "schemas", ".editor", "data/recordings", "data/instructions", f"data/{SET_ASIDE}")
_LOGINS = f"data/{private.FOLDER}"
_ZONE_OF = {State.PUBLISHED: "curated", State.SUPERSEDED: "superseded"}


@dataclass(frozen=True)
class Backup:
    file: str
    made_at: str
    files: int
    bytes: int
    # Files in data/private/ that it does not have.
    logins_left_out: int


def back_up(
    workspace: Workspace,
    target: Path,
    *,
    with_logins: bool = False,
    by: str = audit.SYSTEM,
    on_progress: Callable[[int], None] = lambda files: None,
) -> Backup:
    """The file appears whole or not at all, and only its owner can read it."""
    _require_possible(workspace, target)
    _close_killed_runs(workspace)
    home = Disk(workspace.home)
    logins = [key for key in home.sizes(_LOGINS) if key.endswith(".json")]
    with workspace.lock(REMOVALS), TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
        draft, ledger, made_at = Path(scratch, "backup"), Path(scratch, "ledger.sqlite"), now()
        _copy_ledger(workspace, ledger)
        with _private(draft) as file, archive.writing(file, compressed=target.name.endswith("gz")) as writer:
            writer.add("data/ledger.sqlite", ledger)
            own = [*_OWN_FILES, *(key for folder in _OWN_FOLDERS for key in home.sizes(folder))]
            for key in (*own, *(logins if with_logins else ())):
                writer.add(key, workspace.home / key)
            with closing(Database(ledger)) as snapshot:
                for source in sorted(sources_in(Disk(workspace.data))):
                    _add_runs(workspace, source, integrity.runs_of(snapshot, source), writer, on_progress)
            writer.close({"made_at": made_at})
        flush_to_disk(draft)
        draft.replace(target)
        flush_to_disk(target.parent)
    with workspace.ledger.database.writing() as connection:
        audit.record(connection, by, "backup", "workspace", files=len(writer.sha256), with_logins=with_logins)
    return Backup(str(target), made_at, len(writer.sha256), writer.bytes, 0 if with_logins else len(logins))


def _require_possible(workspace: Workspace, target: Path) -> None:
    if workspace.is_shared:
        raise InvalidRequest(
            "A ledger on PostgreSQL is backed up with pg_dump. Dump it first, and then copy the zones. "
            "After a restore of both, `catalog-crawler verify` reconciles them."
        )
    if not workspace.has_ledger:
        raise InvalidRequest(f"{workspace.home} has no ledger yet, so there are only its YAML files to keep.")
    if os.path.lexists(target):
        example = target / "workspace.tar" if target.is_dir() else "one with today's date"
        raise InvalidRequest(f"{target} exists, and is never overwritten. Name a new file, such as {example}.")
    if not target.parent.is_dir():
        raise InvalidRequest(f"There is no folder {target.parent}. Make it, or name another.")
    if any(target.resolve().is_relative_to((workspace.home / own).resolve()) for own in ("data", *_OWN_FOLDERS)):
        raise InvalidRequest(f"{target} would be inside what it copies. Name a file elsewhere, best on another disk.")


def _close_killed_runs(workspace: Workspace) -> None:
    """One of them may have committed."""
    for source in Overview(workspace.ledger.database).running_sources():
        recover_if_idle(workspace, source)


def _copy_ledger(workspace: Workspace, copy: Path) -> None:
    """In one step, which sees one moment and keeps no writer waiting."""
    try:
        with workspace.ledger.database.reading() as connection, closing(sqlite3.connect(copy)) as other:
            original = connection.connection.dbapi_connection
            assert isinstance(original, sqlite3.Connection)
            original.backup(other)
    except sqlite3.Error as error:
        raise LedgerError(f"The ledger cannot be copied: {error}. Check the free space beside the backup.") from None


@contextmanager
def _private(path: Path) -> Iterator[IO[bytes]]:
    path.touch(0o600)
    with path.open("wb") as file:
        yield file


def _add_runs(
    workspace: Workspace,
    source: str,
    records: dict[str, RunRecord],
    writer: archive.Writer,
    on_progress: Callable[[int], None],
) -> None:
    # Runs only ever move from curated/ to superseded/, so in this order each is met in one or both.
    for zone in ZONES:
        folders, others = folders_in(Disk(workspace.data), zone, source)
        for key in others:
            writer.add(f"data/{key}", workspace.data / key)
        for folder in folders:
            if place := _place_of(workspace, zone, folder, records.get(folder.run_id)):
                for name in sorted(folder.names):
                    if (key := f"data/{place}/{name}") not in writer.sha256:
                        writer.add(key, workspace.data / folder.key / name)
                on_progress(len(writer.sha256))


def _place_of(workspace: Workspace, zone: str, folder: Folder, record: RunRecord | None) -> str | None:
    if record is None:
        # One that the ledger has only now began after its copy. One that it has never had may be the only copy.
        return None if workspace.ledger.runs.state_of(folder.run_id) else folder.key
    if zone in ("curated", "superseded"):
        if record.state in _ZONE_OF:
            return folder.key_in(_ZONE_OF[record.state])
        is_later = record.state in (State.RUNNING, State.QUEUED)
        return None if is_later or workspace.ledger.runs.state_of(folder.run_id) != record.state else folder.key
    # One that is running and has a diagnosis is a held run that is being released.
    is_under_way = record.state == State.QUEUED or (record.state == State.RUNNING and not record.diagnosis)
    return None if is_under_way or folder.attempt > record.attempt else folder.key

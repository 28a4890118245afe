"""Makes a new workspace of a backup."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from catalog_crawler.operations.upkeep.archive import unpack
from catalog_crawler.operations.upkeep.findings import Report
from catalog_crawler.operations.upkeep.verifying import verify
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage import integrity, private
from catalog_crawler.storage.audit import SYSTEM
from catalog_crawler.storage.workspace import Workspace

_DRAFT = ".restoring"


@dataclass(frozen=True)
class Restored:
    home: str
    made_at: str
    files: int
    # The search index is in no backup.
    needs_index: bool
    report: Report


def restore(archive: Path, home: Path, *, by: str = SYSTEM) -> Restored:
    """Into a folder that is new or empty. It is a workspace only once every file has been checked."""
    if not archive.is_file():
        raise InvalidRequest(f"There is no file {archive}. `catalog-crawler backup FILE` makes one.")
    is_new, draft = not home.exists(), home / _DRAFT
    if not is_new and (not home.is_dir() or {path.name for path in home.iterdir()} - {_DRAFT, "lost+found"}):
        raise InvalidRequest(f"{home} is not an empty folder, and nothing is restored over anything. Name a new one.")
    # Left by a restore that was stopped.
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(mode=0o700, parents=True)
        about = unpack(archive, draft)
        _prepare(Workspace(draft), by, about["made_at"])
        os.sync()
        # In this order, it is never a workspace that has lost its data.
        for path in sorted(draft.iterdir(), key=lambda path: path.name != "data"):
            path.rename(home / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                home.rmdir()
    workspace = Workspace(home)
    try:
        report = verify(workspace, by=by)
        needs_index = any('"vectorize"' in version.definition for version in workspace.ledger.versions.all_active())
    finally:
        workspace.ledger.database.close()
    return Restored(str(workspace.home), about["made_at"], about["files"], needs_index, report)


def _prepare(workspace: Workspace, by: str, made_at: str) -> None:
    """Opening the ledger upgrades it, or refuses one of a newer release."""
    for folder in ("catalog", "schemas"):
        (workspace.home / folder).mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        (workspace.data / private.FOLDER).chmod(0o700)
    try:
        integrity.note_restore(workspace.ledger.database, by, made_at)
    finally:
        if "ledger" in vars(workspace):
            workspace.ledger.database.close()

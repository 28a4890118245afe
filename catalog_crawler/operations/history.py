"""What the ledger knows about sources and runs."""

import json
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from catalog_crawler.spec.errors import InvalidRequest, quoted, suggest
from catalog_crawler.storage import audit
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.triage import read_triage
from catalog_crawler.storage.workspace import Workspace

_REJECTS_SHOWN = 10


def known_sources(workspace: Workspace) -> list[str]:
    approved = workspace.ledger.versions.all_current() if workspace.has_ledger else []
    return sorted({*workspace.entry_names(), *(version.name for version in approved)})


def active_sources(workspace: Workspace) -> list[str]:
    """The catalog's entries, or the approved ones on a machine that has only the ledger, less the retired."""
    retired = workspace.ledger.versions.retired() if workspace.has_ledger else {}
    return [name for name in workspace.entry_names() or known_sources(workspace) if name not in retired]


def require_source(workspace: Workspace, name: str) -> None:
    if not workspace.has_entry(name) and not (workspace.has_ledger and workspace.ledger.versions.current(name)):
        raise InvalidRequest(f"There is no source {name}. {suggest(name, known_sources(workspace))}")


def runs(workspace: Workspace, name: str | None, limit: int) -> list[RunRecord]:
    if name:
        require_source(workspace, name)
    return workspace.ledger.runs.newest(name, limit) if workspace.has_ledger else []


def given_time(moment: datetime | str) -> str:
    """As the ledger writes times. One that names no zone is in UTC."""
    try:
        parsed = datetime.fromisoformat(str(moment))
        return stamp(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InvalidRequest(f"{quoted(moment)} is not a time. Write it like 2026-07-01T12:00:00Z.") from None


def find_run(workspace: Workspace, run_id: str, source: str | None = None) -> RunRecord:
    found = workspace.ledger.runs.matching(run_id) if workspace.has_ledger and run_id else []
    if len(found) != 1:
        cause = f"Several runs fit {run_id}. Give more of the id" if found else f"There is no run {run_id}"
        raise InvalidRequest(f"{cause}; `catalog-crawler runs` lists them.")
    if source and found[0].source != source:
        raise InvalidRequest(f"Run {run_id} belongs to {found[0].source}, not to {source}.")
    return found[0]


def describe_run(workspace: Workspace, run_id: str) -> dict[str, Any]:
    from catalog_crawler.operations.stages import stages

    record = find_run(workspace, run_id)
    folders = workspace.folders(record)
    rejects = []
    if folders.rejected.is_file():
        with folders.rejected.open(encoding="utf-8") as lines:
            # A kill may have cut the last line short.
            rejects = [json.loads(line) for line in islice(lines, _REJECTS_SHOWN) if line.endswith("\n")]
    return record.summary() | {
        "folders": folders.places(),
        "stages": stages(workspace, record),
        "raw_files": folders.raw.manifest()["files"],
        "first_rejects": rejects,
        "triage": read_triage(folders.quarantine),
    }


def sources(workspace: Workspace) -> list[dict[str, Any]]:
    approved = {v.name: v for v in workspace.ledger.versions.all_current()} if workspace.has_ledger else {}
    listed, retired = [], workspace.ledger.versions.retired() if workspace.has_ledger else {}
    for name in known_sources(workspace):
        if version := approved.get(name):
            entry, status = version.source.entry, "edited" if workspace.is_edited(version) else "approved"
            status = "retired" if name in retired else status
        else:
            try:
                entry, status = workspace.draft(name).source.entry, "unapproved"
            except InvalidRequest:
                entry, status = None, "invalid"
        last = next(iter(workspace.ledger.runs.newest(name, 1)), None) if version else None
        about = {key: entry and getattr(entry, key) for key in ("owner", "schema_ref")}
        about["schedule"] = str(entry.schedule) if entry and entry.schedule else None
        listed.append(
            {"name": name, "status": status, "version": version and version.number}
            | about
            | {"last_run": last and {"run_id": last.run_id, "state": last.state, "started_at": last.started_at}}
        )
    return listed


def audit_trail(workspace: Workspace, subject: str | None, limit: int) -> list[dict[str, Any]]:
    return audit.trail(workspace.ledger.database, subject, limit) if workspace.has_ledger else []

"""Where a migration stands: the catalog, the ledger and an inventory, side by side."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from catalog_crawler.authoring.inventory import Row, read_inventory
from catalog_crawler.operations.patterns import pattern_of
from catalog_crawler.operations.proposals import Proposal, parsed, waiting
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace

STATUSES = ("not_registered", "invalid", "rejected", "pending", "approved", "collecting", "retired")


def inventory(workspace: Workspace, path: Path | None = None, container: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Every source that any of the three knows, what disagrees about it, and totals by pattern and by owner."""
    rows = read_inventory(path, container).rows if path else []
    listed = {row.name: row for row in rows if row.name}
    approved = {one.name: one for one in workspace.ledger.versions.all_current()} if workspace.has_ledger else {}
    retired = workspace.ledger.versions.retired() if workspace.has_ledger else {}
    pending = {proposal.name: proposal for proposal in reversed(waiting(workspace))}
    in_catalog, sources = set(workspace.entry_names()), []
    for name in sorted({*listed, *approved, *pending, *in_catalog}):
        version, proposal, row = approved.get(name), pending.get(name), listed.get(name)
        entry, status = _standing(workspace, name, version, proposal)
        problems = _disagreements(row, entry) if row else []
        if name in retired:
            status, problems = "retired", []
        elif status in ("not_registered", "invalid"):
            problems.append(
                "is listed, but not registered" if status == "not_registered" else "is not valid; run check"
            )
        elif path and not row:
            problems.append("is not in the list")
        if version and name not in retired:
            problems += ["has files that differ from the approved version"] * bool(proposal and proposal.in_files)
            problems += ["is approved, but has no file"] * bool(in_catalog and name not in in_catalog)
        said = row.entry if row else {}
        sources.append(
            {"name": name, "status": status, "version": version and version.number}
            | {"owner": entry.owner if entry else said.get("owner")}
            | {"pattern": pattern_of(entry) if entry else said.get("pattern")}
            | {"in_list": name in listed if path else None, "in_catalog": name in in_catalog}
            | {"in_ledger": bool(version or (proposal and proposal.stored)), "problems": problems}
        )
    faulty = [{"row": row.number, "name": row.name, "error": row.problem} for row in rows if row.problem]
    is_reconciled = not faulty and not any(source["problems"] for source in sources)
    totals = {f"by_{key}": _totals(sources, key) for key in ("pattern", "owner")}
    return {"is_reconciled": is_reconciled, **totals, "sources": sources, "faulty_rows": faulty}


def _standing(
    workspace: Workspace, name: str, version: Version | None, proposal: Proposal | None
) -> tuple[Entry | None, str]:
    if version:
        return version.source.entry, "collecting" if workspace.ledger.runs.last_published(name) else "approved"
    if not (proposal or workspace.has_entry(name)):
        return None, "not_registered"
    with suppress(InvalidRequest):
        is_stored = proposal and not proposal.in_files
        draft = (
            parsed(workspace, proposal.entry_text, proposal.contracts)
            if proposal and is_stored
            else workspace.draft(name)
        )
        return draft.source.entry, "pending" if proposal else "rejected"
    return None, "invalid"


def _disagreements(row: Row, entry: Entry | None) -> list[str]:
    if entry is None:
        return []
    transport = row.entry.get("transport")
    said = row.entry | {"url": transport.get("url") if isinstance(transport, dict) else None}
    ours = {"owner": entry.owner, "pattern": pattern_of(entry), "url": entry.transport.address}
    return [
        f"has the {key} {own}, but is listed with {said[key]}"
        for key, own in ours.items()
        if said.get(key) not in (None, own)
    ]


def _totals(sources: list[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for source in sources:
        counts[str(source[key] or "")][source["status"]] += 1
    return [
        {key: group or None, "sources": own.total()} | {status: own[status] for status in STATUSES}
        for group, own in sorted(counts.items())
    ]

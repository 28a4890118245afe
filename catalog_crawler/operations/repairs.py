"""A person's view of repairs, and their word on them."""

import io
import json
from contextlib import suppress
from typing import Any

from catalog_crawler.healing.recipe import Repair, whole_basis
from catalog_crawler.operations.approval import require_name
from catalog_crawler.operations.history import require_source
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.repairs import StoredRepair
from catalog_crawler.storage.workspace import Workspace


def list_repairs(workspace: Workspace, name: str | None) -> list[dict[str, Any]]:
    if name:
        require_source(workspace, name)
    return (
        [_about(workspace, stored) for stored in workspace.ledger.repairs.newest(name)] if workspace.has_ledger else []
    )


def describe(workspace: Workspace, number: int) -> dict[str, Any]:
    return _about(workspace, _find(workspace, number))


def accept(workspace: Workspace, number: int, by: str) -> dict[str, Any]:
    workspace.ledger.repairs.decide(_applicable(workspace, number), "accepted", require_name(by))
    return describe(workspace, number)


def revoke(workspace: Workspace, number: int, by: str) -> dict[str, Any]:
    """The same repair is not made again. What it published stays, and `runs` in the result names it."""
    stored = _find(workspace, number)
    workspace.ledger.repairs.decide(stored, "revoked", require_name(by))
    if workspace.ledger.repairs.published_with(number):
        # What it read would otherwise count as known values, and prove the same mistake again.
        workspace.ledger.baselines.forget_values(stored.source, stored.artifact)
    return describe(workspace, number)


def promote(workspace: Workspace, number: int) -> str:
    """Writes the repair into the entry, which then needs approval like any edit. Returns the entry's path."""
    stored = _applicable(workspace, number)
    if stored.state == "revoked":
        raise InvalidRequest(f"Repair {number} was revoked. Accept it first if it is right after all.")
    draft, repair = workspace.draft(stored.source), Repair.from_stored(number, stored.state, stored.content)
    if not _fits(draft.source, stored):
        raise InvalidRequest(f"The selectors in {draft.entry.path} were edited since approval. Approve or undo that.")
    changes = repair.recipe.entry_changes(draft.source.outputs[stored.artifact])
    if stored.artifact != MAIN:
        artifacts = draft.entry.data["artifacts"]
        changes = {"artifacts": artifacts | {stored.artifact: _changed(artifacts[stored.artifact], changes)}}
    text = _rewritten(draft.entry, draft.entry.data | changes)
    Source.from_documents(Document.parse(draft.entry.path, text), draft.contract, draft.others)
    (workspace.home / draft.entry.path).write_text(text, encoding="utf-8")
    return draft.entry.path


def _changed(artifact: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A working artifact's fields also say their type, of which a repair knows nothing."""
    fields = {name: artifact.get("fields", {}).get(name, {}) | own for name, own in changes.get("fields", {}).items()}
    return artifact | changes | ({"fields": fields} if fields else {})


def _rewritten(entry: Document, new: dict[str, Any]) -> str:
    from ruamel.yaml import YAML

    with suppress(ValueError):
        # A program may have written it, and may have to read it again.
        json.loads(entry.text)
        return json.dumps(new, indent=2, ensure_ascii=False) + "\n"
    yaml, text = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(sequence=4, offset=2)
    written = yaml.load(entry.text)
    _merge(written, entry.data, new)
    yaml.dump(written, text)
    return text.getvalue()


def _merge(written: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Touches only the keys that change, so that comments and layout stay."""
    for key in old.keys() - new.keys():
        written.pop(key, None)
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict) and key != "extract":
            _merge(written[key], old[key], value)
        elif old.get(key) != value:
            written[key] = value


def _find(workspace: Workspace, number: int) -> StoredRepair:
    found = workspace.ledger.repairs.newest(number=number) if workspace.has_ledger else []
    if not found:
        raise InvalidRequest(f"There is no repair {number}; `catalog-crawler repairs list` lists them.")
    return found[0]


def _applicable(workspace: Workspace, number: int) -> StoredRepair:
    stored = _find(workspace, number)
    if not _is_current(workspace, stored):
        raise InvalidRequest(f"Repair {number} is for selectors that {stored.source} no longer has, so it is not used.")
    return stored


def _is_current(workspace: Workspace, stored: StoredRepair) -> bool:
    return _fits(workspace.approved(stored.source).source, stored)


def _fits(source: Source, stored: StoredRepair) -> bool:
    return stored.artifact in source.outputs and whole_basis(Plan(source.outputs[stored.artifact])) == stored.basis


def _about(workspace: Workspace, stored: StoredRepair) -> dict[str, Any]:
    repair = Repair.from_stored(stored.id, stored.state, stored.content)
    fields = {name: {"extract": repair.recipe.extracts[name]} | proof for name, proof in repair.proofs.items()}
    return {
        **{
            key: getattr(stored, key)
            for key in ("id", "source", "artifact", "state", "found_in", "found_at", "decided_by")
        },
        "is_current": _is_current(workspace, stored),
        "cause": repair.cause,
        "url": repair.url,
        "container": {key: value for key, value in repair.recipe.container.items() if value is not None},
        "fields": fields,
        "not_found": list(repair.recipe.lost),
        "next": repair.next_proof and {"selector": repair.recipe.next} | repair.next_proof,
        "runs": workspace.ledger.repairs.published_with(stored.id),
    }

"""Contract versions: comparing them, starting the next, and handing them to other tools."""

import re
from dataclasses import dataclass

from catalog_crawler.spec.compatibility import Change, changes_between
from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidRequest, suggest
from catalog_crawler.spec.names import MAIN, split_ref
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Comparison:
    old: str
    new: str
    changes: list[Change]


def contract(workspace: Workspace, name: str) -> Contract:
    """By `NAME@vN`, or by the name of a source; from its file where there is one, else as approved."""
    if "@" not in name and workspace.has_entry(name):
        return workspace.draft(name).source.contract
    if name in workspace.contract_refs():
        return workspace.contract_document(name).validate(Contract)
    if approved := _approved(workspace, name):
        return approved
    known = [*workspace.contract_refs(), *workspace.entry_names()]
    raise InvalidRequest(f"There is no contract or source {name}. {suggest(name, known)}")


def compare(workspace: Workspace, name: str, other: str | None) -> Comparison:
    """Two contracts; or, given one, its file with what was approved."""
    new = contract(workspace, other or name)
    old = contract(workspace, name) if other else _approved(workspace, name)
    if old is None:
        raise InvalidRequest(f"{name} is not approved yet. Name a second contract to compare it with.")
    return Comparison(old.ref if other else f"{old.ref} as approved", new.ref, changes_between(old, new))


def bump(workspace: Workspace, name: str, artifact: str = MAIN) -> str:
    """Moves the contract's edits to its next version, points the entry there, and puts the approved text back."""
    if "@" in name:
        raise InvalidRequest("Name the source that moves to the new version, not its contract.")
    draft = workspace.draft(name)
    if draft.source.output(artifact).is_working:
        raise InvalidRequest(f"{artifact} is a working artifact, which has no contract.")
    ref = draft.source.output(artifact).contract.ref
    entry = draft.entry if artifact == MAIN else draft.entry.below("artifacts", artifact)
    family = split_ref(ref)[0]
    taken = [other for other in workspace.contract_refs() if re.fullmatch(rf"{re.escape(family)}@v[1-9]\d*", other)]
    number = max(split_ref(other)[1] for other in taken) + 1
    while _approved(workspace, f"{family}@v{number}"):
        number += 1
    new_ref = f"{family}@v{number}"
    files = {
        f"schemas/{new_ref}.yaml": _renamed(draft.contracts[ref], "schema", ref, new_ref),
        draft.entry.path: _renamed(entry, "schema_ref", ref, new_ref),
    }
    if workspace.has_ledger and (approved := workspace.ledger.versions.latest_with_contract(ref)):
        files[draft.contracts[ref].path] = workspace.ledger.versions.contract_texts(approved)[ref]
    for path, text in files.items():
        (workspace.home / path).write_text(text, encoding="utf-8", newline="")
    return new_ref


def _renamed(document: Document, key: str, old: str, new: str) -> str:
    """A change to the text, so that comments and layout stay."""
    lines = document.text.splitlines(keepends=True)
    start = document.lines[(key,)] - 1
    pattern = rf"""({key}["']?\s*:\s*["']?){re.escape(old)}"""
    rest, count = re.subn(pattern, rf"\g<1>{new}", "".join(lines[start:]), count=1)
    if not count:
        raise document.invalid((key,), f"cannot be rewritten. Write it plainly, as {key}: {old}.")
    return "".join(lines[:start]) + rest


def _approved(workspace: Workspace, name: str) -> Contract | None:
    if not workspace.has_ledger:
        return None
    versions = workspace.ledger.versions
    version = versions.latest_with_contract(name) if "@" in name else versions.current(name)
    return version.contract_named(name if "@" in name else version.schema_ref) if version else None

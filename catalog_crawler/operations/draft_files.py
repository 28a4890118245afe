"""A draft's files in the workspace. Nothing that a person wrote is ever written over without a copy."""

import json
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from catalog_crawler.operations.proposals import Proposal, approved_contract, on_disk, store, texts_by_path
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.catalog import contract_path, entry_path
from catalog_crawler.storage.drafts import FIXTURE, Conflict, StoredDraft
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace


def fixture_files(
    workspace: Workspace, name: str, fixture: Mapping[str, bytes], going: Container[str] = ()
) -> dict[str, str | bytes]:
    """By their path. A fixture that is there already stays."""
    folder = f"catalog/fixtures/{name}"
    is_taken = any(f"{folder}/{path.name}" not in going for path in (workspace.home / folder).glob("*"))
    return {} if is_taken else {f"{folder}/{file_name}": content for file_name, content in fixture.items()}


def untouched_files(workspace: Workspace, row: StoredDraft) -> list[str]:
    """Those that were written for the draft, if nobody has changed one, less the contracts that others now use."""
    texts = texts_by_path(row.source, row.entry_text, row.contracts)
    content = {f"catalog/fixtures/{row.source}/{n}": c for n, c in store(workspace).files(row.number, FIXTURE).items()}
    content |= {path: text.encode() for path, text in texts.items()}
    wrote = [path for path in row.about.get("wrote", ()) if path in content and (workspace.home / path).is_file()]
    if any((workspace.home / path).read_bytes() != content[path] for path in wrote):
        return []
    others = [workspace.home / entry_path(name) for name in workspace.entry_names() if name != row.source]
    refs = [ref for ref in row.contracts if contract_path(ref) in wrote]
    shared = [ref for ref in refs if any(ref.encode() in path.read_bytes() for path in others if path.is_file())]
    return [path for path in wrote if path not in map(contract_path, shared)]


def require_no_overwriting(workspace: Workspace, texts: Mapping[str, str], ours: Container[str]) -> None:
    for path, text in texts.items():
        if path not in ours and (workspace.home / path).exists() and workspace.read(path) != text:
            raise Conflict(f"{path} exists, and is left as it is. Choose another name, or remove it.")


def edits_under(workspace: Workspace, texts: Mapping[str, str], current: Version | None) -> dict[str, bool]:
    """The files with an unapproved edit that these texts would replace, and whether it is more than comments."""
    own = workspace.ledger.versions.contract_texts(current) if current else {}
    edits = {}
    for path, text in texts.items():
        if not (workspace.home / path).exists() or (written := workspace.read(path)) == text:
            continue
        ref = path.removeprefix("schemas/").removesuffix(".yaml")
        is_entry = path.startswith("catalog/")
        approved = [current and current.entry_text] if is_entry else [own.get(ref), approved_contract(workspace, ref)]
        if written not in approved:
            edits[path] = not any(_mean_the_same(written, one) for one in approved if one)
    return edits


def files_as_draft(workspace: Workspace, name: str, edited: Container[str], refs: list[str]) -> Proposal:
    """The source's files as they stand, with those of these contracts that are edited."""
    entry_text, contracts = on_disk(workspace, name)
    contracts |= {ref: workspace.read(contract_path(ref)) for ref in refs if contract_path(ref) in edited}
    return Proposal(name, name, entry_text, contracts)


def keep(workspace: Workspace, connection: Connection, files: Proposal, note: str, **values: Any) -> str:
    """Copies files into the ledger as a draft whose author is unknown. Returns its id."""
    row = {"source": files.name, "origin": "person", "proposer": "", "authors": [], "in_files": False}
    row |= {"entry_text": files.entry_text, "contracts": files.contracts, "revision": files.revision}
    row |= {"base_version": files.base_version, "about": {"format": 1, "notes": [note] if note else []}}
    return f"{files.name}:{store(workspace).add(connection, row | values)}"


def with_owner(entry: Document, owner: str) -> str:
    """A change to the text, so that comments and layout stay."""
    from ruamel.yaml import YAML

    is_plain = re.fullmatch(r"[A-Za-z][\w.-]*", owner) and not entry.text.lstrip().startswith("{")
    written: Any = next(
        (v for key, v in YAML(typ="safe", pure=True).compose(entry.text).value if key.value == "owner"), None
    )
    for spelling in ([owner] if is_plain else []) + [json.dumps(owner, ensure_ascii=False)] if written else ():
        text = entry.text[: written.start_mark.index] + spelling + entry.text[written.end_mark.index :]
        with suppress(InvalidRequest):
            if Document.parse(entry.path, text).data == entry.data | {"owner": owner}:
                return text
    raise entry.invalid(("owner",), "cannot be rewritten. Write the owner into the entry yourself.")


def _mean_the_same(text: str, other: str) -> bool:
    try:
        return json.dumps(Document.parse("", text).data) == json.dumps(Document.parse("", other).data)
    except InvalidRequest:
        return False

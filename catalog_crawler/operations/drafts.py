"""Putting drafts into the approval queue, and editing them there. Nothing here makes a source run."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, Protocol

from sqlalchemy import Connection

from catalog_crawler.operations.admission import require_approvable, require_name
from catalog_crawler.operations.agent_limits import require_within_limits
from catalog_crawler.operations.draft_files import fixture_files, require_no_overwriting, untouched_files
from catalog_crawler.operations.proposals import (
    MACHINES,
    Proposal,
    approved_contract,
    contract_texts,
    diff,
    find,
    parsed,
    revision_of,
    store,
    texts_by_path,
    waiting,
)
from catalog_crawler.operations.questions import is_written
from catalog_crawler.spec.approval import UNASSIGNED
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.names import check_source_name
from catalog_crawler.storage import audit
from catalog_crawler.storage.catalog import Draft, entry_path
from catalog_crawler.storage.drafts import FIXTURE, PENDING, SAMPLE, SUPERSEDED, Conflict, StoredDraft
from catalog_crawler.storage.editing import Files, writing_with_files
from catalog_crawler.storage.workspace import Workspace

__all__ = ["UNASSIGNED", "Conflict", "Proposal", "diff", "find", "parsed", "waiting"]

MOST_SAMPLE_BYTES = 5_000_000
Origin = Literal["person", "agent", "recorder", "import", "model"]


class Asked(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def text(self) -> str: ...


@dataclass(frozen=True)
class Sample:
    file_name: str
    content: bytes
    url: str | None = None
    content_type: str | None = None


def submit(
    workspace: Workspace,
    entry_text: str,
    contracts: Mapping[str, str] = {},
    *,
    by: str,
    origin: Origin = "person",
    to_files: bool = False,
    is_change: bool = False,
    notes: Iterable[str] = (),
    questions: Iterable[Asked] = (),
    details: Mapping[str, Any] = {},
    sample: Sample | None = None,
    fixture: Mapping[str, bytes] = {},
) -> Proposal:
    """Queues a new source, or with `is_change` a change to one. It replaces the proposer's own unedited draft."""
    by, draft = require_name(by), admitted(workspace, entry_text, contracts, origin)
    name, texts = draft.source.name, contract_texts(draft)
    current = workspace.ledger.versions.current(name)
    if not is_change:
        require_free(workspace, name, by, origin)
    in_files = to_files and origin not in MACHINES and (workspace.home / "catalog").is_dir() and not is_change
    replaced = _replaceable(workspace, name, by, origin, in_files=in_files)
    about, attached = _about(notes, questions, details, sample, fixture)
    for asked in about["questions"]:
        asked["is_comment"] = is_written(asked["text"], [entry_text, *texts.values()])
    own = {ref: text for ref, text in texts.items() if ref in contracts}
    files: dict[str, str | bytes | None] = {}
    if in_files:
        files = {path: None for row in replaced if row.in_files for path in untouched_files(workspace, row)}
        new = fixture_files(workspace, name, attached[FIXTURE], files) | texts_by_path(name, entry_text, texts)
        require_no_overwriting(workspace, texts_by_path(name, entry_text, texts), files)
        about["wrote"] = [path for path in new if path in files or not (workspace.home / path).exists()]
        files |= {path: new[path] for path in about["wrote"]}
    row = {"source": name, "origin": origin, "proposer": by, "authors": [by], "about": about, "in_files": in_files}
    row |= {"entry_text": entry_text, "contracts": own, "revision": revision_of(entry_text, texts)}
    with writing_with_files(workspace.ledger.database, workspace.home, files) as connection:
        if in_files and entry_path(name) not in about["wrote"]:
            raise Conflict(f"{entry_path(name)} exists, and is left as it is. Choose another name, or remove it.")
        for old in replaced:
            store(workspace).close(connection, old, SUPERSEDED, by)
        number = store(workspace).add(connection, row | {"base_version": current and current.number}, attached)
    return find(workspace, f"{name}:{number}")


def sign(workspace: Workspace, reference: str, by: str) -> Proposal:
    """Puts an author's name to what was written or edited by hand. Rejected files wait again."""
    proposal = find(workspace, reference)
    if not proposal.in_files:
        require_pending(proposal)
    draft = admitted(workspace, proposal.entry_text, proposal.contracts, proposal.origin)
    if draft.source.name != proposal.name:
        raise draft.entry.invalid(("name",), f"must be {proposal.name}, as its file is. Make them agree.")
    return _revise(workspace, proposal, draft, require_name(by), {})


def edit(
    workspace: Workspace,
    reference: str,
    entry_text: str,
    contracts: Mapping[str, str] = {},
    *,
    by: str,
    revision: str,
    also: Callable[[Connection], None] = lambda connection: None,
) -> Proposal:
    """Replaces the texts of the revision that was seen. A contract that is not given stays."""
    proposal = find(workspace, reference)
    require_pending(proposal, revision)
    draft = admitted(workspace, entry_text, {**proposal.contracts, **contracts}, proposal.origin)
    if draft.source.name != proposal.name:
        raise draft.entry.invalid(("name",), f"must stay {proposal.name}. For another name, propose it anew.")
    files = texts_by_path(proposal.name, entry_text, contract_texts(draft)) if proposal.in_files else {}
    require_no_overwriting(workspace, files, proposal.texts)
    changed = {path: text for path, text in files.items() if text != proposal.texts.get(path)}
    return _revise(workspace, proposal, draft, require_name(by), changed, also)


def admitted(workspace: Workspace, entry_text: str, contracts: Mapping[str, str], origin: str) -> Draft:
    draft, policy = parsed(workspace, entry_text, contracts), workspace.policy()
    workspace.ledger.versions.require_active(draft.source.name)
    if origin in MACHINES:
        require_within_limits(draft, policy)
    require_approvable(workspace, draft, policy)
    return draft


def require_pending(proposal: Proposal, revision: str | None = None) -> None:
    if proposal.status != PENDING:
        why = f": {quoted(proposal.reason, 200)}" if proposal.reason else ""
        again = f"Edit it, or run `catalog-crawler drafts {proposal.name} --submit`."
        advice = again if proposal.in_files else f"`catalog-crawler history {proposal.name}` shows what became of it."
        raise Conflict(f"Draft {proposal.id} was {proposal.status} by {proposal.decided_by}{why}. {advice}")
    if revision is not None and revision != proposal.revision:
        raise Conflict(f"Draft {proposal.id} has changed since revision {quoted(revision)}. Look at it again.")


def require_free(workspace: Workspace, name: str, by: str, origin: str = "person") -> None:
    try:
        check_source_name(name)
    except ValueError as error:
        raise InvalidRequest(f"{quoted(name)}: {error}") from None
    if workspace.has_entry(name):
        own = _replaceable(workspace, name, by.strip(), origin, in_files=True)
        if not any(row.in_files for row in own):
            raise Conflict(f"{entry_path(name)} exists, and is left as it is. Choose another --name, or remove it.")
    if workspace.has_ledger and workspace.ledger.versions.current(name):
        raise Conflict(f"There is a source {name} already. Choose another name.")


def free_name(workspace: Workspace, wanted: str) -> str:
    """`wanted`, or `wanted-2` and so on: a name that no source, contract or waiting draft has."""
    for name in (f"{wanted[:94]}-{number}" if number > 1 else wanted for number in count(1)):
        is_taken = workspace.has_entry(name) or workspace.has_contract(f"{name}@v1")
        if not is_taken and workspace.has_ledger:
            is_taken = any(row.status == PENDING for row in store(workspace).of(name))
            is_taken |= bool(workspace.ledger.versions.current(name) or approved_contract(workspace, f"{name}@v1"))
        if not is_taken:
            return name
    raise AssertionError


def sample_of(workspace: Workspace, proposal: Proposal) -> Sample | None:
    row = proposal.stored
    content = store(workspace).files(row.number, SAMPLE).get(SAMPLE) if row else None
    return Sample(content=content, **row.about["sample"]) if row and content is not None else None


def fixture_of(workspace: Workspace, proposal: Proposal) -> dict[str, bytes]:
    return store(workspace).files(proposal.stored.number, FIXTURE) if proposal.stored else {}


def _replaceable(workspace: Workspace, name: str, by: str, origin: str, *, in_files: bool) -> list[StoredDraft]:
    rows = store(workspace).of(name) if workspace.has_ledger else []
    own = [row for row in rows if row.status == PENDING and row.origin == origin]
    # An inventory is the same proposer whoever imports it.
    own = [row for row in own if row.authors == [by] or origin == "import"]
    unedited = [row for row in own if not row.about.get("is_edited")]
    on_disk = [row for row in unedited if row.in_files and workspace.has_entry(name)]
    kept = [row for row in on_disk if not in_files or entry_path(name) not in untouched_files(workspace, row)]
    # Their files are gone, and new ones must not pass for them.
    abandoned = [row for row in rows if row.status == PENDING and row.in_files and not workspace.has_entry(name)]
    return [row for row in rows if (row in unedited and row not in kept) or (in_files and row in abandoned)]


def _about(
    notes: Iterable[str],
    questions: Iterable[Asked],
    details: Mapping[str, Any],
    sample: Sample | None,
    fixture: Mapping[str, bytes],
) -> tuple[dict[str, Any], dict[str, Mapping[str, bytes]]]:
    about: dict[str, Any] = {"format": 1, "notes": list(notes), "details": json.loads(json.dumps(details, default=str))}
    about["questions"] = [{"key": question.key, "text": question.text} for question in questions]
    if odd := [name for name in fixture if name in ("", ".", "..") or set(name) & set("/\\\0")]:
        raise InvalidRequest(f"{quoted(odd[0])} cannot be the name of a fixture's file. Give a plain name.")
    attached: dict[str, Mapping[str, bytes]] = {SAMPLE: {SAMPLE: sample.content} if sample else {}, FIXTURE: fixture}
    for kind, files in attached.items():
        # Part of a file would be read as if it were all of it.
        if sum(map(len, files.values())) > MOST_SAMPLE_BYTES:
            attached[kind] = {}
            about["notes"].append(f"The {kind} is over {MOST_SAMPLE_BYTES // 10**6} MB, and is not kept.")
    if sample:
        about["sample"] = {"file_name": sample.file_name, "url": sample.url, "content_type": sample.content_type}
    return about, attached


def _revise(
    workspace: Workspace,
    proposal: Proposal,
    draft: Draft,
    by: str,
    files: Files,
    also: Callable[[Connection], None] = lambda connection: None,
) -> Proposal:
    row, texts = proposal.stored, contract_texts(draft)
    is_own = [ref for ref in texts if proposal.in_files or texts[ref] != proposal.contracts.get(ref)]
    own = {ref: text for ref, text in texts.items() if ref in is_own or (row and ref in row.contracts)}
    values: dict[str, Any] = {"entry_text": draft.entry.text, "contracts": own}
    values |= {"revision": revision_of(draft.entry.text, texts)}
    values |= {"authors": list(dict.fromkeys([*(row.authors if row else ()), by]))}
    values |= {"about": (row.about if row else {"format": 1}) | {"is_edited": True, "wrote": []}}
    with writing_with_files(workspace.ledger.database, workspace.home, files) as connection:
        if proposal.in_files and any(workspace.read(path) != text for path, text in proposal.texts.items()):
            raise Conflict(f"The files of {proposal.name} were changed meanwhile. Look at them again.")
        if row:
            number = row.number
            store(workspace).change(connection, row, **values)
            audit.record(connection, by, "edit_draft", row.source, draft=number, revision=values["revision"])
        else:
            new = {"source": proposal.name, "origin": "person", "proposer": by, "in_files": True}
            number = store(workspace).add(connection, values | new | {"base_version": proposal.base_version})
        also(connection)
    return find(workspace, f"{proposal.name}:{number}")

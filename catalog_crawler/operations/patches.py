"""Patches: changes that a model offers for a draft. Each waits until a person applies or rejects it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from catalog_crawler.operations.admission import require_name, require_person
from catalog_crawler.operations.draft_files import keep
from catalog_crawler.operations.drafts import admitted, edit, require_pending
from catalog_crawler.operations.proposals import Proposal, contract_texts, diff_of, find, store, texts_by_path
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.storage.drafts import PENDING, Conflict
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Patch:
    number: int
    draft: str
    # `waiting`, `applied`, `rejected`, or `outdated` once the draft has changed.
    state: str
    offered_by: str
    summary: str
    diff: str
    details: dict[str, Any]


def offer(
    workspace: Workspace,
    proposal: Proposal,
    entry_text: str,
    contracts: Mapping[str, str] = {},
    *,
    by: str,
    summary: str,
    details: Mapping[str, Any] = {},
) -> Patch:
    """The texts are those that the draft would have with the patch."""
    require_pending(proposal)
    draft = admitted(workspace, entry_text, {**proposal.contracts, **contracts}, proposal.origin)
    texts = contract_texts(draft)
    content = {"format": 1, "entry_text": entry_text, "contracts": texts, "summary": summary}
    content |= {"diff": diff_of(proposal.texts, texts_by_path(proposal.name, entry_text, texts), "draft")}
    content |= {"details": json.loads(json.dumps(details, default=str))}
    if not (proposal.stored or find(workspace, proposal.id).stored):
        # A patch needs a draft in the ledger to belong to.
        with workspace.ledger.database.writing() as connection:
            keep(workspace, connection, proposal, "", in_files=True)
    row = proposal.stored or find(workspace, proposal.id).stored
    assert row is not None
    return _find(workspace, store(workspace).add_patch(row, require_name(by), proposal.revision, content))[0]


def patches_of(workspace: Workspace, proposal: Proposal) -> list[Patch]:
    found = store(workspace).patches(draft=proposal.stored.number) if proposal.stored else []
    return [_patch(row, proposal) for row in found]


def apply(workspace: Workspace, number: int, by: str, *, is_agent: bool = False) -> Proposal:
    """The draft takes the patch, and still needs its approval."""
    by, (patch, proposal, content) = require_person(by, workspace.policy(), is_agent=is_agent), _find(workspace, number)
    if patch.state != "waiting":
        raise Conflict(f"Patch {number} is {patch.state}. For another, run `catalog-crawler enhance {proposal.id}`.")
    decide = store(workspace).deciding_patch(proposal.name, number, "applied", by)
    texts = content["entry_text"], content["contracts"]
    return edit(workspace, proposal.id, *texts, by=by, revision=proposal.revision, also=decide)


def reject(workspace: Workspace, number: int, by: str, *, is_agent: bool = False) -> Patch:
    by, proposal = require_person(by, workspace.policy(), is_agent=is_agent), _find(workspace, number)[1]
    with workspace.ledger.database.writing() as connection:
        store(workspace).deciding_patch(proposal.name, number, "rejected", by)(connection)
    return _find(workspace, number)[0]


def _find(workspace: Workspace, number: int) -> tuple[Patch, Proposal, dict[str, Any]]:
    found = store(workspace).patches(number=number) if workspace.has_ledger and 0 < number < 2**31 else []
    if not found or not (row := store(workspace).numbered(found[0]["draft"])):
        raise InvalidRequest(f"There is no patch {number}. `catalog-crawler diff NAME` shows those of a draft.")
    proposal = find(workspace, row.id)
    return _patch(found[0], proposal), proposal, found[0]["content"]


def _patch(row: dict[str, Any], proposal: Proposal) -> Patch:
    fits = proposal.status == PENDING and row["base_revision"] == proposal.revision
    state, content = "outdated" if row["state"] == "waiting" and not fits else row["state"], row["content"]
    about = content["summary"], content["diff"], content["details"]
    return Patch(row["number"], proposal.id, state, row["offered_by"], *about)

"""One list of all that waits for a person."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from catalog_crawler.operations import fleet, patches, repairs
from catalog_crawler.operations.proposals import Proposal
from catalog_crawler.spec.wording import counted
from catalog_crawler.storage import attention
from catalog_crawler.storage.reviews import Reviews
from catalog_crawler.storage.workspace import Workspace

# Those that keep data from consumers come first.
Kind = Literal["held_run", "dead_letter", "repair", "review", "patch", "draft"]


@dataclass(frozen=True)
class Item:
    kind: Kind
    # That of a run for held_run, dead_letter and review; of a repair; of a draft for patch and draft.
    id: str
    source: str
    summary: str
    since: str | None = None
    # The records of a review, and how often a run was held or failed.
    count: int = 1


def inbox(workspace: Workspace, drafts: Iterable[Proposal], sees: Callable[[str], bool]) -> list[Item]:
    """Of these waiting drafts, and of the sources that the caller `sees`."""
    database, retired = workspace.ledger.database, workspace.ledger.versions.retired()
    items = [*_held(workspace), *_repairs(workspace)]
    for letter in fleet.dead_letters(workspace):
        about = letter.diagnosis or "It failed.", letter.died_at, letter.repeats + 1
        items.append(Item("dead_letter", letter.run_id, letter.source, *about))
    for (source, run_id), count in Reviews(database).count_waiting().items():
        summary = f"{count:,} {'record is' if count == 1 else 'records are'} too doubtful to publish unseen."
        items.append(Item("review", run_id, source, summary, count=count))
    items = [item for item in items if item.source not in retired and sees(item.source)]
    patched = attention.drafts_with_patches(database)
    for draft in drafts:
        items.append(Item("draft", draft.id, draft.name, _about(draft), draft.proposed_at))
        offered = patches.patches_of(workspace, draft) if draft.stored and draft.stored.number in patched else []
        items += [Item("patch", draft.id, draft.name, one.summary) for one in offered if one.state == "waiting"]
    items.sort(key=lambda item: item.since or "", reverse=True)
    return sorted(items, key=lambda item: get_args(Kind).index(item.kind))


def _held(workspace: Workspace) -> Iterator[Item]:
    """A source that is held at every run is listed once, by its latest."""
    held = attention.held_runs(workspace.ledger.database)
    counts = Counter((run.source, run.window) for run in held)
    for run in held:
        if count := counts.pop((run.source, run.window), 0):
            yield Item("held_run", run.run_id, run.source, run.diagnosis or "", run.collected_at, count)


def _repairs(workspace: Workspace) -> Iterator[Item]:
    for number, source in attention.undecided_repairs(workspace.ledger.database):
        if (about := repairs.describe(workspace, number))["is_current"]:
            moved = ", ".join(about["fields"]) or "the rows"
            use = "It is in use until you decide." if about["runs"] else "Nothing is published with it yet."
            summary = f"The source changed, and a repair found {moved} again. {use}"
            yield Item("repair", str(number), source, summary, about["found_at"])


def _about(draft: Proposal) -> str:
    what = f"A change to version {draft.base_version}" if draft.base_version else "A new source"
    count = len(draft.questions)
    asked = f" It came with {counted(count, 'question')}." if count else ""
    return f"{what}, from {draft.proposer or 'the catalog folder'}.{asked}"

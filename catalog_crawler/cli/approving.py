"""Commands of the approval queue."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from catalog_crawler.cli.actors import LOGIN, By, RequiredBy
from catalog_crawler.cli.terminal import (
    AsJson,
    Everything,
    Name,
    named_or_all,
    print_json,
    print_table,
    printable,
    tell,
    time_cell,
    workspace,
)
from catalog_crawler.spec.errors import InvalidRequest

if TYPE_CHECKING:
    from catalog_crawler.operations.approval import Approval
    from catalog_crawler.operations.proposals import Proposal

_DRAFT = "A source's name, or a draft's id."
Reason = Annotated[str, typer.Option(help="Why; it goes into the history.", show_default=False)]
Revision = Annotated[str | None, typer.Option(help="Only if the draft is still this revision, as `diff` showed it.")]


def drafts(
    draft: Annotated[str | None, typer.Argument(help=f"{_DRAFT} Default: list them.", show_default=False)] = None,
    submit: Annotated[bool, typer.Option("--submit", help="Put your name to files that you wrote or edited.")] = False,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """List what waits for approval, from people, agents, the recorder and imports, or show one draft."""
    from catalog_crawler.operations import drafts as queue

    space = workspace()
    if draft:
        proposal = queue.sign(space, draft, by) if submit else queue.find(space, draft)
        if as_json:
            print_json(proposal.summary())
            return
        for path, text in sorted(proposal.texts.items()):
            print(printable(f"# {path}\n{text.rstrip()}\n"), flush=True)
        _tell_about(proposal)
        return
    if submit:
        raise InvalidRequest("Name the source whose files you submit.")
    found = queue.waiting(space)
    if as_json:
        print_json([proposal.summary() for proposal in found])
    elif not found:
        tell("No draft waits.")
    else:
        print_table(
            ("draft", "for", "origin", "proposer", "at (UTC)", "kept in", "questions"),
            (
                (
                    *(p.id, f"version {p.base_version + 1}" if p.base_version else "a new source", p.origin),
                    *(
                        p.proposer,
                        time_cell(p.proposed_at),
                        "files" if p.in_files else "ledger",
                        len(p.questions) or None,
                    ),
                )
                for p in found
            ),
        )


def diff(
    draft: Annotated[str, typer.Argument(help=_DRAFT, show_default=False)],
    version: Annotated[int | None, typer.Option(min=1, help="Instead: what this approved version changed.")] = None,
    against: Annotated[int | None, typer.Option(min=1, help="With --version. Default: the one before.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what approving a draft would change, and the patches that wait for it."""
    from catalog_crawler.operations import lifecycle, patches, proposals

    space = workspace()
    if version:
        text = lifecycle.version_diff(space, draft, version, against)
        print_json({"name": draft, "version": version, "diff": text}) if as_json else print(printable(text))
        return
    if against:
        raise InvalidRequest("--against goes with --version.")
    proposal = proposals.find(space, draft)
    text = proposals.changes_of(space, proposal)
    offered = [patch for patch in patches.patches_of(space, proposal) if patch.state == "waiting"]
    if as_json:
        print_json(proposal.summary() | {"diff": text, "patches": list(map(asdict, offered))})
        return
    print(printable(text), flush=True)
    for patch in offered:
        print(
            printable(f"\nPatch {patch.number} by {patch.offered_by}, not applied: {patch.summary}\n{patch.diff}"),
            flush=True,
        )
    _tell_about(proposal)


def approve(
    by: RequiredBy,
    names: Annotated[list[str] | None, typer.Argument(help="Sources, or drafts' ids.", show_default=False)] = None,
    everything: Everything = False,
    owner: Annotated[
        str | None, typer.Option(help="The team that answers for it. With --all: for those that have none.")
    ] = None,
    revision: Revision = None,
    accept_incomplete: Annotated[
        bool, typer.Option("--accept-incomplete", help="Even though the draft says that it leaves data out.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Freeze a draft's entry and contract as the version that runs, and show the diff."""
    from catalog_crawler.operations import approval

    space, approvals, exit_code = workspace(), [], 0
    chosen = named_or_all(names, everything, space.entry_names)
    if (revision or accept_incomplete) and (everything or len(chosen) > 1):
        raise InvalidRequest(f"{'--revision' if revision else '--accept-incomplete'} goes with one draft.")
    one = partial(approval.approve, space, by=by, owner=owner, revision=revision, accept_incomplete=accept_incomplete)
    outcomes = approval.approve_all(space, by, owner=owner) if everything else _each(chosen, one)
    for name, done in outcomes:
        if isinstance(done, InvalidRequest):
            tell(f"{done}\n{name}: not approved.")
            exit_code = done.exit_code
            continue
        approvals.append(done)
        said = f"approved as version {done.version}" if done.is_new else f"no change since version {done.version}"
        _report(done, f"{said}." + f" Its owner is {done.owner}." * (done.is_new and not everything), as_json=as_json)
    if as_json:
        print_json(list(map(asdict, approvals)))
    raise typer.Exit(exit_code)


def reject(
    subject: Annotated[str, typer.Argument(help=f"{_DRAFT} Or a held run's id, or the start or end of it.")],
    by: By = LOGIN,
    reason: Reason = "",
    revision: Revision = None,
    as_json: AsJson = False,
) -> None:
    """Turn a draft down, or close a held run without publishing it."""
    from catalog_crawler.operations import approval, proposals

    space = workspace()
    if proposals.is_known(space, subject):
        proposal = approval.reject(space, subject, by, reason, revision=revision)
        stay = proposal.stored and proposal.stored.in_files and space.has_entry(proposal.name)
        files = " Its files stay, and `approve --all` passes over them until they change." if stay else ""
        tell(f"Draft {proposal.id} is rejected.{files}")
        summary = proposal.summary()
    else:
        from catalog_crawler.operations import held_runs

        if not (space.has_ledger and space.ledger.runs.matching(subject)):
            raise InvalidRequest(f"There is no run {subject}, and no such draft. `runs` and `drafts` list them.")
        record = held_runs.reject(space, subject, by)
        tell(f"{record.source}: run {record.run_id} is rejected. Its files stay in the quarantine zone.")
        summary = record.summary()
    if as_json:
        print_json(summary)


def history(name: Name, as_json: AsJson = False) -> None:
    """List a source's drafts, versions and decisions, newest first."""
    from catalog_crawler.operations import lifecycle

    events = lifecycle.history(workspace(), name)
    if as_json:
        print_json(events)
        return
    print_table(
        ("at (UTC)", "by", "action", "version", "contract", "draft", "origin", "note"),
        (
            (
                *(time_cell(event["at"]), event["by"], event["action"].removesuffix("_draft")),
                *(event[key] for key in ("version", "schema_ref", "draft", "origin")),
                f"back to version {event['restores']}" if event["restores"] else event["reason"],
            )
            for event in events
        ),
    )


def rollback(
    name: Name,
    by: RequiredBy,
    to: Annotated[int | None, typer.Option(min=1, help="A version. Default: the one before the current.")] = None,
    keep_contract: Annotated[bool, typer.Option("--keep-contract", help="Roll back the entry alone.")] = False,
    as_json: AsJson = False,
) -> None:
    """Go back to an earlier version, in the ledger and in the files."""
    from catalog_crawler.operations import lifecycle

    done = lifecycle.rollback(workspace(), name, by, to, keep_contract=keep_contract)
    _report(done, f"rolled back, as version {done.version}.", as_json=as_json)
    if as_json:
        print_json(asdict(done))


def retire(
    name: Name,
    by: By = LOGIN,
    reason: Reason = "",
    undo: Annotated[bool, typer.Option("--undo", help="Bring it back, with its last approved version.")] = False,
    as_json: AsJson = False,
) -> None:
    """End a source. Its data and history stay."""
    from catalog_crawler.operations import lifecycle

    if undo:
        done = lifecycle.reinstate(workspace(), name, by)
        tell(f"{name} runs again, with version {done['version']}." if done["is_change"] else f"{name} is not retired.")
    else:
        done = lifecycle.retire(workspace(), name, by, reason)
        state = "is retired" if done["is_change"] else "was retired already"
        tell(f"{name} {state}. Its data and history stay; `retire {name} --undo` brings it back.")
        if done["used_by"]:
            tell(f"These use its rows, which will no longer change: {', '.join(done['used_by'])}.")
    if as_json:
        print_json(done)


def _each(
    references: Sequence[str], decide: "Callable[[str], Approval]"
) -> "Iterator[tuple[str, Approval | InvalidRequest]]":
    for reference in references:
        try:
            yield reference, decide(reference)
        except InvalidRequest as refusal:
            yield reference, refusal


def _report(done: "Approval", outcome: str, *, as_json: bool) -> None:
    if done.diff and not as_json:
        print(printable(done.diff), flush=True)
    tell(f"{done.source}: {outcome}")
    for note in done.notes:
        tell(f"note: {note}")


def _tell_about(proposal: "Proposal") -> None:
    whose = f"{proposal.proposer} ({proposal.origin})" if proposal.proposer else "files edited by hand"
    tell(f"Draft {proposal.id}, revision {proposal.revision}, from {whose}: {proposal.status}.")
    for note in proposal.notes:
        tell(f"note: {note}")
    for question in proposal.questions:
        tell(f"question: {question['key']}: {question['text']}")

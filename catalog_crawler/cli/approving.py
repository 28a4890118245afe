"""Commands of the approval queue."""

from dataclasses import asdict
from typing import Annotated

import typer

from catalog_crawler.cli.reviewing import NOBODY_NAMED, ByLogin, Run
from catalog_crawler.cli.terminal import (
    AsJson,
    Everything,
    Names,
    named_or_all,
    print_json,
    printable,
    tell,
    workspace,
)
from catalog_crawler.spec.errors import InvalidRequest


def approve(
    by: Annotated[str, typer.Option(help="Who approves; it goes into the audit trail.", show_default=False)],
    names: Names = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Freeze an entry and its contract as the version that runs, and show the diff."""
    from catalog_crawler.operations import approval

    space, approvals, exit_code = workspace(), [], 0
    for name in named_or_all(names, everything, space.entry_names()):
        try:
            approvals.append(done := approval.approve(space, name, by))
        except InvalidRequest as refusal:
            tell(f"{refusal}\n{name}: not approved.")
            exit_code = refusal.exit_code
            continue
        if done.diff and not as_json:
            print(printable(done.diff), flush=True)
        tell(f"{name}: {'approved as' if done.is_new else 'no change since'} version {done.version}.")
    if as_json:
        print_json(list(map(asdict, approvals)))
    raise typer.Exit(exit_code)


def reject(run: Run, by: ByLogin = NOBODY_NAMED, as_json: AsJson = False) -> None:
    """Close a held run without publishing it."""
    from catalog_crawler.operations import review

    record = review.reject(workspace(), run, by)
    tell(f"{record.source}: run {record.run_id} is rejected. Its files stay in the quarantine zone.")
    if as_json:
        print_json(record.summary())

"""The command that asks a model to improve a draft."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import AsJson, print_json, printable, tell, workspace
from catalog_crawler.spec.errors import InvalidRequest

_EXIT_CODES = {"offered": 0, "unchanged": 0, "unavailable": 1, "refused": 3}


def enhance(
    draft: Annotated[str, typer.Argument(help="A source's name, or a draft's id.", show_default=False)],
    sample: Annotated[Path | None, typer.Option("--input", help="A sample, in place of the draft's own.")] = None,
    apply: Annotated[int | None, typer.Option(metavar="PATCH", help="Put a waiting patch into the draft.")] = None,
    reject: Annotated[int | None, typer.Option(metavar="PATCH", help="Turn a waiting patch down.")] = None,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Ask a model for a patch to a draft. It is scanned and replayed, and then waits for you to apply or reject it."""
    from catalog_crawler.operations import enhance as enhancing

    if sum(one is not None for one in (sample, apply, reject)) > 1:
        raise InvalidRequest("Give one of --input, --apply and --reject.")
    if (number := reject if apply is None else apply) is not None:
        patch = enhancing.decide(workspace(), draft, number, by=by, applies=apply is not None)
        if as_json:
            print_json(asdict(patch))
        tell(
            f"Patch {number} is {patch.state}. The draft still waits: `catalog-crawler approve {draft} --by YOUR_NAME`."
        )
        return
    found = enhancing.enhance(workspace(), draft, by=by, sample=sample)
    if as_json:
        print_json(asdict(found))
    elif found.patch:
        print(printable(found.patch.diff), flush=True)
        for reason in found.patch.details["reasons"]:
            tell(f"The model on {reason}")
    tell("\n  ".join([found.message, *found.findings]))
    if found.patch:
        tell(f"Next: `catalog-crawler enhance {draft} --apply {found.patch.number}`, or --reject {found.patch.number}.")
    raise typer.Exit(_EXIT_CODES[found.state])

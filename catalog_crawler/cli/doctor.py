"""The command that checks whether sources could log in."""

from dataclasses import asdict
from typing import Annotated

import typer

from catalog_crawler.cli import terminal
from catalog_crawler.cli.terminal import AsJson, Names, print_json, print_table, tell
from catalog_crawler.spec.wording import counted


def doctor(
    names: Names = None,
    forget_refusals: Annotated[
        bool, typer.Option("--forget-refusals", help="Let the next run try a refused password again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check secrets, bindings, certificates and extras, with no request to a publisher. Exits 1 on a fault."""
    from catalog_crawler.operations import doctor as operation

    space = terminal.workspace()
    if forget_refusals:
        operation.forget_refusals(space, names or ())
    checkup = operation.examine(space, names or ())
    if as_json:
        print_json([asdict(finding) for finding in checkup.findings])
    elif checkup.findings:
        rows = [(finding.source, finding.severity, finding.kind, finding.message) for finding in checkup.findings]
        print_table(("source", "severity", "kind", "what to do"), rows)
    warnings = counted(len(checkup.findings) - checkup.faults, "warning")
    tell(f"{counted(checkup.sources, 'source')}: {counted(checkup.faults, 'fault')}, {warnings}.")
    raise typer.Exit(1 if checkup.faults else 0)

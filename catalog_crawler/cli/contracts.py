"""The `schema` commands."""

import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from catalog_crawler.cli.consuming import Artifact
from catalog_crawler.cli.terminal import AsJson, Name, print_json, print_table, tell, workspace
from catalog_crawler.spec.main_artifact import MAIN

app = typer.Typer(help="Compare, version and export contracts.", no_args_is_help=True)
ContractName = Annotated[str, typer.Argument(help="NAME@vN, or a source for its contract.", show_default=False)]


@app.command()
def diff(
    name: ContractName,
    other: Annotated[str | None, typer.Argument(help="Default: compare the file with what was approved.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed, and whether it needs a new version."""
    from catalog_crawler.operations import contracts

    comparison = contracts.compare(workspace(), name, other)
    if as_json:
        print_json(asdict(comparison))
    elif comparison.changes:
        rows = ((c.field, c.change, "needs a new version" if c.breaking else "compatible") for c in comparison.changes)
        print_table(("field", "change", "effect"), rows, f"{comparison.old} to {comparison.new}")
    else:
        tell(f"Consumers see no difference between {comparison.old} and {comparison.new}.")


@app.command()
def bump(name: Name, artifact: Artifact = MAIN) -> None:
    """Move a source's edited contract to its next version, and restore the approved one."""
    from catalog_crawler.operations import contracts

    ref = contracts.bump(workspace(), name, artifact)
    tell(f"Wrote schemas/{ref}.yaml and pointed {name} at it. Next: `catalog-crawler approve {name} --by YOUR_NAME`.")


@app.command()
def export(
    name: ContractName,
    form: Annotated[Literal["jsonschema", "odcs"], typer.Option("--format")] = "jsonschema",
) -> None:
    """Print a contract as JSON Schema, or in the Open Data Contract Standard."""
    from ruamel.yaml import YAML

    from catalog_crawler.operations import contracts
    from catalog_crawler.spec.standards import open_data_contract, row_schema

    contract = contracts.contract(workspace(), name)
    if form == "odcs":
        YAML().dump(open_data_contract(contract), sys.stdout)
    else:
        print_json(row_schema(contract))

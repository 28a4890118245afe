"""The `flow` commands."""

from dataclasses import asdict
from itertools import groupby

import typer

from catalog_crawler.cli.terminal import AsJson, Name, print_json, printable, workspace

app = typer.Typer(help="Read a source's flow.", no_args_is_help=True)


@app.callback()
def _group() -> None:
    """Typer would otherwise take a lone command for the group itself."""


@app.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Print a flow's numbered steps in plain words, and its graph."""
    from catalog_crawler.operations.flows import outline

    found = outline(workspace(), name)
    if as_json:
        steps = [{"number": step.number, "node": step.node, "text": step.text} for step in found.steps]
        print_json(asdict(found) | {"steps": steps})
        return
    lines = []
    for node, own in groupby(found.steps, lambda step: step.node):
        lines += ["Login" if node is None else f"Node {node}", *(f"{step.number:4}. {step.text}" for step in own)]
    lines += ["", "Graph", *(f"  {line}" for line in found.drawn())]
    lines += ["", f"Made from the recording {found.recording}"] if found.recording else []
    print(printable("\n".join(lines)))

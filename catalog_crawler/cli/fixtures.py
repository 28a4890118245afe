"""The `fixtures` commands."""

from dataclasses import asdict

import typer

from catalog_crawler.cli.terminal import AsJson, Name, Names, RunId, print_json, printable, tell, workspace
from catalog_crawler.spec.wording import counted

app = typer.Typer(help="Save a run's responses, and replay them offline.", no_args_is_help=True)


@app.command()
def add(name: Name, run_id: RunId = None) -> None:
    """Save the latest published run's responses, with its rows as the expected ones."""
    from catalog_crawler.operations.fixtures import EXPECTED, add_fixture

    tell(f"Saved {add_fixture(workspace(), name, run_id)}. Read its {EXPECTED} before you commit it.")


@app.command()
def test(names: Names = None, as_json: AsJson = False) -> None:
    """Replay fixtures through the real spider, and show differences by field. An entry with none fails."""
    from catalog_crawler.operations.fixtures import replay

    space, results = workspace(), []
    for name in names or space.entry_names():
        results.append(result := replay(space, name))
        if not as_json:
            by_field = [f"{field}: {line}" for field, lines in result.differences.items() for line in lines]
            verdict = f"{name}: passed, {counted(result.rows, 'row')}" if result.passed else f"{name}: FAILED"
            print(printable("\n  ".join([verdict, *result.faults, *by_field])), flush=True)
    failed = sum(not result.passed for result in results)
    if as_json:
        print_json([asdict(result) | {"passed": result.passed} for result in results])
    tell(f"{len(results) - failed} of {len(results)} fixtures replay as expected.")
    raise typer.Exit(1 if failed else 0)

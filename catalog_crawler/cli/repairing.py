"""Commands with which a person decides on repairs."""

import json
from typing import Annotated, Any

import typer

from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import AsJson, OptionalName, print_json, print_table, tell, time_cell, workspace
from catalog_crawler.spec.main_artifact import MAIN

app = typer.Typer(help="See, accept, revoke and promote repairs of broken selectors.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(help="The repair's number.", min=1, max=2**31, show_default=False)]


@app.command("list")
def list_(name: OptionalName = None, as_json: AsJson = False) -> None:
    """List repairs, newest first."""
    from catalog_crawler.operations.repairs import list_repairs

    found = list_repairs(workspace(), name)
    if as_json:
        print_json(found)
        return
    print_table(
        ("repair", "source", "state", "found (UTC)", "fields", "runs"),
        (
            (r["id"], _subject(r), _state(r), time_cell(r["found_at"]), ", ".join(_proofs(r)), len(r["runs"]))
            for r in found
        ),
    )


@app.command()
def show(number: Number, as_json: AsJson = False) -> None:
    """Show what broke, where the fields are now, and the evidence."""
    from catalog_crawler.operations.repairs import describe

    repair = describe(workspace(), number)
    if as_json:
        print_json(repair)
        return
    facts = {key: repair[key] for key in ("source", "artifact", "cause", "url", "found_in", "decided_by")}
    facts |= {"state": _state(repair), "container": _inline(repair["container"])}
    facts |= {"not found": ", ".join(repair["not_found"]), "runs": "\n".join(repair["runs"])}
    print_table(("", ""), [(key, value) for key, value in facts.items() if value])
    print()
    print_table(
        ("field", "now at", "rung", "confidence", "evidence"),
        (
            (name, p.get("selector") or _inline(p["extract"]), p["rung"], p["confidence"], "; ".join(p["evidence"]))
            for name, p in _proofs(repair).items()
        ),
    )


@app.command()
def accept(number: Number, by: By = LOGIN, as_json: AsJson = False) -> None:
    """Vouch for a repair, so that runs use it."""
    from catalog_crawler.operations import repairs

    repair = repairs.accept(workspace(), number, by)
    source = repair["source"]
    tell(f"Repair {number} is accepted. The next run of {source} uses it; so does `reprocess {source} --run RUN`.")
    if as_json:
        print_json(repair)


@app.command()
def revoke(number: Number, by: By = LOGIN, as_json: AsJson = False) -> None:
    """Stop using a repair, and print the published runs that relied on it."""
    from catalog_crawler.operations import repairs

    repair = repairs.revoke(workspace(), number, by)
    advice = f" Correct the entry, approve it, and `reprocess {repair['source']}`." if repair["runs"] else ""
    tell(f"Repair {number} is revoked. Published runs that relied on it: {len(repair['runs'])}.{advice}")
    if as_json:
        print_json(repair)
    elif repair["runs"]:
        print(*repair["runs"], sep="\n")


@app.command()
def promote(number: Number) -> None:
    """Write a repair's selectors into the entry, for approval."""
    from catalog_crawler.operations import repairs

    tell(f"Wrote repair {number} into {repairs.promote(workspace(), number)}. Read it, then approve the entry.")
    if lost := repairs.describe(workspace(), number)["not_found"]:
        tell(f"It has no place for {', '.join(lost)}. Correct that first: once approved, the old selector is trusted.")


def _subject(repair: dict[str, Any]) -> str:
    return str(repair["source"]) + ("" if repair["artifact"] == MAIN else f" ({repair['artifact']})")


def _state(repair: dict[str, Any]) -> str:
    return str(repair["state"]) if repair["is_current"] else "outdated"


def _proofs(repair: dict[str, Any]) -> dict[str, Any]:
    return dict(repair["fields"]) | ({"(next page)": repair["next"]} if repair["next"] else {})


def _inline(written: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in written.items())

"""The command that looks at a page."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from catalog_crawler.cli.terminal import AsJson, print_json, print_table, printable, tell, workspace
from catalog_crawler.spec.wording import counted

_LONGEST_SHOWN = 50


def explore(
    place: Annotated[str, typer.Argument(metavar="URL_OR_FILE", help="An address, a saved page or a HAR file.")],
    selector: Annotated[str | None, typer.Option(help="CSS or XPath to try.", show_default=False)] = None,
    rows: Annotated[str | None, typer.Option(help="Try the selector within each match of this CSS.")] = None,
    attr: Annotated[str | None, typer.Option(help="Take this attribute instead of the text.")] = None,
    render: Annotated[
        bool | None, typer.Option(help="Load it in Chromium, and list its calls. Default: if its scripts fetch data.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show a page's tables, repeating blocks, structured data and calls, or try a selector on it."""
    from catalog_crawler.operations.explore import explore as look

    where = place if "://" in place else Path(place).expanduser()
    found = look(workspace(), where, selector=selector, rows=rows, attr=attr, render=render)
    if as_json:
        print_json(found)
        return
    (_print_trial if found["selector"] else _print_page)(found)
    for note in found["notes"]:
        tell(note)


def _print_trial(found: dict[str, Any]) -> None:
    tried = found["selector"]
    for value in tried["values"]:
        print(printable(value or "(nothing)"))
    matches = counted(tried["matches"], "match", "matches")
    tell(
        f"{matches}."
        if tried["rows"] is None
        else f"A value in {tried['matches']:,} of {counted(tried['rows'], 'row')}."
    )
    if tried["anchored"]:
        tell(f"This gives the same, and is anchored: extract: {_flow(tried['anchored'])}")


def _print_page(found: dict[str, Any]) -> None:
    print(printable(" · ".join(filter(None, (found["title"], found["url"], "rendered" * found["rendered"])))))
    kinds = {"Table": "tables", "Repeating block": "blocks", "Structured data": "structured"}
    blocks = [(kind, block) for kind, key in kinds.items() for block in found[key]]
    for kind, block in [*blocks, *([("Labelled values", found["record"])] if found["record"] else [])]:
        print(printable(f"\n{' · '.join(filter(None, (kind, block['heading'], counted(block['rows'], 'row'))))}"))
        print(printable(f"container: {_flow(block['container'])}"))
        fields = [(f["name"], _flow(f["extract"]), " | ".join(map(_short, f["examples"]))) for f in block["fields"]]
        print_table(("Field", "Extract", "Examples"), fields)
    if not blocks and not found["record"] and found["calls"] is None:
        print("\nNo table, repeating block, labelled value or structured data.")
    if found["calls"] is not None:
        print(f"\n{counted(len(found['calls']), 'call')}")
    if found["calls"]:
        keys = ("kind", "method", "status", "url", "rows", "records")
        print_table([key.title() for key in keys], ([call.get(key) for key in keys] for call in found["calls"]))
    if found["discovery"]:
        print(printable(f"\ndiscovery: {_flow(found['discovery'])}"))
    if found["terms"]:
        print(printable(f"\nTerms: {found['terms']}"))


def _flow(written: dict[str, Any]) -> str:
    """As YAML, to be pasted."""
    bare = ("kind", "strategy", "style")
    pairs = (f"{key}: {v if key in bare else json.dumps(v, ensure_ascii=False)}" for key, v in written.items())
    return "{" + ", ".join(pairs) + "}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + "…"

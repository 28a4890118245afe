"""The command that drafts a source."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import AsJson, pairs, print_json, print_table, printable, tell, workspace
from catalog_crawler.spec.approval import INCOMPLETE, QUESTION
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.wording import counted

if TYPE_CHECKING:
    from catalog_crawler.operations.propose import Proposed

_ROWS_SHOWN, _COLUMNS_SHOWN = 5, 8
_ROBOTS = {"allows": "robots.txt allows it", "absent": "no robots.txt", "not_checked": "robots.txt was not asked"}


def propose(
    place: Annotated[
        str | None,
        typer.Argument(metavar="URL_OR_FILE", help="A file, a page, an API or a HAR file.", show_default=False),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The source's name. Default: from the address.")] = None,
    examples: Annotated[
        list[str] | None, typer.Option("--example", help="FIELD=VALUE: a value that you see, and its field's name.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of times that name none, such as Asia/Tokyo.")] = None,
    render: Annotated[bool, typer.Option("--render", help="Load the page in a browser in any case.")] = False,
    existing: Annotated[str | None, typer.Option("--from", help="Find the API behind this approved source.")] = None,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Draft an entry and a contract from a sample. Nothing runs until a person approves."""
    from catalog_crawler.operations import propose as operation

    if bool(place) == bool(existing) or (existing and (name or examples or timezone)):
        raise InvalidRequest("Give an address or a file, or else --from NAME alone.")
    home = workspace()
    if existing:
        proposed = operation.submit_proposal(home, operation.make_promotion(home, existing, origin="command"), by=by)
    else:
        given: dict[str, Any] = {"name": name, "examples": pairs(examples, "--example"), "timezone": timezone}
        proposed = operation.propose(home, place or "", by=by, origin="command", render=render, **given)
    if as_json:
        print_json(proposed.as_json())
    else:
        _show(proposed)
        sys.stdout.flush()
        _tell_next_steps(proposed)


def _show(proposed: "Proposed") -> None:
    from catalog_crawler.engine.rendering import as_cells

    texts = {f"catalog/{proposed.name}.yaml": proposed.entry_text}
    if proposed.contract_text and not proposed.comparison:
        texts[f"schemas/{proposed.contract['schema']}.yaml"] = proposed.contract_text
    for path, text in texts.items():
        lines = [line for line in text.splitlines() if not line.startswith("# yaml-language-server")]
        print(printable("\n".join([f"# {path}", *lines, ""])))
    shown = as_cells(proposed.rows[:_ROWS_SHOWN, :_COLUMNS_SHOWN])
    print_table(shown.columns, ([cell and cell[:60] for cell in row] for row in shown.iter_rows()))
    print(f"\nThe sample has {counted(proposed.row_count, 'row')} and {counted(proposed.rows.width, 'field')}.")


def _tell_next_steps(proposed: "Proposed") -> None:
    check = proposed.policy_check
    if api := proposed.api:
        tell(f"API: {api['method']} {api['url']}")
    for note in proposed.notes:
        tell(note)
    rate = f"{round(check['max_rps'], 3):g} request{'s' * (check['max_rps'] != 1)}"
    terms = f"terms at {check['terms_url']}" if check["terms_url"] else "no link to terms of use was found"
    tell(f"Policy: {_ROBOTS[check['robots_txt']]}; at most {rate} a second; {terms}.")
    for objection in check["objections"]:
        tell(objection)
    for question in proposed.questions:
        if question.is_incomplete or proposed.comparison:
            tell(f"{INCOMPLETE if question.is_incomplete else QUESTION} {question.text}")
    if proposed.questions and not proposed.comparison:
        tell(f"Open questions, as comments in the YAML: {len(proposed.questions)}.")
    reference = proposed.id if proposed.comparison else proposed.name
    look = f"diff {reference}" if proposed.comparison else f"preview {reference}"
    tell(f"\n{proposed.name} is pending_human_approval.")
    tell(f"Next: `catalog-crawler {look}`, then `catalog-crawler approve {reference} --by YOUR_NAME --owner TEAM`.")

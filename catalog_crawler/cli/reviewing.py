"""Commands of the review queue."""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from catalog_crawler.cli.actors import RequiredBy
from catalog_crawler.cli.terminal import (
    AsJson,
    OptionalName,
    RunId,
    TableLimit,
    pairs,
    print_json,
    print_table,
    printable,
    row_limit,
    tell,
    workspace,
)
from catalog_crawler.spec.errors import InvalidRequest
from catalog_crawler.spec.wording import counted

app = typer.Typer(help="Decide on records whose confidence is below their entry's threshold.", no_args_is_help=True)

Number = Annotated[int, typer.Argument(help="The record's number.", min=1, max=2**31 - 1, show_default=False)]
Numbers = Annotated[list[int] | None, typer.Argument(help="Their numbers.", min=1, max=2**31 - 1, show_default=False)]


@app.command("list")
def list_(
    name: OptionalName = None,
    run: RunId = None,
    everything: Annotated[bool, typer.Option("--all", help="Also those that are decided.")] = False,
    limit: TableLimit = None,
    as_json: AsJson = False,
) -> None:
    """List the records that wait, oldest first."""
    from catalog_crawler.operations.reviews import list_reviews

    most = row_limit(limit, in_table=not as_json)
    found = list_reviews(workspace(), name, run_id=run, decided_too=everything, limit=most + 1)
    if as_json:
        print_json([asdict(review) for review in found[:most]])
    elif found:
        print_table(
            ("record", "source", "run", "state", "confidence", "in doubt", "values"),
            (
                (r.id, r.source, r.run_id[-8:], r.state, r.confidence, _fields(r.doubts), _short(r.record))
                for r in found[:most]
            ),
        )
    if not found or len(found) > most:
        tell("There are more; raise --limit." if found else "No record waits for review.")


@app.command()
def show(number: Number, as_json: AsJson = False) -> None:
    """Show a record beside its source."""
    from catalog_crawler.operations.reviews import describe_review

    found = describe_review(workspace(), number)
    if as_json:
        print_json(found)
        return
    raw, corrections = found["raw"] or {}, found["corrections"] or {}
    facts = {key: found[key] for key in ("source", "run_id", "state", "confidence", "decided_by", "published_in")}
    facts |= raw | {"member": found["origin"]["_member"], "position": found["origin"]["_position"]}
    print_table(("", ""), ((key, value) for key, value in facts.items() if value is not None))
    values = ((name, _text(value), _text(corrections.get(name))) for name, value in found["record"].items())
    print_table(("field", "value", "corrected to" if corrections else ""), values)
    print_table(("in doubt", "confidence", "why"), (doubt.values() for doubt in found["doubts"]))
    print(printable(f"\nThe source reads:\n{found['excerpt']}" if found["excerpt"] else "\nSee the raw file."))


@app.command()
def accept(by: RequiredBy, numbers: Numbers = None, run: RunId = None, as_json: AsJson = False) -> None:
    """Publish records as they are: those that are named, or all of a --run that wait."""
    from catalog_crawler.operations import reviews

    linked = reviews.accept(workspace(), _chosen(numbers, run), by)
    for record in linked:
        tell(record)
    if as_json:
        print_json([record.summary() for record in linked])


@app.command()
def correct(
    number: Number,
    values: Annotated[list[str], typer.Argument(help="FIELD=VALUE, written as `export` does.", show_default=False)],
    by: RequiredBy,
    as_json: AsJson = False,
) -> None:
    """Publish a record with other values. They must meet the contract, and the original is kept."""
    from catalog_crawler.operations import reviews

    tell(record := reviews.correct(workspace(), number, pairs(values, "A correction"), by))
    if as_json:
        print_json(record.summary())


@app.command()
def reject(by: RequiredBy, numbers: Numbers = None, run: RunId = None, as_json: AsJson = False) -> None:
    """Leave records unpublished for good."""
    from catalog_crawler.operations import reviews

    rejected = reviews.reject(workspace(), _chosen(numbers, run), by)
    tell(f"Rejected {counted(rejected, 'record')}.")
    if as_json:
        print_json({"rejected": rejected})


def _chosen(numbers: list[int] | None, run: str | None) -> list[int]:
    from catalog_crawler.operations.reviews import list_reviews

    if bool(numbers) == bool(run):
        raise InvalidRequest("Name one or more records by their numbers, or give --run.")
    if not (chosen := numbers or [review.id for review in list_reviews(workspace(), run_id=run)]):
        raise InvalidRequest(f"No record of run {run} waits for review.")
    return chosen


def _fields(doubts: list[dict[str, Any]]) -> str:
    return ", ".join(dict.fromkeys(doubt["field"] for doubt in doubts))


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _short(record: dict[str, Any]) -> str:
    return " ".join(" | ".join(map(_text, record.values())).split())[:70]

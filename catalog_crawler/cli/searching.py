"""Commands that search what is published, and look after the index."""

from dataclasses import asdict
from textwrap import indent
from typing import Annotated, Literal

import typer

from catalog_crawler.cli.actors import LOGIN, By
from catalog_crawler.cli.terminal import (
    AsJson,
    OptionalName,
    RunId,
    print_json,
    print_table,
    printable,
    tell,
    workspace,
)
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.spec.wording import counted


def search(
    query: Annotated[list[str], typer.Argument(help="A question, or some words.", show_default=False)],
    sources: Annotated[list[str] | None, typer.Option("--source", help="Only this source. May be repeated.")] = None,
    owner: Annotated[str | None, typer.Option(help="Only this team's sources.")] = None,
    run_id: RunId = None,
    since: Annotated[str | None, typer.Option(help="Published at this ISO 8601 time or later.")] = None,
    until: Annotated[str | None, typer.Option(help="Published before this ISO 8601 time.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Also what later runs have replaced.")] = False,
    mode: Annotated[
        Literal["combined", "vector", "keyword"], typer.Option(help="By meaning, words or both.")
    ] = "combined",
    limit: Annotated[int, typer.Option(help="At most this many.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find passages in the sources that have `vectorize`, by meaning and by words."""
    from catalog_crawler.operations import search as operation

    space = workspace()
    hits = operation.search(
        space,
        " ".join(query),
        sources=sources or (),
        owner=owner,
        run_id=run_id,
        since=since,
        until=until,
        history=history,
        mode=mode,
        limit=limit,
    )
    if as_json:
        print_json([asdict(hit) for hit in hits])
    for number, hit in enumerate(() if as_json else hits, 1):
        place = f", page {hit.raw['page']}" if hit.raw["page"] else ""
        print(f"{number}. {hit.source}, published {hit.published_at[:19]}Z, score {hit.score:.2f}")
        print(indent(printable(f"{hit.raw['url']}{place}\n{hit.raw['path']}"), "   "))
        print(indent(printable(hit.chunk), "   | "), end="\n\n")
    if not hits:
        tell("Nothing fits." if operation.status(space) else f"Nothing is indexed. {operation.HOW_TO_OPT_IN}")


def index(
    name: OptionalName = None,
    only_status: Annotated[bool, typer.Option("--status", help="Show what is indexed, and change nothing.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Embed everything anew, as for another model.")] = False,
    by: By = LOGIN,
    as_json: AsJson = False,
) -> None:
    """Bring the search index up to date with the published runs."""
    from catalog_crawler.operations import search as operation

    if rebuild and (name or only_status):
        raise InvalidRequest("--rebuild is for the whole index. Leave out the source and --status.")
    space = workspace()
    if not only_status:
        tried = operation.rebuild(space, by) if rebuild else operation.refresh(space, name)
        done = [run for run in tried if run.indexed_at]
        tell(
            f"Indexed {counted(len(done), 'run')}, and embedded {counted(sum(run.embedded for run in done), 'chunk')}."
        )
    summaries = operation.status(space, name)
    if as_json:
        print_json(summaries)
    elif summaries:
        print_table(("source", "runs indexed", "pending", "chunks", "error"), (list(s.values()) for s in summaries))
    if not summaries:
        tell(f"No source opts in. {operation.HOW_TO_OPT_IN}")
    if not only_status and any(summary["error"] for summary in summaries):
        raise CatalogCrawlerError("Some runs are still pending. Mend the cause, and run this again.")

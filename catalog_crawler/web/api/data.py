"""Published rows: downloads, where a value came from, and search."""

from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, Literal

from fastapi import Query
from fastapi.responses import Response

from catalog_crawler.operations import consume, formats, trace
from catalog_crawler.operations import search as searching
from catalog_crawler.operations.access import collected
from catalog_crawler.operations.access.gate import about
from catalog_crawler.operations.identity.callers import Permission
from catalog_crawler.spec.errors import InvalidRequest, quoted
from catalog_crawler.spec.names import MAIN
from catalog_crawler.web.api.files import attachment
from catalog_crawler.web.api.routing import Page, Word, operation
from catalog_crawler.web.callers import SignedIn

Artifact = Annotated[str, Query(max_length=200, description="One of the source's named outputs.")]
Moment = Annotated[Word, Query(description="An ISO 8601 time.")]
_MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "json": "application/json",
    "markdown": "text/markdown",
    "parquet": "application/vnd.apache.parquet",
}


@operation("GET", "/sources/{name}/export", Permission.INSPECT)
def export_rows(
    access: SignedIn,
    name: str,
    format: Literal["csv", "jsonl", "json", "markdown", "parquet"] | None = None,
    artifact: Artifact = MAIN,
    contract: Annotated[Word, Query(alias="schema", description="Pins a contract version, such as v1.")] = None,
    runs: Literal["latest", "all"] | None = None,
    run_id: Word = None,
    as_of: Moment = None,
    latest_per_key: bool = False,
    lineage: bool = False,
) -> Response:
    """The published rows as a file, as `catalog-crawler export` writes them."""
    access.source(name)
    rows = consume.scan(
        name,
        artifact=artifact,
        schema=contract,
        runs=runs,
        run_id=access.run(run_id).run_id if run_id else None,
        as_of=as_of,
        latest_per_key=latest_per_key,
        lineage=lineage,
        home=access.workspace,
    )
    chosen = format or consume.default_format(access.workspace, name, artifact)
    # Whole before the answer begins, or a failure half-way would pass for a shorter file.
    with NamedTemporaryFile(prefix="catalog-crawler-", delete=False) as file:
        try:
            with Path(file.name).open("wb") as out:
                formats.write_rows(rows, chosen, out)
        except BaseException:
            Path(file.name).unlink()
            raise
    file_name = f"{name}{'' if artifact == MAIN else f'-{artifact}'}.{chosen.replace('markdown', 'md')}"
    return attachment(Path(file.name), file_name, _MEDIA_TYPES[chosen], is_temporary=True)


@operation("GET", "/sources/{name}/trace", Permission.INSPECT)
def trace_value(
    access: SignedIn,
    name: str,
    where: Annotated[list[str] | None, Query(max_length=50, description="FIELD=VALUE, to pick rows.")] = None,
    field: Word = None,
    run_id: Word = None,
    artifact: Artifact = MAIN,
    limit: Annotated[int, Query(ge=1, le=100)] = 5,
) -> Page[dict[str, Any]]:
    """From published values to their raw file, position, strategy and approved version."""
    access.source(name)
    run_id = access.run(run_id).run_id if run_id else None
    with about("where"):
        if wrong := [pair for pair in where or () if "=" not in pair]:
            raise InvalidRequest(f"{quoted(wrong[0])} is not FIELD=VALUE.")
        wanted = {key: value for key, _, value in (pair.partition("=") for pair in where or ())}
        origins = trace.trace(access.workspace, name, wanted, field, run_id, limit, artifact)
    return Page([one | {"raw_file": PurePosixPath(one["raw_file"]).name} for one in origins], None)


@operation("GET", "/search", Permission.READ)
def search(
    access: SignedIn,
    q: Annotated[str, Query(min_length=1, max_length=searching.MAX_QUERY)],
    source: Annotated[list[str] | None, Query(max_length=100)] = None,
    owner: Word = None,
    run_id: Word = None,
    since: Moment = None,
    until: Moment = None,
    history: bool = False,
    mode: searching.Mode = "combined",
    limit: Annotated[int, Query(ge=1, le=searching.MAX_HITS)] = 10,
) -> Page[searching.Hit]:
    """The best passages of the sources that have `vectorize`."""
    filters = {"sources": source or (), "owner": owner, "run_id": run_id, "since": since, "until": until}
    hits = collected.search(access, q, **filters, history=history, mode=mode, limit=limit)
    for hit in hits:
        hit.raw.pop("path", None)
    return Page(hits, None)

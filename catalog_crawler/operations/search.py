"""Search in what is published, and the upkeep of its index. The libraries load only when there is work for them."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from catalog_crawler.documents.corpus import Corpus, corpora
from catalog_crawler.documents.embedding import Embedder, require_extra
from catalog_crawler.documents.upkeep import backlog_of, work_off
from catalog_crawler.operations.history import given_time
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest, quoted, suggest
from catalog_crawler.spec.wording import on_one_line
from catalog_crawler.storage import audit
from catalog_crawler.storage.indexing import Indexing, Publication, RunIndexing
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

Mode = Literal["combined", "vector", "keyword"]
MAX_QUERY, MAX_HITS = 2000, 200
HOW_TO_OPT_IN = "Add `vectorize: true` to an entry, approve it, and run `catalog-crawler index`."


@dataclass(frozen=True)
class Hit:
    chunk: str
    source: str
    run_id: str
    published_at: str
    score: float
    # The raw file's url, file, path and sha256, and the member, position, page and xpath in it.
    raw: dict[str, Any]


def search(
    workspace: Workspace,
    query: str,
    *,
    sources: Sequence[str] = (),
    owner: str | None = None,
    run_id: str | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    history: bool = False,
    mode: Mode = "combined",
    limit: int = 10,
    allowed: Collection[str] | None = None,
) -> list[Hit]:
    """The best first. With `allowed`, it is as if there were no other sources.

    `since` and `until` bound the time of publication, the first included. `history` adds the runs, files and
    records that later ones have replaced, where the index has them.
    """
    require_extra()
    query = " ".join(on_one_line(query).split())
    if not 0 < len(query) <= MAX_QUERY:
        raise InvalidRequest(f"A query has 1 to {MAX_QUERY:,} characters.")
    if not 0 < limit <= MAX_HITS or mode not in get_args(Mode):
        raise InvalidRequest(f"The limit is 1 to {MAX_HITS}, and the mode is one of: {', '.join(get_args(Mode))}.")
    first, last = (given_time(moment) if moment else None for moment in (since, until))
    chosen = _choose([c for c in corpora(workspace) if allowed is None or c.name in allowed], sources, owner)
    runs = (
        _one_run(chosen, run_id) if run_id else [(c, r) for c in chosen for r in (c.wanted if history else c.current)]
    )
    runs = [(c, run) for c, run in runs if (first or "") <= run.published_at and (not last or run.published_at < last)]
    if not (batches := _indexed(workspace, runs)):
        return []
    return _look_up(workspace, query, mode, limit, batches, [] if history or run_id else chosen)


def catch_up(workspace: Workspace, source: str | None = None, *, wait: bool = True) -> list[RunIndexing]:
    """Indexes the published runs that are missing, and removes those that no longer belong.

    A run that cannot be indexed is given back with its `error`, and is tried again at the next call. Without `wait`,
    nothing is done while another caller is at it.
    """
    if not (workspace.has_ledger and backlog_of(workspace, source)):
        return []
    with _turn(workspace, wait=wait) as has_turn:
        return work_off(workspace, source) if has_turn else []


def refresh(workspace: Workspace, source: str | None = None) -> list[RunIndexing]:
    """As `catch_up`, but first makes sure that the index has what the ledger says, from the policy's model."""
    require_extra()
    from catalog_crawler.documents.writer import Writer

    if _choose(corpora(workspace), [source] if source else (), None):
        with _turn(workspace):
            Writer(workspace, Embedder(workspace.policy().search, workspace.home)).reconcile()
    return catch_up(workspace, source)


def rebuild(workspace: Workspace, by: str) -> list[RunIndexing]:
    """Embeds everything anew, from the zones. The old index stays if the model cannot be loaded."""
    require_extra()
    from catalog_crawler.documents.writer import Writer

    embedder = Embedder(workspace.policy().search, workspace.home)
    with _turn(workspace):
        Writer(workspace, embedder, anew=True)
        with workspace.ledger.database.writing() as connection:
            audit.record(connection, by, "rebuild_index", "index", model=embedder.name)
        return work_off(workspace, None)


def status(workspace: Workspace, source: str | None = None) -> list[dict[str, Any]]:
    """Of each source that opts in, by the ledger alone."""
    summaries = []
    for corpus in _choose(corpora(workspace), [source] if source else (), None):
        known = Indexing(workspace.ledger.database).known(corpus.name)
        found = [known.get(corpus.batch(run)) for run in reversed(corpus.wanted)]
        done = [run for run in found if run and run.indexed_at]
        counts = {"indexed": len(done), "pending": len(found) - len(done), "chunks": sum(run.chunks for run in done)}
        error = next((run.error for run in found if run and run.error), None)
        summaries.append({"source": corpus.name, **counts, "error": error})
    return summaries


@contextmanager
def _turn(workspace: Workspace, *, wait: bool = True) -> Iterator[bool]:
    # No source can have this name.
    lock = workspace.lock(".index")
    try:
        yield lock.acquire(wait=wait)
    finally:
        lock.release()


def _choose(visible: list[Corpus], sources: Sequence[str], owner: str | None) -> list[Corpus]:
    names, owners = {corpus.name for corpus in visible}, {corpus.version.source.entry.owner for corpus in visible}
    for name in (name for name in sources if name not in names):
        hint = suggest(name, names) if names else HOW_TO_OPT_IN
        raise InvalidRequest(f"No approved source {quoted(name)} has `vectorize`. {hint}")
    if owner and owner not in owners:
        raise InvalidRequest(f"No source with `vectorize` is owned by {quoted(owner)}. {suggest(owner, owners)}")
    chosen = (corpus for corpus in visible if not sources or corpus.name in sources)
    return [corpus for corpus in chosen if not owner or corpus.version.source.entry.owner == owner]


def _one_run(chosen: list[Corpus], part: str) -> list[tuple[Corpus, Publication]]:
    """With the runs that publish its accepted records."""
    ids = [r.run_id for c in chosen for r in c.wanted if r.run_id.startswith(part) or r.run_id.endswith(part)]
    if len(ids) > 1:
        raise InvalidRequest(f"Several runs fit {quoted(part)}. Give more of the id.")
    if not ids:
        raise InvalidRequest(
            f"No searchable run fits {quoted(part)}. It must be published, and the latest of its source, unless that "
            "is a series or has vectorize: {history: true}."
        )
    return [(corpus, run) for corpus in chosen for run in corpus.wanted if ids[0] in (run.run_id, run.accepted_from)]


def _indexed(workspace: Workspace, runs: list[tuple[Corpus, Publication]]) -> dict[str, Publication]:
    """By their batch."""
    known = Indexing(workspace.ledger.database).known() if runs else {}
    batches = {corpus.batch(run): run for corpus, run in runs}
    ready = {batch: run for batch, run in batches.items() if batch in known and known[batch].indexed_at}
    if behind := sorted({corpus.name for corpus, run in runs if corpus.batch(run) not in ready}):
        logger.warning(
            "Runs of %s are not indexed yet, and are left out. See `catalog-crawler index`.", ", ".join(behind)
        )
    return ready


def _revised(workspace: Workspace, corpus: Corpus) -> list[tuple[str, str]]:
    """The files that an incremental source has since collected anew, which `export` leaves out too."""
    entry = corpus.version.source.entry
    if not entry.is_incremental or entry.discovery.snapshot_on_pull or entry.discovery.revisions != "replace":
        return []
    return workspace.ledger.items.revised(corpus.name, corpus.published)  # type: ignore[arg-type]


def _look_up(
    workspace: Workspace,
    query: str,
    mode: Mode,
    limit: int,
    batches: dict[str, Publication],
    as_now: list[Corpus],
) -> list[Hit]:
    """Of the sources in `as_now`, what a later run has replaced is left out, whether or not that run is searched."""
    from catalog_crawler.documents.index import Index, one_of, origin_of, using_index
    from catalog_crawler.documents.ranking import best_chunks

    revised = [origin_of(*file) for corpus in as_now for file in _revised(workspace, corpus)]
    unrevised = f" AND NOT ({one_of('origin', revised)})" if revised else ""
    keyed = {c.batch(run): run for c in as_now if c.replacing_key for run in c.current}
    where, among = one_of("batch", batches) + unrevised, one_of("batch", keyed) + unrevised if keyed else None
    embedder = None if mode == "keyword" else Embedder(workspace.policy().search, workspace.home)
    with using_index(workspace):
        if (index := Index.open(workspace)) is None:
            raise CatalogCrawlerError("The search index is gone. `catalog-crawler index` makes it again.")
        if embedder:
            index.require_model(embedder)
        vector, words = embedder.query(query) if embedder else None, None if mode == "vector" else query
        ages = {batch: run.collected_at for batch, run in (batches | keyed).items()}
        found = best_chunks(index, where, limit, vector, words, ages, latest_among=among)
    return [_hit(workspace, chunk, batches[chunk["batch"]], score) for chunk, score in found]


def _hit(workspace: Workspace, chunk: dict[str, Any], run: Publication, score: float) -> Hit:
    (record,), raw = workspace.ledger.runs.matching(run.run_id), json.loads(chunk["raw"])
    raw["path"] = workspace.zones.address_of(workspace.folders(record).raw.path / raw["file"])
    return Hit(chunk["text"], record.source, run.run_id, run.published_at, round(score, 4), raw)

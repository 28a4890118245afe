"""Makes the index follow the ledger. The caller holds the lock on it.

Should the lock be lost, two may write at once. A chunk that both write is there twice, and is found once.
"""

import logging
from dataclasses import dataclass

from catalog_crawler.documents.corpus import Corpus, corpora
from catalog_crawler.documents.embedding import Embedder, require_extra
from catalog_crawler.spec.errors import CatalogCrawlerError, quoted
from catalog_crawler.storage.indexing import Indexing, Publication, RunIndexing
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backlog:
    # The newest of each source first.
    missing: list[tuple[Corpus, Publication]]
    unwanted: list[RunIndexing]

    def __bool__(self) -> bool:
        return bool(self.missing or self.unwanted)


def backlog_of(workspace: Workspace, source: str | None) -> Backlog:
    # In this order, a run that another process has just published and indexed is not taken for unwanted.
    known = Indexing(workspace.ledger.database).known(source)
    wanted = {c.batch(run): (c, run) for c in corpora(workspace, source) for run in reversed(c.wanted)}
    missing = [due for batch, due in wanted.items() if batch not in known or not known[batch].indexed_at]
    return Backlog(missing, [found for batch, found in known.items() if batch not in wanted])


def work_off(workspace: Workspace, source: str | None) -> list[RunIndexing]:
    """Each run that was tried. One that failed has its `error`, and stays missing."""
    if not (backlog := backlog_of(workspace, source)):
        return []
    indexing, tried = Indexing(workspace.ledger.database), []
    try:
        require_extra()
        from catalog_crawler.documents.writer import Writer

        writer = Writer(workspace, Embedder(workspace.policy().search, workspace.home) if backlog.missing else None)
    except Exception as error:
        newest = {corpus.name: (corpus, run) for corpus, run in reversed(backlog.missing)}
        return [_failed(indexing, corpus, run, error) for corpus, run in newest.values()]
    # A new table has nothing of what the ledger took to be in it.
    backlog = backlog_of(workspace, source) if writer.is_new else backlog
    for corpus, run in backlog.missing:
        try:
            tried.append(writer.add(corpus, run))
        except Exception as error:
            tried.append(_failed(indexing, corpus, run, error))
    # A run that has yet to be indexed will want the vectors of the one that it replaces.
    behind = {attempt.source for attempt in tried if attempt.error}
    try:
        writer.finish([found for found in backlog.unwanted if found.source not in behind])
    except CatalogCrawlerError as error:
        logger.warning("%s", error)
    return tried


def _failed(indexing: Indexing, corpus: Corpus, run: Publication, error: Exception) -> RunIndexing:
    is_explained = isinstance(error, CatalogCrawlerError)
    cause = str(error) if is_explained else f"Embedding failed: {quoted(repr(error), most=200)}."
    message = "%s: run %s is published, but not yet searchable. %s"
    logger.warning(message, corpus.name, run.run_id, cause, exc_info=None if is_explained else error)
    return indexing.begin(run.run_id, corpus.recipe, corpus.name, cause)

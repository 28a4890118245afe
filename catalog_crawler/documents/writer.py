"""Changes the index and the ledger's account of it, in an order that a kill cannot turn into a false account."""

from catalog_crawler.documents.corpus import Corpus
from catalog_crawler.documents.embedding import Embedder
from catalog_crawler.documents.index import Index, using_index
from catalog_crawler.documents.indexer import index_run
from catalog_crawler.storage.indexing import Indexing, Publication, RunIndexing
from catalog_crawler.storage.workspace import Workspace


class Writer:
    """With no model, it can only remove."""

    def __init__(self, workspace: Workspace, embedder: Embedder | None, *, anew: bool = False) -> None:
        self._workspace, self._embedder, self._indexing = workspace, embedder, Indexing(workspace.ledger.database)
        with using_index(workspace):
            self._index = None if anew else Index.open(workspace)
            self.is_new = self._index is None and embedder is not None
            if self._index is None:
                self._indexing.forget_all()
                self._index = Index.create(workspace, embedder, anew=anew) if embedder else None
            if self._index and embedder:
                self._index.require_model(embedder)

    def add(self, corpus: Corpus, run: Publication) -> RunIndexing:
        assert self._index and self._embedder
        (record,) = self._workspace.ledger.runs.matching(run.run_id)
        attempt = self._indexing.begin(run.run_id, corpus.recipe, corpus.name)
        with using_index(self._workspace):
            counts = index_run(self._workspace, self._index, self._embedder, record, corpus, attempt.batch)
        return self._indexing.finish(attempt, *counts)

    def finish(self, unwanted: list[RunIndexing]) -> None:
        """Chunks that a kill leaves behind here are never found, and `reconcile` clears them."""
        if self._index:
            self._indexing.forget(unwanted)
            with using_index(self._workspace):
                self._index.remove([found.batch for found in unwanted])
                self._index.tidy()

    def reconcile(self) -> None:
        """For a ledger or an index that was restored without the other."""
        if self._index is None:
            return
        before = self._indexing.known()
        with using_index(self._workspace):
            held = self._index.batches()
            self._index.remove(held - self._indexing.known().keys())
        self._indexing.forget(found for batch, found in before.items() if found.chunks and batch not in held)

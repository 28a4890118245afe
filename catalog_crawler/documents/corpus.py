"""Which runs belong in the index, by the ledger alone. Nothing here needs the search extra."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from catalog_crawler.spec.search import Vectorize
from catalog_crawler.storage.indexing import Indexing, Publication, batch_name
from catalog_crawler.storage.versions import Version
from catalog_crawler.storage.workspace import Workspace


@dataclass(frozen=True)
class Corpus:
    """A source that opts in, with its published runs in the order of collection."""

    version: Version
    settings: Vectorize
    published: list[Publication]

    @property
    def name(self) -> str:
        return self.version.name

    @cached_property
    def replacing_key(self) -> list[str]:
        """The fields by which a later record replaces an earlier one, as it does in an export."""
        source = self.version.source
        discovery = source.entry.discovery
        replaces = discovery.parameter_with("high_water") and discovery.revisions == "replace"
        return source.output(self.settings.artifact).contract.key if replaces else []

    @cached_property
    def recipe(self) -> str:
        shaping = [self.settings.text, self.settings.artifact, self.settings.chunk_size, self.replacing_key]
        return hashlib.sha256(json.dumps(shaping).encode()).hexdigest()[:8]

    @property
    def current(self) -> list[Publication]:
        """All runs of a series; else the latest, with the records that were accepted for it."""
        if self.version.source.entry.is_series:
            return self.published
        latest = [run.run_id for run in self.published if not run.accepted_from][-1:]
        return [run for run in self.published if (run.accepted_from or run.run_id) in latest]

    @property
    def wanted(self) -> list[Publication]:
        return self.published if self.settings.history else self.current

    def batch(self, run: Publication) -> str:
        return batch_name(run.run_id, self.recipe)


def corpora(workspace: Workspace, source: str | None = None) -> list[Corpus]:
    if not workspace.has_ledger:
        return []
    versions, indexing = workspace.ledger.versions, Indexing(workspace.ledger.database)
    approved = filter(None, [versions.current(source)]) if source else versions.all_current()
    # Looking for the word spares validating every other entry.
    candidates = (version for version in approved if '"vectorize"' in version.definition)
    return [
        Corpus(version, settings, indexing.publications(version.name))
        for version in candidates
        if (settings := version.source.entry.vectorize)
    ]

"""The LanceDB table of chunks. It only stores and ranks: the ledger says which of its batches count."""

import json
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

# Its warnings are about retries that it then makes by itself.
os.environ.setdefault("LANCEDB_LOG", "error")

import lancedb
import pyarrow as pa
from lancedb.index import FTS
from lancedb.query import MatchQuery

from catalog_crawler.documents.embedding import Embedder, Vector
from catalog_crawler.spec.errors import CatalogCrawlerError, quoted
from catalog_crawler.storage.workspace import Workspace

FORMAT_VERSION = 1
REBUILD = "Run `catalog-crawler index --rebuild`."
_TABLE = "chunks"
_ABOUT = b"catalog_crawler"
# `digest` is of the text. `key` is of the text and its document, and so the same from run to run.
# `record` is of the contract's key, where a later row with the same key replaces an earlier one.
_TEXTS = ("batch", "origin", "record", "key", "digest", "text", "raw")
_MOST_FRAGMENTS, _MOST_UNINDEXED = 64, 2000
# Longer than any search that may still be reading them.
_OLD_VERSIONS_LAST = timedelta(minutes=15)


def place_of(workspace: Workspace) -> str:
    return f"{workspace.zones.address}/index"


@contextmanager
def using_index(workspace: Workspace) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError, pa.ArrowException) as error:
        cause = f"The search index at {place_of(workspace)} cannot be used: {quoted(error, most=200)}."
        raise CatalogCrawlerError(
            f"{cause} Check that it can be reached and written. If it is damaged: {REBUILD}"
        ) from error


def one_of(column: str, values: Iterable[str]) -> str:
    """A filter. Its values are ids and digests, never a query or collected text."""
    literals = ", ".join("'" + value.replace("'", "''") + "'" for value in values)
    return f"`{column}` IN ({literals})" if literals else "false"


def origin_of(collection: str, raw_file: str) -> str:
    """A raw file, by the run that collected it."""
    return f"{collection}/{raw_file}"


class Index:
    def __init__(self, table: Any) -> None:
        self._table = table
        self.about: dict[str, Any] = json.loads((table.schema.metadata or {}).get(_ABOUT, "{}"))
        if (found := self.about.get("format_version", 0)) != FORMAT_VERSION:
            advice = "Upgrade to the release that wrote it." if found > FORMAT_VERSION else REBUILD
            raise CatalogCrawlerError(f"The search index has format {found}, not {FORMAT_VERSION}. {advice}")

    @classmethod
    def open(cls, workspace: Workspace) -> "Index | None":
        database = _connect(workspace)
        try:
            return cls(database.open_table(_TABLE))
        except ValueError as error:
            if "was not found" in str(error):
                return None
            raise

    @classmethod
    def create(cls, workspace: Workspace, embedder: Embedder, *, anew: bool = False) -> "Index":
        about = {"format_version": FORMAT_VERSION, "model": embedder.name, "fingerprint": embedder.fingerprint}
        columns = [
            *((name, pa.string()) for name in _TEXTS),
            ("vector", pa.list_(pa.float32(), len(embedder.fingerprint))),
        ]
        database = _connect(workspace)
        if anew:
            database.drop_table(_TABLE, ignore_missing=True)
        table = database.create_table(_TABLE, schema=pa.schema(columns, {_ABOUT: json.dumps(about)}))
        index = cls(table)
        index.tidy()
        return index

    def require_model(self, embedder: Embedder) -> None:
        stored, own = self.about["fingerprint"], embedder.fingerprint
        if len(stored) != len(own) or math.dist(stored, own) > 0.02 * math.hypot(*own):
            raise CatalogCrawlerError(
                f"The search index was built with {self.about['model']}, and {embedder.name} as it is set now gives "
                f"other vectors. Put back `search` in policy.yaml, or embed everything anew: {REBUILD}"
            )

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self._table.add(pa.Table.from_pylist(rows, self._table.schema))

    def remove(self, batches: Collection[str]) -> None:
        if batches:
            self._table.delete(one_of("batch", batches))

    def batches(self) -> set[str]:
        return set(self._scan(None, "batch")["batch"].unique().to_pylist())

    def keys_of(self, batch: str) -> set[str]:
        return set(self._scan(one_of("batch", [batch]), "key")["key"].to_pylist())

    def vectors(self, digests: Collection[str]) -> dict[str, Vector]:
        """Many runs may have a text, and only one's vector is fetched."""
        found = self._table.search().where(one_of("digest", digests)).select(["digest"]).with_row_id(True)
        ids = {row["digest"]: row["_rowid"] for row in found.limit(None).to_list()}
        rows = self._table.take_row_ids(list(ids.values())).select(["digest", "vector"]).to_list() if ids else []
        return {row["digest"]: row["vector"] for row in rows}

    def chunks(self, where: str) -> list[dict[str, Any]]:
        return list(self._scan(where, "batch", "record", "key", "text", "raw").to_pylist())

    def nearest(self, vector: Vector, where: str, limit: int) -> list[tuple[str, float]]:
        """Every vector is compared, so no match is missed."""
        query = self._table.search(vector).distance_type("cosine").where(where, prefilter=True)
        return [(row["key"], 1 - row["_distance"]) for row in query.select(["key", "_distance"]).limit(limit).to_list()]

    def matching(self, words: str, where: str, limit: int) -> list[tuple[str, float]]:
        match = MatchQuery(words, "text")  # type: ignore[call-arg]
        query = self._table.search(match).where(where, prefilter=True)
        return [(row["key"], row["_score"]) for row in query.select(["key", "_score"]).limit(limit).to_list()]

    def tidy(self) -> None:
        """New rows are searched without it, only more slowly. It rewrites the table, so it waits until that pays."""
        if (words := self._table.index_stats("text_idx")) is None:
            self._table.create_index("text", config=FTS(stem=True, remove_stop_words=True), name="text_idx")
            return
        is_behind = words.num_unindexed_rows > min(_MOST_UNINDEXED, words.num_indexed_rows // 10)
        if is_behind or self._table.stats()["fragment_stats"]["num_fragments"] > _MOST_FRAGMENTS:
            self._table.optimize(cleanup_older_than=_OLD_VERSIONS_LAST)

    def _scan(self, where: str | None, *columns: str) -> Any:
        query = self._table.search().select(list(columns)).limit(None)
        return (query.where(where) if where else query).to_arrow()


def _connect(workspace: Workspace) -> Any:
    options = {}
    if workspace.zones.is_remote:
        import boto3

        # The same endpoint, region and credentials as the zones have, wherever boto3 found them.
        session = boto3.Session()
        endpoint, options["region"] = session.client("s3").meta.endpoint_url, session.region_name or ""
        if not endpoint.endswith(".amazonaws.com"):
            options |= {"endpoint": endpoint, "allow_http": str(endpoint.startswith("http:")).lower()}
            options["region"] = options["region"] or "us-east-1"
        if found := session.get_credentials():
            key = found.get_frozen_credentials()
            options |= {
                "access_key_id": key.access_key,
                "secret_access_key": key.secret_key,
                "session_token": key.token,
            }
    return lancedb.connect(place_of(workspace), storage_options={name: text for name, text in options.items() if text})

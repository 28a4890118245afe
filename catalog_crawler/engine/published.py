"""Published rows, read back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import polars as pl

from catalog_crawler.checking.checker import ROW_LINEAGE, contract_schema
from catalog_crawler.checking.columns import TIMESTAMP
from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.errors import CatalogCrawlerError, Held, quoted
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.runs import RunRecord
from catalog_crawler.storage.workspace import Workspace

LINEAGE = {"_run_id": pl.String(), "_collected_at": TIMESTAMP, **ROW_LINEAGE, "_confidence": pl.Float64()}


def with_lineage(rows: pl.DataFrame, record: RunRecord) -> pl.DataFrame:
    """Checked rows as they are stored. The curate stage lowers the confidence of those that are in doubt."""
    collected = pl.lit(datetime.fromisoformat(record.collected_at), TIMESTAMP)
    stamped = rows.with_columns(_run_id=pl.lit(record.run_id), _collected_at=collected, _confidence=pl.lit(1.0))
    return stamped.select(pl.exclude(*LINEAGE), *LINEAGE)


def with_accepted(workspace: Workspace, runs: list[RunRecord]) -> list[RunRecord]:
    """Each of these runs of one source, followed by the runs that publish records of it that a person accepted."""
    from catalog_crawler.storage.reviews import Reviews

    linked: dict[str, list[str]] = {}
    for added_to, run_id in Reviews(workspace.ledger.database).linked_runs(runs[0].source) if runs else ():
        linked.setdefault(added_to, []).append(run_id)
    find = workspace.ledger.runs.matching
    return [each for run in runs for each in (run, *(find(run_id)[0] for run_id in linked.get(run.run_id, ())))]


def contract_of(workspace: Workspace, schema_ref: str) -> Contract:
    """As last approved. It only ever grows, so it describes every run of that version."""
    version = workspace.ledger.versions.latest_with_contract(schema_ref)
    assert version is not None
    return version.contract_named(schema_ref)


def scan_runs(workspace: Workspace, runs: list[RunRecord], contract: Contract, artifact: str = MAIN) -> pl.LazyFrame:
    """Fields that were added after a run are null in its rows."""
    schema, parts = contract_schema(contract.fields) | LINEAGE, []
    for run in runs:
        if not (found := workspace.folders(run).parts(artifact)):
            raise CatalogCrawlerError(f"The files of run {run.run_id} are gone. Restore them, or use reprocess.")
        parts += found
    if not parts:
        return pl.LazyFrame(schema=schema)
    additions = pl.ScanCastOptions(missing_struct_fields="insert")
    return pl.scan_parquet(
        parts, schema=schema, missing_columns="insert", cast_options=additions, hive_partitioning=False, glob=False
    )


@contextmanager
def reading_published() -> Iterator[None]:
    """A scan is lazy, so a damaged file shows only where its rows are taken."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        advice = "If a file below data/curated is damaged, restore it or use reprocess."
        raise CatalogCrawlerError(f"The rows cannot be delivered: {quoted(error, most=200)}. {advice}") from None


class LatestRuns:
    """The other sources whose rows a source uses, each fixed at the run that was its latest when this was made."""

    def __init__(self, workspace: Workspace, source: Source) -> None:
        self._workspace = workspace
        self.runs = {
            (name, pinned): workspace.ledger.runs.last_published(name, schema_ref=pinned)
            for name, pinned in source.entry.upstream
            if workspace.has_ledger
        }

    def __call__(self, name: str, schema_ref: str | None) -> pl.DataFrame:
        if (run := self.runs.get((name, schema_ref))) is None:
            raise Held(f"{name} has no published run{f' of {schema_ref}' if schema_ref else ''}. Run it first.")
        with reading_published():
            runs = with_accepted(self._workspace, [run])
            return scan_runs(self._workspace, runs, contract_of(self._workspace, run.schema_ref)).collect()

"""The curate stage: each staged record gets its confidence, and those below the entry's threshold wait for review."""

from typing import TYPE_CHECKING, Any

import polars as pl

from catalog_crawler.checking.checker import ROW_LINEAGE, as_rejects
from catalog_crawler.engine.confidence import Doubt, confidence_from, doubts_about
from catalog_crawler.engine.published import LINEAGE
from catalog_crawler.engine.rendering import as_cells, plain_rows
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.names import MAIN

if TYPE_CHECKING:
    from catalog_crawler.engine.run import Run


def curate(run: "Run") -> None:
    """Once all is staged, since the witness has the last word. Parts with no doubt are not touched."""
    # Whoever releases a run has checked its rows.
    review = None if run.record.decision else run.source.entry.review
    doubts = {name: doubts_about(name, run.outputs, run.files, run.record) for name in run.source.published}
    doubts = {name: found for name, found in doubts.items() if found}
    for name, found in doubts.items():
        _rewrite(run, name, pl.all().exclude("_confidence"), confidence_from(found).alias("_confidence"))
    if not (review and doubts):
        return
    is_low = pl.col("_confidence") < review.min_confidence
    low = {name: _staged(run, name).filter(is_low).head(review.max_waiting + 1).collect() for name in doubts}
    if sum(map(len, low.values())) > review.max_waiting:
        worst = min((doubt for found in doubts.values() for doubt in found), key=lambda doubt: doubt.confidence)
        raise Held(
            f"More than {review.max_waiting:,} records are below review.min_confidence: {worst.field} {worst.why}. "
            f"Check them as a whole, and `catalog-crawler release {run.record.run_id} --by YOUR_NAME`."
        )
    waiting = [record for name, rows in low.items() if len(rows) for record in _withhold(run, name, rows, doubts[name])]
    if waiting:
        from catalog_crawler.storage.reviews import Reviews

        for name in doubts:
            _rewrite(run, name, pl.all().filter(~is_low))
        Reviews(run.workspace.ledger.database).add(run.record, waiting)


def _staged(run: "Run", artifact: str) -> pl.LazyFrame:
    return pl.scan_parquet(run.folders.staged(artifact), hive_partitioning=False, glob=False)


def _rewrite(run: "Run", artifact: str, *columns: pl.Expr) -> None:
    for number, path in enumerate(run.folders.staged(artifact)):
        rows = pl.read_parquet(path.read_bytes()).select(*columns)
        run.folders.stage(number, rows, artifact, run.source.outputs[artifact].contract.ref)


def _withhold(run: "Run", artifact: str, rows: pl.DataFrame, doubts: list[Doubt]) -> list[dict[str, Any]]:
    """Counts the rows as quarantined, and gives them as the queue keeps them."""
    run.outputs.engines[artifact].records -= len(rows)
    run.record.quarantined += len(rows)
    if artifact != MAIN:
        run.record.artifacts[artifact]["quarantined"] += len(rows)
    values = rows.drop(*LINEAGE)
    reasons = rows.select(pl.format("confidence {}: waits in `catalog-crawler review list`", "_confidence"))
    rejects = as_rejects(rows, reasons.to_series(), as_cells(values))
    run.folders.set_aside(rejects if artifact == MAIN else rejects.with_columns(artifact=pl.lit(artifact)))
    applying = rows.select(doubt.applies.alias(str(number)) for number, doubt in enumerate(doubts)).iter_rows()
    origins = rows.select(*ROW_LINEAGE).iter_rows(named=True)
    return [
        {"artifact": artifact, "record": record, "origin": origin, "confidence": confidence}
        | {"doubts": [_told(doubt) for doubt, applies in zip(doubts, which, strict=True) if applies]}
        for record, origin, confidence, which in zip(
            plain_rows(values), origins, rows["_confidence"], applying, strict=True
        )
    ]


def _told(doubt: Doubt) -> dict[str, Any]:
    return {"field": doubt.field, "confidence": doubt.confidence, "why": doubt.why}

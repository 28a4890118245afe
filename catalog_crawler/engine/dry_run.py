"""Files through the engine, with nothing stored."""

from dataclasses import dataclass, field

import polars as pl

from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.spec.errors import Held
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import Event


@dataclass
class Preview:
    rows: pl.DataFrame
    rejects: list[pl.DataFrame] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # Why a run would be held.
    objections: list[str] = field(default_factory=list)


def dry_run(outputs: Outputs, artifact: str, files: list[RawFile]) -> Preview:
    """One artifact's rows, and what would hold the run in any."""
    names = outputs.engines[artifact].source.column_names
    frames, rejects, stopped = [], [], []
    try:
        for batch in outputs.process(files):
            assert batch.rows is not None
            if batch.artifact == artifact and (len(batch.rows) or batch.last):
                frames.append(batch.rows.select(name for name in names if name in batch.rows.columns))
            rejects += batch.rejects
    except Held as refusal:
        stopped.append(str(refusal))
    found = outputs.findings(complete=not stopped)
    objections = list(dict.fromkeys(stopped + [why for findings in found.values() for why in findings.objections]))
    return Preview(pl.concat(frames) if frames else pl.DataFrame(), rejects, found[artifact].events, objections)

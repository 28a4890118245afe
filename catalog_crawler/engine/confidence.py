"""A record's confidence: that of its weakest field, from how the field was found. docs/review.md has the rule."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.healing.recipe import Repair
from catalog_crawler.spec.extract import Ai
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord

READ_BY_MODEL = 0.7
FROM_LAYOUT = 0.85
LEFT_BLANK = 0.5
# Factors on a repair's own confidence.
PLACED_BY_MODEL = UNCONFIRMED = 0.9


@dataclass(frozen=True)
class Doubt:
    field: str
    confidence: float
    why: str
    # The names of the raw files whose records it concerns. None is all.
    files: frozenset[str] | None = None
    # Which of those records.
    where: pl.Expr | None = dataclasses.field(default=None, compare=False)

    @property
    def applies(self) -> pl.Expr:
        in_file = pl.col("_raw_file").is_not_null() if self.files is None else pl.col("_raw_file").is_in([*self.files])
        return in_file if self.where is None else in_file & self.where


def confidence_from(doubts: Sequence[Doubt]) -> pl.Expr:
    return pl.min_horizontal(pl.when(doubt.applies).then(doubt.confidence).otherwise(1.0) for doubt in doubts)


def doubts_about(artifact: str, outputs: Outputs, files: Sequence[RawFile], record: RunRecord) -> list[Doubt]:
    """None for what an approved selector read, which is the usual case."""
    source, report = outputs.engines[artifact].source, outputs.engines[artifact].healer.report
    verdicts = {
        said["field"]: said["verdict"] for said in reversed(record.witness or ()) if said["artifact"] == artifact
    }
    found = [(url, doubt) for url, used in report.repaired_in.items() for doubt in _of_repairs(used, verdicts)]
    for url, names in report.blanked_in.items():
        found += [(url, Doubt(name, LEFT_BLANK, "could not be proven, and was left blank")) for name in sorted(names)]
    urls: defaultdict[Doubt, set[str]] = defaultdict(set)
    for url, doubt in found:
        urls[doubt].add(url)
    # A step, a query or a hook may put values of several files into one record.
    mixes_files = bool(source.entry.steps or source.entry.query or source.entry.hooks.pre_assemble)
    mixes_files |= bool(source.entry.hooks.post_assemble)
    doubts = [doubt if mixes_files else replace(doubt, files=_named(files, where)) for doubt, where in urls.items()]
    doubts += _of_readers(source)
    for name, child in source.nested.items():
        below = doubts_about(child, outputs, files, record)
        doubts += [Doubt(f"{name}.{doubt.field}", doubt.confidence, doubt.why) for doubt in below]
    return doubts


def _of_readers(source: Source) -> Iterator[Doubt]:
    published = {field.name for field in source.contract.fields}
    for field in source.fields:
        if isinstance(field.extract, Ai):
            has_value = pl.col(field.name).is_not_null() if field.name in published else None
            yield Doubt(field.name, READ_BY_MODEL, "was read by a model", where=has_value)
    if source.entry.container.kind == "document" and published >= {"cells", "page"}:
        is_pdf_table = pl.col("cells").is_not_null() & pl.col("page").is_not_null()
        yield Doubt(
            "cells", FROM_LAYOUT, "were put together from where the words stand on the page", where=is_pdf_table
        )


def _named(files: Sequence[RawFile], urls: set[str]) -> frozenset[str] | None:
    own = [file for file in files if file.final_url in urls]
    return frozenset(file.path.name for file in own) if {file.final_url for file in own} == urls else None


def _of_repairs(repairs: set[Repair], verdicts: dict[str, str]) -> Iterator[Doubt]:
    for repair in repairs:
        for name, proof in repair.proofs.items() if repair.state != "accepted" else ():
            confidence, why = proof["confidence"], f"was repaired on this evidence: {', '.join(proof['evidence'])}"
            if proof["rung"] == "model":
                confidence, why = confidence * PLACED_BY_MODEL, f"{why}; a model picked the place"
            if verdicts.get(name) == "confirmed":
                confidence, why = min(0.99, (1 + confidence) / 2), f"{why}; the witness confirmed it"
            elif name in verdicts:
                confidence, why = confidence * UNCONFIRMED, f"{why}; the witness did not confirm it"
            yield Doubt(name, round(confidence, 2), why)

"""Replays the golden set through the drafter and the healer, in real runs that leave nothing behind."""

import codecs
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.drafter import draft_sample
from catalog_crawler.authoring.drafting.trial import source_of
from catalog_crawler.authoring.golden import Case, Rows, Verdict, cases_in, judge, spellings
from catalog_crawler.crawling.assignment import Assignment, Commons
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.crawling.runner import Outcome, crawl_all, crawl_settings
from catalog_crawler.engine.rendering import plain_rows
from catalog_crawler.spec.errors import CatalogCrawlerError, InvalidRequest
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import RunRecord, State
from catalog_crawler.storage.workspace import Workspace

GOLDEN_FOLDER = "catalog/golden"
_URL = "https://golden.invalid/page"
_PLACE, _SPELLING = ("extract", "regex"), ("null_values", "decimal_mark", "format", "locale", "unit")


@dataclass
class CaseResult:
    name: str
    drafted: dict[str, Verdict] = field(default_factory=dict)
    healed: dict[str, Verdict] = field(default_factory=dict)
    # Fields that the later page no longer has, or whose run lacks a required one: held is the best for them.
    gone: list[str] = field(default_factory=list)
    contract_changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Evaluation:
    cases: list[CaseResult]

    def totals(self) -> dict[str, Any]:
        drafted = Counter(verdict for case in self.cases for verdict in case.drafted.values())
        healed = Counter(v for case in self.cases for name, v in case.healed.items() if name not in case.gone)
        wrong = sum([*case.drafted.values(), *case.healed.values()].count(Verdict.WRONG) for case in self.cases)
        return {
            "drafted": {"right": drafted[Verdict.RIGHT], "fields": drafted.total()},
            "healed": {"right": healed[Verdict.RIGHT], "fields": healed.total()},
            "wrong": wrong,
            "contracts_changed": sum(bool(case.contract_changes) for case in self.cases),
        }

    def shortfalls(self, min_drafted: float, min_healed: float, max_wrong: int) -> list[str]:
        totals, found = self.totals(), []
        for stage, least in (("drafted", min_drafted), ("healed", min_healed)):
            if totals[stage]["right"] < least * totals[stage]["fields"] - 1e-9:
                found.append(f"Fewer than {least:.0%} of the fields are {stage} right.")
        if totals["wrong"] > max_wrong:
            found.append(f"Plausible but wrong fields: {totals['wrong']}, where {max_wrong} are allowed.")
        return found + ["A repair changed a contract."] * bool(totals["contracts_changed"])


@dataclass(frozen=True)
class Replayed:
    record: RunRecord
    rows: Rows
    # What a consumer can rely on: the approved contract, and the columns of the files that were published.
    contract: dict[str, Any]
    columns: dict[str, str] | None


class Bench:
    """Runs sources on saved pages. A source's second run is compared with its first, and may be repaired."""

    def __init__(self, home: Path) -> None:
        self.workspace = Workspace(home)

    def file(self, content: bytes) -> RawFile:
        sha256 = hashlib.sha256(content).hexdigest()
        (path := self.workspace.home / f"{sha256}.html").write_bytes(content)
        # A saved page has lost its header, and its own declaration may be of the encoding that it once had.
        is_utf8 = codecs.decode(content, "utf-8", "replace").encode() == content
        headers = {"content-type": "text/html; charset=utf-8" if is_utf8 else "text/html"}
        return replace(RawFile.local(path, _URL), sha256=sha256, headers=headers, request_key=Ask(_URL).key)

    def run(self, source: Source, page: bytes) -> Replayed:
        workspace, outcomes = self.workspace, list[Outcome]()
        if workspace.ledger.versions.current(source.name) is None:
            workspace.ledger.versions.approve(source, "", "", by="eval")
        assignment = Assignment(workspace.approved(source.name), Commons(workspace), [self.file(page)])
        crawl_all([assignment], crawl_settings({}), lambda _, outcome: outcomes.append(outcome))
        (record,) = outcomes
        if isinstance(record, CatalogCrawlerError):
            raise record
        run_id = record.same_as if record.state == State.UNCHANGED else record.run_id
        parts = sorted(workspace.home.glob(f"data/curated/{source.name}/**/run_id={run_id}/*.parquet"))
        frame = pl.concat([pl.read_parquet(part, glob=False) for part in parts]) if parts else pl.DataFrame()
        columns = {name: str(kind) for name, kind in frame.schema.items() if not name.startswith("_")}
        contract = workspace.approved(source.name).source.definition["contract"]
        return Replayed(record, list(plain_rows(frame.select(list(columns)))), contract, columns or None)


@contextmanager
def bench() -> Iterator[Bench]:
    with TemporaryDirectory(prefix="catalog-crawler-") as home:
        made = Bench(Path(home))
        try:
            yield made
        finally:
            made.workspace.ledger.database.close()


def evaluate(folder: Path) -> Evaluation:
    return Evaluation([evaluate_case(case) for case in cases_in(folder)])


def evaluate_case(case: Case) -> CaseResult:
    result, spec = CaseResult(case.folder.name), case.spec
    with bench() as runs:
        own = own_source(case, "own") if spec.has_selectors else None
        first = runs.run(own, case.page("before")) if own else None
        expected = expected_before(case, first)
        drafted = drafted_source(runs, case, expected, "drafted", result.notes)
        replayed = runs.run(drafted, case.page("before")) if drafted else None
        found = verdicts(case, expected, replayed)
        result.drafted = {name: verdict for name, verdict in found.items() if spellings(expected, name)}
        if spec.after is not None:
            source, first = (own, first) if own else (drafted, replayed)
            second = runs.run(source, case.page("after")) if source else None
            result.healed = verdicts(case, spec.after, second)
            gone = [field for field in spec.fields if not spellings(spec.after, field.name)]
            result.gone = [field.name for field in (spec.fields if any(f.required for f in gone) else gone)]
            result.contract_changes = contract_changes(first, second) if first and second else []
            result.notes += [second.record.diagnosis] if second and second.record.diagnosis else []
    return result


def own_source(case: Case, name: str) -> Source:
    container = {"kind": "html", **({"rows": case.spec.rows} if case.spec.rows else {})}
    extracts = [
        {"strategy": "css", "selector": f.css, **({"attr": f.attr} if f.attr else {})} for f in case.spec.fields
    ]
    fields = [field.written({"extract": extract}) for field, extract in zip(case.spec.fields, extracts, strict=True)]
    try:
        return source_of({"transport": {"url": _URL}, "container": container}, fields, name)
    except InvalidRequest as error:
        raise InvalidRequest(f"The fields of {case.folder} make no source: {error}") from None


def expected_before(case: Case, by_own_selectors: Replayed | None) -> Rows:
    rows = case.spec.before or (by_own_selectors.rows if by_own_selectors else [])
    if not rows:
        raise InvalidRequest(f"{case.folder} expects no rows of before.html. Check its before rows or its selectors.")
    return rows


def drafted_source(runs: Bench, case: Case, expected: Rows, name: str, notes: list[str]) -> Source | None:
    """The draft from one example per field, with the case's types, so that its values can be compared."""
    firsts = {f.name: f.example or next(iter(spellings(expected, f.name)), [""])[0] for f in case.spec.fields}
    try:
        draft = draft_sample(runs.file(case.page("before")), name, {key: text for key, text in firsts.items() if text})
    except CatalogCrawlerError as refusal:
        notes.append(f"No draft: {refusal}")
        return None
    if draft.rejected:
        notes.append(f"The draft's own types and rules reject {draft.rejected} of the page's rows.")
        return None
    drafted = {field.name: field.model_dump(mode="json", exclude_defaults=True) for field in draft.source.fields}
    fields = [
        field.written(_kept(drafted[field.name], _PLACE if field.type == "string" else _PLACE + _SPELLING))
        for field in case.spec.fields
        if field.name in drafted
    ]
    # A case is one page, so its links to further pages are not followed.
    entry = _kept(draft.entry, ("container", "columns", "steps", "timezone")) | {"transport": {"url": _URL}}
    try:
        return source_of(entry, fields, name)
    except InvalidRequest as refusal:
        notes.append(f"The draft does not suit the case's types: {refusal}")
        return None


def _kept(written: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: written[key] for key in keys if key in written}


def verdicts(case: Case, expected: Rows, replayed: Replayed | None) -> dict[str, Verdict]:
    rows, quarantined = (replayed.rows, replayed.record.quarantined) if replayed else ([], 0)
    return {field.name: judge(field, expected, rows, quarantined) for field in case.spec.fields}


def contract_changes(first: Replayed, second: Replayed) -> list[str]:
    changes = ["the approved contract"] if first.contract != second.contract else []
    if first.columns and second.columns:
        names = dict.fromkeys([*first.columns, *second.columns])
        changes += [f"the column {name}" for name in names if first.columns.get(name) != second.columns.get(name)]
    return changes

"""Reads a few of a run's pages again, as the run read them, and states what it believes of their values."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from catalog_crawler.browser.witness.claims import Claim, PageClaims
from catalog_crawler.engine.extraction import Extraction
from catalog_crawler.healing.baseline import Firmness, Look
from catalog_crawler.healing.field_gate import ROWS, Verdict
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.page_gate import PageVerdict
from catalog_crawler.healing.recipe import Repair, digest
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.healing.wording import is_same
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.html import HtmlReader, reads_by_selectors
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.reading.files import FileReader
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.extract import WHOLE_FILE, Column, SqlExpression
from catalog_crawler.storage.raw import RawFile

_PAIRS_OF_ROWS = 20
_LONGEST_VALUE = 2000
# Proofs that hold whatever the label says.
_BY_VALUE = ("known value", "the page's structured data", "the same recurring words")


@dataclass(frozen=True)
class Matter:
    """A field, read in one way. Verdicts are kept by it."""

    artifact: str
    field: str
    basis: str
    reading: str
    repair: Repair | None


@dataclass(frozen=True)
class Exhibit:
    page: PageClaims
    matters: dict[str, Matter]


class Claimant:
    """For one artifact with an HTML container, once all its files are read."""

    def __init__(self, artifact: str, extraction: Extraction, container: Html) -> None:
        self.artifact, self._container, self._hooks = artifact, container, extraction.hooks
        self._plan, self._healer = extraction.plan, extraction.healer
        self._was = self._healer.learner.was
        self._found: list[Exhibit] = []

    def matters(self) -> list[Matter]:
        """Each field that has a place in the page, in each way that the run has read it."""
        repairs, blank = self._healer.repairs_used(), self._healer.report.unproven
        placed = [
            n for n, extract in self._plan.extracts.items() if not isinstance(extract, WHOLE_FILE | SqlExpression)
        ]
        matters: list[Matter] = []
        for name in (name for name in placed if name not in blank):
            repaired = [self._matter(name, repair) for repair in repairs if name in repair.proofs]
            matters += repaired or [self._matter(name, None)]
        return matters

    def exhibits(self, file: RawFile) -> list[Exhibit]:
        self._found = []
        rewrite = self._hooks.pre_extract if self._hooks.named.pre_extract else None
        list(FileReader(self._plan, self, rewrite).tables(file))
        return self._found

    def read(self, body: Body) -> Iterator[Table]:
        """It stands in for the container's reader, to be given the bodies that that was given. An archive has many."""
        if len(self._found) < 3 and (exhibit := self._exhibit(body)):
            self._found.append(exhibit)
        return iter(())

    def _exhibit(self, body: Body) -> Exhibit | None:
        option, verdict, page = self._read_again(body)
        blank = self._healer.report.unproven.keys() | verdict.faults.keys()
        columns = {name: values for name, values in verdict.values.items() if name not in blank and any(values)}
        filled = [n for n, row in enumerate(zip(*columns.values(), strict=False)) if any(row)]
        if page and isinstance(verdict, PageVerdict) and self._container.rows:
            filled = [n for n in filled if not page.headers.is_header(verdict.rows[n])]
        rows, claims = _sample(filled), []
        for name, values in columns.items():
            if any(sampled := tuple(self._as_shown(name, values[n]) for n in rows)):
                claims.append(self._claim(name, sampled, option, verdict))
        if not claims:
            return None
        is_list = self._container.rows is not None or page is None
        places = tuple(filled.index(n) + 1 for n in rows) if is_list else ()
        html = body.text(self._container.encoding, markup=True)
        claimed = PageClaims(body.url, html, tuple(claims), places, self._headings() if is_list else ())
        proofs = option.repair.proofs if option.repair else {}
        return Exhibit(
            claimed, {c.name: self._matter(c.name, option.repair if c.name in proofs else None) for c in claims}
        )

    def _read_again(self, body: Body) -> tuple[Option, Verdict, Page | None]:
        """As the ladder does, with the repairs that the run used and no search for another."""
        plan = self._plan
        page = Page(HtmlReader(plan, self._container).parse(body)) if reads_by_selectors(plan) else None
        known, readings = KnownRows(self._was.known, plan.source.contract.key), []
        usable = self._healer.memory.shelf.usable()
        for repair in (None, *(r for r in usable if r.proofs and r in self._healer.repairs_used())):
            option = Option(plan, repair.appearance if repair else self._was.appearance, repair)
            verdict = option.judge(Subject(body, page), known)
            if not verdict.faults:
                return option, verdict, page
            readings.append((option, verdict, page))
        return max(readings, key=lambda reading: _soundness(reading[1]))

    def _claim(self, name: str, values: tuple[str | None, ...], option: Option, verdict: Verdict) -> Claim:
        seen, repair = verdict.sightings.get(name), option.repair
        # On a first run, what is about to become the baseline.
        was = self._was.appearance.looks.get(name) or (seen.look if seen and not repair else Look())
        labels = [was.label, *was.aliases] if was.label else []
        if isinstance(extract := self._plan.extracts[name], Column) and extract.match:
            # The baseline's label is the pattern.
            labels = [seen.places[0]] if seen and not repair else []
        evidence = repair.proofs.get(name, {}).get("evidence", ()) if repair else ()
        if repair and (now := repair.appearance.looks.get(name)):
            is_proven = repair.state == "accepted" or any(text.startswith("known values") for text in evidence)
            if now.label and (is_proven or any(is_same(now.label, label) for label in labels)):
                labels += [now.label, *now.aliases]
        spec = next((spec for spec in self._plan.source.fields if spec.name == name), None)
        meaning = (spec and spec.description) or name.replace("_", " ")
        return Claim(
            name,
            meaning + (f" ({spec.unit})" if spec and spec.unit else ""),
            values,
            tuple(dict.fromkeys(labels)),
            has_firm_label=was.firmness >= Firmness.LIKELY,
            title=was.tag if was.tag in HEADINGS else "",
            may_be_reworded=any(text.startswith(_BY_VALUE) for text in evidence),
            unseen_because=_why_unseen(name, option, was),
        )

    def _headings(self) -> tuple[str, ...]:
        block = self._was.appearance.block
        return tuple(filter(None, block.headings or ())) if block else ()

    def _as_shown(self, name: str, value: str | None) -> str | None:
        if value and name in self._plan.lists and value.startswith('["'):
            try:
                value = str(json.loads(value)[0])
            except ValueError:
                return None
        return value if value is None or len(value) <= _LONGEST_VALUE else value[:_LONGEST_VALUE].rpartition(" ")[0]

    def _matter(self, name: str, repair: Repair | None) -> Matter:
        basis = digest([self.artifact, name, self._was.rows_basis, self._was.field_bases[name]])
        place = repair and [repair.recipe.container, repair.recipe.extracts.get(name)]
        return Matter(self.artifact, name, basis, digest([basis, place]), repair)


def _why_unseen(name: str, option: Option, was: Look) -> str | None:
    extract = option.gate.plan.extracts[name]
    if not isinstance(option.gate.plan.container, Html):
        return "is read from data embedded in the page"
    last_step = (getattr(extract, "selector", None) or "").rpartition("/")[2]
    if getattr(extract, "attr", None) or last_step.startswith("@") or "::attr(" in last_step:
        return "is read from an attribute"
    return "was hidden or struck through when the source was approved" if was.is_unseen else None


def _sample(rows: list[int]) -> list[int]:
    """Neighbours in pairs, from the first to the last: a row's neighbour shows where the row ends."""
    if len(rows) <= 2 * _PAIRS_OF_ROWS:
        return rows
    starts = (round(n * (len(rows) - 2) / (_PAIRS_OF_ROWS - 1)) for n in range(_PAIRS_OF_ROWS))
    return [row for start in starts for row in rows[start : start + 2]]


def _soundness(verdict: Verdict) -> tuple[bool, int]:
    sound = sum(name not in verdict.faults and any(values) for name, values in verdict.values.items())
    return ROWS not in verdict.faults and sound > 0, sound

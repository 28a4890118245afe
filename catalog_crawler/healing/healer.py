"""One run's healing: every body goes through the gate and the ladder, and what they found is kept for the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

from catalog_crawler.healing.baseline import Baseline
from catalog_crawler.healing.field_gate import NOT_FOUND, ROWS, TRUSTED_ON_ITS_OWN
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.ladder import Ladder, Reading
from catalog_crawler.healing.learning import Learner
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.page_gate import PageVerdict
from catalog_crawler.healing.paging import PagingWatch
from catalog_crawler.healing.recipe import Repair
from catalog_crawler.healing.shelf import Shelf
from catalog_crawler.healing.subject import Subject
from catalog_crawler.healing.table_gate import TableGate, TableVerdict
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.html import HtmlReader, reads_by_selectors, records
from catalog_crawler.reading.containers.markup import readable_text
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table, located
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held, quoted

ADVICE_WITHOUT_ROWS = (
    "If that is a passing notice, a later run will work. Else correct the selectors; and if an empty page is "
    "normal for this source, set checks: {allow_empty: true}."
)


@dataclass
class Memory:
    """What a run is given to heal with. By default there is nothing to compare with, and no repair is made."""

    baseline: Baseline | None = None
    shelf: Shelf = field(default_factory=lambda: Shelf("off", []))
    door: Door = field(default_factory=lambda: Door.replaying({}))
    # A person has vouched for the fields that the gate would blank.
    trusts_optional: bool = False


class Healer:
    def __init__(self, plan: Plan, memory: Memory) -> None:
        self.plan, self.memory = plan, memory
        self.learner = Learner(plan, memory.baseline)
        known = KnownRows(self.learner.was.known, plan.source.contract.key)
        self._ladder = Ladder(plan, self.learner.was.appearance, known, memory.shelf, memory.door)
        container, discovery = plan.container, plan.source.entry.discovery
        self._html = HtmlReader(plan, container) if isinstance(container, Html) and reads_by_selectors(plan) else None
        self.paging = PagingWatch(getattr(discovery, "next", ""), self.learner.was.paging, memory.shelf)
        self._optional = {spec.name for spec in plan.source.fields if not spec.required}
        self._examined: dict[Path, tuple[Subject, Reading] | Held] = {}
        self._one_at_a_time = Lock()
        # Per field, or for the rows: why it is unproven, and whether that holds the run.
        self.unproven: dict[str, tuple[str, bool]] = {}
        self.used: list[Repair] = []
        self._evidence: dict[str, list[str]] = {}

    @property
    def examines_on_arrival(self) -> bool:
        """Pages arrive in any order, so only once it is settled what they are compared with."""
        return self._html is not None and bool(self.learner.was.appearance.looks)

    def examine_on_arrival(self, body: Body) -> None:
        """Safe in several threads at once. What it finds waits until the body's turn to be read."""
        try:
            self._examined[body.path] = self._examine(body)
        except Held as refusal:
            self._examined[body.path] = refusal

    def read(self, body: Body) -> Iterator[Table]:
        examined = self._examined.pop(body.path, None) or self._examine(body)
        if isinstance(examined, Held):
            raise examined
        subject, reading = examined
        verdict = reading.verdict
        if self._html and subject.page and not any(map(any, verdict.values.values())):
            root = subject.page.root
            if not self.learner.was.appearance.looks or self._html.has_run_out(root) or self._may_be_empty(reading):
                yield from self._html.finish(root, [], [], body)
                return
            self._account(subject, reading)
            words = quoted(readable_text(root), most=120)
            raise Held(f"{self.unproven.pop(ROWS)[0]} The page reads {words}. {ADVICE_WITHOUT_ROWS}")
        if isinstance(verdict, TableVerdict) and verdict.refusal:
            raise Held(" ".join([str(verdict.refusal), *reading.notes]))
        blanked = self._account(subject, reading)
        if self._html and subject.page:
            tables = (
                [records(self._columns(verdict, blanked))]
                if isinstance(verdict, PageVerdict)
                else self._tables(reading, blanked)
            )
            yield from self._html.finish(subject.page.root, getattr(verdict, "rows", []), list(tables), body)
        else:
            yield from self._tables(reading, blanked)

    def provenance(self, name: str) -> dict[str, Any]:
        """What replaces the declared selector's plain account of a field."""
        if name in self.unproven:
            return {"rung": "unproven", "confidence": 0.0, "evidence": [self.unproven[name][0]]}
        for repair in (repair.latest for repair in reversed(self.used)):
            if name in repair.proofs:
                extract, proof = repair.recipe.extracts[name], repair.proofs[name]
                selector = " ".join(str(value) for key, value in extract.items() if key != "strategy")
                rung = proof["rung"] if repair in self.memory.shelf.new else "cached"
                return proof | {"rung": rung, "strategy": extract["strategy"], "selector": selector}
        return {"evidence": self._evidence.get(name, [])}

    def repairs_used(self) -> list[Repair]:
        return list(dict.fromkeys(repair.latest for repair in (*self.used, *self.paging.used)))

    def _examine(self, body: Body) -> tuple[Subject, Reading]:
        subject = Subject(body, Page(self._html.parse(body)) if self._html else None)
        with self._one_at_a_time:
            return subject, self._ladder.climb(subject)

    def _may_be_empty(self, reading: Reading) -> bool:
        return self.plan.source.entry.checks.allow_empty and not reading.notes

    def _account(self, subject: Subject, reading: Reading) -> set[str]:
        """Notes the faults that remain, and returns the fields whose values must not be published."""
        verdict, repair = reading.verdict, reading.option.repair
        is_lone_record = subject.page is not None and len(next(iter(verdict.values.values()), ())) == 1
        faults = dict(verdict.faults)
        survivors = [name for name, values in verdict.values.items() if name not in faults and any(values)]
        is_vouched = any(set(verdict.evidence.get(name, ())) - TRUSTED_ON_ITS_OWN for name in survivors)
        if (
            ROWS not in faults
            and faults
            and not repair
            and (
                not survivors
                or (
                    len(faults) > 1
                    and len(survivors) == 1
                    and is_lone_record
                    and not is_vouched
                    and verdict.evidence
                    and self.learner.always_had(faults)
                )
            )
        ):
            faults[ROWS] = "no field is proven, so this may be another page altogether"
        blanked = set()
        for name, fault in faults.items():
            holds = name not in self._optional
            # A field that some pages lack is no breakage; where it is required, its row is rejected.
            is_plain_absence = fault == NOT_FOUND and (is_lone_record if holds else not self.learner.always_had([name]))
            if is_plain_absence and not reading.notes:
                continue
            if not holds and not self.memory.trusts_optional:
                blanked.add(name)
            if holds or name in blanked:
                self.unproven.setdefault(name, (self._diagnosis(name, fault, subject, reading), holds))
        if repair and repair not in self.used:
            self.used.append(repair)
        for name, proofs in verdict.evidence.items():
            self._evidence.setdefault(name, proofs)
        with self._one_at_a_time:
            self.learner.observe(subject.body, reading.option.appearance, verdict, blanked)
        return blanked

    def _diagnosis(self, name: str, fault: str, subject: Subject, reading: Reading) -> str:
        look = self.learner.was.appearance.looks.get(name)
        example = next(filter(None, self.learner.was.known.get(name, ())), None)
        expected = [f"values like {quoted(example)}"] * bool(example) + [
            f"under {quoted(look.label)}" for look in filter(None, [look]) if look.label
        ]
        before = f" Expected {' '.join(expected)}, but" if expected else ""
        who = "The rows" if name == ROWS else name
        return " ".join([f"{who}:{before} in {subject.body} {fault.rstrip('.')}.", *dict.fromkeys(reading.notes)])

    def _columns(self, verdict: PageVerdict, blanked: set[str]) -> dict[str, Any]:
        blank = [None] * len(verdict.rows)
        names = self._ladder.declared.gate.selectors.selectors  # type: ignore[union-attr]
        return {name: blank if name in blanked else verdict.values.get(name, blank) for name in names}

    def _tables(self, reading: Reading, blanked: set[str]) -> Iterator[Table]:
        """Puts what a repair found where the approved version's steps and fields look for it."""
        verdict, option = reading.verdict, reading.option
        assert isinstance(verdict, TableVerdict) and isinstance(option.gate, TableGate)
        for table in verdict.tables():
            moved = {name: option.gate.column_for(name, table) for name in option.recipe.extracts}
            for name in (*moved, *blanked):
                column = None if name in blanked or name in option.recipe.lost else moved[name]
                table.columns[located(name)] = [None] * len(table) if column is None else table.columns[column]
            table.header = [] if self._html else [label for label in table.header if label not in moved.values()]
            yield table

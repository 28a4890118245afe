"""One run's healing. It stands in for the container's reader, and takes every body through the gate and the ladder."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from catalog_crawler.healing.baseline import Baseline
from catalog_crawler.healing.field_gate import ROWS
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.ladder import Ladder, Reading
from catalog_crawler.healing.learning import Learner
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.page_gate import PageVerdict
from catalog_crawler.healing.paging import PagingWatch
from catalog_crawler.healing.recipe import Repair
from catalog_crawler.healing.report import Report
from catalog_crawler.healing.shelf import Shelf
from catalog_crawler.healing.skimming import Skim
from catalog_crawler.healing.subject import Subject
from catalog_crawler.healing.table_gate import TableGate, TableVerdict
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers import reader_for
from catalog_crawler.reading.containers.html import HtmlReader, reads_by_selectors, records
from catalog_crawler.reading.containers.html_fields import Selector
from catalog_crawler.reading.containers.markup import readable_text
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table, located
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import Held, quoted

_ADVICE_WITHOUT_ROWS = (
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
        optional = {spec.name for spec in plan.source.fields if not spec.required}
        self.report = Report(self.learner, optional, trusts_optional=memory.trusts_optional)
        was, container = self.learner.was, plan.container
        self.paging = PagingWatch(getattr(plan.source.entry.discovery, "next", ""), was.paging, memory.shelf)
        known = KnownRows(was.known, plan.source.contract.key)
        self._ladder = Ladder(plan, was.appearance, known, memory.shelf, memory.door)
        self._html = HtmlReader(plan, container) if isinstance(container, Html) and reads_by_selectors(plan) else None
        # A document has no selector that could slip, and its text is free to change.
        self._ungated = reader_for(plan) if container.kind == "document" else None
        self._selected = [name for name, extract in plan.located.items() if isinstance(extract, Selector)]
        self._examined: dict[Path, tuple[Subject, Reading] | Skim | Held] = {}
        self._passed_skims: set[int] = set()
        self._one_at_a_time = Lock()

    @property
    def examines_on_arrival(self) -> bool:
        """Pages arrive in any order, so only once it is settled what they are compared with."""
        return self._html is not None and bool(self.learner.was.appearance.looks)

    @property
    def may_skim(self) -> bool:
        """Only for a list, and only if the run has nothing left to learn about how its fields look."""
        is_list = isinstance(self.plan.container, Html) and self.plan.container.rows is not None
        knows_every_field = set(self._selected) <= set(self.learner.was.appearance.looks)
        return is_list and knows_every_field and not self.memory.shelf.usable()

    def examine_on_arrival(self, body: Body, skim: Skim | None = None) -> None:
        """Safe in several threads at once. What it finds waits until the body's turn to be read."""
        # A page like it may have passed while this one waited.
        if skim and self.accepts(body, skim):
            return
        try:
            _, reading = self._examined[body.path] = self._examine(body)
        except Held as refusal:
            self._examined[body.path] = refusal
            return
        if skim and not reading.option.repair and not reading.verdict.faults and skim.values == reading.verdict.values:
            self._passed_skims.add(skim.likeness)

    def accepts(self, body: Body, skim: Skim) -> bool:
        """Whether a page like this one has passed. If so, it needs no examination of its own."""
        if is_alike := skim.likeness in self._passed_skims:
            self._examined[body.path] = skim
        return is_alike

    def has_examined(self, path: Path) -> bool:
        return path in self._examined

    def read(self, body: Body) -> Iterator[Table]:
        if self._ungated:
            return self._ungated.read(body)
        examined = self._examined.pop(body.path, None) or self._examine(body)
        if isinstance(examined, Held):
            raise examined
        if isinstance(examined, Skim):
            return self._read_skim(examined, body)
        subject, reading = examined
        if self._html and subject.page:
            return self._read_page(self._html, subject.page, subject, reading)
        if isinstance(reading.verdict, TableVerdict) and reading.verdict.refusal:
            raise Held(" ".join([str(reading.verdict.refusal), *reading.notes]))
        return _as_approved(reading, self._account(subject, reading))

    def repairs_used(self) -> list[Repair]:
        return list(dict.fromkeys(repair.latest for repair in (*self.report.repairs, *self.paging.used)))

    def _examine(self, body: Body) -> tuple[Subject, Reading]:
        subject = Subject(body, Page(self._html.parse(body)) if self._html else None)
        with self._one_at_a_time:
            return subject, self._ladder.climb(subject)

    def _account(self, subject: Subject, reading: Reading) -> set[str]:
        blanked = self.report.add(subject, reading)
        with self._one_at_a_time:
            self.learner.observe(subject.body, reading.option.appearance, reading.verdict, blanked)
        return blanked

    def _read_skim(self, skim: Skim, body: Body) -> Iterator[Table]:
        assert self._html
        self._account(Subject(body, None), Reading(self._ladder.declared, PageVerdict(skim.values)))
        self._html.note_unparsed(body)
        table = records(skim.values)
        table.base_url = skim.base_url
        return iter([table])

    def _read_page(self, html: HtmlReader, page: Page, subject: Subject, reading: Reading) -> Iterator[Table]:
        verdict = reading.verdict
        if not any(map(any, verdict.values.values())):
            self._refuse_unless_plainly_empty(html, page, subject, reading)
            return html.finish(page.root, [], [], subject.body)
        blanked = self._account(subject, reading)
        if not isinstance(verdict, PageVerdict):
            # The records have moved into a script, whose other keys are no new columns of the page.
            tables = list(_as_approved(reading, blanked))
            for table in tables:
                table.header = ()
            return html.finish(page.root, [], tables, subject.body)
        blank = [None] * len(verdict.rows)
        columns = {name: blank if name in blanked else verdict.values.get(name, blank) for name in self._selected}
        return html.finish(page.root, verdict.rows, [records(columns)], subject.body)

    def _refuse_unless_plainly_empty(self, html: HtmlReader, page: Page, subject: Subject, reading: Reading) -> None:
        # With a note, the rows were found, but the repair may not be used.
        may_be_empty = self.plan.source.entry.checks.allow_empty or html.has_run_out(page.root)
        if reading.notes or (self.learner.was.appearance.looks and not may_be_empty):
            fault = reading.verdict.faults.get(ROWS, "no field is found")
            words = quoted(readable_text(page.root), most=120)
            advice = "" if reading.notes else f" The page reads {words}. {_ADVICE_WITHOUT_ROWS}"
            raise Held(self.report.diagnosis(ROWS, fault, subject, reading) + advice)


def _as_approved(reading: Reading, blanked: set[str]) -> Iterator[Table]:
    """Puts what a repair found where the approved version's steps and fields look for it."""
    verdict, gate, recipe = reading.verdict, reading.option.gate, reading.option.recipe
    assert isinstance(verdict, TableVerdict) and isinstance(gate, TableGate)
    for table in verdict.tables():
        moved = {name: gate.column_for(name, table) for name in recipe.extracts if name not in recipe.lost}
        for name in sorted({*recipe.extracts, *recipe.lost, *blanked}):
            column = None if name in blanked else moved.get(name)
            table.columns[located(name)] = [None] * len(table) if column is None else table.columns[column]
        table.header = [label for label in table.header if label not in moved.values()]
        yield table

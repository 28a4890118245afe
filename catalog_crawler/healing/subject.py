"""A body under examination, and one recipe with the gate that judges it."""

from dataclasses import dataclass

from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.healing.field_gate import Verdict
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.page_gate import PageGate
from catalog_crawler.healing.recipe import Recipe, Repair
from catalog_crawler.healing.table_gate import TableGate
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.html import reads_by_selectors
from catalog_crawler.reading.plan import Plan


@dataclass
class Subject:
    body: Body
    # Where the approved version reads the body with selectors.
    page: Page | None


class Option:
    def __init__(self, plan: Plan, appearance: Appearance, repair: Repair | None = None) -> None:
        self.appearance, self.repair = appearance, repair
        self.recipe = repair.recipe if repair else Recipe()
        plan = self.recipe.plan(plan.source) if repair else plan
        self.gate = (PageGate if reads_by_selectors(plan) else TableGate)(plan, self.recipe.lost)

    def judge(self, subject: Subject, known: KnownRows) -> Verdict:
        if isinstance(self.gate, PageGate):
            assert subject.page is not None
            verdict: Verdict = self.gate.judge(subject.page, self.appearance, known)
        else:
            verdict = self.gate.judge(subject.body, self.appearance, known)
        verdict.faults |= dict.fromkeys(self.recipe.lost, "it has not been found since the page changed")
        return verdict

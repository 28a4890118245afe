"""An HTML table that is read by its header: its columns find themselves, so only the table has to be found again."""

from collections.abc import Iterator

from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.prospects import Written
from catalog_crawler.healing.recipe import Recipe, Repair, as_written
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.reading.plan import Plan


def find_moved_table(plan: Plan, subject: Subject, was: Appearance, known: KnownRows) -> Repair | None:
    for container in _places(was) if plan.wants_header else ():
        repair = Repair(Recipe(container), was, {}, "", subject.body.url)
        verdict = Option(plan, was, repair).judge(subject, known)
        if verdict.sightings and not verdict.faults:
            evidence = {name: found for name, found in verdict.evidence.items() if found}
            repair.proofs = {n: {"rung": "relocation", "confidence": 0.84, "evidence": e} for n, e in evidence.items()}
            repair.recipe = Recipe(container, {name: as_written(plan.extracts[name]) for name in repair.proofs})
            return repair
    return None


def _places(was: Appearance) -> Iterator[Written]:
    """Under its old heading, or wherever the one table with its header stands."""
    headings = (was.block.headings if was.block else None) or []
    anywhere = {"rows": None, "table": None}
    if len(headings) == 1 and headings[0]:
        yield {"section": headings[0]}
        yield anywhere | {"section": headings[0]}
    yield anywhere

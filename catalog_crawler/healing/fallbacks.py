"""The fallbacks that an extract declares: full strategies, and names that the last good run gives a meaning."""

from catalog_crawler.healing.assignment import Pick
from catalog_crawler.healing.baseline import Appearance, Look
from catalog_crawler.healing.evidence import PROOF, Evidence
from catalog_crawler.healing.field_gate import ROWS, Verdict
from catalog_crawler.healing.prospects import Prospect, Written
from catalog_crawler.healing.recipe import Recipe, Repair, as_written
from catalog_crawler.healing.relocation import Search
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.extract import Extract, members_of

_DECLARED = "a fallback in the approved version"


def from_fallbacks(
    plan: Plan, subject: Subject, option: Option, verdict: Verdict, search: Search
) -> tuple[dict[str, Written], dict[str, Pick]]:
    """Per broken field, the first fallback that passes, and its evidence."""
    written: dict[str, Written] = {}
    picks: dict[str, Pick] = {}
    if verdict.faults.get(ROWS) not in (None, "no field is found"):
        return written, picks
    sound = {name: seen for name, seen in verdict.sightings.items() if name not in verdict.faults and seen.example}
    for name, extract in plan.extracts.items():
        for fallback in extract.fallbacks if name not in sound else ():
            look = search.was.looks.get(name)
            attempt = _derived(fallback, look, extract) if isinstance(fallback, str) else as_written(fallback)
            if attempt is None or attempt["strategy"] not in option.gate.plan.container.strategies:
                continue
            recipe = Recipe(option.recipe.container, option.recipe.extracts | {name: attempt})
            trial = Option(plan, Appearance(), Repair(recipe, Appearance(), {}, "", "")).judge(subject, search.known)
            if (seen := trial.sightings.get(name)) is None or not seen.example:
                continue
            is_list = subject.page is None or getattr(plan.container, "rows", None) is not None
            prospect = Prospect(
                [seen], lambda _: iter(()), lambda: iter(()), is_list, trial.block.labels if trial.block else []
            )
            result = search.assign(prospect, sound | {n: pick.seen for n, pick in picks.items()}, subject.page)
            evidence = next((pick.evidence for pick in result.ranked.get(name, ())), Evidence())
            # A person approved a full strategy, so it needs only that nothing objects. A derived one must be proven.
            if not isinstance(fallback, str) and evidence.veto is None:
                evidence.proofs[_DECLARED] = PROOF
            elif name not in result.picks:
                continue
            written[name], picks[name] = attempt, Pick(seen, evidence, "fallback")
            break
    return written, picks


def _derived(kind: str, look: Look | None, extract: Extract) -> Written | None:
    attr = {"attr": found} if (found := getattr(extract, "attr", None)) else {}
    if members_of(extract):
        # The place of a group says nothing of its members.
        return None
    if kind == "text_anchor":
        return {"strategy": kind, "label": look.label, **attr} if look and look.label else None
    return {"strategy": kind, "selector": look.path, **attr} if look and look.path and ":" not in look.path else None

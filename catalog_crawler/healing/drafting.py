"""Writes picks down as a recipe, and holds that to the gate as any later page will."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from catalog_crawler.healing.assignment import Pick
from catalog_crawler.healing.baseline import Appearance, Look
from catalog_crawler.healing.evidence import flaw_of
from catalog_crawler.healing.field_gate import Verdict
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.prospects import Prospect, Written
from catalog_crawler.healing.recipe import Recipe, Repair
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.extract import WHOLE_FILE

_MOST_CONTAINERS_TRIED = 6
_VALUES_COMPARED = 800


@dataclass
class Draft:
    plan: Plan
    was: Appearance
    known: KnownRows
    subject: Subject
    # The recipe that is being mended, the fields that can stay as they are in it, and the fallbacks that passed.
    option: Option
    staying: set[str]
    fallbacks: dict[str, Written]
    prospect: Prospect | None = None
    # Whether the rows are the prospect's, so that nothing of the old recipe stays.
    moves: bool = False

    def repair(self, picks: Mapping[str, Pick]) -> Repair | None:
        staying = set() if self.moves else self.staying - picks.keys()
        extracts = {name: extract for name, extract in self.option.recipe.extracts.items() if name in staying}
        extracts |= self.fallbacks
        for name in picks.keys() - self.fallbacks.keys():
            if self.prospect and (extract := next(self.prospect.extracts_for(picks[name].seen), None)):
                extracts[name] = extract
        picks = {name: pick for name, pick in picks.items() if name in extracts}
        for container in self._containers() if picks else ():
            recipe = self._recipe(container, {name: extracts[name] for name in self.plan.extracts if name in extracts})
            repair = Repair(recipe, Appearance(), {}, "", self.subject.body.url)
            verdict = Option(self.plan, Appearance(), repair).judge(self.subject, self.known)
            if all(self._bears_out(name, pick, verdict) for name, pick in picks.items()):
                return self._completed(repair, staying, picks, verdict)
        return None

    def _containers(self) -> Iterable[Written]:
        if self.moves and self.prospect:
            return islice(self.prospect.containers(), _MOST_CONTAINERS_TRIED)
        return [self.option.recipe.container]

    def _recipe(self, container: Written, extracts: dict[str, Written]) -> Recipe:
        accounted_for = set(self.was.looks)
        if self.moves:
            # In new rows, even a selector that never found anything could find the wrong thing.
            accounted_for |= {n for n, extract in self.plan.located.items() if not isinstance(extract, WHOLE_FILE)}
        lost = tuple(sorted(accounted_for - extracts.keys() - (set() if self.moves else self.staying)))
        # A selector that is no longer looked for must still suit the container.
        idle = {name: {"strategy": "column", "column": name} for name in lost if "kind" in container}
        return Recipe(container, extracts | idle, lost)

    def _bears_out(self, name: str, pick: Pick, verdict: Verdict) -> bool:
        seen, was = verdict.sightings.get(name), self.was.looks.get(name, Look())
        if seen is None or (name in self.was.looks and flaw_of(was, seen)):
            return False
        misses_rows = seen.look.has_stand_ins and not was.has_stand_ins
        # A row that has the field twice over is two rows.
        joins_rows = len(seen.values) > 1 and seen.look.matches > was.matches and pick.rung != "fallback"
        proven, read = (list(filter(None, values))[:_VALUES_COMPARED] for values in (pick.seen.values, seen.values))
        return proven == read and not misses_rows and not joins_rows

    def _completed(self, repair: Repair, staying: set[str], picks: Mapping[str, Pick], verdict: Verdict) -> Repair:
        before, earlier = self.option.appearance, self.option.repair.proofs if self.option.repair else {}
        looks = {name: look for name, look in before.looks.items() if name in staying}
        looks |= {name: verdict.sightings[name].look for name in picks}
        repair.appearance = Appearance(looks, verdict.block if self.moves else before.block)
        proofs = {name: proof for name, proof in earlier.items() if name in staying}
        for name, pick in picks.items():
            evidence = pick.evidence
            proofs[name] = {"rung": pick.rung, "confidence": evidence.confidence, "evidence": list(evidence.proofs)}
        repair.proofs = {name: proofs[name] for name in self.plan.extracts if name in proofs}
        return repair

"""The ladder: the declared recipe, then cached repairs, then a new one, cheapest first."""

from dataclasses import dataclass, field, replace

from catalog_crawler.healing.baseline import Appearance, Firmness
from catalog_crawler.healing.field_gate import NOT_FOUND, ROWS, Verdict
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.recipe import Repair
from catalog_crawler.healing.shelf import Shelf
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.plan import Plan

# A search that finds nothing is slow, and on pages from one template it would find nothing again.
_MOST_VAIN_SEARCHES = 3


@dataclass
class Reading:
    """The recipe that did best on a body, and how it did."""

    option: Option
    verdict: Verdict
    notes: list[str] = field(default_factory=list)
    nearest: dict[str, str] = field(default_factory=dict)


class Ladder:
    def __init__(self, plan: Plan, approved: Appearance, known: KnownRows, shelf: Shelf, door: Door) -> None:
        self._plan, self._known, self._shelf, self._door = plan, known, shelf, door
        self.declared = Option(plan, approved)
        self._cached = [Option(plan, repair.appearance, repair) for repair in shelf.usable() if repair.proofs]
        self._vain: dict[frozenset[str], int] = {}

    def climb(self, subject: Subject) -> Reading:
        readings = []
        for option in (self.declared, *self._cached):
            readings.append(reading := Reading(option, option.judge(subject, self._known)))
            self._note_unused_fallbacks(reading)
            if not reading.verdict.faults:
                return reading
        best = max(readings, key=_soundness)
        broken = frozenset(best.verdict.faults)
        if self._shelf.mode == "off" or self._vain.get(broken, 0) >= _MOST_VAIN_SEARCHES:
            return best
        from catalog_crawler.healing.mending import Mender

        mended = Mender(self._plan, self._remembered(), self._known, self._door).mend(
            subject, best.option, best.verdict
        )
        best.notes, best.nearest = mended.notes, mended.nearest
        for repair in filter(None, (mended.proven, mended.suggested)):
            repair.cause = describe(readings[0].verdict)
        if mended.suggested:
            best.notes.append(self._shelf.queue(mended.suggested))
        if mended.proven and (repaired := self._adopt(mended.proven, best, subject)):
            return repaired
        self._vain[broken] = self._vain.get(broken, 0) + 1
        return best

    def _adopt(self, repair: Repair, best: Reading, subject: Subject) -> Reading | None:
        option = Option(self._plan, repair.appearance, repair)
        reading = Reading(option, option.judge(subject, self._known), best.notes, best.nearest)
        if _soundness(reading) <= _soundness(best):
            return None
        if objection := self._shelf.admit(repair, grows_from=best.option.repair):
            best.notes.append(objection)
            return None
        # What could not be found is told as the approved selector's fault, which says more.
        for name in repair.recipe.lost:
            reading.verdict.faults[name] = best.verdict.faults.get(name) or best.verdict.faults.get(ROWS, NOT_FOUND)
        self._cached = [option, *(cached for cached in self._cached if cached.repair in self._shelf.usable())]
        return reading

    def _remembered(self) -> Appearance:
        """The approved appearance, with the labels that known values proved in earlier repairs."""
        approved = self.declared.appearance
        looks = {name: replace(look, aliases=list(look.aliases)) for name, look in approved.looks.items()}
        for repair in self._shelf.usable():
            for name, proof in repair.proofs.items():
                look = repair.appearance.looks[name]
                is_proven = repair.state == "accepted" or any(
                    text.startswith("known values") for text in proof["evidence"]
                )
                if name in looks and is_proven and look.firmness >= Firmness.LIKELY:
                    looks[name].aliases.append(look.label)
        return Appearance(looks, approved.block)

    def _note_unused_fallbacks(self, reading: Reading) -> None:
        """With no baseline the gate has no fault to find, but a declared fallback is there to be tried."""
        for name, extract in self._plan.extracts.items():
            values = reading.verdict.values.get(name, ())
            if (
                extract.fallbacks
                and name not in reading.option.appearance.looks
                and reading.verdict.block
                and not any(values)
            ):
                reading.verdict.faults[name] = NOT_FOUND


def describe(verdict: Verdict) -> str:
    faults = [f"{'The rows' if name == ROWS else name}: {fault.rstrip('.')}." for name, fault in verdict.faults.items()]
    return " ".join(faults[:4])


def _soundness(reading: Reading) -> tuple[bool, int]:
    verdict = reading.verdict
    sound = sum(name not in verdict.faults and any(values) for name, values in verdict.values.items())
    return ROWS not in verdict.faults and sound > 0, sound

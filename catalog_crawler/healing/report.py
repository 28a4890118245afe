"""What the gate found over a whole run: which fields are unproven and why, and what each field's values rest on."""

from dataclasses import dataclass
from typing import Any

from catalog_crawler.healing.field_gate import NOT_FOUND, ROWS, TRUSTED_ON_ITS_OWN, Verdict
from catalog_crawler.healing.ladder import Reading
from catalog_crawler.healing.learning import Learner
from catalog_crawler.healing.recipe import Repair
from catalog_crawler.healing.subject import Subject
from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import quoted


@dataclass(frozen=True)
class Unproven:
    diagnosis: str
    holds_the_run: bool


class Report:
    def __init__(self, learner: Learner, optional: set[str], *, trusts_optional: bool) -> None:
        self._learner, self._optional, self._trusts_optional = learner, optional, trusts_optional
        self.unproven: dict[str, Unproven] = {}
        # For triage: where each field first failed, and how.
        self.diagnosed: dict[str, tuple[Body, str]] = {}
        self.repairs: list[Repair] = []
        # By a body's address: the repairs that read it, and the optional fields that were left blank in it.
        self.repaired_in: dict[str, set[Repair]] = {}
        self.blanked_in: dict[str, set[str]] = {}
        self._evidence: dict[str, list[str]] = {}

    def add(self, subject: Subject, reading: Reading) -> set[str]:
        """Notes the faults that remain, and returns the fields whose values must not be published."""
        verdict, repair = reading.verdict, reading.option.repair
        is_lone_record = subject.page is not None and len(next(iter(verdict.values.values()), ())) == 1
        faults = dict(verdict.faults)
        if faults and not repair and self._is_another_page(verdict, is_lone_record):
            faults.setdefault(ROWS, "no field is proven, so this may be another page altogether")
        blanked = set()
        for name, fault in faults.items():
            is_optional = name in self._optional
            # A field that some pages lack is no breakage; where it is required, its row is rejected.
            may_be_absent = not self._learner.always_had([name]) if is_optional else is_lone_record
            if (fault == NOT_FOUND and may_be_absent and not reading.notes) or (is_optional and self._trusts_optional):
                continue
            blanked |= {name} if is_optional else set()
            self.unproven.setdefault(name, Unproven(self.diagnosis(name, fault, subject, reading), not is_optional))
        if repair and repair not in self.repairs:
            self.repairs.append(repair)
        if repair:
            self.repaired_in.setdefault(subject.body.url, set()).add(repair)
        if blanked and ROWS not in faults:
            self.blanked_in.setdefault(subject.body.url, set()).update(blanked)
        self._evidence = verdict.evidence | self._evidence
        # With the rows in doubt the run is held, and whoever checks it needs to see what was read.
        return set() if ROWS in faults else blanked

    def diagnosis(self, name: str, fault: str, subject: Subject, reading: Reading) -> str:
        was = self._learner.was
        example = next(filter(None, was.known.get(name, ())), None)
        label = was.appearance.looks[name].label if name in was.appearance.looks else None
        expected = (f" values like {quoted(example)}" if example else "") + (f" under {quoted(label)}" if label else "")
        if name == ROWS:
            finding = f"In {subject.body}, {fault.rstrip('.')}."
        else:
            finding = f"{name}: {f'expected{expected}, but ' if expected else ''}in {subject.body} {fault}."
        seen, nearest = reading.verdict.sightings.get(name), reading.nearest.get(name, "")
        is_told = seen is not None and quoted(seen.example) in nearest
        diagnosis = " ".join(filter(None, [finding, "" if is_told else nearest, *dict.fromkeys(reading.notes)]))
        self.diagnosed.setdefault(name, (subject.body, diagnosis))
        return diagnosis

    def provenance(self, name: str, new_repairs: list[Repair]) -> dict[str, Any]:
        """What replaces or adds to the declared selector's plain account of a field."""
        if name in self.unproven:
            return {"rung": "unproven", "confidence": 0.0, "evidence": [self.unproven[name].diagnosis]}
        for repair in (repair.latest for repair in reversed(self.repairs)):
            if name in repair.proofs:
                extract, proof = repair.recipe.extracts[name], repair.proofs[name]
                selector = " ".join(str(value) for key, value in extract.items() if key != "strategy")
                rung = proof["rung"] if repair in new_repairs else "cached"
                return proof | {"rung": rung, "strategy": extract["strategy"], "selector": selector}
        return {"evidence": self._evidence.get(name, [])}

    def _is_another_page(self, verdict: Verdict, is_lone_record: bool) -> bool:
        """Nothing is left; or only a title is, as it would be on a notice."""
        survivors = [name for name, values in verdict.values.items() if name not in verdict.faults and any(values)]
        if len(survivors) != 1:
            return not survivors
        is_vouched = set(verdict.evidence.get(survivors[0], ())) - TRUSTED_ON_ITS_OWN
        lost_the_rest = len(verdict.faults) > 1 and self._learner.always_had(verdict.faults)
        return is_lone_record and lost_the_rest and not is_vouched

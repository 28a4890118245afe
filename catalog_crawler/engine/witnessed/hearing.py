"""Whether a run needs a witness, which pages it is shown, and what its verdicts mean for the run.

A verdict of "wrong" stands until a witness confirms the field, a person releases a run, or the entry looks elsewhere.
"""

import logging
import random
from dataclasses import asdict, replace
from functools import cached_property

from catalog_crawler.browser.witness.claims import Outcome, Verdict
from catalog_crawler.engine.outputs import Outputs
from catalog_crawler.engine.witnessed.claiming import Claimant, Exhibit, Matter
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.witness import Terms
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.runs import VISIBLE, RunRecord, State
from catalog_crawler.storage.testimony import Counts, Testimony, last_said
from catalog_crawler.storage.workspace import Workspace

logger = logging.getLogger(__name__)

_MOST_FILES_SEARCHED = 30
_GRAVITY = list(Outcome)
_NOT_ASKED = "No witness saw it: only a run that collects starts one, and this run reads saved files."
_NOT_SHOWN = "It has no value on the pages that were looked at."


class Hearing:
    def __init__(
        self, terms: Terms, workspace: Workspace, record: RunRecord, outputs: Outputs, original: RunRecord | None
    ) -> None:
        self.terms = terms
        # Every witness has been asked about every page.
        self.is_over = False
        self._workspace, self._record, self._outputs, self._original = workspace, record, outputs, original
        self._claimants = [
            Claimant(name, engine.extraction, container)
            for name, engine in outputs.engines.items()
            if isinstance(container := engine.extraction.plan.container, Html)
        ]
        self._dice = random.Random(record.run_id)
        self._is_sampled = self._dice.random() < terms.sample
        # By reading and kind of witness.
        self._heard: dict[tuple[str, str], Testimony] = {}
        # Readings of the approved version's own that nobody could confirm: a link's address, a value with no label.
        self._beyond_proof: set[str] = set()
        self._pictures: dict[bytes, str] = {}

    @property
    def is_due(self) -> bool:
        """Once every file is read. A run that the gate holds anyway goes to a person."""
        reports = (engine.healer.report for engine in self._outputs.engines.values())
        if not self._claimants or any(why.holds_the_run for report in reports for why in report.unproven.values()):
            return False
        return self._is_sampled or bool(self._pressing)

    def exhibits(self, files: list[RawFile]) -> list[Exhibit]:
        """First a page for each new repair and each doubt, then pages by chance. It blocks."""
        doubted = {doubt.url for doubt in self._doubts.values()}
        named = doubted | {matter.repair.url for matter in self._pressing if matter.repair}
        shuffled = self._dice.sample(files, len(files))
        needed: list[Exhibit] = []
        spare: list[Exhibit] = []
        for claimant in self._claimants:
            wanted = {matter.reading for matter in self._pressing if matter.artifact == claimant.artifact}
            own = [file for file in shuffled if self._outputs.reads(claimant.artifact, file)]
            own.sort(key=lambda file: (file.final_url not in doubted, file.final_url not in named))
            for number, file in enumerate(own[: max(_MOST_FILES_SEARCHED, self.terms.max_pages)]):
                if not wanted and number >= self.terms.max_pages:
                    break
                for exhibit in claimant.exhibits(file):
                    readings = {matter.reading for matter in exhibit.matters.values()}
                    (needed if readings & wanted or not number else spare).append(exhibit)
                    wanted -= readings
                del spare[self.terms.max_pages :]
        return [*needed, *spare][: self.terms.max_pages]

    def hear(self, kind: str, exhibit: Exhibit, verdicts: dict[str, Verdict]) -> None:
        """Of several pages, the gravest verdict counts."""
        for claim in exhibit.page.claims:
            matter, verdict = exhibit.matters[claim.name], verdicts[claim.name]
            if not matter.repair and (claim.unseen_because or not claim.has_firm_label):
                self._beyond_proof.add(matter.reading)
            earlier = self._heard.get((matter.reading, kind))
            if earlier is None or _GRAVITY.index(verdict.outcome) < _GRAVITY.index(Outcome(earlier.verdict)):
                pictures = list(map(self._keep, verdict.pictures))
                said = replace(self._testimony(matter, kind, verdict), url=exhibit.page.url, pictures=pictures)
                self._heard[matter.reading, kind] = said

    def close(self, *, is_released: bool) -> list[str]:
        """Puts the verdicts into the run's record, and returns the objections to publishing it."""
        if not self._original and self.is_due and not self.is_over:
            raise CatalogCrawlerError("The run was stopped before its witness had looked. Run it again.")
        heard = [*self._heard.values(), *self._from_original()]
        told = {said.reading for said in heard}
        silence = (
            Verdict(Outcome.UNAVAILABLE, _NOT_ASKED) if self._original else Verdict(Outcome.INCONCLUSIVE, _NOT_SHOWN)
        )
        if self._original or self.is_due:
            kind = self.terms.witnesses[0].kind
            heard += [self._testimony(m, kind, silence) for m in self._pressing if m.reading not in told]
        confirmed = {said.basis for said in heard if said.verdict == Outcome.CONFIRMED and not self._original}
        settled = confirmed | {said.basis for said in heard if said.verdict == Outcome.WRONG and not said.released_in}
        # An earlier run's verdict that nothing here has answered is this run's too.
        standing = {doubt.basis: doubt for doubt in self._doubts.values() if doubt.basis not in settled}
        heard = [self._overruled(said, is_released) for said in (*heard, *standing.values())]
        heard.sort(key=lambda said: _GRAVITY.index(Outcome(said.verdict)))
        self._record.witness = list(map(asdict, heard)) or None
        objections = [self._objection(said) for said in heard if self._holds(said)]
        if not objections and (unsure := [said for said in heard if said.verdict == Outcome.UNAVAILABLE]):
            logger.warning("%s: the witness is unavailable. %s", self._record.source, unsure[0].reason)
        return objections

    @cached_property
    def _matters(self) -> list[Matter]:
        return [matter for claimant in self._claimants for matter in claimant.matters()]

    @cached_property
    def _doubts(self) -> dict[str, Testimony]:
        """By reading. The last word on the field counts, and so does that on a repair that has come back."""
        doubts = {}
        for matter in self._matters:
            for digest in (matter.basis, matter.reading):
                if not self._said(digest, lambda said, _: said.verdict == Outcome.WRONG, Outcome.WRONG):
                    continue
                last = self._said(digest, _is_last_word)
                if wrong := [said for said in last if said.verdict == Outcome.WRONG and not said.released_in]:
                    doubts[matter.reading] = wrong[0]
        return doubts

    @cached_property
    def _pressing(self) -> list[Matter]:
        """Fields in doubt, and repairs that neither a witness nor a person has seen in a published run."""
        return [
            matter
            for matter in self._matters
            if matter.reading in self._doubts
            or (matter.repair and matter.repair.state != "accepted" and not self._said(matter.reading, _was_seen))
        ]

    def _from_original(self) -> list[Testimony]:
        """These are the same bytes, so what was seen in them holds. A wrong field stays so under another repair."""
        stored = (self._original and self._original.witness) or ()
        readings, bases = {m.reading for m in self._matters}, {m.basis for m in self._matters}
        return [
            said
            for said in (Testimony(**each) for each in stored)
            if said.reading in readings or (said.verdict == Outcome.WRONG and said.basis in bases)
        ]

    def _overruled(self, said: Testimony, is_released: bool) -> Testimony:
        """A person who released a run over this very verdict is not asked again."""
        if said.released_in or said.verdict == Outcome.CONFIRMED:
            return said
        if is_released:
            return replace(said, released_in=self._record.run_id)

        def is_alike(other: Testimony, _: State) -> bool:
            return other.released_in == other.run_id and (other.verdict, other.fault) == (said.verdict, said.fault)

        earlier = [] if said.verdict == Outcome.UNAVAILABLE else self._said(said.reading, is_alike, '"released_in": "')
        return replace(said, released_in=earlier[0].released_in) if earlier else said

    def _holds(self, said: Testimony) -> bool:
        if said.released_in:
            return False
        if said.verdict in (Outcome.WRONG, Outcome.CONFIRMED):
            return said.verdict == Outcome.WRONG
        if self._original and self._original.state == State.PUBLISHED and said.run_id != self._record.run_id:
            # These bytes were published with that verdict before.
            return False
        if said.verdict == Outcome.UNAVAILABLE:
            return self.terms.holds_unavailable
        return self.terms.holds_inconclusive and said.reading not in self._beyond_proof

    def _objection(self, said: Testimony) -> str:
        if said.verdict == Outcome.UNAVAILABLE:
            return f"The witness is unavailable, and witness.on_unavailable is hold. {said.reason}"
        name = said.field if said.artifact == MAIN else f"{said.field} of {said.artifact}"
        place = f" in {said.url}" if said.url else ""
        zones = self._workspace.zones
        picture = f" See {zones.address_of(zones.root / said.pictures[0])} for a picture." if said.pictures else ""
        finding = f"The witness contradicts {name}{place}"
        if said.verdict == Outcome.INCONCLUSIVE:
            finding = f"The witness cannot confirm {name}{place}, and witness.on_inconclusive is hold"
        elif said.run_id != self._record.run_id:
            finding = f"In run {said.run_id} the witness contradicted {name}, which it has not confirmed since"
        return f"{finding}: {said.reason}{picture}"

    def _testimony(self, matter: Matter, kind: str, verdict: Verdict) -> Testimony:
        about = matter.artifact, matter.field, matter.basis, matter.reading, kind
        return Testimony(*about, verdict.outcome.value, verdict.reason, self._record.run_id, fault=verdict.fault)

    def _keep(self, picture: bytes) -> str:
        if picture not in self._pictures:
            path = self._workspace.folders(self._record).raw.path / "witness" / f"{len(self._pictures) + 1}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(picture)
            self._pictures[picture] = str(path.relative_to(self._workspace.zones.root))
        return self._pictures[picture]

    def _said(self, digest: str, counts: Counts, word: str = "") -> list[Testimony]:
        return last_said(self._workspace.ledger.database, self._record.source, digest, counts, word)


def _is_last_word(said: Testimony, _: State) -> bool:
    return said.verdict in (Outcome.WRONG, Outcome.CONFIRMED)


def _was_seen(said: Testimony, state: State) -> bool:
    is_published = state in VISIBLE
    return is_published and said.verdict != Outcome.UNAVAILABLE and said.url is not None

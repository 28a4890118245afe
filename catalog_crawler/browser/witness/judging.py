"""Compares what is seen on a page with what a run claims. It says "wrong" only where it can tell what is there."""

from collections import Counter
from dataclasses import dataclass

from catalog_crawler.browser.witness.claims import Claim, Outcome, PageClaims, Verdict
from catalog_crawler.browser.witness.seen import Label, Row, Seen, Sighting
from catalog_crawler.healing.values import agree, essence, family_of
from catalog_crawler.healing.wording import holds_words, is_near, is_same, units_of, words_of
from catalog_crawler.reading.containers.html_labels import undated
from catalog_crawler.spec.errors import quoted


@dataclass(frozen=True)
class Finding:
    """Of one value. `what` follows the value in a sentence."""

    outcome: Outcome
    what: str
    sighting: Sighting | None = None
    fault: str = ""
    # What a person sees in its place.
    rival: Sighting | None = None
    is_plain: bool = False


class FieldJudge:
    def __init__(self, page: PageClaims, seen: Seen, number: int, missing_style: str | None) -> None:
        self._page, self._seen, self._number, self._missing_style = page, seen, number, missing_style
        self._claim: Claim = page.claims[number]
        self._others = [label for c in page.claims if c is not self._claim and c.has_firm_label for label in c.labels]
        self._values = {value for claim in page.claims for value in claim.values}
        self._all = [row.sightings[number] for row in seen.rows]
        # In a list, words that stand by the value in every row are its label, however they are marked up.
        counts = Counter(text for row in self._all for text in {b.texts[0] for s in row for b in s.labels[:1]})
        filled = sum(map(bool, self._all))
        self._constant = {text for text, n in counts.items() if n >= max(2, 0.8 * filled)} - self._values
        self.findings = {
            index: self._allowing_for_styles(self._judge(value, row), row)
            for index, (value, row) in enumerate(zip(self._claim.values, seen.rows, strict=True))
            if value
        }

    @property
    def decisive(self) -> tuple[int, Finding]:
        wrong, unsure, confirmed = (
            [item for item in self.findings.items() if item[1].outcome == outcome]
            for outcome in (Outcome.WRONG, Outcome.INCONCLUSIVE, Outcome.CONFIRMED)
        )
        # A few values that cannot be placed take nothing from the rest, unless they may be hidden.
        is_doubtful = 4 * len(unsure) > len(confirmed) or any(finding.fault for _, finding in unsure)
        return (wrong or (unsure if is_doubtful else confirmed))[0]

    def verdict(self) -> Verdict:
        index, finding = self.decisive
        alike = sum(other.outcome == finding.outcome for other in self.findings.values())
        row = f" in row {self._page.rows[index]}" if self._page.rows else ""
        reason = f"{quoted(self._claim.values[index] or '')}{row} {finding.what}."
        if finding.rival and self._claim.labels:
            reason += f" For {quoted(self._claim.labels[0])} a person sees {quoted(finding.rival.text)}."
        reason += f" That goes for {alike} of {len(self.findings)} rows seen." if len(self.findings) > 1 else ""
        return Verdict(finding.outcome, reason, finding.fault if finding.outcome == Outcome.WRONG else "")

    def _judge(self, value: str, row: Row) -> Finding:
        sightings = row.sightings[self._number]
        visible = [s for s in sightings if s.in_row and not s.fault and not s.rest]
        for sighting in visible:
            if label := self._believed(sighting) or self._inside(value):
                return self._in_its_list(sighting, f"is visible {label.side} {quoted(label.texts[0])}")
        rivals = self._rivals(row)
        if twin := next((s for s in rivals if agree(s.text + s.rest, value)), None):
            return self._in_its_list(twin, f"is shown as {quoted(twin.text)}")
        if self._claim.unseen_because:
            return Finding(Outcome.INCONCLUSIVE, f"{self._claim.unseen_because}, and is not seen under its label")
        if not sightings:
            return Finding(Outcome.INCONCLUSIVE, "is not in the text of the page as the browser shows it")
        rival = next((s for s in rivals if family_of(s.text) == family_of(value)), next(iter(rivals), None))
        # A hidden 0 is not made visible by "0 comments".
        unseen = [s for s in sightings if s.in_row and (s.fault or s.rest)]
        visible = [s for s in visible if s.is_whole or not any(other.is_whole for other in unseen)]
        if visible:
            return self._mislabelled(visible, rival)
        if unseen:
            return self._unseen(unseen[0], rival)
        if rival or all(s.in_other_row for s in sightings):
            return Finding(Outcome.WRONG, "is not in that row", sightings[0], "row", rival)
        return Finding(Outcome.INCONCLUSIVE, "stands outside the row", sightings[0])

    def _unseen(self, sighting: Sighting, rival: Sighting | None) -> Finding:
        if (fault := sighting.fault) is None:
            what = f"is only part of {quoted(sighting.text + sighting.rest)}"
            return Finding(Outcome.WRONG, what, sighting, "part")
        # Where none of the claimed rows is shown, another list under the same label is what a person reads.
        if rival is None and all(s.fault for row in self._seen.rows for found in row.sightings for s in found):
            rival = next(filter(self._believed, self._seen.elsewhere), None)
        if fault.is_unsure or (fault.is_in_panel and self._seen.has_scripts and rival is None):
            what = f"is {fault.why}, in a part of the page that a script or a click may show"
            return Finding(Outcome.INCONCLUSIVE, what, sighting, "hidden")
        return Finding(Outcome.WRONG, f"is {fault.why}", sighting, "hidden", rival, fault.is_plain)

    def _mislabelled(self, visible: list[Sighting], rival: Sighting | None) -> Finding:
        claim = self._claim
        labelled = [(s, label) for s in visible for label in s.labels[:1] if s.is_whole]
        foreign = [(s, label) for s, label in labelled if self._is_foreign(label)]
        firm = [(s, label) for s, label in labelled if label.is_firm or label.texts[0] in self._constant]
        sighting, label = next(iter(foreign or firm or (labelled if rival else ())), (visible[0], None))
        where = f"stands {label.side} {quoted(label.texts[0])}" if label else "has no label"
        is_plain = bool(label and label.is_plain)
        # A title recurs all over its page, and one of those places may have any label.
        is_everywhere = len(foreign) == sum(s.is_whole for s in visible) > 0 or len(foreign or firm) == len(visible)
        if not (claim.labels and claim.has_firm_label):
            if foreign and is_everywhere:
                return Finding(Outcome.WRONG, f"{where}, another field's label", sighting, "label", None, is_plain)
            # A page has many headings, but one main one.
            titles = [s for s in visible if s.is_whole and s.title and (claim.title != "h1" or s.title == "h1")]
            if claim.title and titles:
                return self._in_its_list(titles[0], "is visible as a title")
            return Finding(Outcome.INCONCLUSIVE, "is visible, but no label says what it is", sighting)
        what = f"{where}, where {quoted(claim.labels[0])} is expected"
        for place, words in () if rival else labelled:
            if self._is_reworded(words) and not self._is_foreign(words):
                return self._in_its_list(place, f"is visible {words.side} {quoted(words.texts[0])}")
        may_be_reworded = claim.may_be_reworded or (label and self._is_near(label))
        is_displaced = rival and (foreign or firm or not claim.may_be_reworded)
        if is_displaced or (is_everywhere and (foreign or not may_be_reworded)):
            return Finding(Outcome.WRONG, what, sighting, "label", rival, is_plain)
        return Finding(Outcome.INCONCLUSIVE, f"is visible, but {what}", sighting)

    def _in_its_list(self, sighting: Sighting, what: str) -> Finding:
        """Last week's table has the same headers as this week's."""
        believed = self._page.headings
        if sighting.heading and believed and undated(sighting.heading) not in believed:
            for other in self._seen.elsewhere:
                if undated(other.heading) in believed and self._believed(other):
                    what = f"is in the list under {quoted(sighting.heading)}, not that under {quoted(other.heading)}"
                    return Finding(Outcome.WRONG, what, sighting, "list", other)
        return Finding(Outcome.CONFIRMED, what, sighting)

    def _allowing_for_styles(self, finding: Finding, row: Row) -> Finding:
        """A missing sheet may move or show anything, and may hide one of two values under the same label."""
        if self._missing_style is None or finding.outcome == Outcome.INCONCLUSIVE or finding.is_plain:
            return finding
        if finding.outcome == Outcome.CONFIRMED and finding.sighting:
            own = essence(finding.sighting.text)
            if all(essence(s.text) in own or own in essence(s.text) for s in self._rivals(row)):
                return finding
        what = f"{finding.what}, but {self._missing_style}, and that may matter"
        return Finding(Outcome.INCONCLUSIVE, what, finding.sighting, finding.fault)

    def _rivals(self, row: Row) -> list[Sighting]:
        """What is visible under the believed label."""
        if not self._claim.has_firm_label:
            return []
        near = row.neighbours if self._page.rows else self._seen.elsewhere
        known = (*self._claim.labels, *self._others)
        return [s for s in near if self._believed(s) and not any(is_same(s.text, label) for label in known)]

    def _believed(self, sighting: Sighting) -> Label | None:
        for label in sighting.labels:
            for text in label.texts:
                if any(_reads_as(text, believed) for believed in self._claim.labels):
                    return label.model_copy(update={"texts": [text]})
        return None

    def _inside(self, value: str) -> Label | None:
        """As in "Serves 4"."""
        text = next((label for label in self._claim.labels if value.casefold().startswith(label.casefold())), None)
        return Label(texts=[text], side="with") if text and len(value) > len(text) else None

    def _is_foreign(self, label: Label) -> bool:
        """Another field's label, or its short form: "Prep" where the field is "Cook time"."""
        text = label.texts[0]
        is_short = (
            label.is_firm and not self._is_near(label) and any(holds_words(other, text) for other in self._others)
        )
        return is_short or any(_reads_as(text, other) for other in self._others)

    def _is_near(self, label: Label) -> bool:
        names = (*self._claim.labels, self._claim.name)
        same_unit = [
            text for text in label.texts if not any(_units_differ(text, old) for old in self._claim.labels[:1])
        ]
        return any(is_near(text, name) for text in same_unit for name in names)

    def _is_reworded(self, label: Label) -> bool:
        """It says nothing that the old label and the field's name do not: "Prep time", but not "Old price"."""
        known = " ".join([*self._claim.labels, self._claim.name])
        return self._is_near(label) and holds_words(known, label.texts[0])


def stems_of(claim: Claim) -> list[str]:
    """Enough of each label for the script to know where to look."""
    return [max(sorted(words_of(label)), key=len, default=label) for label in claim.labels]


def _reads_as(text: str, label: str) -> bool:
    return is_same(text, label) and not _units_differ(text, label)


def _units_differ(one: str, other: str) -> bool:
    return bool(units_of(one) and units_of(other)) and units_of(one) != units_of(other)

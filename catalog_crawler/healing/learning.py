"""Builds the baseline that a run leaves. How a field looked when it was first approved is never overwritten."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from catalog_crawler.healing.baseline import KNOWN_ROWS, Appearance, Baseline, BlockLook, Firmness, Look
from catalog_crawler.healing.field_gate import ROWS, Verdict
from catalog_crawler.healing.recipe import field_bases, rows_basis
from catalog_crawler.healing.wording import is_same
from catalog_crawler.reading.body import Body
from catalog_crawler.reading.plan import Plan

_MOST_WORDINGS = 20


class Learner:
    def __init__(self, plan: Plan, baseline: Baseline | None) -> None:
        self.was = _still_true(baseline, plan)
        self._known: dict[str, list[str | None]] = {}
        self._rows = 0
        self._bodies: set[object] = set()
        # What this run is the first to see is provisional: later pages show which parts of it vary.
        self._first_seen: dict[str, Look] = {}
        self._first_block: BlockLook | None = None
        self._labels: dict[str, set[str]] = {}
        self._as_released = Appearance()
        self._released: list[Appearance] = []

    def always_had(self, names: Iterable[str]) -> bool:
        return all(self.was.known.get(name) and all(self.was.known[name]) for name in names)

    def observe(self, body: Body, appearance: Appearance, verdict: Verdict, blanked: set[str]) -> None:
        # Paging and flows look at a page before its turn to be read, each time in a new copy if a hook rewrites it.
        if self._rows < KNOWN_ROWS and (key := (body.url, body.path.name, body.member)) not in self._bodies:
            self._bodies.add(key)
            self._keep_rows(verdict, blanked)
        if ROWS in verdict.faults or any(name not in blanked for name in verdict.faults):
            self._keep_for_release(appearance, verdict, blanked)
        for name, seen in verdict.sightings.items():
            if seen.look.label and len(labels := self._labels.setdefault(name, set())) < _MOST_WORDINGS:
                labels.add(seen.look.label)
            if seen.example and name not in verdict.faults and appearance is self.was.appearance:
                self._meet(name, seen.look, has_mixed_labels=bool(seen.other_label))
            if name in verdict.reworded:
                appearance.looks[name].aliases.append(verdict.reworded[name])
        if verdict.block and ROWS not in verdict.faults:
            self._meet_block(appearance, verdict.block, has_known_rows=verdict.has_known_rows)

    def baseline(self, paging: dict[str, Any], *, released: bool) -> Baseline:
        appearance = self.was.appearance
        appearance.looks |= self._first_seen
        appearance.block = self._first_block or appearance.block
        for name, look in self._as_released.looks.items():
            # A release vouches for every page, and they may word a label in several ways.
            look.aliases = sorted({*look.aliases, *self._labels.get(name, ())} - {look.label})
        for target in (appearance, *self._released) if released else ():
            target.looks |= {name: deepcopy(look) for name, look in self._as_released.looks.items()}
            target.block = self._as_released.block or target.block
        known = self._known if self._rows else self.was.known
        return Baseline(self.was.rows_basis, self.was.field_bases, appearance, known, paging)

    def _keep_rows(self, verdict: Verdict, blanked: set[str]) -> None:
        values = {name: seen.values for name, seen in verdict.sightings.items()} or verdict.values
        values = {name: column for name, column in values.items() if name not in blanked and any(column)}
        rows = [row for row in zip(*values.values(), strict=False) if any(row)][: KNOWN_ROWS - self._rows]
        for name, column in zip(values, zip(*rows, strict=True), strict=False):
            self._known.setdefault(name, [None] * self._rows).extend(text and text[:200] for text in column)
        self._rows += len(rows)
        for kept in self._known.values():
            kept += [None] * (self._rows - len(kept))

    def _meet(self, name: str, look: Look, *, has_mixed_labels: bool) -> None:
        looks = self.was.appearance.looks
        if (first := self._first_seen.get(name)) is None and name not in looks:
            first = self._first_seen[name] = look
            # Later pages of this very run are held to a label that is beyond doubt.
            if look.firmness == Firmness.CERTAIN and not has_mixed_labels:
                looks[name] = deepcopy(look)
                looks[name].structured, looks[name].units, looks[name].suffix = [], [], ""
        if first is None:
            return
        if has_mixed_labels or (
            first.label != look.label and not is_same(first.label, look.label) and name not in looks
        ):
            first.label, first.firmness = "", Firmness.WEAK
        first.heading = first.heading if first.heading == look.heading else ""
        first.structured = [key for key in first.structured if key in look.structured]
        first.units = first.units if first.units == look.units else []
        first.suffix = first.suffix if first.suffix == look.suffix else ""
        first.currencies = sorted({*first.currencies, *look.currencies})
        first.matches, first.twins = max(first.matches, look.matches), max(first.twins, look.twins)
        for flag in ("is_cut", "is_unseen", "has_stand_ins", "is_teaser", "is_aside"):
            setattr(first, flag, getattr(first, flag) or getattr(look, flag))

    def _meet_block(self, appearance: Appearance, block: BlockLook, *, has_known_rows: bool) -> None:
        if (first := appearance.block) is None:
            first = self._first_block = self._first_block or block
            first.lists, first.rows = max(first.lists, block.lists), max(first.rows, block.rows)
            first.strays = sorted({*first.strays, *block.strays})
            first.passed_over = sorted({*first.passed_over, *block.passed_over})
        elif not has_known_rows:
            return
        if first.headings is not None and block.headings:
            headings = list(dict.fromkeys([*first.headings, *block.headings]))
            # Known rows under a new heading prove a rewording, which takes the old one's place.
            first.headings = (
                block.headings
                if first is appearance.block and len(headings) == 2 and len(first.headings) == 1
                else headings
            )
            first.headings = first.headings if len(first.headings) <= _MOST_WORDINGS else None

    def _keep_for_release(self, appearance: Appearance, verdict: Verdict, blanked: set[str]) -> None:
        for name, seen in verdict.sightings.items():
            if seen.example and name not in blanked:
                self._as_released.looks.setdefault(name, seen.look)
        self._as_released.block = self._as_released.block or verdict.block
        self._released += [appearance] if appearance is not self.was.appearance else []


def _still_true(baseline: Baseline | None, plan: Plan) -> Baseline:
    """A new version keeps the memory of each field that it reads as the old one did."""
    fresh = Baseline(rows_basis(plan.source), field_bases(plan))
    if baseline is None or baseline.rows_basis != fresh.rows_basis:
        return fresh
    same = {name for name, basis in fresh.field_bases.items() if baseline.field_bases.get(name) == basis}
    looks = {name: look for name, look in baseline.appearance.looks.items() if name in same}
    fresh.appearance, fresh.paging = Appearance(looks, baseline.appearance.block), baseline.paging
    fresh.known = {name: values for name, values in baseline.known.items() if name in same}
    return fresh

"""The rungs that make a new repair: declared fallbacks, then relocation, then a model's pick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from catalog_crawler.checking.cleaning import clean
from catalog_crawler.checking.scalars import ScalarReader, Surroundings
from catalog_crawler.healing.assignment import Assignment, Wanted
from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.healing.drafting import Draft
from catalog_crawler.healing.embedded import json_prospects
from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.fallbacks import from_fallbacks
from catalog_crawler.healing.field_gate import ROWS, Verdict
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.moved_table import find_moved_table
from catalog_crawler.healing.page_gate import PageVerdict
from catalog_crawler.healing.recipe import Repair
from catalog_crawler.healing.relocation import Search
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.healing.suggestions import model_picks
from catalog_crawler.healing.table_gate import TableVerdict, table_prospect
from catalog_crawler.healing.wording import is_near
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.containers.json_document import JsonReader
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import unnamed
from catalog_crawler.spec.containers import Html, Json
from catalog_crawler.spec.errors import Held, quoted
from catalog_crawler.spec.extract import Ai, members_of

_VALUES_TRIED = 50

Sound = Mapping[str, Sighting]


@dataclass
class Mended:
    proven: Repair | None = None
    # With a model's picks that the evidence does not prove. It waits for a person.
    suggested: Repair | None = None
    notes: list[str] = field(default_factory=list)
    # Per field that was not found: what came closest, and why it was not taken.
    nearest: dict[str, str] = field(default_factory=dict)


class Mender:
    def __init__(self, plan: Plan, was: Appearance, known: KnownRows, door: Door) -> None:
        self._plan, self._was, self._known, self._door = plan, was, known, door

    def mend(self, subject: Subject, option: Option, verdict: Verdict) -> Mended:
        """Starts from the recipe that did best, and keeps what is sound in it."""
        plan, has_rows = self._plan, ROWS not in verdict.faults
        if subject.page is None and isinstance(plan.container, Html) and not has_rows:
            return Mended(find_moved_table(plan, subject, self._was, self._known))
        search = Search(self._wanted(), self._was, self._known, is_redesign=not verdict.sightings)
        sound = {name: seen for name, seen in verdict.sightings.items() if has_rows and name not in verdict.faults}
        written, picks = from_fallbacks(plan, subject, option, verdict, search)
        kept = {name: seen for name, seen in sound.items() if seen.example}
        kept |= {name: pick.seen for name, pick in picks.items()}
        result = self._relocate(subject, verdict, search, kept) if search.wanted.keys() - kept.keys() else None
        # A doubtful field that is found nowhere else stays where it is, so that a person can still vouch for it.
        staying = {name for name, seen in verdict.sightings.items() if has_rows and (name in sound or seen.example)}
        draft = Draft(plan, self._was, self._known, subject, option, staying, written)
        if result is None:
            return Mended(draft.repair(picks))
        if subject.page and kept and not picks and not result.picks and not result.prospect.is_list:
            # A title may stay in the markup while the record moves into a script.
            whole = search.anywhere(subject.page, is_list=False)
            if whole and whole.prospect.is_embedded and whole.picks.keys() > kept.keys():
                result, kept = whole, {}
        draft.prospect, draft.moves = result.prospect, not kept and bool(result.picks)
        picks |= result.picks
        mended = Mended(draft.repair(picks), nearest=_nearest(result, search))
        if (kept or result.picks or not result.prospect.is_list) and self._door.serves("healing"):
            agreed, unproven = model_picks(self._door, result, search, kept, mended.notes)
            mended.proven = draft.repair(picks | agreed) if agreed else mended.proven
            mended.suggested = draft.repair(picks | agreed | unproven) if unproven else None
        return mended

    def _wanted(self) -> dict[str, Wanted]:
        return {
            name: Wanted(look, getattr(self._plan.extracts[name], "attr", None), partial(self._can_read, name))
            for name, look in self._was.looks.items()
            if name not in self._plan.lists and not members_of(self._plan.extracts.get(name))
        }

    def _relocate(self, subject: Subject, verdict: Verdict, search: Search, kept: Sound) -> Assignment | None:
        container, page = self._plan.container, subject.page
        if page and not kept:
            is_list = getattr(container, "rows", None) is not None
            return None if verdict.is_beyond_repair else search.anywhere(page, is_list=is_list)
        if page and isinstance(verdict, PageVerdict):
            rows = [row for row in verdict.rows if row is page.root or not page.headers.is_header(row)]
            return search.assign(search.in_rows(page, rows), kept, page)
        table = verdict.first if isinstance(verdict, TableVerdict) and ROWS not in verdict.faults else None
        if isinstance(container, Json) and (table is None or unnamed(0) not in table.columns):
            return self._relocate_json(subject, container, search, kept)
        return None if page or table is None else search.assign(table_prospect(table), kept)

    def _relocate_json(self, subject: Subject, container: Json, search: Search, kept: Sound) -> Assignment | None:
        try:
            document = JsonReader(self._plan, container).document(subject.body)
        except Held:
            return None
        prospects = json_prospects(document, {}, is_list=container.rows is not None or isinstance(document, list))
        if not kept:
            return search.choose([search.assign(prospect, {}) for prospect in prospects])
        for prospect in prospects:
            # The records are those that have the sound fields among their own columns.
            by_values = {tuple(seen.values[:_VALUES_TRIED]): seen for seen in prospect.candidates}
            own = {name: by_values.get(tuple(seen.values[:_VALUES_TRIED]), seen) for name, seen in kept.items()}
            if any(own[name] is not kept[name] for name in kept):
                return search.assign(prospect, own)
        return None

    def _can_read(self, name: str, seen: Sighting) -> bool:
        spec = next((spec for spec in self._plan.source.fields if spec.name == name), None)
        if spec is None or spec.data_type.is_nested or isinstance(spec.extract, Ai):
            return True
        text = pl.Series([value for value in seen.values if value][:_VALUES_TRIED], dtype=pl.String)
        cleaned = clean(text, spec)
        on_its_own = dict.fromkeys(("clock", "hour_ending", "interval", "second_hour_when")) | {"tz": "UTC"}
        reader = ScalarReader(spec.model_copy(update=on_its_own), self._plan.source)
        try:
            parsed = reader.read(cleaned.values, Surroundings(pl.Series(["http://page/"] * len(text)), None, False))
        except Held:
            # The spelling has two readings; the checker will say so, with the setting that decides.
            return True
        return all(where.sum() <= len(text) / 2 for where, _ in cleaned.faults + parsed.faults)


def _nearest(result: Assignment, search: Search) -> dict[str, str]:
    found = {}
    for name, ranked in result.ranked.items():
        label = search.wanted[name].look.label or name
        pick = next((pick for pick in ranked if pick.evidence.proofs or is_near(pick.seen.look.label, label)), None)
        if pick and name not in result.picks:
            place = f" under {quoted(pick.seen.look.label)}" if pick.seen.look.label else ""
            objection = pick.evidence.veto or "too little shows that it is this field"
            found[name] = f"The nearest is {quoted(pick.seen.example)}{place}, but {objection}."
    return found

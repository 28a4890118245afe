"""The rungs that make a new repair: declared fallbacks, then relocation, then a model's pick."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from catalog_crawler.checking.cleaning import clean
from catalog_crawler.checking.scalars import ScalarReader, Surroundings
from catalog_crawler.healing.assignment import Assignment, Pick, Wanted
from catalog_crawler.healing.baseline import Appearance, Look
from catalog_crawler.healing.embedded import json_prospects
from catalog_crawler.healing.evidence import Evidence, Sighting
from catalog_crawler.healing.fallbacks import from_fallbacks
from catalog_crawler.healing.field_gate import ROWS, Verdict
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.page_gate import PageVerdict
from catalog_crawler.healing.prospects import Written
from catalog_crawler.healing.recipe import Recipe, Repair
from catalog_crawler.healing.relocation import Search
from catalog_crawler.healing.subject import Option, Subject
from catalog_crawler.healing.suggestions import model_picks
from catalog_crawler.healing.table_gate import TableVerdict, table_prospect
from catalog_crawler.llm.door import Door
from catalog_crawler.reading.containers.json_document import JsonReader
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.containers import Html, Json
from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.extract import Ai

_VALUES_TRIED = 50


@dataclass
class Mended:
    proven: Repair | None = None
    # With a model's picks that the evidence does not prove. It waits for a person.
    suggested: Repair | None = None
    notes: list[str] = field(default_factory=list)


class Mender:
    def __init__(self, plan: Plan, was: Appearance, known: KnownRows, door: Door) -> None:
        self._plan, self._was, self._known, self._door = plan, was, known, door

    def mend(self, subject: Subject, option: Option, verdict: Verdict) -> Mended:
        """Starts from the recipe that did best, and keeps what is sound in it."""
        extracts = self._plan.extracts
        wanted = {
            name: Wanted(look, getattr(extracts[name], "attr", None), partial(self._can_read, name))
            for name, look in self._was.looks.items()
            if name not in self._plan.lists
        }
        search = Search(wanted, self._was, self._known, is_redesign=not verdict.sightings)
        sound = (
            {} if ROWS in verdict.faults else {n: s for n, s in verdict.sightings.items() if n not in verdict.faults}
        )
        written, fallen_back = from_fallbacks(self._plan, subject, option, verdict, search)
        kept = {name: seen for name, seen in sound.items() if seen.example} | {
            n: p.seen for n, p in fallen_back.items()
        }
        result = self._relocate(subject, verdict, search, kept) if wanted.keys() - kept.keys() else None
        stays = result is None or bool(kept) or not result.picks
        base = option.recipe if stays else Recipe()
        base = Recipe(base.container, {n: e for n, e in base.extracts.items() if n in sound} | written)
        picks = fallen_back | (result.picks if result else {})
        found = set(kept if stays else ()) | set(sound if stays else ())
        mended = Mended()
        if picks:
            mended.proven = self._repair(subject, option, base, found, picks, result, moves=not stays)
        if result and (kept or result.picks or not result.prospect.is_list) and self._door.serves("healing"):
            agreed, unproven = model_picks(self._door, result, search, kept, mended.notes)
            if agreed:
                mended.proven = self._repair(subject, option, base, found, picks | agreed, result, moves=not stays)
            if unproven:
                all_picks = picks | agreed | unproven
                mended.suggested = self._repair(subject, option, base, found, all_picks, result, moves=not stays)
        return mended

    def _relocate(
        self, subject: Subject, verdict: Verdict, search: Search, kept: Mapping[str, Sighting]
    ) -> Assignment | None:
        container, page = self._plan.container, subject.page
        if page is not None:
            assert isinstance(container, Html)
            if not kept:
                return None if verdict.is_beyond_repair else search.anywhere(page, is_list=container.rows is not None)
            if not isinstance(verdict, PageVerdict):
                return None
            rows = [row for row in verdict.rows if row is page.root or not page.headers.is_header(row)]
            return search.assign(search.in_rows(page, rows), kept, page)
        assert isinstance(verdict, TableVerdict)
        if verdict.first is not None and ROWS not in verdict.faults:
            is_json = isinstance(container, Json) and not any(
                key.startswith("column_") for key in verdict.first.columns
            )
            if not is_json:
                return search.assign(table_prospect(verdict.first), kept)
        if isinstance(container, Json):
            return self._relocate_json(subject, container, search, kept)
        return None

    def _relocate_json(
        self, subject: Subject, container: Json, search: Search, kept: Mapping[str, Sighting]
    ) -> Assignment | None:
        try:
            document = JsonReader(self._plan, container).document(subject.body)
        except Held:
            return None
        is_list = container.rows is not None or isinstance(document, list)
        prospects = list(json_prospects(document, {}, is_list=is_list))
        if not kept:
            return search.choose([search.assign(prospect, {}) for prospect in prospects])
        example = next(iter(kept.values())).values[:_VALUES_TRIED]
        for prospect in prospects:
            if any(seen.values[:_VALUES_TRIED] == example for seen in prospect.candidates):
                # The sound fields are the prospect's own columns, whatever they are called here.
                own = {
                    n: next((c for c in prospect.candidates if c.values[:900] == s.values[:900]), s)
                    for n, s in kept.items()
                }
                return search.assign(prospect, own)
        return None

    def _repair(
        self,
        subject: Subject,
        option: Option,
        base: Recipe,
        found: set[str],
        picks: Mapping[str, Pick],
        result: Assignment | None,
        *,
        moves: bool,
    ) -> Repair | None:
        """Writes the picks as a recipe, and holds that to the gate as any later page will."""
        located = {
            n: e
            for n, p in picks.items()
            if result and n not in base.extracts
            for e in islice(result.prospect.extracts_for(p.seen), 1)
        }
        picks = {name: pick for name, pick in picks.items() if name in located or name in base.extracts}
        containers: Iterator[Written] = result.prospect.containers() if result and moves else iter([base.container])
        for container in islice(containers, 6) if picks else ():
            guarded = self._was.looks.keys() | ({*self._plan.located} if container.get("kind") else set())
            lost = tuple(sorted(guarded - found - picks.keys()))
            # A selector that is no longer looked for must still suit the container.
            idle = {name: {"strategy": "column", "column": name} for name in lost if container.get("kind")}
            repair = Repair(
                Recipe(container, idle | base.extracts | located, lost), Appearance(), {}, "", subject.body.url
            )
            verdict = Option(self._plan, Appearance(), repair).judge(subject, self._known)
            if all(self._bears_out(name, pick, verdict) for name, pick in picks.items()):
                looks = {name: option.appearance.looks[name] for name in found if name in option.appearance.looks}
                looks |= {name: verdict.sightings[name].look for name in picks}
                repair.appearance = Appearance(looks, verdict.block if moves else option.appearance.block)
                earlier = {
                    n: proof for n, proof in (option.repair.proofs if option.repair else {}).items() if n in found
                }
                repair.proofs = earlier | {name: _proof(pick) for name, pick in picks.items()}
                return repair
        return None

    def _bears_out(self, name: str, pick: Pick, verdict: Verdict) -> bool:
        seen, was = verdict.sightings.get(name), self._was.looks.get(name, Look())
        if seen is None or (seen.look.has_stand_ins and not was.has_stand_ins):
            return False
        # A row that has the field twice over is two rows.
        if len(seen.values) > 1 and seen.look.firmness and seen.look.matches > was.matches and seen.look.namesakes:
            return False
        proven, read = ([value for value in values if value][:800] for values in (pick.seen.values, seen.values))
        return proven == read and len(set(map(len, [*filter(None, verdict.values.values())]))) == 1

    def _can_read(self, name: str, seen: Sighting) -> bool:
        spec = next((spec for spec in self._plan.source.fields if spec.name == name), None)
        if spec is None or spec.data_type.is_nested or isinstance(spec.extract, Ai):
            return True
        text = pl.Series([value for value in seen.values if value][:_VALUES_TRIED], dtype=pl.String)
        cleaned = clean(text, spec)
        plain = {"clock": None, "hour_ending": None, "interval": None, "second_hour_when": None, "tz": "UTC"}
        reader = ScalarReader(spec.model_copy(update=plain), self._plan.source)
        try:
            parsed = reader.read(cleaned.values, Surroundings(pl.Series(["http://page/"] * len(text)), None, False))
        except Held:
            # The spelling has two readings; the checker will say so, with the setting that decides.
            return True
        return sum(int(where.sum()) for where, _ in (cleaned.faults + parsed.faults)[:1]) <= len(text) / 2


def _proof(pick: Pick) -> dict[str, Any]:
    evidence: Evidence = pick.evidence
    return {"rung": pick.rung, "confidence": evidence.confidence, "evidence": list(evidence.proofs)}

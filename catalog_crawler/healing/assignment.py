"""Gives each field a column of one prospect, jointly: no two take one place, and each must win by a margin."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.healing.baseline import Look
from catalog_crawler.healing.evidence import PROOF, Evidence, Setting, Sighting, label_relation, weigh
from catalog_crawler.healing.known import cores_of
from catalog_crawler.healing.prospects import Prospect
from catalog_crawler.healing.values import FIGURES, Values, agree, likeness
from catalog_crawler.healing.wording import is_near

MARGIN = 1.0
ONLY_OF_ITS_KIND = "the only column of its kind, before and now"
_ALIKE = 0.65
_LIKENESS_MARGIN = 0.15


@dataclass
class Pick:
    seen: Sighting
    evidence: Evidence
    rung: str = "relocation"


@dataclass(eq=False)
class Assignment:
    prospect: Prospect
    picks: dict[str, Pick] = field(default_factory=dict)
    # Per field, every candidate, best first.
    ranked: dict[str, list[Pick]] = field(default_factory=dict)

    @property
    def solid(self) -> int:
        return sum(ONLY_OF_ITS_KIND not in pick.evidence.proofs for pick in self.picks.values())


@dataclass(frozen=True)
class Wanted:
    look: Look
    attr: str | None
    # Whether the field's own rules can read a column.
    can_read: Callable[[Sighting], bool]


def assign(
    prospect: Prospect, wanted: Mapping[str, Wanted], kept: Mapping[str, Sighting], setting: Setting
) -> Assignment:
    """`kept` are the fields that are sound where they are."""
    result = Assignment(prospect)
    for name, want in wanted.items():
        fitting = (seen for seen in prospect.candidates if prospect.is_embedded or seen.attr == want.attr)
        picks = [Pick(seen, weigh(name, want.look, seen, setting)) for seen in fitting]
        result.ranked[name] = sorted(picks, key=lambda pick: -pick.evidence.score)
    _settle(result, wanted, kept)
    has_footing = bool(kept or result.picks)
    for name in wanted.keys() - result.picks.keys():
        _weigh_against_the_rest(result, name, wanted, kept, setting, has_footing)
    _settle(result, wanted, kept)
    families = {pick.seen.look.family for pick in result.picks.values()}
    in_place = all("the same place" in pick.evidence.proofs for pick in result.picks.values())
    if not has_footing and (len(result.picks) < len(wanted) or len(families) < (2 if in_place else 3)):
        # Kinds alone identify a list only if all of them are there, and enough of them differ.
        result.picks.clear()
    return result


def _settle(result: Assignment, wanted: Mapping[str, Wanted], kept: Mapping[str, Sighting]) -> None:
    proven = [(name, pick) for name, picks in result.ranked.items() for pick in picks if pick.evidence.is_proof]
    proven.sort(key=lambda pair: -pair[1].evidence.score)
    chosen = dict(result.picks)
    for name, pick in proven:
        if name not in chosen and _is_free(name, pick, chosen, wanted, kept) and wanted[name].can_read(pick.seen):
            chosen[name] = pick
    for name, pick in chosen.items():
        others = {other: theirs for other, theirs in chosen.items() if other != name}
        close = [(who, rival) for who, rival in proven if rival.evidence.score > pick.evidence.score - MARGIN]
        has_rival = any(
            who == name and (_competes(rival, pick) or (bool(kept) and _parts_ways(rival.seen, pick.seen)))
            for who, rival in close
            if _is_free(name, rival, others, wanted, kept)
        )
        is_contested = any(who not in chosen and rival.seen is pick.seen for who, rival in close)
        if not has_rival and not is_contested:
            result.picks[name] = pick


def _competes(rival: Pick, pick: Pick) -> bool:
    """Two labels with the same value today are two places all the same, unless one label is the field's."""
    is_unlabelled = all("a label of its own" in each.evidence.proofs for each in (rival, pick))
    has_other_label = is_unlabelled and not is_near(rival.seen.look.label, pick.seen.look.label)
    return not overlap(rival.seen, pick.seen) and (has_other_label or not same_values(rival.seen, pick.seen))


def _parts_ways(one: Sighting, other: Sighting) -> bool:
    """One place in most rows, but another value in some."""
    pairs = [(a, b) for a, b in zip(cores_of(one.values), cores_of(other.values), strict=False) if a and b]
    differing = [(a, b) for a, b in pairs if a not in b and b not in a]
    return 0 < len(differing) < len(pairs) / 2 and one.look.label == other.look.label


def _is_free(
    name: str, pick: Pick, chosen: Mapping[str, Pick], wanted: Mapping[str, Wanted], kept: Mapping[str, Sighting]
) -> bool:
    def shared_before(other: Look) -> bool:
        paths = sorted((wanted[name].look.path, other.path), key=len)
        return bool(paths[0]) and paths[1].startswith(paths[0])

    taken = [(wanted[other].look, theirs.seen) for other, theirs in chosen.items()]
    # A field that is sound kept its label; that its place was once this field's too is then no licence.
    taken += [(Look() if seen.look.firmness else seen.look, seen) for seen in kept.values()]
    return not any(overlap(pick.seen, seen) and not shared_before(look) for look, seen in taken)


def _weigh_against_the_rest(
    result: Assignment,
    name: str,
    wanted: Mapping[str, Wanted],
    kept: Mapping[str, Sighting],
    setting: Setting,
    has_footing: bool,
) -> None:
    """Evidence that only the whole record can give."""
    was = wanted[name].look
    free = [p for p in result.ranked[name] if not p.evidence.veto and _is_free(name, p, result.picks, wanted, kept)]
    if not setting.is_list:
        for pick in free if has_footing else ():
            if "the page's main heading" in pick.evidence.proofs:
                pick.evidence.proofs["the rest of the record"] = 1.0
        return
    known = setting.known.columns.get(name, ())
    fits = sorted(((_fit(was, pick, known), n, pick) for n, pick in enumerate(free) if _varies(pick)), reverse=True)
    if not fits or fits[0][0] < _ALIKE:
        return
    fit, _, best = fits[0]
    rivals = [p for f, _, p in fits[1:] if f > fit - _LIKENESS_MARGIN]
    rivals = [p for p in rivals if not overlap(p.seen, best.seen) and not same_values(p.seen, best.seen)]
    wording = label_relation(name, was, best.seen, setting)
    if wording == "near":
        rivals = [p for p in rivals if label_relation(name, was, p.seen, setting) in ("near", "none")]
    is_in_place = "the same place" in best.evidence.proofs
    # Among twins it takes a like label, or the old place and a spelling that no other has.
    is_told_from_twins = wording == "near" or (is_in_place and fit > 0.99 and not was.firmness)
    if rivals or (was.twins and was.family != "text" and not is_told_from_twins):
        return
    # One figure looks like any other, so it needs its old place, with no label then or now.
    is_bare = not was.firmness and not best.seen.look.firmness
    if was.family in FIGURES and not (is_bare and (was.family == "money" or is_in_place)):
        return
    if was.family == "date" and was.twins:
        return
    best.evidence.proofs[ONLY_OF_ITS_KIND] = PROOF / 2 if wording == "near" else PROOF
    best.evidence.support += MARGIN


def _fit(was: Look, pick: Pick, known: Values) -> float:
    """Titles are told from other text by being headings or links, as they were."""
    tags = was.tag, pick.seen.look.tag
    has_role = all(tag[:1] == "h" for tag in tags) or tags == ("a", "a")
    return likeness(pick.seen.values, known) + 0.2 * (has_role and was.family in ("text", "code"))


def _varies(pick: Pick) -> bool:
    values = pick.seen.values
    return sum(map(bool, values)) >= 0.9 * len(values) and (len(set(values)) > 1 or pick.seen.look.family != "text")


def same_values(one: Sighting, other: Sighting) -> bool:
    if len(one.values) == 1:
        return agree(one.example, other.example)
    return all(a == b or not a or not b for a, b in zip(cores_of(one.values), cores_of(other.values), strict=False))


def overlap(one: Sighting, other: Sighting) -> bool:
    """Whether they are one place, or one lies within the other."""
    if one.attr != other.attr:
        return False
    pair = next(
        ((a, b) for a, b in zip(one.places, other.places, strict=False) if a is not None and b is not None), None
    )
    if pair is None:
        return False
    if not any(hasattr(place, "iterancestors") or hasattr(place, "beside") for place in pair):
        return bool(pair[0] == pair[1])
    chains = [_chain(place) for place in pair]
    return any(chain and chain[0] in others for chain, others in (chains, chains[::-1]))


def _chain(place: Any) -> list[Any]:
    if hasattr(place, "beside"):
        is_inside = place in (place.beside.text or "")
        return [(place.beside, str(place)), *([place.beside] if is_inside else []), *place.beside.iterancestors()]
    return [place, *place.iterancestors()] if hasattr(place, "iterancestors") else []

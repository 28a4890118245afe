"""The model's rung: it points at one of the numbered candidates, and the gate judges that like any other."""

from collections.abc import Mapping

from catalog_crawler.healing.assignment import Assignment, Pick, overlap
from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.relocation import Search
from catalog_crawler.healing.values import Values, are_alike
from catalog_crawler.llm.door import Door, NoAnswer
from catalog_crawler.llm.picking import pick
from catalog_crawler.spec.errors import quoted

_MOST_CANDIDATES = 12


def model_picks(
    door: Door, result: Assignment, search: Search, kept: Mapping[str, Sighting], notes: list[str]
) -> tuple[dict[str, Pick], dict[str, Pick]]:
    """The picks that the evidence proves and ranks first, and those that it merely does not refute."""
    agreed: dict[str, Pick] = {}
    unproven: dict[str, Pick] = {}
    for name, ranked in result.ranked.items():
        want = search.wanted[name]
        taken = [*kept.values(), *(p.seen for picks in (result.picks, agreed, unproven) for p in picks.values())]
        free = [p for p in ranked if not any(overlap(p.seen, seen) for seen in taken)]
        offered = [p for p in free if are_alike(p.seen.look.family, want.look.family)][:_MOST_CANDIDATES]
        if name in result.picks or not offered:
            continue
        about = {"name": name, "label": want.look.label, "examples": _examples(search.known.columns.get(name, ()))}
        try:
            index = pick(
                door, about, [{"label": p.seen.look.label, "examples": _examples(p.seen.values)} for p in offered]
            )
        except NoAnswer as refusal:
            notes.append(f"No model answered for {name}: {refusal.reason}")
            continue
        if index is None:
            continue
        chosen = Pick(offered[index].seen, offered[index].evidence, "model")
        if (chosen.evidence.veto and not chosen.evidence.is_only_relabelled) or not want.can_read(chosen.seen):
            cause = chosen.evidence.veto or "the field's rules cannot read it"
            notes.append(f"A model picked {quoted(chosen.seen.example)} for {name}, which was refused: {cause}.")
        elif chosen.evidence.is_proof and all(
            p.evidence.weight < chosen.evidence.weight for p in offered if p.seen is not chosen.seen
        ):
            agreed[name] = chosen
        else:
            unproven[name] = chosen
    return agreed, unproven


def _examples(values: Values) -> list[str]:
    return [value for value in values if value][:3]

"""The gate for fields that are where their recipe says, in any container."""

from collections.abc import Callable
from dataclasses import dataclass, field

from catalog_crawler.healing.baseline import Appearance, BlockLook, Look
from catalog_crawler.healing.evidence import (
    RESCALED,
    Setting,
    Sighting,
    contradiction,
    flaw_of,
    label_relation,
    unit_dropped,
    weigh,
)
from catalog_crawler.healing.values import FIGURES, Values, are_alike
from catalog_crawler.spec.errors import quoted

# Stands for the rows among the names of fields, which start with a letter.
ROWS = "(rows)"
NOT_FOUND = "the selector finds nothing"
# Starts a doubt that known values cannot lift, since they vouch only for the rows that are known.
SOME_ROWS = "some rows"

# Evidence that a notice page can have too.
TRUSTED_ON_ITS_OWN = {"the page's main heading", "the same place", "its name in the markup"}

_SHORT = 80

Doubt = Callable[[str, Look, Sighting], str | None]


@dataclass
class Verdict:
    values: dict[str, Values]
    sightings: dict[str, Sighting] = field(default_factory=dict)
    block: BlockLook | None = None
    # Per field, or for the rows: what speaks against it.
    faults: dict[str, str] = field(default_factory=dict)
    # Per field: what speaks for it.
    evidence: dict[str, list[str]] = field(default_factory=dict)
    # New wordings of labels that known values have proven.
    reworded: dict[str, str] = field(default_factory=dict)
    has_known_rows: bool = False
    # Only a person can tell what the rows should be.
    is_beyond_repair: bool = False


def judge_fields(verdict: Verdict, was: Appearance, setting: Setting, doubt: Doubt) -> None:
    """A recipe is trusted until something speaks against it; then only known values can still save it."""
    verdict.has_known_rows = setting.alignment is not None
    for name, seen in verdict.sightings.items():
        if (look := was.looks.get(name)) is None:
            continue
        if not seen.example:
            # A column that is there under its label, but blank today, is not broken.
            if not (seen.look.label and label_relation(name, look, seen, setting) == "same"):
                verdict.faults[name] = NOT_FOUND
            continue
        evidence, wording = weigh(name, look, seen, setting), label_relation(name, look, seen, setting)
        verdict.evidence[name] = list(evidence.proofs)
        is_known = evidence.has_known_values and evidence.weight >= (3 if setting.is_list else 2) and not evidence.veto
        fault = flaw_of(look, seen) or _contradicted(name, look, seen, setting, wording)
        fault = (
            fault or _traded_places(name, verdict, was, setting) or _buried(seen, setting.known.columns.get(name, ()))
        )
        if fault is None and not is_known:
            fault = _relabelled(look, seen, wording) or _changed_kind(look, seen, setting, wording)
            fault = fault or unit_dropped(look, seen, setting.known.columns.get(name, ()))
            fault = fault or _traded_units(name, verdict, was)
        if fault is None and (reason := doubt(name, look, seen)) and (not is_known or reason.startswith(SOME_ROWS)):
            fault = reason
        if fault:
            verdict.faults[name] = f"{fault}; it now gives {quoted(seen.example)}"
        elif is_known and look.label and seen.look.label and wording != "same":
            verdict.reworded[name] = seen.look.label


def _contradicted(name: str, was: Look, seen: Sighting, setting: Setting, wording: str) -> str | None:
    if factor := setting.known.rescaled(name, seen.values, setting.alignment):
        return RESCALED.format(factor)
    # Sites word their titles for search engines, so only figures have to agree.
    return contradiction(name, was, seen, setting) if wording != "same" and was.family != "text" else None


def _buried(seen: Sighting, known: Values) -> str | None:
    """A short value that is still there, but in a block of text, as when a name gains a pop-up with a biography."""
    longest = max(map(len, filter(None, known)), default=0)
    if not 0 < longest <= _SHORT or len(seen.example) <= 5 * longest + _SHORT:
        return None
    grown = [text for text in seen.values if text and len(text) > 5 * longest + _SHORT]
    has_known = any(old and len(old) > 3 and old in seen.example for old in known)
    return "its value now has other text around it" if has_known and 2 * len(grown) > len(seen.values) else None


def _relabelled(was: Look, seen: Sighting, wording: str) -> str | None:
    now = seen.look
    if was.firmness and wording != "same":
        return f"its label was {quoted(was.label)} and is " + (f"now {quoted(now.label)}" if now.label else "gone")
    if wording == "foreign" and now.firmness:
        return f"it is now under {quoted(now.label)}, another column's label"
    return None


def _changed_kind(was: Look, seen: Sighting, setting: Setting, wording: str) -> str | None:
    """Under its own label a change of type is drift, with its own responses; with none it is all there is to see."""
    is_plain = (setting.is_list and sum(map(bool, seen.values)) >= 3) or was.family in (*FIGURES, "date")
    if wording != "same" and is_plain and was.family and not are_alike(was.family, seen.look.family):
        return f"it held a {was.family} and now holds a {seen.look.family}"
    return None


def _traded_units(name: str, verdict: Verdict, was: Appearance) -> str | None:
    before, now = was.looks[name], verdict.sightings[name].look
    for other, theirs in verdict.sightings.items() if before.units != now.units and not now.firmness else ():
        if other in was.looks and (was.looks[other].units, theirs.look.units) == (now.units, before.units):
            return f"it has traded units with {other}"
    return None


def _traded_places(name: str, verdict: Verdict, was: Appearance, setting: Setting) -> str | None:
    """Each of two columns has the other's known values. One alone is no sign: today's close is tomorrow's open."""
    known, alignment, seen = setting.known, setting.alignment, verdict.sightings[name]
    compared, same = known.agreement(name, seen.values, alignment)
    if not compared or same > compared / 2:
        return None
    for other, theirs in verdict.sightings.items():
        has_moved = known.proves(name, theirs.values, alignment) or not (was.looks[name].firmness or theirs.example)
        if other != name and has_moved and known.proves(other, seen.values, alignment):
            return f"it has the values that {other} had in the last good run"
    return None

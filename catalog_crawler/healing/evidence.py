"""The gate's one question: is this column that field? Declared selectors and every kind of repair answer to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.healing.baseline import Look
from catalog_crawler.healing.known import Alignment, KnownRows
from catalog_crawler.healing.values import (
    FIGURES,
    Values,
    agree,
    are_alike,
    essence,
    is_distinctive,
    likeness,
    magnitude,
)
from catalog_crawler.healing.wording import holds_words, is_near, is_same, is_scale, units_of
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.spec.errors import quoted

# What evidence must add up to. Anything weaker than this needs a second, independent kind beside it.
PROOF = 3.0
_LARGEST_JUMP = 30
RESCALED = "the known rows now have {:g} times their values, as if the unit had changed"


@dataclass
class Sighting:
    """A column on a page: where a selector leads, or a candidate for a repair."""

    values: Values
    look: Look
    # Each row's element, or the key of the column in a table or in JSON.
    places: Sequence[Any] = ()
    attr: str | None = None
    # Some rows have another label than the rest.
    other_label: str | None = None
    # The text has its label in it.
    includes_label: bool = False

    @property
    def example(self) -> str:
        return next(filter(None, self.values), "")

    @property
    def labels(self) -> list[str]:
        return [self.look.label, *self.look.aliases] if self.look.label else []


@dataclass
class Setting:
    """What is known about the page beyond the one column."""

    known: KnownRows
    alignment: Alignment | None
    is_list: bool
    # Labels that stood for something in the last good run, and those that stand on the page now.
    old_labels: Sequence[str] = ()
    page_labels: Sequence[str] = ()
    structured: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass
class Evidence:
    proofs: dict[str, float] = field(default_factory=dict)
    # Tips the choice between candidates, and proves nothing.
    support: float = 0
    veto: str | None = None
    # The label is new and nothing else objects: a person could still vouch for it.
    is_only_relabelled: bool = False

    @property
    def weight(self) -> float:
        return sum(self.proofs.values())

    @property
    def is_proof(self) -> bool:
        return self.veto is None and self.weight >= PROOF

    @property
    def score(self) -> float:
        return self.weight + self.support

    @property
    def confidence(self) -> float:
        return round(min(0.99, 1 - 0.5 ** (self.weight / 1.5)), 2)

    @property
    def has_known_values(self) -> bool:
        return any(reason.startswith("known") for reason in self.proofs)


def weigh(name: str, was: Look, seen: Sighting, setting: Setting) -> Evidence:
    evidence = Evidence()
    wording = label_relation(name, was, seen, setting)
    by_values = _value_proofs(name, was, seen, setting, wording)
    evidence.veto = _veto(name, was, seen, setting, wording, by_values)
    if evidence.veto and wording == "other":
        evidence.is_only_relabelled = _veto(name, was, seen, setting, "none", by_values) is None
    placing = _placing_proofs(name, was, seen, setting, wording)
    # On a page of one record a value recurs, in teasers and footers; only with some sign of its place does it count.
    evidence.proofs = placing | (by_values if setting.is_list or placing else {})
    now = seen.look
    evidence.support = likeness(seen.values, setting.known.columns.get(name, ())) + sum(map(bool, seen.values)) / len(
        seen.values
    )
    evidence.support += 0.3 * (now.tag == was.tag) + 0.4 * bool(was.classes and now.classes == was.classes)
    evidence.support += 1.5 * bool(was.heading and now.heading == was.heading)
    evidence.support -= (
        0.6 * seen.includes_label + 0.6 * (now.is_part and not was.is_part) + 2 * (now.is_aside and not was.is_aside)
    )
    return evidence


def label_relation(name: str, was: Look, seen: Sighting, setting: Setting) -> str:
    """same, named (as the field is), foreign (another column's), near, other, or none."""
    accepted = [was.label, *was.aliases] if was.label else []
    if not seen.labels:
        return "none"
    if any(is_same(label, known) for label in seen.labels for known in accepted):
        return "same"
    if any(is_same(seen.look.label, old) for old in setting.old_labels):
        return "foreign"
    if any(is_same(label, name) for label in seen.labels):
        return "named"
    return "near" if any(is_near(seen.look.label, known) for known in (was.label, name) if known) else "other"


def flaw_of(was: Look, seen: Sighting) -> str | None:
    """What no other evidence can outweigh."""
    now = seen.look
    if now.is_unseen and not was.is_unseen:
        return "the value is hidden or struck through"
    if now.is_cut and not was.is_cut:
        return "part of the value stands beside the match"
    if seen.other_label and was.firmness:
        return f"some rows have it under {quoted(seen.other_label)} rather than {quoted(was.label)}"
    if seen.includes_label and was.family in (*FIGURES, "date") and now.family not in (*FIGURES, "date"):
        return "its label is now part of its text"
    return _unit_change(was, now) or _unit_beside_change(was, now)


def displacement(was: Look, now: Look) -> str | None:
    """On a page of one record, other records stand in teasers and sidebars, under the same labels."""
    if now.is_teaser and not was.is_teaser:
        return "it now stands in a teaser for another page"
    return "it now stands in a sidebar" if now.is_aside and not was.is_aside else None


def unit_dropped(was: Look, seen: Sighting, known: Values) -> str | None:
    if was.family not in FIGURES or not was.units or seen.look.units:
        return None
    sizes = [size for size in (magnitude(known), magnitude(seen.values)) if size]
    if len(sizes) == 2 and max(sizes) > _LARGEST_JUMP * min(sizes):
        return f"its unit {'/'.join(was.units)} is no longer stated, and the values have another size"
    return None


def _unit_beside_change(was: Look, now: Look) -> str | None:
    if was.units and len(was.currencies) == 1 and len(now.currencies) > 1:
        return f"its values were all in {was.currencies[0]} and are now in {' and '.join(now.currencies)}"
    is_same_unit = bool(was.units) and was.units == now.units
    if was.suffix and now.suffix and not is_same_unit and not is_same(was.suffix, now.suffix):
        return f"the unit changed from {was.suffix} to {now.suffix}"
    return None


def _unit_change(was: Look, now: Look) -> str | None:
    if was.family == "text" or set(was.units) == set(now.units) or not now.units:
        return None
    # A unit may come to be stated, but a word that scales the figure is news.
    if not was.units and not any(map(is_scale, now.units)):
        return None
    if was.label != now.label and units_of(was.label) != units_of(now.label) and was.label and now.label:
        return f"the unit changed: the label is now {quoted(now.label)}"
    return f"the unit changed from {'/'.join(was.units) or 'none'} to {'/'.join(now.units)}"


def _value_proofs(name: str, was: Look, seen: Sighting, setting: Setting, wording: str) -> dict[str, float]:
    known = setting.known
    # While the label still stands elsewhere, a column with the old values is the likes of "previous close".
    if wording != "same" and was.firmness and any(is_same(was.label, label) for label in setting.page_labels):
        return {}
    if setting.is_list:
        if known.proves(name, seen.values, setting.alignment):
            return {
                "known values, in {1} of {0} rows".format(*known.agreement(name, seen.values, setting.alignment)): 5
            }
        return {"the same recurring words": 3} if known.shares_vocabulary(name, seen.values) else {}
    proofs, value = {}, seen.example
    row = setting.alignment[0] if setting.alignment else None
    before = known.columns.get(name, ())
    for old in filter(None, before if row is None else before[row : row + 1]):
        if agree(value, old):
            weight = 2.5 if is_distinctive(old) else 0.5 if row is None else 1.5
            proofs["known value"] = weight - 0.4 * (essence(value) != essence(old))
    if any(agree(value, stated) for stated in structured_values(name, was, setting)):
        proofs["the page's structured data"] = 2.5 if is_distinctive(value) else 1.5
    return proofs


def structured_values(name: str, was: Look, setting: Setting) -> list[str]:
    """What the keys that agreed with the field say now; failing those, keys that bear its name."""
    keys = [key for key in was.structured if key in setting.structured]
    named = [key for key in keys or setting.structured if holds_words(key.partition(".")[2], name)]
    shallowest = min((key.count(".") for key in named), default=0)
    chosen = [key for key in named if key.count(".") == shallowest] or keys
    return [value for key in chosen for value in setting.structured[key]]


def contradiction(name: str, was: Look, seen: Sighting, setting: Setting) -> str | None:
    stated = structured_values(name, was, setting) if was.structured else []
    if stated and not any(agree(seen.example, value) for value in stated):
        return f"the page's structured data says {quoted(stated[0])}"
    return None


def _placing_proofs(name: str, was: Look, seen: Sighting, setting: Setting, wording: str) -> dict[str, float]:
    now, proofs = seen.look, {}
    label = f"the label {quoted(now.label)}"
    # In a list a label is the same in every row, which is firm enough.
    is_firm = now.firmness or was.firmness or (setting.is_list and len(seen.values) > 2)
    if not was.firmness and now.twins < was.twins and (now.tag, now.holder) == (was.tag, was.holder):
        # When a value is removed, its neighbour moves up behind the same words.
        is_firm = False
    is_named_so = any(holds_words(text, name) for text in now.names)
    # Labels and class names are written by the same hand, so together they count once.
    if wording == "same" and is_firm and not was.namesakes:
        proofs[label] = 4.0
    elif wording == "named" and now.firmness:
        proofs[label] = 3.0
    elif wording in ("same", "named"):
        proofs[label] = 2.0
    elif wording == "near":
        proofs[label] = 1.5
    elif is_named_so or (was.classes and now.classes == was.classes):
        proofs["its name in the markup"] = 1.5
    if was.itemprop and now.itemprop == was.itemprop:
        proofs[f"itemprop {now.itemprop}"] = 3.0 if setting.is_list or not now.twins else 1.5
    elif now.tag == was.tag == "h1" and not setting.is_list:
        proofs["the page's main heading"] = 2.0
    elif (now.tag == was.tag and now.tag and now.path == was.path) or (now.tag in HEADINGS and was.tag in HEADINGS):
        proofs["the same place"] = 0.5
    elif wording == "other" and now.firmness and not setting.is_list and not now.is_aside:
        proofs["a label of its own"] = 0.5
    return proofs


def _veto(
    name: str, was: Look, seen: Sighting, setting: Setting, wording: str, by_values: dict[str, float]
) -> str | None:
    now, known = seen.look, setting.known.columns.get(name, ())
    if flaw := flaw_of(was, seen):
        return flaw
    if factor := setting.known.rescaled(name, seen.values, setting.alignment):
        return RESCALED.format(factor)
    if seen.example.endswith(":") or _are_old_labels(seen.values, setting):
        return "it is a label, not a value"
    has_values = sum(by_values.values()) >= 1.5
    is_relabelled = wording == "foreign" or (wording == "other" and was.firmness and now.firmness)
    if is_relabelled and now.firmness and not (has_values and (setting.is_list or wording == "other")):
        return (
            f"its label was {quoted(was.label)} and is now {quoted(now.label)}"
            if was.label
            else f"it is labelled {quoted(now.label)}"
        )
    if has_values and setting.is_list:
        return None
    if wording != "same" and not has_values and (objection := contradiction(name, was, seen, setting)):
        return objection
    if _is_other_kind(was, seen, known, setting.is_list):
        return f"it held values like {quoted(next(filter(None, known), ''))}"
    if has_values:
        return None
    # A new design may well move the record into a sidebar; a look-alike there has the old markup.
    is_look_alike = not setting.is_list and (now.is_teaser or (now.tag, now.classes) == (was.tag, was.classes))
    return unit_dropped(was, seen, known) or (displacement(was, now) if is_look_alike else None)


def _are_old_labels(values: Values, setting: Setting) -> bool:
    """As in a table that was turned on its side."""
    texts = set(filter(None, values[:20]))
    labels = sum(any(is_same(text, label) for label in setting.old_labels) for text in texts)
    return labels >= max(2, len(texts) / 2)


def _is_other_kind(was: Look, seen: Sighting, known: Values, is_list: bool) -> bool:
    if was.family is None or seen.look.family is None:
        return False
    if is_list or was.family in (*FIGURES, "date"):
        return not are_alike(was.family, seen.look.family)
    # A lone text may change in many ways, but a quantity stays one, and a phrase does not become a paragraph.
    old = [value for value in known if value]
    had_figures = was.family == "code" and all(any(map(str.isdigit, value)) for value in old)
    is_too_long = bool(old) and len(seen.example) > 3 * max(map(len, old)) + 40
    return is_too_long or (had_figures and not any(map(str.isdigit, seen.example)))

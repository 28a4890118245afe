"""One HTML page under examination: turns elements into sightings that can be weighed."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from catalog_crawler.healing import surroundings
from catalog_crawler.healing.baseline import Firmness, Look
from catalog_crawler.healing.evidence import Sighting
from catalog_crawler.healing.structured import structured_data
from catalog_crawler.healing.surroundings import NO_LABEL, Headers, Label, label_before, label_inside, markup_of, within
from catalog_crawler.healing.values import FIGURES, Values, family_of, usual_family
from catalog_crawler.healing.wording import currencies_in, units_of
from catalog_crawler.reading.containers.html_fields import Match, Text, element_of
from catalog_crawler.reading.containers.html_labels import HEADINGS, heading_over, plain_label, undated
from catalog_crawler.reading.containers.markup import Element, readable_text

_NAMING_ATTRIBUTES = ("class", "id", "itemprop", "rel", "name", "headers", "data-testid", "data-field")
_LONGEST_UNIT = 12
_MOST_SAMPLED = 100
_ROWS_FOR_A_SUFFIX = 5
# Stands for the heading that names the record, which is another on every page.
MAIN_HEADING = "(main)"


class Page:
    def __init__(self, root: Element) -> None:
        self.root = root
        self.headers = Headers()
        self._labels: dict[tuple[Element, Element], tuple[Label, Label]] = {}

    @cached_property
    def structured(self) -> dict[str, list[str]]:
        return structured_data(self.root)

    @cached_property
    def _main_headings(self) -> set[str]:
        return {undated(readable_text(heading)) for heading in self.root.iter("h1")}

    def labels_at(self, node: Element, row: Element) -> tuple[Label, Label]:
        """The header over an element, and the label before it."""
        if (node, row) not in self._labels:
            before = label_before(node, row, is_list=row is not self.root)
            self._labels[node, row] = self.headers.over(node, row), before
        return self._labels[node, row]

    def sight(
        self, rows: Sequence[Element], matches: Sequence[Match | None], values: Values, attr: str | None = None
    ) -> Sighting:
        filled = [(row, match, value) for row, match, value in zip(rows, matches, values, strict=True) if value]
        found = [(row, match, value) for row, match, value in filled if match is not None]
        seen = Sighting(values, Look(family=usual_family(values[:100])), matches, attr)
        if not found:
            return seen
        self._add_labels(seen, found)
        row, match, value = found[0]
        node, look = element_of(match, row), seen.look
        # Wrappers that add no text are part of the value's markup.
        layers = [node, *_wrappers(node, row), *_wrapped(node)] if node is match else []
        named = next((layer for layer in layers if layer.tag.startswith("h") and len(layer.tag) == 2), node)
        look.tag, look.classes = str(named.tag) if layers else "", " ".join(surroundings.classes_of(node))
        look.holder, look.path = markup_of(node.getparent()), surroundings.path_to(node, row)
        look.itemprop = next(filter(None, (layer.get("itemprop") for layer in layers)), "")
        around = [*layers, *islice(within(layers[-1] if len(layers) == 1 else node, row), 1, 3)] if layers else []
        look.names = sorted({name for e in around for a in _NAMING_ATTRIBUTES for name in e.get(a, "").split()})[:30]
        look.is_aside = surroundings.is_aside(node)
        if row is self.root and look.tag != "h1":
            heading = heading_over(node)
            look.heading = MAIN_HEADING if heading and heading in self._main_headings else heading
            look.is_teaser = surroundings.is_teaser(node)
        sample = [(r, m, v) for r, m, v in found[:: len(found) // _MOST_SAMPLED + 1] if not isinstance(m, str)]
        look.is_unseen = not attr and any(
            surroundings.is_unseen(m) or surroundings.holds_struck_figure(m) for _, m, _ in sample
        )
        look.is_cut = not attr and any(surroundings.is_cut(m, v, r) for r, m, v in sample)
        look.is_part = self._is_part(node, row, value) if node is match and not attr else False
        look.units = sorted(self._units(seen, node, row, value) if not attr else ())
        if look.family == "money":
            look.currencies = sorted({sign for _, _, text in found for sign in currencies_in(text)})
        if look.family != "text" and not attr:
            look.suffix = _suffix([(m, v) for _, m, v in sample])
        return seen

    def _add_labels(self, seen: Sighting, found: list[tuple[Element, Match, str]]) -> None:
        pairs = [self._labels_of(row, match, value) for row, match, value in found]
        kinds = []
        for labels in zip(*pairs, strict=True):
            counts = Counter(plain_label(label.text) for label in labels)
            usual = next((text for text, _ in counts.most_common() if text), "")
            label = next((label for label in labels if plain_label(label.text) == usual), NO_LABEL)
            # In a list a label repeats; what differs from row to row is another value.
            if not usual or counts[usual] < (len(labels) / 2 if label.firmness else 0.9 * len(labels)):
                continue
            is_constant = counts[usual] == len(labels) >= 3
            firmness = min(Firmness.CERTAIN, label.firmness + (is_constant and label.firmness > 0))
            other = next((o.text for o in labels if o.text and o.firmness and plain_label(o.text) != usual), None)
            kinds.append((firmness, label, other))
        if kinds:
            look = seen.look
            look.firmness, label, seen.other_label = max(kinds, key=lambda kind: kind[0])
            look.label, seen.includes_label = label.text, label.value is None
            look.aliases = [other.text for firm, other, _ in kinds if firm and other is not label]

    def _labels_of(self, row: Element, match: Match, value: str) -> tuple[Label, Label]:
        if isinstance(match, Text):
            own = readable_text(match.beside).partition(":")[0].removesuffix(value).strip()
            return self.headers.over(match.beside, row), Label(own, Firmness.LIKELY, match.beside)
        if isinstance(match, str):
            return NO_LABEL, NO_LABEL
        header, before = self.labels_at(match, row)
        inside = label_inside(value) if not header.text and match.tag != "h1" else NO_LABEL
        is_better = inside.text and (
            inside.firmness or (not before.firmness and row is self.root and match.tag not in HEADINGS[:3])
        )
        return header, inside if is_better else before

    def _is_part(self, node: Element, row: Element, value: str) -> bool:
        label = max(self.labels_at(node, row), key=lambda label: label.firmness)
        return label.value is not None and label.value is not node and readable_text(label.value) != value

    def _units(self, seen: Sighting, node: Element, row: Element, value: str) -> set[str]:
        units = {unit for label in seen.labels for unit in units_of(label)} if seen.look.firmness else set()
        figure = re.fullmatch(r"[-+−(]?\s*+(\D{0,4}?)\s*+\d[\d.,'’ ]*(\D{0,8})", value)
        if figure and (family_of(value) in FIGURES or units_of(figure[2]) or units_of(figure[1])):
            before, after = surroundings.text_beside(node, row)
            beside = [before.strip() if len(before.strip()) <= 3 else "", after if len(after) <= _LONGEST_UNIT else ""]
            units |= units_of(
                " ".join([figure[1], figure[2], *(text for text in beside if not re.search(r"\d", text))])
            )
        return units


def _suffix(found: list[tuple[Element, str]]) -> str:
    """Within a value the word may vary, as in 3 hours and 2 days, so there it takes several rows to count."""
    words = set()
    for node, value in found:
        inside = re.fullmatch(r"[-+−]?[\d.,]+ ?([^\W\d]+)", value) if len(found) >= _ROWS_FOR_A_SUFFIX else None
        words.add(inside[1] if inside else surroundings.word_after(node) if family_of(value) in FIGURES else "")
    return words.pop() if len(words) == 1 else ""


def _wrappers(node: Element, row: Element) -> list[Element]:
    text, found = readable_text(node), []
    for parent in islice(within(node, row), 1, 5):
        if len(parent) > 3 or readable_text(parent) != text:
            break
        found.append(parent)
    return found


def _wrapped(node: Element) -> list[Element]:
    text = readable_text(node)
    return [inner for inner in islice(node.iterdescendants("*"), 6) if readable_text(inner) == text]

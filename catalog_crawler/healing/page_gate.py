"""The gate for a recipe on an HTML page: runs its selectors, and says what speaks against the result."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import islice

from catalog_crawler.healing.baseline import KNOWN_ROWS, Appearance, BlockLook, Firmness, Look
from catalog_crawler.healing.block_gate import block_fault, is_beyond_repair, sight_block
from catalog_crawler.healing.evidence import Setting, Sighting, displacement
from catalog_crawler.healing.field_gate import ROWS, SOME_ROWS, Verdict, judge_fields
from catalog_crawler.healing.known import KnownRows
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.strays import is_called_total
from catalog_crawler.healing.surroundings import is_label, leaf_texts, markup_of
from catalog_crawler.healing.values import Values, agree, are_alike, family_of, is_distinctive
from catalog_crawler.healing.wording import holds_words, is_near, is_same, units_of
from catalog_crawler.reading.containers.html import rows_in, selectors_for
from catalog_crawler.reading.containers.html_fields import Found, element_of, value_of
from catalog_crawler.reading.containers.html_labels import after_label, heading_over
from catalog_crawler.reading.containers.markup import Element, select
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.errors import quoted

_POSITIONAL = re.compile(r":(?:nth|first|last)|\[\d+\]|[+~]")
_MOST_PASSED = 2000


@dataclass
class PageVerdict(Verdict):
    rows: list[Element] = field(default_factory=list)


class PageGate:
    def __init__(self, plan: Plan, lost: tuple[str, ...] = ()) -> None:
        assert isinstance(plan.container, Html)
        self.plan, self._spec = plan, plan.container
        extracts = {name: extract for name, extract in plan.located.items() if name not in lost}
        self.selectors = selectors_for(self._spec, extracts, plan.lists)
        self._passed: set[Hashable] = set()

    def judge(self, page: Page, was: Appearance, known: KnownRows) -> PageVerdict:
        rows = rows_in(page.root, self._spec)
        found = self.selectors.read(rows)
        verdict = PageVerdict(dict(found.values), rows=rows)
        # Pages of a list come from one template: what passed once passes again, unless something around it differs.
        likeness = self._likeness(page, rows, found, was)
        if likeness is not None and likeness in self._passed:
            return verdict
        is_list = self._spec.rows is not None
        kept = [n for n, row in enumerate(rows) if not (is_list and page.headers.is_header(row))]
        if not any(values[n] for values in found.values.values() for n in kept):
            verdict.faults[ROWS] = f"nothing matches rows {self._spec.rows}" if not rows else "no field is found"
            return verdict
        records = [rows[n] for n in kept]
        for name, extract in self.selectors.selectors.items():
            matches, values = [found.matches[name][n] for n in kept], [found.values[name][n] for n in kept]
            verdict.sightings[name] = seen = page.sight(records, matches, values, extract.attr)
            self._add_context(page, name, records, seen)
        alignment = known.align(seen.values[: KNOWN_ROWS * 4] for seen in verdict.sightings.values())
        if is_list:
            block = sight_block(page, records, self._spec.rows)
            verdict.block = block.look
            if was.block and (fault := block_fault(was.block, block, has_known_rows=alignment is not None)):
                verdict.faults[ROWS] = fault
                verdict.is_beyond_repair = is_beyond_repair(block, self._spec.rows or "")
        else:
            verdict.block = BlockLook(labels=_labels_near(verdict))
        old_labels = [
            *(was.block.labels if was.block else ()),
            *(look.label for look in was.looks.values() if look.firmness),
        ]
        structured = {} if is_list else page.structured
        setting = Setting(known, alignment, is_list, old_labels, verdict.block.labels, structured)
        judge_fields(verdict, was, setting, lambda name, look, seen: self._doubt(page, name, records, look, seen))
        if likeness is not None and not verdict.faults and len(self._passed) < _MOST_PASSED:
            self._passed.add(likeness)
        return verdict

    def skim(self, page: Page, was: Appearance) -> tuple[dict[str, Values], Hashable | None]:
        """The values, and the page's likeness, with no verdict."""
        rows = rows_in(page.root, self._spec)
        found = self.selectors.read(rows)
        return dict(found.values), self._likeness(page, rows, found, was)

    def _likeness(self, page: Page, rows: list[Element], found: Found, was: Appearance) -> Hashable | None:
        """All that the verdict on a list depends on, apart from known values, in a form that is cheap to get."""
        holder = rows[0].getparent() if len(rows) > 1 else None
        if holder is None or rows[-1].getparent() is not holder or not was.looks:
            return None
        around = () if len(holder) == len(rows) else {(markup_of(e), len(e)) for e in holder.iterchildren("*")}
        table = next(holder.iterancestors("table"), None) if rows[0].tag == "tr" else None
        header = () if table is None else tuple(page.headers.of_table(table)[0])
        marks = []
        for name, values in found.values.items():
            look, example = was.looks.get(name), values[-1] or ""
            pairs = zip(found.matches[name], rows, strict=True) if look and look.label and not header else ()
            labels = frozenset(page.labels_at(element_of(m, row), row)[1].text for m, row in pairs if m is not None)
            marks.append((labels, units_of(example) if look and look.units else None, all(values), family_of(example)))
        # Outlines do not show a row that is hidden or a total.
        strays = frozenset(select(holder, "*/@hidden | */@style")), is_called_total(next(leaf_texts(rows[-1]), ""))
        return frozenset(found.outlines), frozenset(around), header, heading_over(rows[0]), tuple(marks), strays

    def _add_context(self, page: Page, name: str, rows: list[Element], seen: Sighting) -> None:
        """What only the selector's own result can show: how many it matched, and what it passed by."""
        look = seen.look
        row, match = next(((r, m) for r, m, v in zip(rows, seen.places, seen.values, strict=True) if v), (None, None))
        if row is None or match is None:
            return
        extract, node = self.selectors.selectors[name], element_of(match, row)
        # Rows of one size have as many matches, near enough.
        sample = [row, *{sum(1 for _ in each.iter()): each for each in rows}.values()]
        distinct = ({value_of(m, extract.attr) for m in self.selectors.matches(r, extract)} - {None} for r in sample)
        look.matches = 1 if name in self.plan.lists else max(map(len, distinct))
        top = page.labels_at(node, row)[0].value
        parent = (node if top is None else top).getparent()
        look.siblings = 0 if parent is None else len(parent.findall("*"))
        scope = row if row is not page.root else next(islice(node.iterancestors(), 1, None), node)
        look.twins = max(0, sum(family_of(text) == look.family for text in islice(leaf_texts(scope), 200)) - 1)
        look.has_stand_ins = self._stand_in(rows, seen) is not None
        if row is page.root:
            places = {value_of(value, None) for _, value in after_label(row, look.label)} if look.label else set()
            look.namesakes = max(0, len(places) - 1)
            look.structured = _agreeing_keys(page, name, seen)

    def _doubt(self, page: Page, name: str, rows: list[Element], was: Look, seen: Sighting) -> str | None:
        """Why a selector that matches may have come to point elsewhere, where no label says so."""
        now, extract = seen.look, self.selectors.selectors[name]
        if not was.has_stand_ins and (text := self._stand_in(rows, seen)):
            return f"{SOME_ROWS} have {quoted(text)} in its place, which the selector misses"
        if now.matches > was.matches and self._has_rival(page, name, rows, was, seen):
            if any(len(self.selectors.matches(row, extract)) == 1 for row in rows):
                return f"{SOME_ROWS} now have {now.matches} different values for it, and the first may not be the one"
            return f"the selector now matches {now.matches} different values, and the first may not be the one"
        if rows[0] is page.root and (reason := displacement(was, now)):
            return reason
        if was.label and is_same(was.label, now.label):
            return None
        row = next(row for row, value in zip(rows, seen.values, strict=True) if value)
        if was.label and any(value_of(value, None) != seen.example for _, value in after_label(row, was.label)):
            return f"its label {quoted(was.label)} now stands before another value"
        is_positional = _POSITIONAL.search(getattr(extract, "selector", None) or "") and not was.firmness
        keeps_its_name = row is page.root and now.classes and now.classes == was.classes
        if is_positional and now.siblings != was.siblings and not keeps_its_name:
            return f"it is picked by position among {now.siblings} neighbours, and there were {was.siblings}"
        if now.firmness and not was.firmness and now.twins > was.twins and not is_near(now.label, name):
            return f"it is now labelled {quoted(now.label)}, and a value like it has appeared beside it"
        return None

    def _has_rival(self, page: Page, name: str, rows: list[Element], was: Look, seen: Sighting) -> bool:
        """Whether a later match is at least as much like the field as the first is."""
        extract = self.selectors.selectors[name]

        def resemblance(look: Look) -> tuple[bool, ...]:
            is_labelled = is_same(look.label, was.label) or not (was.firmness or look.firmness)
            places = look.heading == was.heading, (look.classes, look.holder) == (was.classes, was.holder)
            is_as_central = (look.is_aside, look.is_teaser) == (was.is_aside, was.is_teaser)
            return not look.is_unseen or was.is_unseen, is_labelled, is_as_central, *places

        matched = ((row, self.selectors.matches(row, extract)[:6]) for row in rows)
        for row, matches in islice((pair for pair in matched if len(pair[1]) > 1), 20):
            found = [(m, text) for m in matches if (text := value_of(m, extract.attr))]
            ranks = [(resemblance(page.sight([row], [m], [text], extract.attr).look), text) for m, text in found]
            if any(rank >= ranks[0][0] and not agree(text, ranks[0][1]) for rank, text in ranks[1:]):
                return True
        return False

    def _stand_in(self, rows: list[Element], seen: Sighting) -> str | None:
        """A value like the field's in a row where the selector finds nothing, under its label or in its place."""
        look = seen.look
        for row in islice((row for row, match in zip(rows, seen.places, strict=True) if match is None), 30):
            labelled = [value for _, value in after_label(row, look.label)] if look.firmness >= Firmness.LIKELY else []
            in_place = select(row, look.path) if look.path and re.fullmatch(r"[\w\[\]/.-]+", look.path) else []
            for match in labelled or ([] if look.firmness and row.tag != "tr" else in_place):
                text = value_of(match, seen.attr)
                if text and are_alike(family_of(text), look.family):
                    return text
        return None


def _agreeing_keys(page: Page, name: str, seen: Sighting) -> list[str]:
    """A short value agrees with many keys by chance, so there the key's name must fit too."""
    value, names = seen.example, [name, *seen.labels]
    return [
        key
        for key, stated in page.structured.items()
        if any(agree(value, text) for text in stated)
        and (is_distinctive(value) or any(holds_words(key.partition(".")[2], wanted) for wanted in names))
    ]


def _labels_near(verdict: Verdict) -> list[str]:
    """On a page of one record: the labels that stand in the same list as the fields' own."""
    labels: set[str] = set()
    for seen in verdict.sightings.values():
        node = seen.places[0]
        if seen.look.firmness and node is not None and not isinstance(node, str):
            for scope in islice(node.iterancestors(), 3):
                texts = list(islice(leaf_texts(scope), 41))
                labels |= {t.rstrip(": ") for t in texts if is_label(t)} if len(texts) <= 40 else set()
    values = {seen.example for seen in verdict.sightings.values()}
    return sorted(labels - values)

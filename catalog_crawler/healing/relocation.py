"""Looks for the rows and the fields anew, and says where the evidence puts them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from catalog_crawler.healing import locators
from catalog_crawler.healing.assignment import Assignment, Wanted, assign
from catalog_crawler.healing.baseline import Appearance
from catalog_crawler.healing.block_gate import block_fault, sight_block
from catalog_crawler.healing.blocks import repeating_blocks
from catalog_crawler.healing.candidates import columns_of, elements_of
from catalog_crawler.healing.embedded import embedded_prospects
from catalog_crawler.healing.evidence import Setting, Sighting, structured_values
from catalog_crawler.healing.known import KnownRows, cores_of
from catalog_crawler.healing.page import Page
from catalog_crawler.healing.prospects import Prospect
from catalog_crawler.healing.surroundings import is_aside, label_inside, leaf_texts
from catalog_crawler.healing.values import agree, are_alike, family_of, likeness
from catalog_crawler.healing.wording import holds_words, is_near
from catalog_crawler.reading.containers.html_fields import Match, element_of
from catalog_crawler.reading.containers.markup import Element

_MOST_BLOCKS = 40
_MOST_ROWS = 2000


@dataclass
class Search:
    """The fields that are looked for, and all that is remembered of them."""

    wanted: Mapping[str, Wanted]
    was: Appearance
    known: KnownRows
    # Whether the old selector finds no rows at all.
    is_redesign: bool = False

    def assign(self, prospect: Prospect, kept: Mapping[str, Sighting], page: Page | None = None) -> Assignment:
        columns = [seen.values for seen in (*kept.values(), *prospect.candidates)]
        structured = page.structured if page and not prospect.is_list and not prospect.is_embedded else {}
        old_labels = [*(self.was.block.labels if self.was.block else ())]
        old_labels += [look.label for look in self.was.looks.values() if look.firmness]
        setting = Setting(
            self.known, self.known.align(columns), prospect.is_list, old_labels, prospect.labels, structured
        )
        result = assign(prospect, {name: want for name, want in self.wanted.items() if name not in kept}, kept, setting)
        if prospect.is_embedded:
            # A text field would publish the script's own spelling, such as PT20M for 20 minutes.
            for name, pick in list(result.picks.items()):
                known = self.known.columns.get(name, ())
                if self.wanted[name].look.family in ("text", "code") and likeness(pick.seen.values, known) < 0.65:
                    del result.picks[name]
        return result

    def in_rows(self, page: Page, rows: list[Element]) -> Prospect:
        extracts_for = partial(locators.field_extracts, page, rows)
        attrs = {want.attr for want in self.wanted.values() if want.attr}
        if rows == [page.root]:
            candidates = elements_of(page, attrs, partial(self._is_of_interest, page, self._expected(page)))
            labels = [seen.look.label for seen in candidates if seen.look.firmness]
            return Prospect(candidates, extracts_for, lambda: iter([{}]), False, labels)
        block = sight_block(page, rows, None)
        containers = partial(locators.row_containers, page, rows)
        return Prospect(columns_of(page, rows, attrs), extracts_for, containers, True, block.look.labels, block)

    def anywhere(self, page: Page, *, is_list: bool) -> Assignment | None:
        blocks = self._likely_blocks(page) if is_list else [[page.root]]
        found = [self.assign(self.in_rows(page, rows), {}, page) for rows in blocks]
        best = self.choose(found)
        if best and (is_list or len(best.picks) >= min(2, len(self.wanted))):
            return best
        embedded = [self.assign(prospect, {}, page) for prospect in embedded_prospects(page.root, is_list=is_list)]
        # On a page of one record, a script with a single familiar key is not the record.
        whole = [result for result in embedded if len(result.picks) >= min(2, len(self.wanted))]
        has_rivals = best is None and any(result.picks for result in found)
        return best if has_rivals else self.choose(whole) or best or (None if is_list else found[0])

    def choose(self, results: list[Assignment]) -> Assignment | None:
        """The prospect that proves the most, unless another does as well with other rows."""
        # Teasers in a sidebar are no rival to a list in the page's main part.
        central = [result for result in results if result.picks and not _is_in_sidebar(result)]
        most = max((len(result.picks) for result in results), default=0)
        results = central if any(len(result.picks) == most for result in central) else results
        sound = [result for result in results if result.picks and not self._block_fault(result)]
        if not sound:
            return None
        best = max(sound, key=lambda result: (self._standing(result), _rows_of(result), _score(result)))
        as_good = (result for result in results if result.picks and self._standing(result) >= self._standing(best))
        for result in as_good:
            # One that failed as a block still shows that the best is not all there is, unless it is the best and more.
            if result is not best and not _is_part_of(result, best):
                is_wider_but_unsound = result not in sound and _is_part_of(best, result)
                if not (is_wider_but_unsound and self._standing(best)[1]) or not self._spans_headings(result):
                    return None
        return best

    def _standing(self, result: Assignment) -> tuple[int, bool, int]:
        block, headings = result.prospect.block, self.was.block.headings if self.was.block else None
        now = block.look.headings if block else None
        is_under_heading = bool(headings and any(headings) and now and set(now) <= set(headings))
        return len(result.picks), is_under_heading, result.solid

    def _spans_headings(self, result: Assignment) -> bool:
        return result.prospect.block is not None and len(result.prospect.block.look.headings or ()) > 1

    def _block_fault(self, result: Assignment) -> str | None:
        if result.prospect.block is None or self.was.block is None:
            return None
        has_known_rows = any(pick.evidence.has_known_values for pick in result.picks.values())
        return block_fault(
            self.was.block, result.prospect.block, has_known_rows=has_known_rows, is_redesign=self.is_redesign
        )

    def _likely_blocks(self, page: Page) -> list[list[Element]]:
        """Menus are the most common repeating block by far; rows hold the kinds of value that the fields had."""
        families = [want.look.family for want in self.wanted.values() if want.attr is None]

        def fit(rows: list[Element]) -> tuple[float, bool, int]:
            there = {family_of(text) for row in rows[:3] for text in leaf_texts(row)}
            share = sum(any(are_alike(family, found) for found in there) for family in families) / (len(families) or 1)
            return share, not is_aside(rows[0]), len(rows)

        blocks = [rows for rows in repeating_blocks(page, max(1, (len(families) + 1) // 2)) if len(rows) <= _MOST_ROWS]
        ranked = sorted(((fit(rows), n) for n, rows in enumerate(blocks)), reverse=True)
        return [blocks[n] for (share, _, _), n in ranked[:_MOST_BLOCKS] if share >= 0.5 or not families]

    def _is_of_interest(self, page: Page, expected: dict[str, list[str]], match: Match, value: str) -> bool:
        """A page has thousands of elements; only those with some tie to a field are worth weighing."""
        node = element_of(match, page.root)
        labels = [label.text for label in (*page.labels_at(node, page.root), label_inside(value)) if label.text]
        labels += [] if node is match else [next(leaf_texts(node), "").partition(":")[0]]
        names = f"{node.get('class', '')} {node.get('itemprop', '')}".split()
        return node.tag == "h1" or any(
            any(is_near(label, old) for label in labels for old in (name, want.look.label, *want.look.aliases) if old)
            or any(holds_words(text, name) or text == want.look.itemprop for text in names)
            or any(agree(value, old) for old in expected[name])
            or (node.tag in ("dd", "td") and bool(labels) and family_of(value) == want.look.family)
            for name, want in self.wanted.items()
        )

    def _expected(self, page: Page) -> dict[str, list[str]]:
        """Per field, the values that it had, and those that the page's structured data gives it."""
        setting = Setting(self.known, None, is_list=False, structured=page.structured)
        return {
            name: [*filter(None, self.known.columns.get(name, ())[:20]), *structured_values(name, want.look, setting)]
            for name, want in self.wanted.items()
        }


def _is_in_sidebar(result: Assignment) -> bool:
    return result.prospect.block is not None and all(map(is_aside, result.prospect.block.rows))


def _rows_of(result: Assignment) -> int:
    return max(sum(map(bool, pick.seen.values)) for pick in result.picks.values())


def _score(result: Assignment) -> float:
    return sum(pick.evidence.score for pick in result.picks.values())


def _is_part_of(part: Assignment, whole: Assignment) -> bool:
    names = part.picks.keys() & whole.picks.keys()
    rows = [
        set(zip(*(cores_of(result.picks[name].seen.values) for name in sorted(names)), strict=True))
        for result in (part, whole)
    ]
    return bool(names) and rows[0] - {(None,) * len(names)} <= rows[1]

"""The gate for the way to the next page. A link that is no longer found is not the end of the list."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from catalog_crawler.healing.baseline import Appearance, Baseline
from catalog_crawler.healing.recipe import Recipe, Repair, digest
from catalog_crawler.healing.shelf import Shelf
from catalog_crawler.reading.containers.html_links import onward_links
from catalog_crawler.reading.containers.markup import Element, readable_text
from catalog_crawler.reading.table import Table
from catalog_crawler.spec.errors import Held, quoted

_MOST_LISTS = 2000


class PagingWatch:
    def __init__(self, declared: str, was: dict[str, Any], shelf: Shelf) -> None:
        self._declared, self._shelf = declared, shelf
        self._was = was if was.get("next") == declared else {}
        self.seen: dict[str, Any] = self._was | {"next": declared, "pages": 0, "lists": {}, "list_baseline": None}
        self._list, self._page, self._has_led_on = "", 0, False
        self._fullest = 0
        self.used: list[Repair] = []
        # Why the list may go on although no way to its next page was found.
        self.doubt: str | None = None

    def start_list(self, item: str) -> None:
        """Each combination of parameters has a list of its own, and a length of its own."""
        self._list, self._page = item and digest(item), 0

    @property
    def list_baseline(self) -> Baseline | None:
        """Of the list that leads to detail pages. A run that is rebuilt reads no list, and so starts it afresh."""
        stored = self._was.get("list_baseline")
        return Baseline.from_stored(stored) if stored else None

    def keep_list_baseline(self, baseline: Baseline) -> None:
        self.seen["list_baseline"] = baseline.stored()

    def next_link(self, page: Table, own_urls: tuple[str, ...]) -> str:
        """The selector that leads on from this page, which is the declared one where nothing does."""
        self._turn_page()
        root, wording = page.document, self.seen.get("wording")
        by_wording = _by_wording(root, wording) if wording else None
        expected = onward_links(root, by_wording, page.base_url, own_urls) if by_wording else {}
        for repair in (None, *(repair for repair in self._shelf.usable() if repair.recipe.next)):
            selector = repair.recipe.next if repair and repair.recipe.next else self._declared
            links = onward_links(root, selector, page.base_url, own_urls)
            if links and (len(expected) != 1 or expected.keys() <= links.keys()):
                self._note_full(page)
                self._learn(root, *next(iter(links.items())))
                self.used += [repair] if repair and repair not in self.used else []
                return selector
        others = {f"its wording {quoted(wording)}": by_wording}
        # Pages link to their neighbours in other lists too, so weaker signs count only where this list went on.
        if self._length > self._page:
            others |= {"rel=next": "[rel~=next]", "the address of the second page": self._by_address(page, own_urls)}
        for evidence, other in others.items():
            if other and len(onward_links(root, other, page.base_url, own_urls)) == 1:
                return self._repair(other, evidence, own_urls[0])
        if self._went_on(page) and (
            strangers := [text for text in _controls(root) if text not in self._was.get("controls", [text])]
        ):
            self._doubt(own_urls[0], f"it has new controls, such as {quoted(strangers[0])}")
        return self._declared

    def cursor(self, page: Table, url: str, *, is_there: bool) -> None:
        self._turn_page()
        keys = sorted(set(_scalar_keys(page.document)))
        if is_there:
            self._note_full(page)
            self.seen["keys"] = sorted({*self.seen.get("keys", ()), *keys})
        elif self._went_on(page) and (strangers := [key for key in keys if key not in self._was.get("keys", keys)]):
            self._doubt(url, f"it has the new key {quoted(strangers[0])}")

    def link_header(self, page: Table, url: str, *, is_there: bool, leads_on: bool) -> None:
        self._turn_page()
        if leads_on:
            self._note_full(page)
        elif not is_there and self._length > self._page and self._went_on(page):
            self.doubt = (
                f"{url} is full and has no Link header, though the last good run went on to page {self._length}."
            )

    @property
    def _length(self) -> int:
        """How many pages this list had in the last good run, or 0 if that did not have it."""
        return int(self._was.get("lists", {}).get(self._list, 0) if self._list else self._was.get("pages", 0))

    @property
    def _likely_length(self) -> int:
        """A list that is new, as each day's is, is expected to be like the others."""
        return self._length or int(max(self._was.get("lists", {}).values(), default=0))

    def _turn_page(self) -> None:
        self._page += 1
        self.seen["pages"] += 1
        if self._list in self.seen["lists"] or (self._list and len(self.seen["lists"]) < _MOST_LISTS):
            self.seen["lists"][self._list] = self._page

    def _note_full(self, page: Table) -> None:
        """A list's only page may be short, and then says nothing about the size of pages."""
        if self._page == 1:
            self._fullest = self.seen["rows"] = max(len(page), self._fullest)

    def _by_address(self, page: Table, own_urls: tuple[str, ...]) -> str | None:
        """The link, in words rather than a number, that leads where the first page's next link led last time."""
        if self._page > 1:
            return None
        for link in page.document.iter("a"):
            leads_there = self._was.get("second_page") in onward_links(link, ":scope", page.base_url, own_urls)
            if leads_there and (wording := readable_text(link)) and not re.search(r"\d", wording):
                return _by_wording(page.document, wording)
        return None

    def _went_on(self, page: Table) -> bool:
        """Whether the list went past this page last time, and this page is as full as pages were."""
        return self._likely_length > self._page and len(page) >= self._was.get("rows", 1)

    def _doubt(self, url: str, sign: str) -> None:
        self.doubt = (
            f"next {self._declared} finds nothing in {url}, though the last good run went on to page "
            f"{self._likely_length}, this page is full, and {sign}."
        )

    def _learn(self, root: Element, url: str, link: Element | None) -> None:
        wording = "" if link is None else readable_text(link) or link.get("aria-label") or link.get("title") or ""
        if "wording" not in self.seen:
            self.seen["wording"] = "" if re.search(r"\d", wording) else wording
        if self._page == 1 and not self._has_led_on:
            self.seen["second_page"], self._has_led_on = url, True
        if self._page <= 2:
            self.seen["controls"] = sorted({*self.seen.get("controls", ()), *_controls(root)})[:500]

    def _repair(self, selector: str, evidence: str, url: str) -> str:
        cause = f"next {self._declared} no longer finds the link to the next page."
        proof = {"rung": "relocation", "confidence": 0.9, "evidence": [evidence]}
        redesign = next((r for r in self._shelf.usable() if r in self._shelf.new and not r.recipe.next), None)
        if redesign:
            redesign.recipe, redesign.next_proof = replace(redesign.recipe, next=selector), proof
        repair = redesign or Repair(Recipe(next=selector), Appearance(), {}, cause, url, next_proof=proof)
        objection = "healing.apply is off." if self._shelf.mode == "off" else None
        if objection := objection or (None if redesign else self._shelf.admit(repair, None)):
            raise Held(f"In {url}, {cause} {selector} would. {objection} Or correct next in the entry.")
        self.used.append(repair)
        return selector


def _by_wording(root: Element, wording: str) -> str | None:
    written = json.dumps(wording, ensure_ascii=False)
    for link in root.iter("a"):
        if readable_text(link) == wording:
            options = [
                f"a:contains({written})",
                *(f"a.{name}" for name in link.get("class", "").split() if name.isidentifier()),
            ]
            return next((css for css in options if _all_say(root, css, wording)), None)
        for name in ("aria-label", "title"):
            if link.get(name) == wording:
                return f"a[{name}={written}]"
    return None


def _all_say(root: Element, selector: str, wording: str) -> bool:
    links = onward_links(root, selector, "http://page/", ())
    return bool(links) and all(link is not None and readable_text(link) == wording for link in links.values())


def _controls(root: Element) -> Iterator[str]:
    """The wording of buttons and of links that carry a number, as pagers' do. Rows' own links vary, so not those."""
    for element in root.iter("a", "button"):
        if element.tag == "button" or re.search(r"[?&/-](?:p|page|offset|start)\W?\d", element.get("href", "")):
            yield f"{element.tag} {re.sub(r'[0-9]+', '9', readable_text(element))[:40]}"


def _scalar_keys(node: Any, path: str = "") -> Iterator[str]:
    for key, value in node.items() if isinstance(node, dict) else ():
        if isinstance(value, dict):
            yield from _scalar_keys(value, f"{path}{key}.")
        elif value and not isinstance(value, list):
            yield path + key

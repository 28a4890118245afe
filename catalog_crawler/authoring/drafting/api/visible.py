"""What a page shows, so that a call's values can be looked for in it."""

import html
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from parsel import Selector

from catalog_crawler.crawling.routes.shells import is_empty_shell

# Menus and the choices of filters come from calls too, and are not the page's data.
_CONTENT = (
    "//body//text()[normalize-space() and not(ancestor::*[self::script or self::style or self::noscript or"
    " self::template or self::svg or self::select or self::datalist or self::nav or self::label or self::aside"
    " or @hidden or @role='navigation'"
    " or ((self::header or self::footer) and not(ancestor::article or ancestor::li))])]"
)
_NUMBER = re.compile(r"\d(?:[\d.,]|[ \xa0\u202f](?=\d{3}\b))*\d|\d")
_FETCHES = re.compile(
    r"\bfetch\s*\(|XMLHttpRequest|\.(?:ajax|getJSON)\s*\(|\baxios\b|\bajax\s*:|graphql", re.IGNORECASE
)
_LONGEST_CELL = 120
_WORDS_COMPARED = 8


def suggests_api(markup: str) -> bool:
    """Whether a browser could find more than is in the markup."""
    page = Selector(text=markup or "<html></html>", type="html")
    if is_empty_shell(page.root) or _FETCHES.search(" ".join(page.xpath("//script[not(@src)]/text()").getall())):
        return True
    is_to_be_filled = "//table[.//th and not(.//td)] | //*[@data-api or @data-endpoint or @data-api-url or @data-ajax]"
    return bool(page.xpath("//script") and page.xpath(is_to_be_filled))


def words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def numbers_in(text: str) -> set[Decimal]:
    """Without their signs, and in each way that they can be read."""
    found = set()
    for written in _NUMBER.findall(text):
        plain = re.sub(r"\s", "", written)
        for reading in (plain.replace(",", ""), plain.replace(".", "").replace(",", ".")):
            with suppress(ArithmeticError):
                found.add(Decimal(reading))
    return found


def mark_of(value: Any) -> str | Decimal | None:
    """A JSON value as it is looked for: a number, or the first words of a text."""
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,30}(?:\.\d{1,30})?", value):
        value = Decimal(value)
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal):
        return None
    if not isinstance(value, str):
        return Decimal(value).copy_abs()
    text = html.unescape(re.sub(r"<[^<>]*>", " ", value[:2000]))
    return " ".join(words_of(text).split()[:_WORDS_COMPARED]) or None


class Shown:
    def __init__(self, markup: str) -> None:
        texts = Selector(text=markup or "<html></html>", type="html").xpath(_CONTENT).getall()
        self._pieces = [(f" {words} ", numbers_in(text)) for text in texts if (words := words_of(text))]
        self._text = f" {' '.join(words.strip() for words, _ in self._pieces)} "
        self._words = set(self._text.split())
        self._numbers = {number for _, numbers in self._pieces for number in numbers}

    def has(self, mark: str | Decimal) -> bool:
        """A letter or a one-digit whole number is on any page, and so counts for nothing."""
        if isinstance(mark, Decimal):
            return mark in self._numbers and not (mark < 10 and mark == mark.to_integral_value())
        return len(mark) > 1 and self._words.issuperset(mark.split()) and f" {mark} " in self._text

    def share_of(self, marks: set[str | Decimal]) -> float:
        """How much of the page these values account for, prose aside."""
        by_start: dict[str, list[str]] = {}
        for mark in (mark for mark in marks if isinstance(mark, str)):
            by_start.setdefault(mark.partition(" ")[0], []).append(f" {mark} ")
        covered = others = 0
        # Each text once, or the few names of a lookup list would pass for a whole column.
        for words, numbers in dict(self._pieces).items():
            starts = (mark for word in words.split() for mark in by_start.get(word, ()))
            if (len(words) < 30 and numbers & marks) or any(mark in words for mark in starts):
                covered += 1
            else:
                others += len(words) <= _LONGEST_CELL
        return covered / max(1, covered + others)

    def adds_to(self, earlier: "Shown") -> bool:
        """More than a clock or a counter would."""
        return len({words for words, _ in self._pieces} - {words for words, _ in earlier._pieces}) >= 3

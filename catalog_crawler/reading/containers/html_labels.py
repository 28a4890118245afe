"""What a page says its values are: the header above a cell, the value after a label, the heading over a block."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from catalog_crawler.reading.containers.html_tables import cells_of, rows_of
from catalog_crawler.reading.containers.markup import UNSEEN_TAGS, Element, is_hidden, readable_text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
ASIDES = frozenset({"nav", "aside", "footer"})
_MOST_HEADER_ROWS = 4
_MOST_SIBLINGS = 40
_UNSEEN_CLASS = re.compile(r"\b(?:sr-only|visually-?hidden)\b")
_CALENDAR = re.compile(
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|(?:nov|dec)(?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)\b|\d+(?:st|nd|rd|th)?"
)


def plain_label(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+|[#%$£€¥]", text.casefold()))


def undated(heading: str) -> str:
    """A heading less its dates and counts, which change while it goes on meaning the same."""
    return plain_label(_CALENDAR.sub(" ", heading.casefold()))


def header_of(table: Element) -> tuple[list[str], list[Element]]:
    """Each column's label, with the levels of a tall header joined, and the rows that make up the header."""
    rows = rows_of(table)[: _MOST_HEADER_ROWS + 1]
    grid = cells_of(rows)
    texts = [[_label_in(cell) if cell is not None else "" for cell in cells] for cells in grid]
    levels: list[int] = []
    for index, (row, cells) in enumerate(zip(rows, grid, strict=True)):
        if len(set(cells)) < 2 and len(grid[-1]) > 1:
            continue
        parent = row.getparent()
        is_marked = (parent is not None and parent.tag == "thead") or all(c is None or c.tag == "th" for c in cells)
        if not (is_marked or (not levels and names_columns(texts[index], texts[index + 1 :]))):
            break
        levels.append(index)
    named = [texts[index] for index in levels if len(texts[index]) == len(texts[levels[-1]])]
    labels = [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*named, strict=True)]
    return labels, rows[: levels[-1] + 1] if levels else []


def _label_in(cell: Element) -> str:
    """Less a footnote mark or a hint for screen readers at its end. A power, as in m3, is no footnote."""
    text = readable_text(cell)
    for part in cell.iterdescendants("sup", "span") if len(cell) else ():
        extra = readable_text(part)
        rest = text.removesuffix(extra).strip()
        is_footnote = part.tag == "sup" and len(extra) <= 3 and re.search(r"(?:[^\W\d]{4}|\))$", rest)
        if rest and (is_footnote or _UNSEEN_CLASS.search(part.get("class", ""))):
            text = rest
    return text


def names_columns(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row that is not marked as a header is one: words throughout, over a column of figures."""
    below = [row for row in below if len(row) == len(first)]
    has_figures = any(all(re.search(r"\d", row[n]) for row in below) for n in range(len(first)))
    return bool(below) and len(first) > 1 and has_figures and not any(re.search(r"\d", text) for text in first)


def cell_under(row: Element, labels: list[str], label: str) -> list[Element]:
    cells, wanted = spread(row), plain_label(label)
    return [cell for cell, text in zip(cells, labels, strict=False) if text == wanted and len(cells) == len(labels)]


def spread(row: Element) -> list[Element]:
    """A row's cell for each column."""
    cells = list(row.iterchildren("td", "th"))
    if all(cell.get("colspan") is None for cell in cells):
        return cells
    return [cell for cell in cells_of([row])[0] if cell is not None]


def after_label(row: Element, label: str) -> Iterator[tuple[Element, Any]]:
    """Each place of the label, with what follows it: the rest of its text, the text beside it, or the next element."""
    words = r"\s+".join(map(re.escape, label.rstrip(": ").split()))
    pattern = re.compile(rf"\s*{words}\s*(?::(.*)|)", re.IGNORECASE | re.DOTALL)
    for element in row.iter("*"):
        if element.tag in UNSEEN_TAGS or element.tag == "title":
            continue
        places = [(element.text, next(iter(element), None)), *((child.tail, child.getnext()) for child in element)]
        for text, following in places:
            if not text or not (match := pattern.fullmatch(text)):
                continue
            if following is not None and not isinstance(following.tag, str):
                following = following.tail if (following.tail or "").strip(": \n") else following.getnext()
            value = (match[1] or "").strip() or (_next_to(element, row) if following is None else following)
            if value is not None:
                yield element, value


def _next_to(label: Element, row: Element) -> Element | str | None:
    # The label may be wrapped, as in <th><b>Depth</b></th>; a wrapper with other text is the end of the search.
    text, node = readable_text(label), label
    while node is not row:
        if tail := (node.tail or "").strip().removeprefix(":").strip():
            return tail
        if (sibling := next(node.itersiblings("*"), None)) is not None:
            return None if sibling.tag == node.tag and sibling.tag in ("dt", "th") else sibling
        parent = node.getparent()
        if parent is None or node.tag in ("p", "li", "div", "td", "th", "dt") or readable_text(parent) != text:
            break
        node = parent
    return None


def headings_over(element: Element) -> Iterator[str]:
    """Nearest first. The headings of other blocks are passed over."""
    for node in (element, *element.iterancestors()):
        if node.tag in ("table", "fieldset", "details", "figure"):
            own = node.iterchildren("caption", "legend", "summary", "figcaption")
            yield from filter(None, map(readable_text, own))
        found = False
        for sibling in islice(node.itersiblings("*", preceding=True), _MOST_SIBLINGS):
            if sibling.tag == node.tag and sibling.get("class") == node.get("class") and sibling.tag != "div":
                if found:
                    break
            elif text := _heading_in(sibling, node):
                found = True
                yield text


def heading_over(element: Element) -> str:
    return undated(next(headings_over(element), ""))


def _heading_in(sibling: Element, beside: Element) -> str:
    if sibling.tag in ASIDES or is_hidden(sibling):
        return ""
    if sibling.tag in HEADINGS or sibling.get("role") == "heading":
        return readable_text(sibling)
    headings = list(islice(sibling.iter(*HEADINGS), 3))
    is_twin = sibling.get("class") == beside.get("class") and next(beside.iter(*HEADINGS), None) is not None
    if not headings or len(headings) > 2 or is_twin or next(sibling.iter("table", "dl"), None) is not None:
        return ""
    return readable_text(headings[-1]) if len(list(islice(sibling.iter(), 20))) < 20 else ""


def under_heading(elements: list[Element], section: str | None) -> list[Element]:
    if section is None:
        return elements
    wanted = undated(section)
    return [element for element, heading in zip(elements, headings_of(elements), strict=True) if heading == wanted]


def headings_of(rows: list[Element]) -> list[str]:
    """The nearest heading of each row. A row that follows another, directly or after a banner, shares its heading."""
    headings: list[str] = []
    for index, row in enumerate(rows):
        before = row.itersiblings("*", preceding=True)
        previous = next(before, None)
        if index and previous is not None and previous is not rows[index - 1] and _is_banner(previous):
            previous = next(before, None)
        headings.append(headings[-1] if index and previous is rows[index - 1] else heading_over(row))
    return headings


def _is_banner(element: Element) -> bool:
    """A block whose heading has its own text under it, and so is not about what follows."""
    return element.tag != "header" and element.find(".//p") is not None

"""What stands around one element: its label, and whether it is seen and whole."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from catalog_crawler.healing.baseline import Firmness
from catalog_crawler.reading.containers.html_labels import ASIDES, HEADINGS, header_of, names_columns, spread
from catalog_crawler.reading.containers.markup import INLINE_TAGS, UNSEEN_TAGS, Element, is_hidden, readable_text

LONGEST_LABEL = 40
_MOST_CAPTIONED = 24
LABEL_ATTRIBUTES = ("data-label", "data-th", "data-title", "aria-label")
_LABEL_TAGS = ("dt", "th", "label")
_GOES_ON = re.compile(r"[.,]?\d|(?:[kKM]|bn|mn?)$")
_STRUCK = re.compile(r"line-through")


class Label(NamedTuple):
    text: str
    firmness: int
    # The outermost element that the label stands before.
    value: Element | None = None


NO_LABEL = Label("", Firmness.WEAK)


class Headers:
    """Column labels of the tables and table-like blocks on one page."""

    def __init__(self) -> None:
        self._tables: dict[Element, tuple[list[str], list[Element]]] = {}
        self._grids: dict[Element, tuple[list[str], Element | None]] = {}

    def of_table(self, table: Element) -> tuple[list[str], list[Element]]:
        if table not in self._tables:
            self._tables[table] = header_of(table)
        return self._tables[table]

    def is_header(self, row: Element) -> bool:
        table = next(row.iterancestors("table"), None) if row.tag == "tr" else None
        if table is not None:
            return row in self.of_table(table)[1]
        return self._of_grid(row)[1] is row

    def over(self, node: Element, row: Element) -> Label:
        for cell in within(node, row):
            line = cell.getparent()
            assert line is not None
            if cell.tag in ("td", "th") and (table := next(cell.iterancestors("table"), None)) is not None:
                (labels, header), cells = self.of_table(table), spread(line)
                if len(labels) == len(cells) and cell in cells and line not in header:
                    return Label(labels[cells.index(cell)], Firmness.CERTAIN, cell)
            elif line is row and (labels := self._of_grid(row)[0]) and len(cells := children(row)) == len(labels):
                return Label(labels[cells.index(cell)], Firmness.CERTAIN, cell)
        return NO_LABEL

    def _of_grid(self, row: Element) -> tuple[list[str], Element | None]:
        """Blocks can be laid out as a table: a line of words, then lines with as many cells."""
        holder = row.getparent()
        if holder is None or row.tag == "tr":
            return [], None
        if holder not in self._grids:
            self._grids[holder] = [], None
            lines = list(islice(holder.iterchildren("*"), 5))
            above = next(holder.itersiblings("*", preceding=True), None)
            texts = [[readable_text(cell) for cell in children(line)] for line in lines]
            for line in (lines[0], *(() if above is None else (above, *children(above)[-1:]))):
                labels = [readable_text(cell) for cell in children(line)]
                is_short = all(0 < len(label) <= LONGEST_LABEL for label in labels)
                if is_short and names_columns(labels, texts[1:] if line is lines[0] else texts):
                    self._grids[holder] = labels, line
                    break
        return self._grids[holder]


def children(element: Element) -> list[Element]:
    return list(element.iterchildren("*"))


def within(node: Element, row: Element) -> Iterator[Element]:
    """The node and its ancestors, up to but without the row, or the root if it stands outside the row."""
    current = node
    while current is not row and (parent := current.getparent()) is not None:
        yield current
        current = parent


def label_before(node: Element, row: Element, *, is_list: bool) -> Label:
    for top in within(node, row):
        if top.tag in HEADINGS and not is_list and not any(map(str.isdigit, readable_text(top))):
            return NO_LABEL
        for attribute in LABEL_ATTRIBUTES:
            if (text := top.get(attribute)) and is_label(text) and len(top) < 3 and text != readable_text(top):
                return Label(text.strip().rstrip(":"), Firmness.LIKELY, top)
        text, element = _text_before(top)
        if top.tag in ("td", "th") and is_list and (element is None or element.tag != "th"):
            return NO_LABEL
        if element is not None and element.tag == "tr" and len(element) > 1:
            return NO_LABEL
        if top.tag == "td" and _is_figure(text) and _is_figure(readable_text(top)):
            # A row's header names all the figures in it, whichever column they are in.
            element = list(top.itersiblings("*", preceding=True))[-1] if element is not None else None
            text = text if element is None else readable_text(element)
        before = NO_LABEL
        if text and is_label(text):
            before = Label(text.rstrip(": "), _firmness(text, element, top, row), top)
        if not text.endswith(":") and (after := _label_after(top)):
            return after
        if not before.firmness and (hint := _hint(top)):
            return hint
        if text:
            return before
    return NO_LABEL


def _label_after(node: Element) -> Label | None:
    """Figures with their captions below: a run of such pairs, in one element or each in its own."""
    parent, caption = node.getparent(), node.getnext()
    if parent is None or caption is None or node.tag in ("td", "th"):
        return None
    pairs = _captioned(parent)
    if (node, caption) not in pairs:
        return None
    label = readable_text(caption)
    if len(pairs) > 1:
        return Label(label, Firmness.CERTAIN if caption.tag in _LABEL_TAGS else Firmness.WEAK, node)
    neighbours = (other for other in (parent.getprevious(), parent.getnext()) if other is not None)
    is_one_of_a_run = any(readable_text(theirs) != label for other in neighbours for _, theirs in _captioned(other))
    return Label(label, Firmness.LIKELY, node) if is_one_of_a_run else None


def _captioned(holder: Element) -> list[tuple[Element, Element]]:
    if not 2 <= len(holder) <= _MOST_CAPTIONED or _has_words(holder.text):
        return []
    parts = children(holder)
    parts = parts[1:] if len(parts) % 2 and parts[0].tag in HEADINGS else parts
    if len(parts) % 2 or any(len(part) > 3 for part in parts):
        return []
    pairs = list(zip(parts[::2], parts[1::2], strict=True))
    for value, caption in pairs:
        text = readable_text(caption)
        if (
            caption.tag in ("a", "button")
            or not _is_figure(readable_text(value))
            or len(text) < 3
            or not is_label(text)
        ):
            return []
    return pairs


def _hint(node: Element) -> Label | None:
    """A figure's tooltip, or the name of the icon before it."""
    icon = node.getprevious()
    text = node.get("title") or (icon.get("alt") if icon is not None and icon.tag == "img" else None)
    if text and text.strip() and is_label(text.strip()) and len(node) < 3 and _is_figure(readable_text(node)):
        return Label(text.strip(), Firmness.WEAK, node)
    return None


def _is_figure(text: str) -> bool:
    return len(text) <= LONGEST_LABEL and re.match(r"[^\w]{0,3}\d", text) is not None


def label_inside(text: str) -> Label:
    """As in `Yield: 4`. Before words a colon may be part of a title, so that is only a hint."""
    match = re.match(r"([^\d:]{2,30}):\s*(\S.*)", text) or re.match(r"([^\d:]{3,20}) (\d.*)", text)
    if not match or match[2].startswith("/"):
        return NO_LABEL
    return Label(match[1].strip(), Firmness.LIKELY if ":" in text and _is_figure(match[2]) else Firmness.WEAK)


def is_label(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    has_its_value = re.search(r":\s*\w", text)
    return (
        len(text) <= LONGEST_LABEL
        and not has_its_value
        and letters > sum(map(str.isdigit, text))
        and not text[0].isdigit()
    )


def _text_before(node: Element) -> tuple[str, Element | None]:
    colon = ""
    for sibling in node.itersiblings(preceding=True):
        if _has_words(sibling.tail):
            return " ".join((sibling.tail or "").split()), None
        colon = colon or ":" * (":" in (sibling.tail or ""))
        if _is_shown(sibling) and not _is_struck(sibling):
            if len(sibling) > 8:
                return " " * (LONGEST_LABEL + 1), sibling
            if _has_words(text := readable_text(sibling)):
                return text + colon, sibling
    parent = node.getparent()
    return (
        (" ".join(parent.text.split()), None)
        if parent is not None and parent.text and _has_words(parent.text)
        else ("", None)
    )


def _firmness(text: str, element: Element | None, top: Element, row: Element) -> Firmness:
    if text.endswith(":"):
        return Firmness.CERTAIN
    if element is not None and (element.tag in _LABEL_TAGS or "label" in element.get("class", "").lower()):
        return Firmness.CERTAIN
    parent = top.getparent()
    if re.search(r"(?:^|\s)\d", re.sub(r"\(.*\)", "", text)):
        return Firmness.WEAK
    if parent is None or parent is row or (element is not None and next(element.iter("a", "h1"), None) is not None):
        return Firmness.WEAK
    if any(_is_another_figure(other, top) for other in islice(top.itersiblings(top.tag), 3)):
        # What stands before several figures is the label of none.
        return Firmness.WEAK
    # A pair that has an element to itself.
    rest = len(readable_text(parent)) - len(text) - len(readable_text(top)) if len(parent) < 6 else 99
    return Firmness.LIKELY if rest <= 12 else Firmness.WEAK


def _is_another_figure(other: Element, value: Element) -> bool:
    """Made as the value is: neither its change, such as +3%, nor its decimals."""
    return not is_unseen(other) and all(re.match(r"[^\w.,(+−-]?\d", readable_text(node)) for node in (other, value))


def text_beside(node: Element, row: Element) -> tuple[str, str]:
    """The text directly before and after the node on its line."""
    before = after = None
    for top in within(node, row):
        if top.tag not in INLINE_TAGS:
            break
        before = before if before is not None else _neighbour(top, preceding=True)
        after = after if after is not None else _neighbour(top, preceding=False)
    return before or "", after or ""


def _neighbour(node: Element, *, preceding: bool) -> str | None:
    parent, sibling = node.getparent(), node.getprevious() if preceding else node.getnext()
    between = node.tail if not preceding else sibling.tail if sibling is not None else getattr(parent, "text", None)
    if between and between.strip():
        return between
    if sibling is None:
        return None
    is_inline = _is_shown(sibling) and sibling.tag in INLINE_TAGS and len(sibling) < 4
    text = readable_text(sibling) if is_inline else ""
    return text + (between or "") if preceding else (between or "") + text


def is_cut(node: Element, value: str, row: Element) -> bool:
    """Whether a figure goes on outside the node, or was run together from a whole part and a raised one."""
    before, after = text_beside(node, row)
    if value[-1].isdigit() and (_GOES_ON.match(after.strip() if after.strip()[:1] in ".," else after)):
        return True
    if re.match(r"[^\w\s]?\d", value) and re.search(r"(?:^|\s)[-−(]$|\d[.,]?$", before):
        return True
    raised = next((sup for sup in node.iter("sup", "small") if sup is not node), None)
    return (
        raised is not None
        and bool(re.search(rf"\d\^?{re.escape(readable_text(raised))}$", value))
        and readable_text(raised).isdigit()
    )


def is_unseen(node: Element) -> bool:
    return any(_is_struck(part) or part.tag in UNSEEN_TAGS or is_hidden(part) for part in (node, *node.iterancestors()))


def holds_struck_figure(node: Element) -> bool:
    return any(_is_struck(part) and _is_figure(readable_text(part)) for part in islice(node.iterdescendants("*"), 10))


def _is_struck(node: Element) -> bool:
    return node.tag in ("del", "s", "strike") or bool(_STRUCK.search(node.get("style", "")))


def is_teaser(node: Element) -> bool:
    """Whether the nearest block with a heading is about another page, to which that heading leads."""
    if next(node.iter(*HEADINGS), None) is not None or next(node.iterancestors(*HEADINGS), None) is not None:
        return False
    for block in islice(node.iterancestors(), 4):
        if (heading := next(block.iter(*HEADINGS), None)) is not None:
            links = (*heading.iter("a"), *heading.iterancestors("a"))
            leads_away = any(not link.get("href", "#").startswith("#") for link in links)
            return leads_away and next(block.iter("h1"), None) is None
    return False


def word_after(node: Element) -> str:
    """A lone word that is there for the figure's sake: bare text after it, or an element that is called a unit."""
    following = node.getnext()
    text = (node.tail or "").strip()
    if text and following is not None and following.tag != "br":
        return ""
    if not text and following is not None and "unit" in (following.get("class") or ""):
        text = readable_text(following)
    return text if text.replace("/", "").isalpha() else ""


def is_aside(node: Element) -> bool:
    return any(part.tag in ASIDES for part in node.iterancestors())


def markup_of(element: Element | None) -> str:
    """Its tag and classes, less those that number or stripe it."""
    if element is None:
        return ""
    return ".".join([str(element.tag), *classes_of(element)])


def classes_of(element: Element) -> list[str]:
    return sorted(
        name for name in element.get("class", "").split() if not re.search(r"[-_]\d+$|^(?:odd|even|first|last)$", name)
    )


def path_to(node: Element, row: Element) -> str:
    if node is not row and row not in node.iterancestors():
        return ""
    steps = [
        f"{part.tag}[{sum(1 for _ in part.itersiblings(part.tag, preceding=True)) + 1}]" for part in within(node, row)
    ]
    return "/".join(reversed(steps)) or "."


def leaf_texts(element: Element) -> Iterator[str]:
    for node in element.iter():
        own = node.text if _is_shown(node) else None
        for text in (own, None if node is element else node.tail):
            if _has_words(text):
                yield " ".join((text or "").split())


def _is_shown(node: Element) -> bool:
    return isinstance(node.tag, str) and node.tag not in UNSEEN_TAGS and node.tag != "svg" and not is_hidden(node)


def _has_words(text: str | None) -> bool:
    return bool(text and any(map(str.isalnum, text)))

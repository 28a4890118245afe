"""Lines in reading order to paragraphs, lists and titles. What is a title is settled over the whole document."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

from catalog_crawler.reading.containers.header import is_figure
from catalog_crawler.reading.documents.elements import Element, table
from catalog_crawler.reading.documents.words import BULLET, MARKER, Phrase, Word, box_of, usual_size

_ENDS_SENTENCE = re.compile(r"[.!?:;。][\"'”’)]?$")
_NUMBERED = re.compile(r"(\d+(?:\.\d+)*)\.? ")
_LONGEST_TITLE = 200


@dataclass
class Paragraph:
    lines: list[Phrase]
    page: int

    @property
    def words(self) -> list[Word]:
        return [word for line in self.lines for word in line.words]


class Flow:
    def __init__(self, words: Iterable[Word]) -> None:
        every = list(words)
        self._size = usual_size(every)
        self._vocabulary = {word.text.strip(".,;:()").lower() for word in every}
        self._blocks: list[Paragraph | Element] = []

    def add(self, part: list[Phrase] | Element, page: int) -> None:
        if isinstance(part, Element):
            self._blocks.append(self._with_header(part, page))
            return
        gaps = [below.top - above.bottom for above, below in pairwise(part) if not _ENDS_SENTENCE.search(above.text)]
        leading, right = median_low(gaps) if len(gaps) > 2 else 0, max(line.right for line in part)
        self._blocks.append(paragraph := Paragraph(part[:1], page))
        for line in part[1:]:
            if _starts_anew(paragraph.lines, line, leading, right):
                self._blocks.append(paragraph := Paragraph([], page))
            paragraph.lines.append(line)

    def elements(self) -> list[Element]:
        paragraphs = [block for block in self._blocks if isinstance(block, Paragraph)]
        prose = [word for p in paragraphs if len(p.lines) > 2 or p.lines[-1].text.endswith(".") for word in p.words]
        # Notes in small type may be all the prose that a page of tables has.
        size = max(usual_size(prose), self._size)
        is_all_bold = sum(word.is_bold for word in prose) > len(prose) / 2
        ranks = {id(p): rank for p in paragraphs if (rank := _rank_as_title(p, size, is_all_bold))}
        levels = {rank: min(level, 6) for level, rank in enumerate(sorted(set(ranks.values())), 1)}
        elements: list[Element] = []
        for block in self._blocks:
            if isinstance(block, Element):
                elements.append(block)
                continue
            element = Element("narrative", self._joined(line.text for line in block.lines), page=block.page)
            element.box = box_of(block.words)
            if id(block) in ranks:
                element.kind, element.level = "title", levels[ranks[id(block)]]
            elif _is_item(block.lines[0]):
                element.kind, element.text = "list", _as_item(element.text)
            if not (elements and self._absorbs(elements[-1], element)):
                elements.append(element)
        return elements

    def _with_header(self, element: Element, page: int) -> Element:
        """A table that goes on from the page before, with no header of its own, is given that page's."""
        last = self._blocks[-1] if self._blocks else None
        if isinstance(last, Element) and last.page == page - 1 and last.cells and element.cells:
            header, shape = last.cells[0], list(map(is_figure, element.cells[0]))
            if any(shape) and shape == list(map(is_figure, last.cells[-1])) and shape != list(map(is_figure, header)):
                box, element = element.box, table([header, *element.cells])
                element.box = box
        element.page = page
        return element

    def _absorbs(self, last: Element, element: Element) -> bool:
        """The next item of a list, or the rest of a sentence that a column or a page cut off."""
        assert last.box and element.box
        is_below = last.page == element.page and element.box[1] >= last.box[1]
        if last.kind == element.kind == "list" and is_below:
            last.text += "\n" + "    " * (element.box[0] > last.box[0] + 8) + element.text
            last.box = min(last.box[0], element.box[0]), last.box[1], max(last.box[2], element.box[2]), element.box[3]
            return True
        goes_on = element.kind == "narrative" and element.text[0].islower() and not _ENDS_SENTENCE.search(last.text)
        if last.kind in ("narrative", "list") and goes_on and not is_below:
            last.text = self._joined([last.text, element.text])
            return True
        return False

    def _joined(self, lines: Iterable[str]) -> str:
        """A hyphen at a line's end goes only if the document has the word without it."""
        text = ""
        for line in lines:
            if cut := re.search(r"(\w+)([-\xad])$", text[-60:]):
                whole = (cut[1] + line.split()[0]).strip(".,;:()").lower()
                text = text[:-1] if cut[2] == "\xad" or (whole.isalpha() and whole in self._vocabulary) else text
            text += line if cut or not text else f" {line}"
        return text


def _starts_anew(lines: list[Phrase], line: Phrase, leading: float, right: float) -> bool:
    last = lines[-1]
    if (
        abs(line.size - last.size) > 0.6
        or line.top - last.bottom > max(min(leading, 1.4 * line.size), 0.25 * line.size) + 0.35 * line.size
    ):
        return True
    had_room = last.right + (line.words[0].right - line.words[0].left) + line.size < right
    has_ended = _ENDS_SENTENCE.search(last.text) is not None
    if _is_item(line) and (had_room or has_ended or _is_item(lines[0]) or re.match(BULLET, line.text)):
        return True
    if line.is_bold != last.is_bold and not line.text[0].islower():
        return True
    if _is_item(lines[0]):
        return line.left <= lines[0].left + 1 and (had_room or has_ended) and not line.text[0].islower()
    return has_ended and (had_room or line.left > last.left + 0.8 * line.size)


def _is_item(line: Phrase) -> bool:
    first = line.words[0].text
    return bool(MARKER.fullmatch(first)) if len(line.words) > 1 and not re.match(BULLET, first) else _has_bullet(line)


def _has_bullet(line: Phrase) -> bool:
    return re.match(rf"{BULLET}(?: .|(?<!\ufffd)\w)", line.text) is not None


def _as_item(text: str) -> str:
    if re.match(r"\d+\. ", text):
        return text
    return "- " + re.sub(rf"^(?:{BULLET}|[-–*]) ?", "", text)


def _rank_as_title(paragraph: Paragraph, body_size: float, is_all_bold: bool) -> tuple[float, bool, int] | None:
    first, text = paragraph.lines[0], " ".join(line.text for line in paragraph.lines)
    if len(text) > _LONGEST_TITLE or not any(map(str.isalpha, text)) or _has_bullet(first):
        return None
    is_sentence = text.endswith((".", ",", ";"))
    is_large = first.size > (1.3 if is_sentence else 1.12) * body_size
    is_bold = all(line.is_bold for line in paragraph.lines) and not is_all_bold and first.size > body_size - 0.6
    if not (is_large or (is_bold and len(paragraph.lines) <= 2 and not is_sentence)):
        return None
    numbered = _NUMBERED.match(text)
    return -round(first.size), not first.is_bold, numbered[1].count(".") if numbered else 0

"""A PDF as elements: opens it, refuses what cannot be read whole, and takes each page through the layout."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfplumber.utils.text import extract_words

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.pdf import MAX_PAGES
from catalog_crawler.reading.containers.pdf_damage import require_every_page, require_whole_content
from catalog_crawler.reading.documents.elements import Element, Partition
from catalog_crawler.reading.documents.pdf_columns import in_reading_order
from catalog_crawler.reading.documents.pdf_flow import Flow
from catalog_crawler.reading.documents.pdf_forms import filled_in
from catalog_crawler.reading.documents.pdf_margins import MARGIN, running_words
from catalog_crawler.reading.documents.pdf_ruled import ruled_tables
from catalog_crawler.reading.documents.words import Word, box_of, usual_size
from catalog_crawler.spec.errors import Held, quoted

# Finding tables takes the square of the rules, and a page with more is a drawing.
_MOST_RULES = 8000
_BOLD = re.compile(r"bold|black|heavy|demi|cmbx|-medi", re.IGNORECASE)
_UNMAPPED = re.compile(r"\(cid:\d+\)|[\0\ud800-\udfff]")
# It remarks on every odd colour and font. What matters to the text is checked here.
logging.getLogger("pdfminer").setLevel(logging.ERROR)


@dataclass
class Page:
    number: int
    height: float
    # Those outside the ruled tables.
    words: list[Word]
    # Text at an angle, such as a watermark or an axis's label.
    turned: list[Word]
    tables: list[Element]
    pictured_share: float
    is_drawn: bool


def partition_pdf(body: Body, *, keeps_boilerplate: bool) -> Partition:
    pages = _read(body)
    running = set() if keeps_boilerplate else running_words([(p.height, p.words, p.turned) for p in pages])
    flow, unread = Flow(word for page in pages for word in page.words), {}
    for page in pages:
        words, turned = ([word for word in found if word not in running] for found in (page.words, page.turned))
        text = "".join([word.text for word in (*words, *turned)] + [table.text for table in page.tables])
        if text.count("\ufffd") > 0.3 * len(text):
            unread[page.number] = "is set in a font that does not say which letters it shows"
            continue
        # A scan often has a stamp or a page number in real text.
        stamped = sum(len(word.text) for word in words if not MARGIN < word.y / (page.height or 1) < 1 - MARGIN)
        is_bare = len(text) < 40 or (len(text) == stamped and len({round(word.y) for word in words}) < 3)
        if page.pictured_share > (0.8 if text else 0.2) and is_bare:
            unread[page.number] = "is only an image, such as a scan"
        elif page.is_drawn and not text:
            unread[page.number] = "is only a drawing"
        for part in in_reading_order(words, page.tables):
            flow.add(part, page.number)
        for word in turned:
            flow.add(Element("narrative", word.text, box=box_of([word])), page.number)
    return Partition(flow.elements(), len(pages), unread)


def page_as_printed(body: Body, number: int) -> str | None:
    """Its text where it stands, for a person to compare with what was made of it."""
    with pdfplumber.open(body.path, pages=[number]) as document:
        lines = [line.rstrip() for page in document.pages for line in page.extract_text(layout=True).splitlines()]
    return dedent("\n".join(filter(None, lines))) or None


def _read(body: Body) -> list[Page]:
    try:
        with pdfplumber.open(body.path) as document:
            require_every_page(document, body, MAX_PAGES)
            return [_page(page, body) for page in document.pages]
    except (Held, MemoryError):
        raise
    # The parser meets damage with whatever error the next line of it happens to raise.
    except Exception as error:
        if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
            raise Held(f"{body} is encrypted. Ask the publisher for a copy that opens with no password.") from None
        raise Held(f"{body} is damaged: {quoted(str(error) or repr(error))}. Ask the publisher.") from None


def _page(page: Any, body: Body) -> Page:
    require_whole_content(page, body)
    page = _upright(page)
    chars = list(_once_each(page.chars))
    level = [char for char in chars if _is_level(char)]
    found = extract_words(level, x_tolerance_ratio=0.15, return_chars=True)
    words = [part for word in found for part in _words(word["chars"], word["text"])]
    words += filled_in(page, usual_size(words) or 10)
    turned = list(_turned([char for char in chars if not _is_level(char)]))
    rules = len(page.rects) + len(page.lines) + len(page.curves)
    tables, taken = ruled_tables(page.find_tables() if 0 < rules < _MOST_RULES else [], words, turned)
    pictured = sum(image["width"] * image["height"] for image in page.images) / (page.width * page.height or 1)
    words, turned = ([word for word in some if word not in taken] for some in (words, turned))
    read = Page(page.page_number, page.height, words, turned, tables, pictured, len(page.curves) > 100)
    page.close()
    return read


def _upright(page: Any) -> Any:
    """A wide table is often printed sideways, and would be read with its rows for columns."""
    angles = Counter(round(math.degrees(math.atan2(c["matrix"][1], c["matrix"][0]))) % 360 for c in page.chars)
    angle = max((0, 90, 180, 270), key=angles.__getitem__)
    # A scan may have a stamp along its edge.
    if not angle or angles[angle] < 2 * angles[0] or (page.images and not angles[0]):
        return page
    page.close()
    page.page_obj.rotate = page.page_obj.attrs["Rotate"] = (page.rotation + angle) % 360
    return type(page)(page.pdf, page.page_obj, page.page_number)


def _once_each(chars: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Some writers make bold type by printing each letter twice. pdfplumber's own remedy takes quadratic time."""
    places: dict[tuple[str, int], list[dict[str, Any]]] = defaultdict(list)
    for char in chars:
        text, x, near = char["text"], round(char["x0"]), min(char["width"], char["height"]) / 3
        others = (other for column in (x - 1, x, x + 1) for other in places.get((text, column), ()))
        if not any(abs(other["x0"] - char["x0"]) + abs(other["top"] - char["top"]) < near for other in others):
            places[text, x].append(char)
            yield char


def _is_level(char: dict[str, Any]) -> bool:
    return bool(abs(char["matrix"][1]) < 0.1 * char["matrix"][0])


def _words(chars: list[dict[str, Any]], text: str) -> Iterator[Word]:
    raised = [c for c in chars[1:] if c["size"] < 0.85 * chars[0]["size"] and c["bottom"] < chars[0]["bottom"] - 1]
    mark = "".join(char["text"] for char in raised)
    if mark.isdigit() and text.endswith(mark):
        # Else 10² would read 102, and a footnote's mark would join the figure before it.
        text = f"{text.removesuffix(mark)}^{mark}"
    if text := " ".join(_UNMAPPED.sub("\ufffd", text).split()):
        left, top = min(char["x0"] for char in chars), min(char["top"] for char in chars)
        right, bottom = max(char["x1"] for char in chars), max(char["bottom"] for char in chars)
        usual = chars[0] if raised else chars[len(chars) // 2]
        yield Word(text, left, top, right, bottom, round(usual["size"], 1), bool(_BOLD.search(str(usual["fontname"]))))


def _turned(chars: list[dict[str, Any]]) -> Iterator[Word]:
    """A whole phrase each, with its letters in the order in which they were written."""
    runs: list[list[dict[str, Any]]] = []
    for char in chars:
        last = runs[-1][-1] if runs else char
        gap = max(
            char["x0"] - last["x1"], last["x0"] - char["x1"], char["top"] - last["bottom"], last["top"] - char["bottom"]
        )
        size = max(char["width"], char["height"])
        if not runs or gap > size:
            runs.append([char])
        else:
            runs[-1].append(char | {"text": f" {char['text']}"} if gap > 0.15 * size else char)
    for run in runs:
        yield from _words([char | {"size": 1.0} for char in run], "".join(char["text"] for char in run))

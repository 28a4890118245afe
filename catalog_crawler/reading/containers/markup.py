"""HTML as parsel parses it, and its text as a person reads it."""

import re
import threading
from functools import lru_cache
from html import escape
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from catalog_crawler.spec.errors import Held
from catalog_crawler.spec.selectors import XPATH_NAMESPACES, css_to_xpath

Element = etree._Element

UNSEEN_TAGS = frozenset({"script", "style", "template", "noscript"})
INLINE_TAGS = frozenset(
    {
        *("a", "abbr", "b", "bdi", "big", "cite", "code", "data", "del", "em", "font", "i", "ins", "kbd", "label"),
        *("mark", "nobr", "q", "s", "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "wbr"),
    }
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BEFORE_LOOSE_CELL = re.compile(
    r"<(?:/tr|/caption|/colgroup|/?thead|/?tbody|tfoot|table)\b[^<>]*>(?=(?>(?:\s++|<!--[^>]*>)*)<t[dh]\b)",
    re.IGNORECASE,
)
# The second branch passes over comments, scripts and attributes, in which such a tag is only text.
_END_OF_PAGE = re.compile(
    r"</(?:html|body)\b[^<>]*+>|(?P<other><!--.*?(?:-->|\Z)|<(?P<raw>script|style|textarea|title)\b.*?(?:</(?P=raw)|\Z)"
    r"""|<[a-z](?>(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>=]++|=)*))""",
    re.IGNORECASE | re.DOTALL,
)
_parsers = threading.local()


def parse_tables(text: str, where: object) -> Element:
    """Supplies a missing `<tr>`, as a browser does. Not for selectors, which must mean what they do in parsel."""
    root = parse_html(text, where)
    holders = root.iter("table", "thead", "tbody", "tfoot")
    if any(next(holder.iterchildren("td", "th"), None) is not None for holder in holders):
        root = parse_html(_BEFORE_LOOSE_CELL.sub(r"\g<0><tr>", text), where)
    return root


def parse_html(text: str, where: object) -> Element:
    root = _parsed(text, where)
    if next(root.itersiblings("*"), None) is None:
        return root
    # What follows an early </html> has become a second root, where no selector would find it. Browsers read on.
    return _parsed(_END_OF_PAGE.sub(r"\g<other>", text), where)


def _parsed(text: str, where: object) -> Element:
    if not hasattr(_parsers, "html"):
        _parsers.html = etree.HTMLParser(recover=True, encoding="utf-8", huge_tree=True, collect_ids=False)
    root = etree.fromstring(text.strip().replace("\0", "").encode() or b"<html/>", _parsers.html)
    # Past its limits the parser stops without raising, and the rest of the page would be lost.
    if fatal := _parsers.html.error_log.filter_from_fatals():
        raise Held(f"{where} cannot be parsed to its end: {fatal[0].message.strip()}. It is nested too deep or broken.")
    return etree.Element("html") if root is None else root


def base_url(root: Element, url: str) -> str:
    base = root.find("head/base[@href]")
    try:
        return url if base is None else urljoin(url, base.get("href", "").strip())
    except ValueError:
        return url


@lru_cache(maxsize=1024)
def compile_xpath(selector: str) -> etree.XPath:
    uses_extensions = re.search(r"\b(?:re|set):", selector) is not None
    namespaces = XPATH_NAMESPACES if uses_extensions else None
    return etree.XPath(selector, namespaces=namespaces, regexp=uses_extensions, smart_strings=False)


def select(scope: Element, xpath: str) -> list[Any]:
    try:
        return as_matches(compile_xpath(xpath)(scope))
    except (etree.XPathError, re.error, TypeError) as error:
        raise Held(f"The selector {xpath} cannot be evaluated: {error}. Correct it in the entry.") from None


def select_css(scope: Element, selector: str) -> list[Any]:
    return select(scope, css_to_xpath(selector))


def as_matches(result: Any) -> list[Any]:
    """XPath also gives single strings, numbers and truth values."""
    if isinstance(result, list):
        return result
    if isinstance(result, float):
        return [] if result != result else [str(int(result)) if result.is_integer() else repr(result)]
    return [str(result).lower() if isinstance(result, bool) else result]


def is_hidden(element: Element) -> bool:
    style = element.get("style")
    return element.get("hidden") is not None or bool(style and _HIDING_STYLE.search(style))


def markup(element: Element, *, is_inner: bool) -> str:
    if not is_inner:
        return etree.tostring(element, method="html", encoding="unicode", with_tail=False)
    text = element.text or ""
    children = (etree.tostring(child, method="html", encoding="unicode") for child in element)
    return (text if element.tag in ("script", "style") else escape(text, quote=False)) + "".join(children)


def _goes_on_in_raised_digits(before: list[str], raised: Element) -> bool:
    """Run together with a footnote's mark or with its cents, 120 would become a number that nobody wrote."""
    last = next(filter(None, reversed(before)), "")
    return last[-1:].isdigit() and next(filter(None, raised.itertext()), "")[:1].isdigit()


def readable_text(element: Element) -> str:
    """Blocks and line breaks separate words, inline tags do not, and what the element hides inside is left out."""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    pieces: list[str] = []
    pending: list[Element | str] = [element]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            pieces.append(node)
            continue
        if node.tag == "sup" and _goes_on_in_raised_digits(pieces, node):
            pieces.append("^")
        pieces.append(node.text or "")
        for child in reversed(node):
            pending.append(child.tail or "")
            if isinstance(child.tag, str) and child.tag not in UNSEEN_TAGS and not is_hidden(child):
                pending += [child] if child.tag in INLINE_TAGS else [" ", child, " "]
    return " ".join("".join(pieces).split())

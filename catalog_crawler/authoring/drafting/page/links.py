"""The links that matter to a draft: to the next page, and to the publisher's terms."""

import json
import re
from collections.abc import Iterator
from urllib.parse import urljoin

from catalog_crawler.authoring.drafting.page.selecting import names_of, tag_of
from catalog_crawler.authoring.drafting.sketch import Question, Sketch
from catalog_crawler.authoring.frailty import frailty
from catalog_crawler.reading.containers.html_links import onward_links
from catalog_crawler.reading.containers.markup import Element, base_url, parse_html, readable_text
from catalog_crawler.spec.errors import FetchFailed, Held, quoted

_NEXT = re.compile(
    r"\W*(?:(?:go to )?(?:the )?(?:next|older)(?: (?:page|results|posts|entries|\d+))?|(?:page )?suivante?|weiter"
    r"|nächste(?: seite)?|(?:página )?(?:siguiente|seguinte)|próxim[ao](?: página)?|successiv[ao]|volgende|nästa"
    r"|następna|далее|次へ|下一页|다음)\W*",
    re.IGNORECASE,
)
_ARROWS = ("›", ">", "→", "❯", "»", ">>")
_MORE = re.compile(r"(?:load|show|view) more(?: \w+)?\W*", re.IGNORECASE)
_LOAD_MORE = re.compile(r"(?:load more(?: \w+)?|(?:show |view )?more results)\W*", re.IGNORECASE)
_SHOWN_OF = re.compile(
    r"\b(?:(?P<first>\d{1,7}) ?(?:to|bis|[-–aà]) ?(?P<last>\d{1,7})|(?:page|seite|p[aá]gina) \d{1,5})"
    r" (?:of|von|de|sur|di|van) (?P<total>\d{1,3}(?:[,.]\d{3}){1,3}|\d{1,9})",
    re.IGNORECASE,
)
_TERMS = (
    r"terms (?:of|and|&) |^terms$|conditions (?:of use|générales|d'utilisation)|nutzungsbedingungen|^agb$"
    r"|t[eé]rm(?:in)?os (?:de|y|e) |termini (?:di|e) |gebruiksvoorwaarden",
    r"licen[cs]e|licensing|acceptable use|legal|légales|copyright|disclaimer",
)


def add_paging(sketch: Sketch, root: Element, url: str, rows: list[Element]) -> None:
    base, inside = base_url(root, url), set(rows)
    controls = [node for node in root.iter("a", "link", "button") if inside.isdisjoint(node.iterancestors())]
    for selector in _next_selectors(controls):
        try:
            links = onward_links(root, selector, base, (url,))
        except FetchFailed:
            continue
        if len(links) == 1 and not next(iter(links)).startswith("javascript:"):
            sketch.entry["discovery"] = {"kind": "pages", "style": "next_link", "next": selector}
            sketch.notes.append(f"The list goes on at {quoted(next(iter(links)), 200)}, by the link {selector}.")
            return
    advice = "If so, add discovery, or a flow that clicks it; as drafted, only this page is read."
    live = [node for node in controls if not _is_disabled(node)]
    wordings = [wording for control in live for wording in _wordings(control)]
    firm = [text for text in wordings if _NEXT.fullmatch(text) or _LOAD_MORE.fullmatch(text)]
    # These are as often a footnote, or open a folded text.
    vague = [text for text in wordings if text == "2" or _MORE.fullmatch(text)]
    if stated := _stated_rest(root, len(rows)):
        asked = f"The page says {quoted(stated)}, but has no next link to follow. Does the list go on?"
    elif firm or vague:
        asked = f"The page has a control {quoted([*firm, *vague][0])}, but no next link to follow. Does the list go on?"
    else:
        return
    sketch.questions.append(Question("discovery", f"{asked} {advice}", is_incomplete=bool(stated or firm)))


def _is_disabled(control: Element) -> bool:
    parts = (control, *list(control.iterancestors())[:1])
    marks = (f"{part.get('class', '')} {'disabled' * (part.get('aria-disabled') == 'true')}" for part in parts)
    return control.get("disabled") is not None or any("disabled" in mark for mark in marks)


def _stated_rest(root: Element, rows: int) -> str | None:
    """Words such as "1 to 25 of 1,340", where the page has those 25 rows, or "Page 1 of 12"."""
    body = root.find("body")
    for match in _SHOWN_OF.finditer("" if body is None else readable_text(body)):
        first, last, total = (int(re.sub(r"\D", "", match[part] or "0")) for part in ("first", "last", "total"))
        if (total > 1) if match["first"] is None else (last - first + 1 == rows < total):
            return match[0]
    return None


def _next_selectors(controls: list[Element]) -> Iterator[str]:
    links = [node for node in controls if node.get("href")]
    yield from (f"{node.tag}[rel~=next]" for node in links[::-1] if "next" in node.get("rel", "").split())
    worded = [link for link in links if any(map(_NEXT.fullmatch, _wordings(link)))]
    named = [link for link in links if any("next" in name.lower() for name in _names_around(link))]
    for link in (*worded, *named):
        yield from (f"a[{key}={_css(link.get(key, ''))}]" for key in ("aria-label", "title") if _is_next(link, key))
        yield from (name for name in _names_around(link) if "next" in name.lower() and not frailty(name))
        if link in worded and (text := re.search(r"[^\W\d]+(?: [^\W\d]+)*", readable_text(link))):
            yield from _containing(link, text[0])
    # A double arrow leads to the last page where there is a single one too, so those come first.
    has_numbers = any(readable_text(link) == "2" for link in links)
    for arrow in _ARROWS if has_numbers else ():
        for link in (link for link in links if readable_text(link) == arrow):
            if any(other.get("href") == link.get("href") and readable_text(other) == "2" for other in links):
                yield from _containing(link, arrow)
    # Numbers alone: the link after the page that is marked as the current one.
    for link in (link for link in links if readable_text(link) == "2"):
        for item in (link, link.getparent()):
            current = None if item is None else item.getprevious()
            if item is not None and current is not None and readable_text(current) == "1":
                marks = [f".{name}" for name in ("current", "active", "selected") if name in current.get("class", "")]
                marks += ["[aria-current]"] if current.get("aria-current") else []
                yield from (f"{scope}{mark} + {tag_of(item)}" for mark in marks for scope in _scopes(current))


def _containing(link: Element, text: str) -> Iterator[str]:
    """Within the pager if that has a name, since a row's link may have the same word tomorrow."""
    return (f"{scope}a:contains({_css(text)})" for scope in _scopes(link))


def _scopes(node: Element) -> list[str]:
    around = list(node.iterancestors())[:3]
    names = [name for outer in around for name in (*names_of(outer)[:1], *["nav"][: outer.tag == "nav"])]
    return [*(f"{name} " for name in names if not frailty(name)), ""]


def _names_around(link: Element) -> list[str]:
    parent = link.getparent()
    return [*(f"a{n}" for n in names_of(link)), *(f"{n} > a" for n in ([] if parent is None else names_of(parent)))]


def _is_next(link: Element, key: str) -> bool:
    return _NEXT.fullmatch(link.get(key, "")) is not None and not re.search(r"\d", link.get(key, ""))


def _wordings(node: Element) -> list[str]:
    return [readable_text(node), node.get("aria-label", ""), node.get("title", "")]


def _css(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def terms_link(markup: str, url: str) -> str | None:
    """The address of the terms of use, else of a licence or legal notice, if the page links to one."""
    try:
        root = parse_html(markup, url)
    except Held:
        return None
    links = [(link, readable_text(link).casefold()) for link in root.iter("a") if link.get("href")][::-1]
    for pattern in _TERMS:
        for link, text in links:
            if len(text) <= 60 and re.search(pattern, text) and not link.get("href", "").startswith("#"):
                try:
                    address = urljoin(base_url(root, url), link.get("href", "").strip())
                except ValueError:
                    continue
                if address.startswith(("http://", "https://")):
                    return address
    return None

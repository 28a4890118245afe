"""What the page came to after each deed, in terms that will also hold tomorrow."""

import re
from typing import Any
from urllib.parse import urlsplit

from catalog_crawler.authoring.recording import HIDDEN, Event
from catalog_crawler.authoring.redaction import REMOVED
from catalog_crawler.authoring.tidying import Deed, Pages
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.reading.containers.markup import Element, is_hidden, readable_text
from catalog_crawler.spec.flow.templates import literal

Written = dict[str, Any]

_SIGNS_OUT = re.compile(
    r"(?:log|sign) ?(?:out|off)|abmelden|(?:se )?déconne\w+|cerrar sesión|sair|esci|uitloggen", re.I
)
_LONGEST_TEXT = 60


def expected(deed: Deed, target: Written | None, next_target: Written | None, pages: Pages) -> Written | None:
    """A new address; else a heading that came; else the next step's element if it came, or this one's if it went."""
    if deed.downloads or deed.event.kind in ("navigate", "wait"):
        return None
    if pattern := address_pattern(deed.event.url, deed.after.url):
        return {"url": pattern}
    if not pages.has_changed(deed):
        return None
    if heading := _new_heading(deed, pages):
        return {"element": {"role": "heading", "name": literal(heading)}}
    before, after = pages.root(deed.event), pages.root(deed.after)
    if next_target and not _shows(before, next_target) and _shows(after, next_target):
        return {"element": next_target}
    return {"gone": target} if target and _shows(before, target) and not _shows(after, target) else None


def _shows(root: Element | None, target: Written) -> bool:
    words = target.get("name") or target.get("label") or target.get("text")
    if root is None or not words:
        return False
    names = ("aria-label", "placeholder", "value", "title")
    saying = (
        node for node in root.iter("*") if words in (*map(node.get, names), len(node) < 9 and readable_text(node))
    )
    return any(map(_is_shown, saying))


def logged_in(before: Event, after: Event, pages: Pages) -> Written | None:
    """What shows after the login and not before it."""
    was, now = pages.root(before), pages.root(after)
    if was is not None and now is not None:
        for role, nodes in (("link", now.iterfind(".//a[@href]")), ("button", now.iter("button"))):
            plain = (readable_text(node) for node in nodes if _is_plain(node))
            if name := next(
                (text for text in plain if _SIGNS_OUT.fullmatch(text) and text not in readable_text(was)), None
            ):
                return {"element": {"role": role, "name": name}}
    if heading := _new_heading(Deed(0, before, after), pages):
        return {"element": {"role": "heading", "name": literal(heading)}}
    pattern = address_pattern(before.url, after.url)
    return {"url": pattern} if pattern else None


def address_pattern(before: str, after: str) -> str | None:
    """Fits the second address and not the first. Its numbers may be ids or dates, so they are left open."""
    if before == after or not after.startswith("http"):
        return None
    try:
        parts = urlsplit(after)
    except ValueError:
        return None
    route = parts.fragment.partition("?")[0] if parts.fragment[:1] in ("/", "!") else ""
    pairs = [pair for pair in parts.query.split("&") if "=" in pair and REMOVED not in pair]
    options = [f"#{_open(route)}" if route else None]
    options += [_open(parts.path) + (r"\?" if parts.query else "#" if parts.fragment else "$")] if not route else []
    options += [f"[?&]{_open(pair)}" for pair in pairs if len(pair) <= _LONGEST_TEXT and not pair.endswith("=")]
    options += [f"[?&]{_escaped(pair)}" for pair in pairs if re.fullmatch(r"\w+=\d{1,3}", pair)]
    # A login page has the address that it leads back to in its own.
    return next((text for text in options if text and re.search(text, after) and not re.search(text, before)), None)


def _escaped(text: str) -> str:
    return re.sub(r"[.^$*+?()\[\]{}|\\]", r"\\\g<0>", text)


def _open(text: str) -> str:
    pieces = re.split(rf"({re.escape(REMOVED)}|[0-9a-f]{{8}}-[0-9a-f-]{{27}}|%[0-9A-F]{{2}}|\d+)", text)
    return "".join(
        _escaped(piece) if n % 2 == 0 or piece[0] == "%" else r"\d+" if piece.isdigit() else "[^/]+"
        for n, piece in enumerate(pieces)
    )


def _new_heading(deed: Deed, pages: Pages) -> str | None:
    before, after = pages.root(deed.event), pages.root(deed.after)
    if before is None or after is None or deed.after.frames:
        return None
    known = {readable_text(node) for node in before.iter(*HEADINGS) if _is_plain(node)}
    shown = [node for node in after.iter(*HEADINGS) if _is_plain(node)]
    for node in shown:
        text = readable_text(node)
        # Many of a kind are the titles of rows, which are data.
        is_alone = sum(other.tag == node.tag for other in shown if readable_text(other) not in known) == 1
        is_in_row = next(node.iterancestors("li", "tr", "article"), None) is not None
        if is_alone and not is_in_row and text not in known and re.fullmatch(rf"[^\d\[]{{2,{_LONGEST_TEXT}}}", text):
            return text
    return None


def _is_plain(node: Element) -> bool:
    """It is shown, and its accessible name is its text."""
    if len(node) or node.get("aria-label") or node.get("aria-labelledby") or node.get("role"):
        return False
    return _is_shown(node)


def _is_shown(node: Element) -> bool:
    line = (node, *node.iterancestors())
    return not any(is_hidden(one) or one.get(HIDDEN) is not None or one.get("aria-hidden") == "true" for one in line)

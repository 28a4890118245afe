"""A collected page, written anew from a list of what is harmless. Nothing in the result runs, loads or leads away."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import cycle

from catalog_crawler.reading.containers.markup import INLINE_TAGS, Element

_VOID = frozenset({"br", "hr", "col", "wbr"})
_KEPT = (INLINE_TAGS | _VOID) | {
    *("address", "article", "aside", "blockquote", "caption", "center", "colgroup", "dd", "div", "dl", "dt"),
    *("figcaption", "figure", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "li", "main", "nav", "ol"),
    *("p", "pre", "section", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
# These go with all that is in them. Any other unknown tag becomes a plain box.
_DROPPED = frozenset(
    {
        *("applet", "audio", "base", "canvas", "datalist", "frame", "frameset", "head", "iframe", "input"),
        *("link", "map", "math", "meta", "noembed", "noframes", "noscript", "object", "script", "select"),
        *("style", "svg", "template", "title", "video"),
    }
)
_BOXES = frozenset({"body", "details", "dialog", "fieldset", "form", "hgroup", "html", "menu", "summary", "textarea"})
_ATTRIBUTES = ("align", "border", "cellpadding", "class", "colspan", "dir", "hidden", "id", "lang", "rowspan", "width")
# What could name an address. An escape could spell any of it.
_LOADS = re.compile(r"[\\<]|@(?:import|font-face|namespace)|(?:url|src|image|image-set|expression)\s*\(", re.IGNORECASE)
PICKED = "your pick"
# A field has the same colour on every page, so that two pages can be compared.
_COLOURS = ("#c2410c", "#15803d", "#7e22ce", "#be185d", "#0e7490", "#854d0e")
_PICKED_COLOUR = "#1d4ed8"
_OUTLINE = (
    "outline:2px solid var(--cc)!important;outline-offset:-1px!important;color:#111!important;"
    "background:color-mix(in srgb,var(--cc) 12%,#fff)!important;"
)
_BASE_STYLE = "html{background:#fff;color:#1a1a1a}body{font-family:sans-serif;margin:16px}td,th{padding:4px 8px}"
_OWN_STYLE = (
    "[data-cc-label]::before{content:attr(data-cc-label)!important;display:table!important;padding:0 4px!important;"
    "border-collapse:separate!important;"
    "font:bold 10px/15px sans-serif!important;color:#fff!important;background:var(--cc)!important}"
    "a[data-cc-pick]{all:unset!important;cursor:pointer!important}"
    "a[data-cc-pick]:hover,a[data-cc-pick]:focus{outline:2px solid #1d4ed8!important;background:#dbeafe!important;"
    "color:#111!important}"
)


def inert(
    root: Element, marks: Mapping[Element, str] = {}, fields: Sequence[str] = (), *, pickable: bool = False
) -> str:
    """`marks` are outlined in the colour of their field. `pickable` makes each text a link to `pick?element=N`."""
    styles = "".join(f"<style>{inert_css(node.text or '')}</style>" for node in root.iter("style"))
    head = f'<meta charset="utf-8"><title>Saved page</title><style>{_BASE_STYLE}</style>{styles}'
    body = "".join(_written(root, marks, dict(zip(fields, cycle(_COLOURS))), pickable))
    return f"<!doctype html><html><head>{head}<style>{_OWN_STYLE}</style></head><body>{body}</body></html>"


def inert_css(text: str) -> str:
    pieces = re.split(r"([;{}])", re.sub(r"/\*.*?(?:\*/|\Z)", " ", text, flags=re.DOTALL))
    return "".join(piece for piece in pieces if not _LOADS.search(piece))


def _written(root: Element, marks: Mapping[Element, str], colours: Mapping[str, str], pickable: bool) -> Iterator[str]:
    numbers = {node: number for number, node in enumerate(root.iter())} if pickable else {}
    named: set[str] = set()

    def text_of(text: str | None, holder: Element) -> str:
        if pickable and text and text.strip():
            return f'<a data-cc-pick href="pick?element={numbers[holder]}" target="_top">{escape(text)}</a>'
        return escape(text or "")

    # No recursion, since a page may be nested deeper than Python allows.
    pending: list[Element | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
            continue
        if not isinstance(node.tag, str) or node.tag in _DROPPED:
            continue
        tag = _tag_for(node, pickable)
        attributes = {key: value for key in _ATTRIBUTES if (value := node.get(key)) is not None}
        style = inert_css(node.get("style", ""))
        if (label := marks.get(node)) is not None:
            style = f"--cc:{colours.get(label, _PICKED_COLOUR)};{_OUTLINE}{style}"
            attributes |= {"data-cc-mark": label} | ({"data-cc-label": label} if label and label not in named else {})
            named.add(label)
        attributes |= {"style": style} if style else {}
        yield f"<{tag}" + "".join(f' {key}="{escape(value)}"' for key, value in attributes.items()) + ">"
        yield text_of(f"[{node.get('alt')}]" if node.tag == "img" and node.get("alt") else node.text, node)
        pending.append("" if tag in _VOID else f"</{tag}>")
        for child in reversed(node):
            pending += [text_of(child.tail, node), child]


def _tag_for(node: Element, pickable: bool) -> str:
    if node.tag == "a":
        # Links cannot be nested.
        return "u" if pickable else "a"
    return str(node.tag) if node.tag in _KEPT else "div" if node.tag in _BOXES or "-" in str(node.tag) else "span"

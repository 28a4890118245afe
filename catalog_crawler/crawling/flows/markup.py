"""Targets in a page's HTML, with no browser."""

from collections.abc import Sequence
from urllib.parse import urljoin

from catalog_crawler.browser.found import Found
from catalog_crawler.reading.containers.html_links import is_disabled
from catalog_crawler.reading.containers.markup import (
    UNSEEN_TAGS,
    Element,
    base_url,
    is_hidden,
    readable_text,
    select_css,
)
from catalog_crawler.spec.flow.targets import OneOf, Target


def survey(root: Element, url: str, target: Target, rows: Sequence[str] = ()) -> list[Found]:
    base, lists = base_url(root, url), [{row: n for n, row in enumerate(select_css(root, css))} for css in rows]
    found = []
    for index, element in enumerate(_fitting(root, target)):
        chain = [element, *element.iterancestors()]
        card = next((node for node in chain if node.tag in ("tr", "li", "article")), element)
        found.append(
            Found(
                index,
                readable_text(element),
                _link(element, base),
                is_visible=not any(is_hidden(node) or node.tag in UNSEEN_TAGS for node in chain),
                is_enabled=not any(map(is_disabled, [*chain[:2], *(element if len(element) == 1 else ())])),
                surroundings=readable_text(card)[:500],
                rows=[next((indexes[node] for node in chain if node in indexes), None) for indexes in lists],
            )
        )
    return found


def _fitting(root: Element, target: Target) -> list[Element]:
    if isinstance(target, OneOf):
        return _fitting(root, target.among)[target.index : target.index + 1]
    scopes = _fitting(root, target.within) if target.within else [root]
    if target.css:
        found = [one for scope in scopes for one in select_css(scope, target.css) if one is not scope or one is root]
        return list(dict.fromkeys(found))
    wanted = " ".join((target.text or "").split())
    fits = dict.fromkeys(e for scope in scopes for e in scope.iterdescendants("*") if readable_text(e) == wanted)
    return [element for element in fits if element.tag != "title" and not any(child in fits for child in element)]


def _link(element: Element, base: str) -> str | None:
    own = next((node for node in (element, *element.iterancestors("a")) if node.get("href") is not None), None)
    written = {link.get("href", "").strip() for link in (element.iter("a") if own is None else [own])}
    try:
        links = {urljoin(base, href) for href in written if href and not href.startswith("#")}
    except ValueError:
        return None
    links = {link for link in links if link.lower().startswith(("http://", "https://"))}
    return links.pop() if len(links) == 1 else None

"""A web server's listing of a folder as preformatted text: a link to a line, with a time and a size beside it."""

import re

from catalog_crawler.authoring.drafting.sketch import FieldSketch, Sketch
from catalog_crawler.reading.containers.markup import Element, select

_TIME = r"(\S.*?\d:\d\d(?::\d\d)?(?: [AP]M)?)"
_SIZE = r":\d\d(?: [AP]M)?\s+(?:([\d.]+[KMGT]?)|-|<dir>)"
_LINE = re.compile(r"\d{2}.{0,40}\s\d{1,2}:\d\d(?::\d\d)?(?: [AP]M)?\s+(?:[\d.]+[KMGT]?|-|<dir>)(?:\s|$)")
_FEWEST_FILES = 2
_NOTE = "The page lists a folder. To read the files themselves, write discovery: {kind: links} and their container."


def of_directory(root: Element) -> Sketch | None:
    """Some servers write the facts before the link, and others after it."""
    links = select(root, "//pre/a[@href]")
    if len(links) < _FEWEST_FILES or len(select(root, "//pre")) != 1:
        return None
    has_facts_last = bool(_LINE.search(links[-1].tail or ""))
    beside = f"{'following' if has_facts_last else 'preceding'}-sibling::node()[1][self::text()]"
    lines = [link for link in links if any(map(_LINE.search, select(link, beside)))]
    if len(lines) < max(_FEWEST_FILES, len(links) - 6):
        return None
    others = [link.get("href", "") for link in links if link not in lines]
    if any(not re.fullmatch(r"[^'\\\n]*", address) for address in others):
        return None
    # What has no time is the way up, or sorts the list.
    unwanted = dict.fromkeys("[href^='?']" if href.startswith("?") else f"[href='{href}']" for href in others)
    rows = "pre > a" + "".join(f":not({selector})" for selector in unwanted)
    facts = {"strategy": "xpath", "selector": beside}
    fields = [
        FieldSketch("name", "", {"strategy": "css", "selector": ":scope"}),
        FieldSketch("url", "", {"strategy": "css", "selector": ":scope", "attr": "href"}, {"type": "url"}),
        FieldSketch("modified", "", facts, {"regex": _TIME}),
        FieldSketch("size", "", facts, {"regex": _SIZE}),
    ]
    return Sketch({"container": {"kind": "html", "rows": rows}}, fields, notes=[_NOTE])

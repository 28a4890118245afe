"""Whether a page holds what the entry reads. If it does, no wording makes it a block, and it is no empty shell."""

import re

from lxml import html
from parsel import Selector

from catalog_crawler.crawling.routes.shells import embeds_data
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.source import Source

# A class, an id or an attribute. Bare tags, such as `h1` and `p`, are on a block page too.
_SPECIFIC = re.compile(r"[.#\[@]\w")
_ROWS_OF_BARE_TAGS = 3


def has_data(source: Source, page: html.HtmlElement) -> bool:
    entry, document = source.entry, Selector(root=page, type="html")
    containers = [entry.container, *(a.container for a in entry.artifacts.values())]
    containers += [entry.discovery.detail.container] if entry.discovery.detail else []
    rows = [getattr(entry.discovery, "selector", None)]
    for container in containers:
        if isinstance(container, Html):
            rows += [container.rows, container.table and f"{container.table} td"]
        elif container is not None and embeds_data(page):
            return True
    if any(_finds_rows(document, selector) for selector in rows if selector):
        return True
    if not isinstance(entry.container, Html) or entry.container.rows:
        return False
    plan = Plan(source)
    if plan.wants_header:
        return _finds_rows(document, "td")
    located = [(e.strategy, e.selector) for e in plan.located.values() if e.strategy in ("css", "xpath")]
    found = [selector for strategy, selector in located if getattr(document, strategy)(selector)]
    is_told_apart = any(_SPECIFIC.search(selector) or "script" in selector for selector in found)
    return is_told_apart and 2 * len(found) > len(located)


def _finds_rows(document: Selector, selector: str) -> bool:
    found = document.xpath(selector) if selector.startswith(("/", "(")) else document.css(selector)
    return len(found) >= (1 if _SPECIFIC.search(selector) else _ROWS_OF_BARE_TAGS)

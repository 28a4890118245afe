"""Which responses are rendered, and what is waited for in them. It does not import Playwright."""

import re
from codecs import BOM_UTF8

from catalog_crawler.crawling.browsing.relay import Answer
from catalog_crawler.reading.plan import Plan
from catalog_crawler.spec.containers import Html
from catalog_crawler.spec.extract import CssSelector
from catalog_crawler.spec.indexes import Links
from catalog_crawler.spec.source import Source

_OTHER_MARKUP = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(urlset|sitemapindex|rss|feed|rdf:RDF)\b")


def is_page(answer: Answer) -> bool:
    """Not an error, a file, JSON, a sitemap or a feed, whatever type the server gives it."""
    kind, head = answer.header("content-type").lower(), answer.read(4096).removeprefix(BOM_UTF8)
    if answer.status != 200 or answer.header("content-disposition").lower().startswith("attachment"):
        return False
    if not kind:
        return bool(re.match(rb"\s*<(!doctype html|html)", head, re.IGNORECASE))
    is_markup = b"<" in head and not re.match(rb"\s*[\[{]|\x1f\x8b|PK\x03|%PDF", head)
    return "html" in kind and is_markup and not _OTHER_MARKUP.match(head)


def is_cut_short(page: Answer) -> bool:
    """Of a page that came with no stated length."""
    body = page.read().lower()
    return b"</html" not in body if b"<html" in body[:4096] else not body.rstrip().endswith(b">")


def rows_of(source: Source) -> str | None:
    """One selector for every kind of page in the run: an index, a list, and what they lead to."""
    discovery, container = source.entry.discovery, source.entry.container
    selectors = [_rows_in(container), _rows_in(discovery.detail.container) if discovery.detail else None]
    if isinstance(container, Html) and not selectors[0]:
        plan = Plan(source)
        selectors += [extract.selector for extract in plan.located.values() if isinstance(extract, CssSelector)]
        selectors += ["td"] if plan.wants_header else []
    if isinstance(discovery, Links):
        selectors.append(discovery.selector)
    return ", ".join(selector for selector in selectors if selector and ":scope" not in selector) or None


def _rows_in(container: object) -> str | None:
    if not isinstance(container, Html):
        return None
    if container.table and "," not in container.table:
        # A table is often there before its cells are.
        return f"{container.table} td"
    return container.rows or container.table

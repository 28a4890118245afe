"""Sitemaps, in XML or as lines of text, and indexes of them."""

import asyncio
import re

from lxml import etree

from catalog_crawler.crawling.discovery.indexes import (
    child_text,
    index_text,
    moment_of,
    required_address,
    stamp_of,
    xml_root,
)
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.listing import Listed
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.spec.errors import FetchFailed, listed, quoted
from catalog_crawler.spec.indexes import Sitemap
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.raw import RawFile

MOST_SITEMAPS = 2000
MOST_ADDRESSES = 1_000_000


async def mapped_pages(spec: Sitemap, top: RawFile, fetcher: Fetcher) -> dict[str, list[Listed]]:
    """By the address of the sitemap that names them."""
    pages: dict[str, list[Listed]] = {}
    known, waiting, index = {top.url, top.final_url}, list[Ask](), top
    while True:
        is_index, entries = await asyncio.to_thread(_entries, index)
        if is_index:
            further = [url for url in _chosen(spec, entries, index) if url not in known]
            known.update(further)
            waiting += [Ask(url, referrer=index.final_url) for url in reversed(further)]
        else:
            pages[index.final_url] = entries
        if len(known - {top.url, top.final_url}) > MOST_SITEMAPS or sum(map(len, pages.values())) > MOST_ADDRESSES:
            limits = f"{MOST_SITEMAPS:,} sitemaps or {MOST_ADDRESSES:,} addresses"
            raise FetchFailed(f"{top.url} leads to more than {limits}, the limit. Choose some with sitemaps.")
        if not waiting:
            return pages
        index = await fetcher.fetch(waiting.pop())
        index.is_data = False


def _chosen(spec: Sitemap, entries: list[Listed], index: RawFile) -> list[str]:
    chosen = list(dict.fromkeys(entry.url for entry in entries if re.search(spec.sitemaps or "", entry.url)))
    if entries and not chosen:
        names = listed([quoted(entry.url) for entry in entries], most=5)
        raise FetchFailed(f"{index.url} names no sitemap that fits sitemaps, among {names}. Check the pattern.")
    return chosen


def _entries(index: RawFile) -> tuple[bool, list[Listed]]:
    """Whether they are sitemaps in their turn, and what it names."""
    text = index_text(index)
    if (lines := text.split()) and all(line.startswith(("http://", "https://")) for line in lines):
        urls = [required_address(line, index.final_url, f"A line of {index.url}") for line in lines]
        return False, [Listed(url, url) for url in urls]
    root = xml_root(index, text, "a sitemap", ("urlset", "sitemapindex"))
    is_index, entries = etree.QName(root).localname == "sitemapindex", []
    for number, entry in enumerate(root.iterchildren("{*}sitemap" if is_index else "{*}url"), 1):
        url = required_address(child_text(entry, "loc"), index.final_url, f"Entry {number} of {index.url}")
        moment = moment_of(lastmod := child_text(entry, "lastmod"))
        modified = stamp(moment) if moment else None
        entries.append(Listed(url, url, modified, stamp_of(lastmod, moment, index), values={"lastmod": lastmod}))
    return is_index, entries

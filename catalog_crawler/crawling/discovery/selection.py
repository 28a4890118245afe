"""Chooses among the files that a listing, an index page, a sitemap or a feed names."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from catalog_crawler.crawling.discovery.identity import identities
from catalog_crawler.crawling.discovery.name_order import orders_by_name
from catalog_crawler.crawling.fetcher import Fetcher
from catalog_crawler.crawling.listing import LIST, Listed, read_listing
from catalog_crawler.crawling.requests import Ask
from catalog_crawler.spec.discovery_base import MAX_REQUESTS, Selection
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import FetchFailed, listed, quoted
from catalog_crawler.spec.indexes import FeedItems, Links, Sitemap
from catalog_crawler.spec.transport import Http

# Where files come and go, or are yet to come, an empty list is the usual state.
_OFTEN_EMPTY = ("folder", "mailbox")
# The stamp of a file that is listed, and left for a later run.
BEING_WRITTEN = "being written"


async def selected(entry: Entry, first: Ask, fetcher: Fetcher) -> list[Ask]:
    """Fetches the index that `first` names, and chooses from it."""
    spec, transport = entry.discovery, entry.transport
    index = await fetcher.fetch(first if isinstance(transport, Http) else replace(first, method=LIST))
    index.is_data = False
    if isinstance(spec, Sitemap):
        from catalog_crawler.crawling.discovery.sitemap import mapped_pages

        pages = await mapped_pages(spec, index, fetcher)
        referrers = {page.url: sitemap for sitemap, named in pages.items() for page in named}
        asks = choose(entry, [page for named in pages.values() for page in named], first, index.final_url)
        return [replace(ask, referrer=referrers[ask.url]) for ask in asks]
    if isinstance(spec, Links):
        from catalog_crawler.crawling.discovery.index_page import linked_files

        trusts_end = isinstance(transport, Http) and transport.trust_connection_close
        files = await asyncio.to_thread(linked_files, spec, index, trusts_end=trusts_end)
    elif isinstance(spec, FeedItems):
        from catalog_crawler.crawling.discovery.feed import feed_items

        files = await asyncio.to_thread(feed_items, spec, index)
    else:
        files = read_listing(index)
    return choose(entry, files, first, index.final_url)


def choose(entry: Entry, files: Sequence[Listed], first: Ask, index_url: str) -> list[Ask]:
    """Oldest first. `first` is the request that gave the list, and `index_url` where that led."""
    spec = entry.discovery
    assert isinstance(spec, Selection)
    wanted = [file for file in files if is_wanted(spec, file.name)]
    known_as = identities(entry, (file.url for file in wanted if not file.item), index_url)
    unique: dict[str, Listed] = {}
    for file in wanted:
        item = file.item or known_as[file.url]
        unique.setdefault(item, replace(file, item=item))
    if not unique and not entry.checks.allow_empty and (files or entry.transport.kind not in _OFTEN_EMPTY):
        names = listed([quoted(file.name) for file in files], most=5)
        finding = f"no file that match and exclude let through, among {names}" if files else "no file"
        advice = "Check the entry; if that is normal for this source, set checks: {allow_empty: true}."
        raise FetchFailed(f"{first.url} lists {finding}. {advice}")
    complete = [file for file in unique.values() if file.stamp != BEING_WRITTEN]
    chosen = _oldest_first(spec, complete, first.url)[-(spec.newest or len(unique)) :]
    if len(chosen) > MAX_REQUESTS:
        raise FetchFailed(f"{first.url} lists {len(chosen):,} files; the limit is {MAX_REQUESTS:,}. Narrow match.")
    return [_request_for(spec, file, first, index_url) for file in chosen]


def is_wanted(spec: Selection, name: str) -> bool:
    return bool(re.search(spec.match or "", name)) and not (spec.exclude and re.search(spec.exclude, name))


def _oldest_first(spec: Selection, files: list[Listed], url: str) -> list[Listed]:
    undated = [file for file in files if not file.modified]
    if spec.order == "time" and undated:
        raise FetchFailed(f"{url} gives no exact time for {quoted(undated[0].name)}. Choose another order.")
    if spec.order in ("listed", "reversed"):
        return files if spec.order == "listed" else files[::-1]
    if spec.order is None and undated and isinstance(spec, FeedItems):
        return files[::-1]
    by_name, *others = ([files[n] for n in order] for order in orders_by_name([file.name for file in files]))
    if spec.order != "name" and not undated:
        return sorted(by_name, key=lambda file: file.modified or "")
    if spec.newest and any(
        {f.url for f in other[-spec.newest :]} != {f.url for f in by_name[-spec.newest :]} for other in others
    ):
        raise FetchFailed(
            f"Which files of {url} are the newest depends on whether {quoted(by_name[-1].name)} has the day or the "
            "month first. Remove newest, or set order to listed or reversed."
        )
    return by_name


def _request_for(spec: Selection, file: Listed, first: Ask, index_url: str) -> Ask:
    match = re.search(spec.match or "", file.name)
    values = first.values | file.values | (match.groupdict() if match else {})
    # With nothing else to show a revision, a new query may.
    stamp = file.stamp or (None if spec.recheck else urlsplit(file.url).query or None)
    return Ask(
        file.url, referrer=index_url, values=values, item=file.item or file.url, stamp=stamp, period=first.period
    )

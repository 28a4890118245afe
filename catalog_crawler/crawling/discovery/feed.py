"""The items of an RSS or Atom feed, as links or enclosures."""

from dataclasses import replace
from email.utils import parsedate_to_datetime

from catalog_crawler.crawling.discovery.indexes import (
    child_text,
    children,
    index_text,
    moment_of,
    required_address,
    stamp_of,
    web_address,
    xml_root,
)
from catalog_crawler.crawling.listing import Listed
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.spec.indexes import FeedItems
from catalog_crawler.storage.database import stamp
from catalog_crawler.storage.raw import RawFile

_ITEMS = ("{*}channel/{*}item", "{*}item", "{*}entry")
_DUBLIN_CORE_DATE = "{http://purl.org/dc/elements/1.1/}date"


def feed_items(spec: FeedItems, index: RawFile) -> list[Listed]:
    root = xml_root(index, index_text(index), "an RSS or Atom feed", ("rss", "feed", "RDF"))
    files: list[Listed] = []
    first_urls: dict[str, str] = {}
    for number, item in enumerate((item for path in _ITEMS for item in root.iterfind(path)), 1):
        guid, updated = child_text(item, "guid") or child_text(item, "id"), child_text(item, "updated")
        date = child_text(item, "pubDate") or child_text(item, "published") or item.findtext(_DUBLIN_CORE_DATE)
        date = (date or updated or "").strip()
        modified = stamp(moment) if (moment := moment_of(date)) else None
        values = {"title": child_text(item, "title"), "date": _iso(date), "guid": guid}
        # Only Atom says when an item was changed.
        version = stamp_of(updated, moment_of(updated), index)
        base = web_address(item.base or "", index.final_url) or index.final_url
        for written in _enclosures(item) if spec.take == "enclosures" else [_link(item)]:
            url = required_address(written, base, f"Item {number} of {index.url}")
            # A guid is unique only within its feed, and not always even there; and one item may have several files.
            is_own = guid is not None and first_urls.setdefault(guid, url) == url
            name = f"{index.item} {guid}".strip() if is_own else None
            files.append(Listed(url, url, modified, version, name, values))
    return _one_per_address(files)


def _one_per_address(files: list[Listed]) -> list[Listed]:
    """Items that share an address announce one file, and the latest speaks for it."""
    sharing: dict[str, list[Listed]] = {}
    for file in files:
        sharing.setdefault(file.url, []).append(file)
    latest = [(max(same, key=lambda file: file.modified or ""), {f.item for f in same}) for same in sharing.values()]
    return [file if len(guids) == 1 else replace(file, item=None) for file, guids in latest]


def _iso(date: str) -> str:
    """RSS writes dates as mail does. One with no zone gets none, for the field's `tz` to decide."""
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return date
    return moment.isoformat() + "Z" * date.endswith("-0000")


def _link(item: Element) -> str | None:
    for link in children(item, "link"):
        if link.get("rel", "alternate") == "alternate" and (written := link.get("href") or link.text or "").strip():
            return written
    permalinks = (guid.text or "" for guid in children(item, "guid") if guid.get("isPermaLink", "true") == "true")
    return next((text for text in permalinks if text.strip().startswith(("http://", "https://"))), None)


def _enclosures(item: Element) -> list[str | None]:
    links = [link.get("href") for link in children(item, "link") if link.get("rel") == "enclosure"]
    return [*(enclosure.get("url") for enclosure in children(item, "enclosure")), *links]

"""The `Link` header of RFC 8288, as far as it names the next page."""

import re
from dataclasses import replace
from urllib.parse import urldefrag, urljoin

from catalog_crawler.crawling.requests import Ask
from catalog_crawler.spec.errors import FetchFailed, quoted
from catalog_crawler.storage.raw import RawFile

# Commas and semicolons may stand within an address, and within quotes.
_LINK = re.compile(r'<([^<>]*)>((?>(?:"(?>(?:[^"\\]|\\.)*)"|[^,"<])*))')
_PARAMETER = re.compile(r';\s*([\w*-]+)\s*=\s*("(?>(?:[^"\\]|\\.)*)"|[^;]*)')


def after_header(file: RawFile, first: Ask) -> Ask | None:
    header = file.headers.get("link", "")
    unreadable = FetchFailed(f"The Link header of {file.url} cannot be read: {quoted(header, 160)}. Ask the publisher.")
    if "next" in _LINK.sub("", header).lower():
        raise unreadable
    try:
        targets = [target for target, parameters in _LINK.findall(header) if _is_next(parameters) and target.strip()]
        onward = {urldefrag(urljoin(file.final_url, target.strip())).url for target in targets}
    except ValueError:
        raise unreadable from None
    if len(onward) > 1:
        raise FetchFailed(f"The Link header of {file.url} names {len(onward)} next pages. Use another style of paging.")
    return replace(first, url=onward.pop(), referrer=file.final_url) if onward else None


def _is_next(parameters: str) -> bool:
    relations = (value for name, value in _PARAMETER.findall(parameters) if name.lower() == "rel")
    return "next" in next(relations, "").strip("\"' ").lower().split()

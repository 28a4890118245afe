"""The links of an index page, a web server's directory listing, or an index in JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote, urlsplit

from catalog_crawler.crawling.discovery.identity import SCRIPT, SESSION_IN_PATH
from catalog_crawler.crawling.discovery.indexes import (
    body_of,
    index_text,
    moment_of,
    not_an_index,
    reading_index,
    required_address,
    stamp_of,
    web_address,
)
from catalog_crawler.crawling.listing import Listed
from catalog_crawler.reading.containers.json_records import find_rows
from catalog_crawler.reading.containers.json_values import DECODER, cell_text, refuse_deep_nesting, refusing_bad_json
from catalog_crawler.reading.containers.markup import Element, base_url, parse_html, readable_text, select_css
from catalog_crawler.spec.errors import FetchFailed, Held
from catalog_crawler.spec.indexes import Links
from catalog_crawler.storage.raw import RawFile

_DIRECTORY_TITLE = re.compile(r"\s*(?:index of |directory listing|\S+ - /)", re.IGNORECASE)
_SORTING = re.compile(r"(?:[CONMSD]|sort\w*|order\w*|dir|layout)=", re.IGNORECASE)
_LISTED_TIME = re.compile(r"(\d{4}-\d\d-\d\d|\d\d-[A-Z][a-z]{2}-\d{4}) \d\d:\d\d\s+\S+")


def linked_files(spec: Links, index: RawFile, *, trusts_end: bool) -> list[Listed]:
    if spec.path:
        return _from_json(spec.path, index)
    text = _html_text(index)
    is_framed = trusts_end or index.headers.keys() & {"content-length", "transfer-encoding"}
    if not is_framed and re.search("(?i)<html", text) and not re.search("(?i)</html", text):
        raise FetchFailed(
            f"{index.url} came with no stated length and stops in mid-text, so it was probably cut short. "
            "Run again; if the publisher always ends it so, set transport.trust_connection_close: true."
        )
    with reading_index():
        root = parse_html(text, index.url)
        links = list(_links(root, spec.selector or "a[href]"))
    is_directory = bool(_DIRECTORY_TITLE.match(root.findtext(".//title") or root.findtext(".//h1") or ""))
    if not (links or is_directory or root.find(".//a[@href]") is not None):
        raise not_an_index(index, text, "a page of links")
    base, files = base_url(root, index.final_url), []
    for written, link in links:
        url = web_address(written, base)
        if url is None or written.strip()[:1] in ("", "#") or _is_navigation(url, index.final_url):
            continue
        if spec.selector or spec.match or _is_in_folder(url, base):
            values = {"link_text": None if link is None else readable_text(link)}
            stamp = _listed_version(link, index) if is_directory and link is not None else None
            files.append(Listed(url, _name_of(url), stamp=stamp, values=values))
    return files


def _html_text(index: RawFile) -> str:
    with suppress(Held):
        return body_of(index).text(None, markup=True)
    # Only its addresses matter, and the container's `encoding` is that of the files.
    with reading_index():
        return body_of(index).text("latin-1")


def _from_json(path: str, index: RawFile) -> list[Listed]:
    text = index_text(index)
    with reading_index():
        with refusing_bad_json(index.url, "If that is a passing notice, a later run will work."):
            refuse_deep_nesting(document := DECODER.decode(text))
        found = find_rows(path, document)
    if found is None:
        raise not_an_index(index, text, f"an index with addresses at path {path}")
    if any(isinstance(value, dict | list) for value, _ in found):
        raise FetchFailed(f"path {path} finds objects in {index.url}. End it in their address, as in files[*].url.")
    urls = [required_address(cell_text(value), index.final_url, f"An item of {index.url}") for value, _ in found]
    return [Listed(url, _name_of(url)) for url in urls]


def _links(root: Element, selector: str) -> Iterator[tuple[str, Element | None]]:
    for match in select_css(root, selector):
        if isinstance(match, str):
            yield match, None
        else:
            links = [match] if match.get("href") is not None else match.iterfind(".//a[@href]")
            yield from ((link.get("href", ""), link) for link in links)


def _is_navigation(url: str, index_url: str) -> bool:
    """The page itself, in this or another order, or a folder above it."""
    link, page = urlsplit(url), urlsplit(index_url)
    folder = link.path.rstrip("/") + "/"
    is_above = link.netloc == page.netloc and f"{page.path}/".startswith(folder)
    return is_above and (link.query in ("", page.query) or bool(_SORTING.match(link.query)))


def _is_in_folder(url: str, base: str) -> bool:
    link, page = urlsplit(url), urlsplit(base)
    is_below = link.netloc == page.netloc and link.path.startswith(page.path.rpartition("/")[0] + "/")
    return is_below and not link.path.endswith("/")


def _name_of(url: str) -> str:
    parts = urlsplit(url)
    name = SESSION_IN_PATH.sub("", parts.path).rstrip("/").rpartition("/")[2] + "/" * parts.path.endswith("/")
    return unquote(f"{name}?{parts.query}" if parts.query and SCRIPT.fullmatch(name) else name)


def _listed_version(link: Element, index: RawFile) -> str | None:
    """The time and size that Apache and nginx write beside a file. The time has neither seconds nor a zone."""
    row = next(link.iterancestors("tr"), None)
    if not (match := _LISTED_TIME.search(link.tail or "" if row is None else readable_text(row))):
        return None
    day = moment_of(match[1])
    with suppress(ValueError):
        day = day or datetime.strptime(match[1], "%d-%b-%Y").replace(tzinfo=UTC)
    return stamp_of(" ".join(match[0].split()), day, index)

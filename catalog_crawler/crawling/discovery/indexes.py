"""What index pages, sitemaps and feeds have in common: their bodies, their addresses and their dates."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urldefrag, urljoin, urlsplit

from lxml import etree

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import Element
from catalog_crawler.reading.containers.xml import parse_xml
from catalog_crawler.reading.unpack import Unpacker
from catalog_crawler.spec.errors import FetchFailed, Held, quoted
from catalog_crawler.storage.raw import RawFile

# By then, a day of unknown zone has ended everywhere.
_DAY_IS_OVER = timedelta(hours=36)


def body_of(index: RawFile) -> Body:
    return Body(index.path, index.given_name, index.final_url, index.headers.get("content-type", ""))


@contextmanager
def reading_index() -> Iterator[None]:
    """An index that cannot be read fails the run: there are no rows to hold."""
    try:
        yield
    except Held as refusal:
        raise FetchFailed(str(refusal)) from None


def index_text(index: RawFile) -> str:
    with reading_index():
        return "".join(body.text(None, markup=True) for body in Unpacker(body_of(index), None).bodies())


def xml_root(index: RawFile, text: str, what: str, tags: tuple[str, ...]) -> Element:
    if not re.match(r"(?i)\s*(?:<!doctype html|<html|[^<\s]|$)", text):
        with reading_index():
            root = parse_xml(text, body_of(index))
        if etree.QName(root).localname in tags:
            return root
    raise not_an_index(index, text, what)


def not_an_index(index: RawFile, text: str, what: str) -> FetchFailed:
    words = " ".join(re.sub(r"(?is)<(script|style).*?(?:</\1>|$)|<[^>]*>?", " ", text[:65536]).split())
    advice = "If that is a passing notice, a later run will work; else check the address."
    return FetchFailed(f"{index.url} is not {what}. It reads {quoted(words, most=120)}. {advice}")


def children(parent: Element, name: str) -> list[Element]:
    """In the parent's own namespace: extensions have a `loc`, `link` or `title` too."""
    return list(parent.iterchildren(f"{{{etree.QName(parent).namespace or ''}}}{name}"))


def child_text(parent: Element, name: str) -> str | None:
    return next((" ".join(str(child.xpath("string()")).split()) for child in children(parent, name)), None) or None


def web_address(written: str, base: str) -> str | None:
    """None for what is not HTTP or HTTPS."""
    try:
        url = urldefrag(urljoin(base, written.strip())).url
        parts = urlsplit(url)
    except ValueError:
        return None
    return url if parts.scheme in ("http", "https") and parts.hostname else None


def required_address(written: str | None, base: str, where: str) -> str:
    if url := written and web_address(written, base):
        return url
    finding = f"{quoted(written)}, which is not an HTTP or HTTPS address" if written else "no address"
    raise FetchFailed(f"{where} has {finding}. Check the entry, or ask the publisher.")


def moment_of(text: str | None) -> datetime | None:
    """ISO 8601 or RFC 822, in UTC where it has no zone."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text or "")
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    return None


def stamp_of(written: str | None, moment: datetime | None, index: RawFile) -> str | None:
    """A date does not show a second change that day, so until the day is over its stamp is new in every run."""
    if moment is None or written is None:
        return None
    is_exact = re.search(r"\d:\d\d:\d\d", written) and str(time()) not in written
    is_settled = is_exact or datetime.fromisoformat(index.fetched_at) - moment > _DAY_IS_OVER
    return written if is_settled else f"{written}, as of {index.fetched_at}"

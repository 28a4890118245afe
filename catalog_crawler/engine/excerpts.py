"""The text of a raw file around one record, for a person to compare the record with."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import readable_text
from catalog_crawler.spec.errors import CatalogCrawlerError
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile

_AROUND = 400
_BY_LINE = ("csv", "fixed_width", "jsonl")


def excerpt(file: RawFile, source: Source, origin: Mapping[str, Any], record: Mapping[str, Any]) -> str | None:
    """None for an archive, a workbook and the like."""
    container = source.entry.container
    body = Body(file.path, file.given_name, file.final_url, file.headers.get("content-type", ""))
    encoding, is_page = getattr(container, "encoding", None), container.kind in ("html", "json_ld", "document")
    try:
        if origin["_member"]:
            return None
        file.verify()
        if container.kind == "document" and record.get("page"):
            from catalog_crawler.reading.documents.pdf import page_as_printed

            return page_as_printed(body, int(record["page"]))
        if container.kind in _BY_LINE:
            with body.open_text(encoding) as stream:
                lines = enumerate(islice(stream, origin["_position"]), 1)
                return "".join(line[: 2 * _AROUND] for n, line in lines if n in (1, origin["_position"])).rstrip()
        text = body.text(encoding, markup=is_page)
    except (CatalogCrawlerError, OSError, ImportError):
        return None
    if is_page:
        from parsel import Selector

        text = readable_text(Selector(text=text).root)
    return _around_values(text, [str(value) for value in record.values() if value is not None])


def _around_values(text: str, values: list[str]) -> str:
    """The selector that found the record is what is in doubt, so its place is found by its rarest value."""
    present = [value for value in values if value and value in text]
    middle = text.index(min(present, key=lambda value: (text.count(value), -len(value)))) if present else 0
    start, end = max(0, middle - _AROUND), middle + _AROUND
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")

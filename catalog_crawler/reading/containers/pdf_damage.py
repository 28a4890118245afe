"""Damage to a PDF that its parser passes over in silence."""

import re
import zlib
from base64 import a85decode
from typing import Any

from pdfminer.pdftypes import LITERALS_ASCII85_DECODE, LITERALS_FLATE_DECODE, PDFStream, resolve1

from catalog_crawler.reading.body import Body
from catalog_crawler.spec.errors import Held

MAX_PAGE_BYTES = 32 * 2**20


def require_every_page(document: Any, body: Body, most: int | None = None) -> None:
    _require_end_mark(body)
    stated = resolve1(resolve1(document.doc.catalog["Pages"]).get("Count"))
    if most and (max(stated or 0, 0) > most or len(document.pages) > most):
        raise Held(f"{body} has more than {most:,} pages, which is the limit. Ask for it in parts.")
    if len(document.pages) < (stated or 1):
        raise ValueError(f"{len(document.pages)} of its {stated} pages are there")


def _require_end_mark(body: Body) -> None:
    """The parser would make do with the pages that it finds in a file that was cut off."""
    with body.path.open("rb") as file:
        file.seek(max(0, body.path.stat().st_size - 2**16))
        _, mark, rest = file.read().rpartition(b"%%EOF")
    if not mark or re.search(rb"\d \d+ obj", rest):
        raise ValueError("it is cut short")


def require_whole_content(page: Any, body: Body) -> None:
    """The parser takes a stream that does not unpack for an empty one."""
    for stream in map(resolve1, page.page_obj.contents):
        if not isinstance(stream, PDFStream):
            raise ValueError(f"the content of page {page.page_number} is missing")
        if not (data := stream.rawdata):
            continue
        if stream.decipher and stream.objid is not None and stream.genno is not None:
            data = stream.decipher(stream.objid, stream.genno, data, stream.attrs)
        for name, _ in stream.get_filters():
            if name in LITERALS_ASCII85_DECODE:
                data = a85decode(data.strip().removeprefix(b"<~").removesuffix(b"~>"))
            elif name in LITERALS_FLATE_DECODE and data.strip():
                inflater, is_flushed = zlib.decompressobj(), data.rstrip(b"\r\n").endswith(b"\0\0\xff\xff")
                if len(data := inflater.decompress(data, MAX_PAGE_BYTES + 1)) > MAX_PAGE_BYTES:
                    limit = f"{MAX_PAGE_BYTES >> 20} MiB, which is the limit"
                    raise Held(f"Page {page.page_number} of {body} unpacks to more than {limit}.")
                if not (inflater.eof or is_flushed):
                    raise ValueError(f"the content of page {page.page_number} is cut short")
            else:
                break

"""A page's requests with their answers, as a browser made them or a HAR file kept them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from w3lib.encoding import http_content_type_encoding, read_bom

from catalog_crawler.reading.containers.json_document import whole_document
from catalog_crawler.reading.containers.json_values import refuse_deep_nesting

MOST_BYTES = 32 * 2**20
MOST_CALLS = 2000


@dataclass(eq=False, repr=False)
class Exchange:
    """It may hold tokens. Header names are in lower case."""

    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    status: int = 0
    answer_headers: dict[str, str] = field(default_factory=dict)
    # None where it was not kept.
    answer: bytes | None = None
    # A page, script or style, and no call.
    is_asset: bool = False
    # It followed a press of the page's own way to more rows.
    is_later: bool = False

    @cached_property
    def document(self) -> Any:
        """The answer if it is a JSON list or object, whatever type the server gives it."""
        if not self.answer or not 200 <= self.status < 300:
            return None
        marked, mark = read_bom(self.answer)
        encoding = marked or http_content_type_encoding(self.answer_headers.get("content-type")) or "utf-8"
        try:
            document = whole_document(self.answer[len(mark or b"") :].decode(encoding, errors="replace"))
            refuse_deep_nesting(document)
        except (ValueError, ArithmeticError, RecursionError):
            return None
        return document if isinstance(document, dict | list) else None

    @property
    def endpoint(self) -> str:
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.partition(';')[0]}"


@dataclass(repr=False)
class Capture:
    url: str
    exchanges: list[Exchange]
    # The page as it first showed. None for a HAR file.
    dom: str | None = None
    # The page showed more after a press of its next button, or a scroll.
    later_dom: str | None = None
    # The page came from a public host, so its calls may not lead to a private one.
    is_public: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def is_live(self) -> bool:
        return self.dom is not None

    @property
    def calls(self) -> list[Exchange]:
        return [one for one in self.exchanges if not one.is_asset and one.method != "OPTIONS"]

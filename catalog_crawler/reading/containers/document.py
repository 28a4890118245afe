"""A PDF or an HTML page, with one row per element."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.containers.markup import base_url
from catalog_crawler.reading.documents.elements import Element, Partition, with_heading_paths
from catalog_crawler.reading.documents.html import partition_html
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import POSITION, PROBLEM, Table
from catalog_crawler.spec.containers import Documents
from catalog_crawler.spec.errors import Held, InvalidRequest, listed, needs_extra, quoted

# With more of its pages unread than this, it is the file that is unreadable.
MOST_UNREAD_SHARE = 0.2
_COLUMNS = ("element", "type", "level", "heading_path", "text", "cells", "page", "box", "xpath")
_MARKUP = re.compile(rb"<(?:!doctype\s+html|(?:html|head|body|main|article|section|div|table|p|h[1-6])[\s>])", re.I)
_NEVER_PAGES = (".pdf", ".zip", ".gz", ".tar", ".tgz")
_TO_GO_ON = "To publish the rest without it, set unreadable: set_aside in the container."


class DocumentReader:
    def __init__(self, plan: Plan, spec: Documents) -> None:
        self._spec, self._allows_empty = spec, plan.source.entry.checks.allow_empty

    def read(self, body: Body) -> Iterator[Table]:
        try:
            found = self._partition(body)
            self._require_text(found, body)
        except Held as refusal:
            if self._spec.unreadable == "hold":
                raise Held(f"{refusal} {_TO_GO_ON}") from None
            yield Table({POSITION: [1], PROBLEM: [str(refusal)]})
            return
        rows = [_row(n, *placed) for n, placed in enumerate(with_heading_paths(found.elements), 1)]
        columns: dict[str, Any] = {name: [row[index] for row in rows] for index, name in enumerate(_COLUMNS)}
        table = Table(columns | {POSITION: range(1, len(rows) + 1)}, document=found.root)
        table.base_url = None if found.root is None else base_url(found.root, body.url)
        yield table
        if found.unread:
            reasons = [f"Page {page} of {body} {why}, so it was not read." for page, why in found.unread.items()]
            yield Table({POSITION: list(found.unread), PROBLEM: reasons})

    def _partition(self, body: Body) -> Partition:
        body.refuse_if_too_large("Ask for it in parts.")
        before, signature, _ = body.head[:1024].partition(b"%PDF-")
        if signature and b"<" not in before:
            try:
                from catalog_crawler.reading.documents.pdf import partition_pdf
            except ImportError:
                raise InvalidRequest(needs_extra(f"{body} is a PDF, which", "pdf")) from None
            return partition_pdf(body, keeps_boilerplate=self._spec.boilerplate == "keep")
        # Without its zeros, UTF-16 shows its tags too.
        head, suffix = body.head.replace(b"\0", b""), PurePosixPath(body.name).suffix.lower()
        is_called_html = "html" in body.content_type.lower() or suffix in (".html", ".htm", ".xhtml")
        is_page = b"<" in head if is_called_html else _MARKUP.search(head) and not re.match(rb"\s*[\[{]", head)
        if not is_page:
            what = "is damaged: it is no PDF" if suffix == ".pdf" else "is neither a PDF nor an HTML page"
            start = f"It starts with {quoted(head.decode(errors='replace'), most=40)}" if head else "It is empty"
            raise Held(f"{body} {what}. {start}. Ask the publisher, or leave it out in discovery.")
        found = partition_html(body, self._spec)
        if suffix in _NEVER_PAGES:
            words = quoted(" ".join(element.text for element in found.elements[:5]), most=120)
            raise Held(f"HTML came instead of the {suffix[1:]} file at {body}: {words}. A later run may get the file.")
        return found

    def _require_text(self, found: Partition, body: Body) -> None:
        if found.unread and not found.elements:
            why = next(iter(found.unread.values()))
            raise Held(f"{body} has no text to read: each page {why}. It needs OCR, or a copy with text.")
        if len(found.unread) > MOST_UNREAD_SHARE * found.pages and self._spec.unreadable == "hold":
            pages, why = listed(list(map(str, found.unread))), next(iter(found.unread.values()))
            raise Held(f"{body} has text in part only: page {pages} of {found.pages} {why}. That part needs OCR.")
        if not found.elements and not self._allows_empty:
            advice = "If scripts fill it, set render: true; if its text was taken for navigation, boilerplate: keep."
            raise Held(f"{body} has no text. {'Ask the publisher.' if found.pages else advice}")


def _row(number: int, element: Element, heading_path: list[str]) -> tuple[str | None, ...]:
    box = element.box and [round(edge) for edge in element.box]
    values = number, element.kind, element.level, heading_path, element.text, element.cells, element.page, box
    return (*(v if v is None or isinstance(v, str) else json.dumps(v) for v in values), element.xpath)

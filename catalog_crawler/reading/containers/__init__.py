"""One module per kind of container. Each is imported only when a source uses it."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol

from catalog_crawler.reading.body import Body
from catalog_crawler.reading.plan import Plan
from catalog_crawler.reading.table import Table

_READERS = {
    "csv": "delimited.DelimitedReader",
    "fixed_width": "fixed_width.FixedWidthReader",
    "html": "html.HtmlReader",
    "json": "json_document.JsonReader",
    "jsonl": "json_lines.JsonLinesReader",
    "json_ld": "json_ld.JsonLdReader",
    "xml": "xml.XmlReader",
    "feed": "xml.XmlReader",
    "pdf": "pdf.PdfReader",
    "document": "document.DocumentReader",
    "parquet": "parquet.ParquetReader",
    **dict.fromkeys(("spreadsheet", "xlsx", "xls", "ods"), "spreadsheet.SpreadsheetReader"),
}


class ContainerReader(Protocol):
    def read(self, body: Body) -> Iterator[Table]:
        """Yields the body's rows in bounded parts, or raises `Held` with what to change."""
        ...


def reader_for(plan: Plan) -> ContainerReader:
    module, _, name = _READERS[plan.container.kind].partition(".")
    reader: ContainerReader = getattr(import_module(f"{__name__}.{module}"), name)(plan, plan.container)
    return reader

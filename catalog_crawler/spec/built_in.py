"""Contracts that come with the product. Approval freezes them like any other, so a released one only ever grows."""

DOCUMENT = "document@v1"

_DOCUMENT = f"""\
schema: {DOCUMENT}
description: The elements of PDF and HTML documents, in reading order.
fields:
  - {{name: url, type: string, extract: {{strategy: url}}, description: The document's address.}}
  - {{name: element, type: int, required: true, description: "Its place in the document, from 1."}}
  - {{name: type, type: string, required: true, enum: [title, narrative, list, table]}}
  - {{name: level, type: int, description: "Of a title: 1 is the highest."}}
  - {{name: heading_path, type: list<string>, description: "The titles that it stands under, the highest first."}}
  - {{name: text, type: string, required: true, description: "A list has a line per item, and a table a line per row."}}
  - {{name: cells, type: list<list<string>>, description: "Of a table: its header, then its rows."}}
  - {{name: page, type: int, description: "In a PDF: the page on which it starts, from 1."}}
  - {{name: box, type: list<int>, description: "In a PDF: left, top, right and bottom, in points from the top left."}}
  - {{name: xpath, type: string, description: "In HTML: the element that holds it."}}
on_drift: {{new_column: ignore, type_narrowed: ignore, format_changed: ignore}}
"""
_CONTRACTS = {f"schemas/{DOCUMENT}.yaml": _DOCUMENT}


def built_in_contract(path: str) -> str | None:
    """Its YAML, by the path that it would have in a workspace."""
    return _CONTRACTS.get(path)

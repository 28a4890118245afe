"""Tries an entry that is not written yet on a sample, through the real engine."""

from collections.abc import Mapping, Sequence
from typing import Any

from catalog_crawler.spec.document import Document
from catalog_crawler.spec.source import Source


def source_of(entry: Mapping[str, Any], fields: Sequence[Mapping[str, Any]], name: str = "sample") -> Source:
    """`entry` needs no more than its container. Raises `InvalidDocument`."""
    ref = f"{name}@v1"
    whole = {"name": name, "owner": "unassigned", "transport": {"url": "https://sample.invalid/"}, **entry}
    contract = {"schema": ref, "fields": [dict(field) for field in fields]}
    return Source.from_documents(
        Document("the draft", "", whole | {"schema_ref": ref}), Document("its contract", "", contract)
    )

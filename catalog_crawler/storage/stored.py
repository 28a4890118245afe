"""JSON files that the product stores. Each says which format it has."""

import json
import os
from pathlib import Path
from typing import Any

from catalog_crawler.spec.errors import CatalogCrawlerError

FORMAT_VERSION = 1


def write_stored(path: Path, content: dict[str, Any], *, durable: bool = False) -> None:
    """A reader finds the whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(as_stored(content), encoding="utf-8")
    if durable:
        flush_to_disk(draft)
    draft.replace(path)


def as_stored(content: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION} | content, indent=1) + "\n"


def read_stored(path: Path) -> dict[str, Any]:
    return from_stored(path.read_bytes(), path)


def from_stored(text: bytes | str, path: Path | str) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(text)
        version = int(content.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise CatalogCrawlerError(f"{path} is damaged. Restore it from a backup or from version control.") from None
    if version > FORMAT_VERSION:
        raise CatalogCrawlerError(f"{path} was written by a newer release (format {version}). Upgrade to it.")
    return content


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

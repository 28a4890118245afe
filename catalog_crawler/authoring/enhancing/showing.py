"""What a model sees of a draft and its sample. None of it is a header, a credential or an address's query."""

import json
import re
from typing import Any

import polars as pl
from lxml import etree
from parsel import Selector

from catalog_crawler.authoring.redaction import NAME, REMOVED, redacted
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile

MOST_CHARACTERS = 12_000
MOST_ROWS = 5
_LONGEST_TEXT = 200
_MOST_ALIKE = 4
_LARGEST_PARSED = 8 * 2**20
# Words that are meant for a model, and not for a reader, hide in these.
_UNSEEN = (
    "//script | //style | //noscript | //template | //svg | //head | //iframe | //input | //textarea | //comment()"
    " | //*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
)
_KEPT_ATTRIBUTES = re.compile(r"id|class|role|item\w+|property|datetime|href|src|alt|title|scope|aria-label|data-.*")


def shown(source: Source, file: RawFile, rows: pl.DataFrame) -> dict[str, Any]:
    entry, contract = source.definition["entry"], source.definition["contract"]
    examples = [{name: _short(value) for name, value in row.items()} for row in rows.head(MOST_ROWS).to_dicts()]
    return {
        "entry": {key: entry[key] for key in ("description", "container", "fields") if key in entry},
        "contract": {key: contract[key] for key in ("description", "key", "fields") if key in contract},
        "row_count": len(rows),
        "first_rows": examples,
        "sample": redacted(_excerpt(source, file)[: MOST_CHARACTERS * 2])[:MOST_CHARACTERS],
    }


def _short(value: object) -> str | None:
    return None if value is None else redacted(str(value)[: _LONGEST_TEXT * 10])[:_LONGEST_TEXT]


def _excerpt(source: Source, file: RawFile) -> str:
    """Of a workbook, an archive or a PDF, the rows have to do."""
    container = source.entry.container
    with file.path.open("rb") as opened:
        head = opened.read(_LARGEST_PARSED)
    if re.match(rb"\x1f\x8b|PK|BZh|\xfd7z|%PDF|PAR1|\xd0\xcf", head):
        return ""
    text = head.decode(getattr(container, "encoding", None) or json.detect_encoding(head), errors="replace")
    if container.kind == "html":
        return _outline(text)
    try:
        return json.dumps(_pruned(json.loads(text)), ensure_ascii=False)
    except (ValueError, RecursionError):
        return text


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: REMOVED if re.search(NAME, key, re.IGNORECASE) else _pruned(one) for key, one in value.items()}
    if isinstance(value, list):
        return [*map(_pruned, value[:_MOST_ALIKE])]
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value


def _outline(markup: str) -> str:
    """The page as a reader sees it, with the first few of each run of like elements."""
    root = Selector(text=markup or "<html></html>", type="html").root
    for element in root.xpath(_UNSEEN):
        if element.getparent() is not None:
            element.drop_tree()
    for element in list(root.iter(etree.Element)):
        for name in [name for name in element.attrib if not _KEPT_ATTRIBUTES.fullmatch(name) or re.search(NAME, name)]:
            del element.attrib[name]
        seen: dict[tuple[str, str], int] = {}
        for child in [child for child in element if child.tag not in ("td", "th", "dt", "dd")]:
            kind = child.tag, child.get("class", "")
            seen[kind] = seen.get(kind, 0) + 1
            if seen[kind] > _MOST_ALIKE + 1:
                element.remove(child)
    return " ".join(etree.tostring(root, encoding="unicode", method="html").split())

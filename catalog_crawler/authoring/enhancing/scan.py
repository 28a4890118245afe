"""The security scan. It lists what a model may change, so any other key, today's or a later release's, is refused."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree

from catalog_crawler.authoring.redaction import redacted
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.source import Source

_OF_ENTRY = ("description",)
_OF_CONTAINER = ("rows", "table", "section", "sheet", "header", "header_rows", "skip_rows", "delimiter", "decimal_mark")
_OF_CONTRACT = ("description", "key")
# None of these can put a value into a row that the publisher did not write, as `map` or `constant` could.
_OF_FIELD = (
    "name",
    "description",
    "unit",
    "type",
    "required",
    "format",
    "locale",
    "decimal_mark",
    "strip_html",
    "regex",
)
_LOCATIONS = {
    "column": ("column",),
    "column_index": ("index",),
    "css": ("selector", "attr"),
    "xpath": ("selector", "attr"),
    "text_anchor": ("label", "selector", "attr"),
    "path": ("path",),
}
_LONGEST = {"description": 300, "unit": 20, "name": 64}
# An address, markup, a command's quoting or a secret's reference. People and agents will read these texts.
_NOT_PROSE = re.compile(r"://|\bwww\.|<[a-z/!]|[`{}]|\$\(|\b(?:env|file|vault|aws):\S", re.IGNORECASE)
_EXTENSION = re.compile(r"(?<!:):[\w-]+\s*\(")
_MEANINGS = {
    "transport": "where requests go or what they send",
    "auth": "a secret or a login",
    "discovery": "which requests are sent",
    "flow": "what the browser does",
    "hooks": "which code is run",
    "unblocking": "routes past blocks and CAPTCHAs",
    "politeness": "how gently the publisher is asked",
}


def objections(before: Source, after: Source) -> list[str]:
    """Of the validated models, in which a preset is spelt out and a default counts as written."""
    (old_entry, old_contract), (entry, contract) = _dumped(before), _dumped(after)
    found = [*_beyond(old_entry, entry, (*_OF_ENTRY, "container", "fields"), "")]
    found += _beyond(old_entry["container"], entry["container"], _OF_CONTAINER, "container.")
    found += _beyond(old_contract, contract, (*_OF_CONTRACT, "fields"), "the contract's ")
    if len(contract["fields"]) < len(old_contract["fields"]):
        return [*found, "It removes a field."]
    blank = ContractField(name="new", type="string").model_dump(mode="json", by_alias=True)
    for index, field in enumerate(contract["fields"]):
        is_new = index >= len(old_contract["fields"])
        old = blank if is_new else old_contract["fields"][index]
        found += _of_field(old, field, field["name"])
        # The entry's own reading of it counts as much as the contract's.
        read = after.field(index).model_dump(mode="json", by_alias=True)
        was_read = blank if is_new else before.field(index).model_dump(mode="json", by_alias=True)
        found += _of_field(was_read, read, field["name"])
    return list(dict.fromkeys(found))


def _dumped(source: Source) -> tuple[dict[str, Any], dict[str, Any]]:
    return source.entry.model_dump(mode="json", by_alias=True), source.contract.model_dump(mode="json", by_alias=True)


def _beyond(before: Mapping[str, Any], after: Mapping[str, Any], allowed: tuple[str, ...], place: str) -> Iterator[str]:
    for key in (key for key in {**before, **after} if before.get(key) != after.get(key)):
        value = after.get(key)
        if key not in allowed:
            meaning = f", and so {_MEANINGS[key]}" if not place and key in _MEANINGS else ", which a model may not"
            yield f"It changes {place}{key}{meaning}."
        elif key in _LONGEST and value and not _is_prose(value, _LONGEST[key]):
            yield f"It writes into {place}{key} a text that is too long, or holds an address, code or a secret."


def _is_prose(text: str, longest: int) -> bool:
    return len(text) <= longest and text.isprintable() and not _NOT_PROSE.search(text) and redacted(text) == text


def _of_field(before: dict[str, Any], after: dict[str, Any], name: str) -> Iterator[str]:
    yield from _beyond(before, after, (*_OF_FIELD, "extract"), f"fields.{name}.")
    if before["required"] and not after["required"]:
        yield f"It makes {name} optional, which loosens a check."
    if before["extract"] != after["extract"] and (extract := after["extract"]):
        keys = _LOCATIONS.get(extract["strategy"])
        extras = [key for key, value in extract.items() if value and key not in ("strategy", *(keys or ()))]
        if keys is None or extras:
            yield f"It reads {name} by {extras[0] if keys else extract['strategy']}, which is no plain location."
        elif extract["strategy"] == "xpath" and not _selects_nodes(extract["selector"]):
            yield f"Its XPath for {name}, {quoted(extract['selector'])}, computes a value and is no location."


def _selects_nodes(selector: str) -> bool:
    try:
        # With no extension, only the document's own nodes can be in a list.
        return isinstance(etree.XPath(selector, regexp=False)(etree.Element("none")), list) and not _EXTENSION.search(
            selector
        )
    except etree.XPathError:
        return False

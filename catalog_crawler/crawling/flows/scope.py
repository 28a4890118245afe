"""What is known at one point of a walk, and how that fills placeholders."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar
from urllib.parse import quote, urljoin

from pydantic import BaseModel

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.crawling.flows.moves import Open
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.flow.targets import ELEMENT, Target
from catalog_crawler.spec.flow.templates import RECORD, SLOT, Slot, css_escaped, fill, slots
from catalog_crawler.spec.placeholders import Value, filled
from catalog_crawler.spec.secrets import Named

T = TypeVar("T")
Ancestor = tuple[str, int | None]
_ESCAPES: dict[str, Callable[[str], str]] = {"url": re.escape, **dict.fromkeys(("css", "frame", "rows"), css_escaped)}


@dataclass(frozen=True)
class Record:
    file: str
    position: int
    values: dict[str, str | None]
    # The page that it stood on.
    url: str
    is_public: bool


@dataclass(frozen=True)
class Scope:
    selectors: Mapping[str, Target]
    params: Mapping[str, Value]
    # The parameters whose values the entry's author did not write.
    collected: Collection[str]
    # Every record so far of the artifacts that later stages wait for, each with the scope of its page.
    gathered: Mapping[str, Sequence[tuple["Scope", Record]]]
    filters: Mapping[str, str] = field(default_factory=dict)
    named: Mapping[str, str] = field(default_factory=dict)
    # By artifact, the nearest last: the records of the pages above, or the one of them that this descends from.
    records: Mapping[str, Sequence[Record]] = field(default_factory=dict)
    ancestors: tuple[Ancestor, ...] = ()

    def below(self, files: Sequence[str], records: Mapping[str, Sequence[Record]]) -> Self:
        earlier = {artifact: rows for artifact, rows in self.records.items() if artifact not in records}
        ancestors = (*self.ancestors, *((name, None) for name in files))
        return replace(self, records=earlier | dict(records), ancestors=ancestors)

    def at(self, artifact: str, record: Record) -> Self:
        rows = self.records.get(artifact, ())
        others = {row.file for row in rows} - {record.file} if rows and rows[0].file != rows[-1].file else set()
        ancestors = [(name, record.position if name == record.file else at) for name, at in self.ancestors]
        records = {name: rows for name, rows in self.records.items() if name != artifact} | {artifact: [record]}
        return replace(self, records=records, ancestors=tuple(one for one in ancestors if one[0] not in others))

    def joined(self, other: "Scope") -> Self:
        """With the lineage of a page from another part of the graph."""
        own = dict(self.ancestors) | dict(other.ancestors)
        return replace(
            self,
            filters={**other.filters, **self.filters},
            named={**other.named, **self.named},
            records={**self.records, **other.records},
            ancestors=tuple(own.items()),
        )

    @property
    def values(self) -> dict[str, str | None]:
        """For the `param` strategy. Where names clash the nearer record wins, and `ARTIFACT.FIELD` tells them apart."""
        values: dict[str, str | None] = {}
        for artifact, rows in self.records.items():
            for name, value in rows[0].values.items() if len(rows) == 1 else ():
                values[name] = values[f"{artifact}.{name}"] = value
        return values | {**self.filters, **self.named} | {name: str(value) for name, value in self.params.items()}

    def filled(self, part: T, element: Target | None = None, key: str = "") -> T:
        """A part of the flow with its `$ref`s resolved and its placeholders filled, each as its place needs."""
        result: Any = part
        if isinstance(part, BaseModel):
            changes = {name: self.filled(getattr(part, name), element, name) for name in part.model_fields_set}
            result = part.model_copy(update=changes)
            if isinstance(result, Target) and result.ref:
                named = element if result.ref == ELEMENT else self.filled(self.selectors[result.ref])
                assert named is not None
                result = named.model_copy(update={k: v for k in ("within", "frame") if (v := getattr(result, k))})
        elif isinstance(part, list):
            result = [self.filled(item, element, key) for item in part]
        elif isinstance(part, str) and not isinstance(part, Named) and key not in ("ref", "format"):
            result = fill(part, lambda slot: _escaped(key, slot, self._text(slot)))
        typed: T = result
        return typed

    def address(self, template: str) -> Open:
        """Alone, collected text is a link of the page that it stood on. Within an address, it is only text."""
        is_collected = any(slot["name"] not in self.params for slot in slots(template))
        if (whole := SLOT.fullmatch(template)) and whole["name"]:
            if whole["name"] in self.params or not whole["parts"]:
                is_authors = whole["name"] in self.params and whole["name"] not in self.collected
                return Open(self._text(whole), is_from_public=not is_authors)
            record = self._record(whole)
            try:
                return Open(urljoin(record.url, self._text(whole).strip()), record.is_public, is_collected=True)
            except ValueError:
                raise StepFailed(f"{whole[0]} is {quoted(self._text(whole))}, which is not an address.") from None
        return Open(fill(template, self._in_address), is_collected=is_collected)

    def _in_address(self, slot: Slot) -> str:
        if (text := self._text(slot)) in (".", ".."):
            raise StepFailed(f"{slot[0]} is {quoted(text)}, which would lead to another address. Filter it out.")
        return quote(text, "/" if slot["name"] in self.params and slot["name"] not in self.collected else "")

    def _text(self, slot: Slot) -> str:
        if slot["name"] in self.params:
            return str(filled(slot[0], self.params))
        if not slot["parts"]:
            if (chosen := {**self.filters, **self.named}.get(slot["name"])) is None:
                raise StepFailed(f"{slot[0]} has no value yet. A filter can use only those before it.")
            return chosen
        record = self._record(slot)
        if not (text := record.values[slot["parts"][1:]]):
            advice = "Leave such rows out with a filter step, or check the field."
            raise StepFailed(f"Row {record.position} of {record.url} has no value for {slot[0]}. {advice}")
        return text

    def _record(self, slot: Slot) -> Record:
        name, column = slot["name"], slot["parts"][1:]
        if name == RECORD:
            rows = next((rows for rows in reversed([*self.records.values()]) if rows and column in rows[0].values), [])
        else:
            rows = self.records[name] if name in self.records else [row for _, row in self.gathered.get(name, ())]
        if not rows or column not in rows[0].values:
            raise StepFailed(f"No record is there to fill {slot[0]}. Check the artifact's selectors.")
        if (count := len({row.values[column] for row in rows})) > 1:
            raise StepFailed(f"{slot[0]} has {count:,} values here. To run once for each record, add consumes.")
        return rows[0]


def _escaped(key: str, slot: Slot, text: str) -> str:
    # An escaped digit is no number, and in :nth-child() one is needed.
    if text.isascii() and text.isdigit() and slot.string[: slot.start()].endswith("("):
        return text
    return _ESCAPES.get(key, str)(text)

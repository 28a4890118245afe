"""A source: an entry with its contract, checked against each other."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.document import Document, Keys
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidDocument, Mistake, suggest
from catalog_crawler.spec.extract import Ai, Param, SqlExpression
from catalog_crawler.spec.field import SOURCE_LOCAL, ContractField
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.periods import parse_span


@dataclass(frozen=True)
class Source:
    entry: Entry
    contract: Contract
    definition: dict[str, Any]

    @classmethod
    def from_definition(cls, definition: dict[str, Any]) -> "Source":
        entry, contract = Entry.model_validate(definition["entry"]), Contract.model_validate(definition["contract"])
        return cls(entry, contract, definition)

    @classmethod
    def from_documents(cls, entry: Document, contract: Document) -> "Source":
        definition = {"entry": entry.data, "contract": contract.data}
        source = cls(entry.validate(Entry), contract.validate(Contract), definition)
        if mistakes := list(_mismatches(source, entry, contract)):
            raise InvalidDocument(mistakes)
        return source

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def checksum(self) -> str:
        """Of the meaning, not the text: comments and layout do not count. Order does, as in template parameters."""
        return hashlib.sha256(json.dumps(self.definition).encode()).hexdigest()

    @cached_property
    def fields(self) -> list[ContractField]:
        """The contract's fields as this entry reads them."""
        return [self.field(index) for index in range(len(self.contract.fields))]

    def field(self, index: int) -> ContractField:
        field = self.contract.fields[index]
        if field.name not in self.entry.fields:
            return field
        written = self.definition["contract"]["fields"][index] | self.definition["entry"]["fields"][field.name]
        return ContractField.model_validate(written)

    def zone_of(self, field: ContractField) -> str | None:
        return self.entry.timezone if field.tz in (None, SOURCE_LOCAL) else field.tz

    def decimal_mark_of(self, field: ContractField) -> str | None:
        return field.decimal_mark or self.entry.container.decimal_mark


def _mismatches(source: Source, entry: Document, contract: Document) -> Iterator[Mistake]:
    names = [field.name for field in source.contract.fields]
    for name in source.entry.fields:
        if name not in names:
            yield entry.mistake(("fields", name), f"{source.contract.ref} has no such field. {suggest(name, names)}")
    for name, column in source.entry.columns.items():
        keys: Keys = ("columns", name)
        if name in names:
            yield entry.mistake(keys, "a field has this name. Rename the column, or move it under fields.")
        elif column.extract is None or isinstance(column.extract, SqlExpression | Ai):
            yield entry.mistake(keys, "needs an extract that finds it in the file. For SQL, use a compute step.")
        elif problem := _unsuited(source, column.extract.strategy):
            yield entry.mistake((*keys, "extract"), problem)
    if (mark := source.entry.discovery.parameter_with("high_water")) and (fault := _mark_problem(source, mark[1])):
        yield entry.mistake(("discovery", "params", mark[0], fault[0]), fault[1])
    for index, name in enumerate(names):
        try:
            field = source.field(index)
        except ValidationError as error:
            yield from entry.explain(error, below=("fields", name))
            continue
        for key, problem in _field_problems(source, field, names):
            overridden = ("fields", name, key) in entry.lines
            yield (entry if overridden else contract).mistake(("fields", name if overridden else index, key), problem)


def _field_problems(source: Source, field: ContractField, names: list[str]) -> Iterator[tuple[str, str]]:
    place = field.extract.text if isinstance(field.extract, Ai) else field.extract
    for extract in (place, *place.fallbacks) if place else ():
        if not isinstance(extract, str) and (problem := _unsuited(source, extract.strategy)):
            yield "extract", problem
    discovery = source.entry.discovery
    is_all_declared = not isinstance(discovery, Selection) and not discovery.detail
    if isinstance(place, Param) and is_all_declared and (name := place.name or field.name) not in discovery.params:
        yield "extract", f'{source.name} has no parameter "{name}". {suggest(name, discovery.params)}'
    if field.tz == SOURCE_LOCAL and not source.entry.timezone:
        yield "tz", f"source_local needs a timezone in the entry. Add one to catalog/{source.name}.yaml."
    for name in field.series or ():
        if name not in names:
            yield "series", f'"{name}" is not a field. {suggest(name, names)}'


def _mark_problem(source: Source, mark: Parameter) -> tuple[str, str] | None:
    kinds = {field.name: field.type for field in source.contract.fields if field.type in ("int", "date", "timestamp")}
    if (kind := kinds.get(mark.high_water or "")) is None:
        return "high_water", f"is no int, date or timestamp field. {suggest(mark.high_water or '', kinds)}"
    if not source.contract.key:
        return "high_water", f"rows near the mark come twice, so {source.contract.ref} needs a key. Declare one."
    if mark.look_back and isinstance(mark.look_back, int) != (kind == "int"):
        return (
            "look_back",
            f"should be {'a whole number' if kind == 'int' else 'a duration such as 2h'} for this field.",
        )
    try:
        (int if kind == "int" else parse_span)(mark.start or "")
    except ValueError:
        return "start", f"is not a value of {mark.high_water}. Write it like {0 if kind == 'int' else '2026-07-01'}."
    return None


def _unsuited(source: Source, strategy: str) -> str | None:
    container = source.entry.container
    if strategy in container.strategies:
        return None
    usable = ", ".join(container.strategies)
    return f"{strategy} does not work in the {container.kind} container of {source.name}. Use one of: {usable}."

"""A source: an entry with its contract, checked against each other."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from pydantic import ValidationError

from catalog_crawler.spec.artifact_definition import definition_of
from catalog_crawler.spec.built_in import DOCUMENT
from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.discovery_base import Selection
from catalog_crawler.spec.document import Document, Keys
from catalog_crawler.spec.entry import AS_ARTIFACT, Entry
from catalog_crawler.spec.errors import InvalidDocument, InvalidRequest, Mistake, suggest
from catalog_crawler.spec.extract import AT_ASSEMBLY, Ai, Assembled, Nested, Param, SqlExpression, members_of
from catalog_crawler.spec.field import SOURCE_LOCAL, ContractField
from catalog_crawler.spec.flow.rules import field_problems
from catalog_crawler.spec.names import MAIN
from catalog_crawler.spec.parameters import Parameter
from catalog_crawler.spec.periods import parse_span
from catalog_crawler.spec.search import TEMPLATE_FIELD


@dataclass(frozen=True)
class Source:
    entry: Entry
    contract: Contract
    definition: dict[str, Any]

    @classmethod
    def from_definition(cls, definition: dict[str, Any]) -> "Source":
        entry = Entry.model_validate(definition["entry"], context=AS_ARTIFACT if "artifact" in definition else None)
        return cls(entry, Contract.model_validate(definition["contract"]), definition)

    @classmethod
    def from_documents(cls, entry: Document, contract: Document, others: Mapping[str, Document] = {}) -> "Source":
        """`others` are the contracts of its artifacts, by their `NAME@vN`."""
        definition = {"entry": entry.data, "contract": contract.data}
        definition |= {"contracts": {ref: document.data for ref, document in others.items()}} if others else {}
        source = cls(entry.validate(Entry), contract.validate(Contract), definition)
        mistakes = list(_mismatches(source, entry, contract))
        documents: dict[str, tuple[Document, Document | None]] = {MAIN: (entry, contract)}
        for name, artifact in source.entry.artifacts.items():
            documents[name] = part, promise = entry.below("artifacts", name), others.get(artifact.schema_ref or "")
            try:
                mistakes += _mismatches(Source.from_definition(definition_of(source, name)), part, promise)
            except ValidationError:
                mistakes.append(part.mistake(("fields",), "needs at least one field that is read from the file."))
        mistakes = mistakes or [*_nesting_mistakes(source, documents), *_flow_mistakes(source, entry)]
        if mistakes := mistakes or list(_search_mistakes(source, entry)):
            raise InvalidDocument(mistakes)
        return source

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def artifact(self) -> str:
        return str(self.definition.get("artifact", MAIN))

    @property
    def is_working(self) -> bool:
        """Whether it is an artifact with no contract of its own, which is not published."""
        return "working" in self.definition

    @property
    def is_led_by_data(self) -> bool:
        """Whether a list's rows, a flow or a hook choose its files, and give them values that no parameter declares."""
        entry = self.entry
        return bool(
            entry.discovery.detail or entry.flow or entry.hooks.post_discover or "led_by_data" in self.definition
        )

    @cached_property
    def outputs(self) -> "dict[str, Source]":
        """Each artifact as a source of its own, `main` first."""
        return {MAIN: self} | {name: Source.from_definition(definition_of(self, name)) for name in self.entry.artifacts}

    @property
    def published(self) -> "dict[str, Source]":
        return {name: output for name, output in self.outputs.items() if not output.is_working}

    def output(self, name: str) -> "Source":
        if name not in self.outputs:
            raise InvalidRequest(f"{self.name} has no artifact {name}. {suggest(name, self.outputs)}")
        return self.outputs[name]

    @property
    def reading_order(self) -> list[str]:
        """Each artifact after those that are nested in it."""
        needs = {name: list(output.nested.values()) for name, output in self.outputs.items()}
        return list(TopologicalSorter(needs).static_order())

    @cached_property
    def assembled(self) -> dict[str, Nested | Assembled]:
        """The fields that are not read from the files."""
        extracts = {field.name: field.extract for field in self.contract.fields}
        extracts |= {name: own.extract for name, own in self.entry.fields.items() if "extract" in own.model_fields_set}
        return {name: extract for name, extract in extracts.items() if isinstance(extract, AT_ASSEMBLY)}

    @property
    def nested(self) -> dict[str, str]:
        """The artifact that fills each nested field."""
        return {name: e.name or name for name, e in self.assembled.items() if isinstance(e, Nested)}

    @property
    def column_names(self) -> list[str]:
        """Those of its finished records."""
        return list(self.entry.fields) if self.is_working else [field.name for field in self.contract.fields]

    @cached_property
    def checksum(self) -> str:
        """Of the meaning, not the text: comments and layout do not count. Order does, as in template parameters."""
        return hashlib.sha256(json.dumps(self.definition).encode()).hexdigest()

    @cached_property
    def fields(self) -> list[ContractField]:
        """The contract's fields that are read from the files, as this entry reads them."""
        return [self.field(n) for n, field in enumerate(self.contract.fields) if field.name not in self.assembled]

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


def _mismatches(source: Source, entry: Document, contract: Document | None) -> Iterator[Mistake]:
    names = [field.name for field in source.contract.fields]
    if source.contract.ref == DOCUMENT and source.entry.container.kind != "document" and not source.is_working:
        yield entry.mistake(("schema_ref",), f"{DOCUMENT} is built in, for container: document. Choose another name.")
    if source.assembled.keys() >= set(names):
        yield entry.mistake(("fields",), "needs at least one field that is read from the file.")
    for name in source.entry.fields:
        if name not in names and not source.is_working:
            yield entry.mistake(("fields", name), f"{source.contract.ref} has no such field. {suggest(name, names)}")
    for name, column in source.entry.columns.items():
        keys: Keys = ("columns", name)
        if name in names:
            yield entry.mistake(keys, "a field has this name. Rename the column, or move it under fields.")
        elif column.extract is None or isinstance(column.extract, SqlExpression | Ai):
            yield entry.mistake(keys, "needs an extract that finds it in the file. For SQL, use a compute step.")
        elif problem := _unsuited(source, column.extract.strategy):
            yield entry.mistake((*keys, "extract"), problem)
    mark = source.entry.discovery.parameter_with("high_water") if source.artifact == MAIN else None
    if mark and (fault := _mark_problem(source, mark[1])):
        yield entry.mistake(("discovery", "params", mark[0], fault[0]), fault[1])
    for index, name in enumerate(names):
        try:
            field = source.field(index)
        except ValidationError as error:
            yield from entry.explain(error, below=("fields", name))
            continue
        for key, problem in _field_problems(source, field, names):
            yield _field_mistake(source, (entry, contract), name, key, problem)


def _field_mistake(
    source: Source, documents: tuple[Document, Document | None], name: str, key: str, problem: str
) -> Mistake:
    entry, contract = documents
    if contract is None or ("fields", name, key) in entry.lines:
        return entry.mistake(("fields", name, key), problem)
    return contract.mistake(("fields", source.column_names.index(name), key), problem)


def _flow_mistakes(source: Source, entry: Document) -> Iterator[Mistake]:
    fields = {name: [field.name for field in output.fields] for name, output in source.outputs.items()}
    for keys, problem in field_problems(source.entry.flow, fields):
        yield entry.mistake(keys, problem)


def _search_mistakes(source: Source, entry: Document) -> Iterator[Mistake]:
    if not (wanted := source.entry.vectorize):
        return
    if (output := source.published.get(wanted.artifact)) is None:
        hint = suggest(wanted.artifact, source.published)
        yield entry.mistake(("vectorize", "artifact"), f"no such artifact is published. {hint}")
    elif wanted.text:
        named, fields = TEMPLATE_FIELD.findall(wanted.text), output.column_names
        if not named:
            yield entry.mistake(("vectorize", "text"), f'names no field. Write one in braces, as "{{{fields[0]}}}".')
        for name in (name for name in named if name not in fields):
            yield entry.mistake(("vectorize", "text"), f'"{name}" is not a field. {suggest(name, fields)}')


def _nesting_mistakes(source: Source, documents: dict[str, tuple[Document, Document | None]]) -> Iterator[Mistake]:
    for name, output in source.outputs.items():
        for field, child in output.nested.items():
            if problem := _nesting_problem(source, output, field, child):
                yield _field_mistake(output, documents[name], field, "extract", problem)
    try:
        _ = source.reading_order
    except CycleError as error:
        circle = error.args[1][::-1]
        output = source.outputs[circle[0]]
        field = next(field for field, child in output.nested.items() if child == circle[1])
        problem = f"the artifacts nest in a cycle: {' holds '.join(circle)}. Remove one of these fields."
        yield _field_mistake(output, documents[circle[0]], field, "extract", problem)


def _nesting_problem(source: Source, parent: Source, name: str, child: str) -> str | None:
    if child not in source.outputs:
        return f'there is no artifact "{child}". {suggest(child, source.outputs)}'
    if parent.is_working:
        return None
    field, offered = parent.contract.fields[parent.column_names.index(name)], source.outputs[child].column_names
    if str(field.data_type) not in ("struct", "list<struct>"):
        return f"an artifact's records need a field of type list<struct> or struct, not {field.type}."
    lacking = next((member.name for member in field.fields if member.name not in offered), None)
    return lacking and f'the artifact {child} has no field "{lacking}". {suggest(lacking, offered)}'


def _field_problems(source: Source, field: ContractField, names: list[str]) -> Iterator[tuple[str, str]]:
    if isinstance(field.extract, AT_ASSEMBLY):
        hooks = source.entry.hooks
        if isinstance(field.extract, Assembled) and not (
            source.entry.query or hooks.pre_assemble or hooks.post_assemble
        ):
            yield "extract", "nothing fills it. Add a query or an assembly hook, or read it from the file."
        if field.name in source.contract.key:
            yield "extract", "a field of the key must be read from the file."
        return
    place = field.extract.text if isinstance(field.extract, Ai) else field.extract
    for extract in (place, *place.fallbacks) if place else ():
        if not isinstance(extract, str) and (problem := _unsuited(source, extract.strategy)):
            yield "extract", problem
    if members_of(place) and source.entry.container.kind != "html":
        yield "extract", "a selector has fields in HTML only. Explode the rows instead, or use XPath for each value."
    elif problem := _group_problem(field, place):
        yield "extract", problem
    discovery = source.entry.discovery
    is_all_declared = not isinstance(discovery, Selection) and not source.is_led_by_data
    if isinstance(place, Param) and is_all_declared and (name := place.name or field.name) not in discovery.params:
        yield "extract", f'{source.name} has no parameter "{name}". {suggest(name, discovery.params)}'
    if field.tz == SOURCE_LOCAL and not source.entry.timezone:
        yield "tz", f"source_local needs a timezone in the entry. Add one to catalog/{source.name}.yaml."
    for name in field.series or ():
        if name not in names or name in source.assembled:
            yield "series", f'"{name}" is not a field. {suggest(name, names)}'


def _group_problem(field: ContractField, extract: object) -> str | None:
    members, declared = members_of(extract), {member.name: member for member in field.fields}
    if members and str(field.data_type) not in ("struct", "list<struct>"):
        return f"a selector with fields needs a struct or list<struct>, and {field.name} is a {field.type}."
    for name, selector in members.items():
        if name not in declared:
            return f'{field.name} has no member "{name}". {suggest(name, declared)}'
        if problem := _group_problem(declared[name], selector):
            return problem
    lacking = next((name for name in declared if name not in members), None) if members else None
    return lacking and f"the member {lacking} of {field.name} has no selector. Add it under fields."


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

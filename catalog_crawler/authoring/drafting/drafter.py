"""From a sample to a draft that the engine has read it with. Nothing here fetches or stores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting import layout
from catalog_crawler.authoring.drafting.choosing import best_sketch, text_fields, texts_of
from catalog_crawler.authoring.drafting.inference import Typed, infer, key_of, required_of
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Question, Sketch
from catalog_crawler.authoring.drafting.trial import read_sample, source_of
from catalog_crawler.engine.dry_run import Preview
from catalog_crawler.reading.plan import comparable
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.errors import InvalidDocument, listed
from catalog_crawler.spec.patterns import PATTERNS
from catalog_crawler.spec.source import Source
from catalog_crawler.storage.raw import RawFile

# Their numbers are stored as such, or are by convention written with a point.
_WITH_POINTS = ("json", "jsonl", "json_ld", "spreadsheet", "parquet")


@dataclass(frozen=True)
class Draft:
    name: str
    entry: dict[str, Any]
    contract: dict[str, Any]
    source: Source
    entry_text: str
    # None where the contract is built in.
    contract_text: str | None
    questions: list[Question]
    notes: list[str]
    rows: pl.DataFrame
    rejected: int


def draft_sample(file: RawFile, name: str, examples: Mapping[str, str] = {}) -> Draft:
    """Raises `NothingToDraft`."""
    sketch = best_sketch(file, examples)
    return draft_sketch(replace(sketch, entry={"transport": {"url": file.url}} | sketch.entry), [file], name)


def draft_sketch(sketch: Sketch, files: Sequence[RawFile], name: str) -> Draft:
    entry = {"name": name, "owner": "unassigned", **sketch.entry}
    entry |= {"container": _as_mapping(entry["container"])}
    if pattern := _pattern_of(entry):
        entry["pattern"] = pattern
    if entry["container"]["kind"] == "document":
        return _of_document(sketch, layout.ordered_entry(entry), files)
    plain = texts_of(sketch, files)
    container = entry["container"]
    delimiter = "," if container["kind"] in _WITH_POINTS else container.get("delimiter", "," * _is_csv(container))
    typed = infer(sketch.fields, plain.rows, delimiter or None, entry.get("timezone"))
    _share_decimal_mark(entry, typed)
    entry = layout.ordered_entry(entry | {"schema_ref": f"{name}@v1"})
    notes = list(sketch.notes)
    while True:
        contract = _contract(entry, typed, plain.rows)
        try:
            proof = read_sample(source_of(entry, contract["fields"], name), files)
            complaints = [*proof.objections, *_reasons(proof)]
            if not proof.objections and len(proof.rows) >= len(plain.rows):
                break
        except InvalidDocument as error:
            complaints = [_in_words(mistake.key, mistake.message, typed) for mistake in error.mistakes]
        notes += _fall_back(typed, complaints, sketch)
    questions = [*sketch.questions, *(question for one in typed for question in one.questions)]
    if reasons := _reasons(proof):
        notes.append(f"{len(reasons):,} of the sample's rows would be quarantined. The first: {reasons[0]}.")
    texts = layout.entry_text(entry, questions), layout.contract_text(contract, questions, len(proof.rows))
    written_entry, written_contract = (Document.parse(f"the draft of {name}", text) for text in texts)
    source = Source.from_documents(written_entry, written_contract)
    return Draft(name, entry, contract, source, *texts, questions, notes, proof.rows, len(reasons))


def _of_document(sketch: Sketch, entry: dict[str, Any], files: Sequence[RawFile]) -> Draft:
    from catalog_crawler.spec.built_in import built_in_contract
    from catalog_crawler.spec.entry import Entry

    text = layout.entry_text(entry, sketch.questions)
    document = Document.parse(f"the draft of {entry['name']}", text)
    path = f"schemas/{document.validate(Entry).schema_ref}.yaml"
    contract = Document.parse(path, built_in_contract(path) or "")
    proof = read_sample(source := Source.from_documents(document, contract), files)
    if proof.objections:
        raise NothingToDraft(proof.objections[0])
    return Draft(entry["name"], entry, contract.data, source, text, None, sketch.questions, sketch.notes, proof.rows, 0)


def _contract(entry: dict[str, Any], typed: Sequence[Typed], texts: pl.DataFrame) -> dict[str, Any]:
    key = key_of(typed, texts, is_series="params" in entry.get("discovery", {}))
    required, fields = required_of(typed, key, len(texts)), []
    for one in typed:
        name, extract = one.sketch.name, one.sketch.extract
        keys = {"name": name, **({"required": True} if name in required else {}), **one.keys, **one.sketch.keys}
        keys |= {key: one.keys[key] for key in ("type", "null_values") if key in one.keys}
        fields.append(layout.in_order(keys) | ({"extract": extract} if extract and not _is_implied(one, typed) else {}))
    return {"schema": entry["schema_ref"], "fields": fields, **({"key": key} if key else {})}


def _is_implied(one: Typed, typed: Sequence[Typed]) -> bool:
    """Whether the field's name finds its column, and no other."""
    columns = [(other.sketch.extract or {}).get("column", other.sketch.name) for other in typed]
    extract, name = one.sketch.extract or {}, comparable(one.sketch.name)
    is_named = extract.keys() <= {"column", "strategy"} and comparable(extract.get("column", "")) == name
    return is_named and "." not in extract["column"] and list(map(comparable, columns)).count(name) == 1


def _fall_back(typed: list[Typed], complaints: Sequence[str], sketch: Sketch) -> list[str]:
    """Turns the fields that the engine complains of back into text, or all of them if it names none."""
    plain = {field["name"]: field for field in text_fields(sketch)}
    changed = [one for one in typed if one.keys != {"type": plain[one.sketch.name]["type"]} or one.is_full]
    text = "; ".join(complaints[:1000])
    blamed = [one for one in changed if re.search(rf"(?:^|[;.] ){re.escape(one.sketch.name)}: ", text)] or changed
    if not blamed:
        raise NothingToDraft(f"The sample cannot be read as it was drafted: {text[:400]}")
    for one in blamed:
        own = plain[one.sketch.name]
        kept = {key: value for key, value in own.items() if key not in ("name", "extract")}
        one.sketch, one.keys, one.is_full = replace(one.sketch, keys=kept), {"type": own["type"]}, False
    return [f"Left as text, since rows were lost otherwise: {listed([one.sketch.name for one in blamed])}."]


def _in_words(key: str, message: str, typed: Sequence[Typed]) -> str:
    index = re.match(r"fields\[(\d+)\]", key)
    return f"{typed[int(index[1])].sketch.name if index else key}: {message}"


def _reasons(proof: Preview) -> list[str]:
    return [reason for frame in proof.rejects for reason in frame["reason"]]


def _share_decimal_mark(entry: dict[str, Any], typed: Sequence[Typed]) -> None:
    """Said once for the file, if no column disagrees."""
    marks = [one.keys.get("decimal_mark") for one in typed if one.keys["type"].startswith(("decimal", "float"))]
    marks += [one.keys["decimal_mark"] for one in typed if one.keys["type"] == "int" and "decimal_mark" in one.keys]
    if len(marks) > 1 and len(set(marks)) == 1 and marks[0] and entry["container"]["kind"] not in _WITH_POINTS:
        entry["container"] = entry["container"] | {"decimal_mark": marks[0]}
        for one in typed:
            one.keys.pop("decimal_mark", None)


def _pattern_of(entry: dict[str, Any]) -> str | None:
    transport, discovery = entry.get("transport", {}), entry.get("discovery", {})
    kind = transport.get("kind") or transport.get("url", "http").partition(":")[0].lower().removesuffix("s")
    if discovery.get("kind") == "pages":
        return {"json": "paged-api", "html": "paged-html"}.get(entry["container"]["kind"])
    is_daily = discovery.get("params", {}).get("date", {}).get("period")
    name = f"{kind}-dated-file" if is_daily else None if discovery else f"{kind}-single-file"
    return name if name in PATTERNS else None


def _as_mapping(container: str | dict[str, Any]) -> dict[str, Any]:
    return {"kind": container} if isinstance(container, str) else container


def _is_csv(container: dict[str, Any]) -> bool:
    return bool(container["kind"] == "csv")

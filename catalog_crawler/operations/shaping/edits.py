"""The changes that a form can ask for, made to an entry and its contract as plain data."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.authoring.drafting.layout import in_order
from catalog_crawler.spec.errors import InvalidRequest, quoted, suggest
from catalog_crawler.spec.field import KINDS_BY_KEY
from catalog_crawler.spec.source import Source
from catalog_crawler.spec.types import parse_type

Data = dict[str, Any]
SETTINGS = ("owner", "description", "schedule", "timezone")


@dataclass(frozen=True)
class FieldEdit:
    """What is left out stays as it is, and an empty text removes its key."""

    name: str
    rename: str | None = None
    type: str | None = None
    required: bool | None = None
    unit: str | None = None
    format: str | None = None
    lowest: str | None = None
    highest: str | None = None
    remove: bool = False


@dataclass(frozen=True)
class Edits:
    fields: list[FieldEdit] = field(default_factory=list)
    # Any of owner, description, schedule and timezone. An empty text removes its key.
    settings: dict[str, str] = field(default_factory=dict)


def fields_of(source: Source) -> list[FieldEdit]:
    """As they stand, with the entry's overrides."""
    found = []
    for own in map(source.field, range(len(source.contract.fields))):
        lowest, highest = own.range or (None, None)
        texts = own.unit or "", own.format or "", lowest or "", highest or ""
        found.append(FieldEdit(own.name, own.name, own.type, own.required, *texts))
    return found


def settings_of(source: Source) -> dict[str, str]:
    entry = source.entry
    found = entry.owner, entry.description, entry.schedule and entry.schedule.when, entry.timezone
    return {key: str(value or "") for key, value in zip(SETTINGS, found, strict=True)}


def edited(source: Source, edits: Edits) -> tuple[Data, Data]:
    """The entry and the contract. They are not validated yet."""
    entry, contract = deepcopy(source.definition["entry"]), deepcopy(source.definition["contract"])
    settings, standing = settings_of(source), {one.name: one for one in fields_of(source)}
    for key, value in edits.settings.items():
        if key not in SETTINGS:
            raise InvalidRequest(f"settings: {quoted(key)} cannot be set here. {suggest(key, SETTINGS)}")
        if (value := value.strip()) != settings[key]:
            is_within = value and key == "schedule" and isinstance(entry.get(key), dict)
            _put(entry, key, entry[key] | {"when": value} if is_within else value)
    written, renamed = {one["name"]: one for one in contract["fields"]}, dict[str, str | None]()
    for edit in edits.fields:
        if edit.name not in written:
            raise InvalidRequest(f"fields: there is no field {quoted(edit.name)}. {suggest(edit.name, written)}")
        if edit.remove:
            renamed[edit.name] = None
            continue
        _change(written[edit.name], entry.get("fields", {}).get(edit.name, {}), standing[edit.name], edit)
        if edit.rename is not None and edit.rename.strip() != edit.name:
            renamed[edit.name] = edit.rename.strip()
    if renamed:
        _rename(entry, contract, renamed)
    return entry, contract


def _change(written: Data, override: Data, was: FieldEdit, edit: FieldEdit) -> None:
    if edit.type is not None and (kind := edit.type.strip()) != was.type:
        written["type"] = kind
        for keys in (written, override):
            for key in _unsuited(kind, list(keys)):
                del keys[key]
    if edit.required is not None and edit.required != was.required:
        _put(written, "required", edit.required)
    if edit.unit is not None and edit.unit.strip() != was.unit:
        _put(written, "unit", edit.unit.strip())
    if edit.format is not None and edit.format.strip() != was.format:
        _put(override if "format" in override else written, "format", edit.format.strip())
    bounds = [
        old if new is None else new.strip() for old, new in ((was.lowest, edit.lowest), (was.highest, edit.highest))
    ]
    if bounds != [was.lowest, was.highest]:
        _put(written, "range", [_bound(bound) for bound in bounds] if any(bounds) else None)


def _unsuited(written_type: str, keys: Sequence[str]) -> list[str]:
    try:
        kind = parse_type(written_type).leaf.kind
    except ValueError:
        return []
    return [key for key in keys if kind not in KINDS_BY_KEY.get(key, (kind,))]


def _bound(text: str | None) -> str | int | None:
    is_whole = text and text.isascii() and text.removeprefix("-").isdigit() and len(text) < 19
    return int(text) if text and is_whole else text or None


def _rename(entry: Data, contract: Data, renamed: dict[str, str | None]) -> None:
    kept = []
    for written in contract["fields"]:
        old = written["name"]
        if (new := renamed.get(old, old)) is None:
            continue
        if new != old:
            written = in_order(written | {"name": new, "extract": _spelled_out(written.get("extract"), old)})
        kept.append(written)
    contract["fields"] = kept
    key = [renamed.get(name, name) for name in contract.get("key", ())]
    # Part of a key identifies nothing.
    _put(contract, "key", None if None in key else key)
    overrides = {renamed.get(name, name): (name, own) for name, own in entry.get("fields", {}).items()}
    for new, (old, own) in overrides.items():
        own |= {"extract": _spelled_out(own["extract"], old)} if new != old and "extract" in own else {}
    _put(entry, "fields", {name: own for name, (_, own) in overrides.items() if name is not None})


def _spelled_out(extract: Data | None, name: str) -> Data:
    """Where a strategy falls back on the field's name, the old name is what the source calls it."""
    extract = extract or {}
    strategy = extract.get("strategy", "column")
    if strategy == "column" and "match" not in extract:
        return {"column": name} | extract
    return extract | {"name": extract.get("name", name)} if strategy in ("param", "artifact") else extract


def _put(data: Data, key: str, value: Any) -> None:
    if value:
        data[key] = value
    else:
        data.pop(key, None)

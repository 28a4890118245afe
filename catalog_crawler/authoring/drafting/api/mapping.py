"""Finds an existing source's fields in a call's records, by their values."""

import html
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any
from urllib.parse import urljoin

from catalog_crawler.authoring.drafting.api.fields import columns_of
from catalog_crawler.authoring.drafting.api.records import Keys, at, path_of
from catalog_crawler.authoring.drafting.api.visible import numbers_in
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Question
from catalog_crawler.spec.base import parse_zone
from catalog_crawler.spec.errors import listed
from catalog_crawler.spec.extract import Constant
from catalog_crawler.spec.field import ContractField
from catalog_crawler.spec.source import Source

_LEAST_AGREEMENT = 0.8
_MOST_RECORDS = 500
# How the page spelt a value says nothing of the call, so these are set back where the contract has them.
_PLAIN = {"regex": None, "format": None, "locale": None, "clock": None, "hour_ending": None, "interval": None}
_PLAIN |= {"shift": None, "second_hour_when": None}


@dataclass(frozen=True)
class _Way:
    """A cell of each record, and how it is read."""

    keys: Keys
    options: tuple[tuple[str, Any], ...] = ()


def readings_for(
    source: Source, rows: Sequence[Mapping[str, Any]], records: list[Any], url: str
) -> tuple[dict[str, Any], list[Question]]:
    """The entry's `fields`, which read the same contract from the records. `rows` are those of the page."""
    records, written = records[:_MOST_RECORDS], source.definition["entry"].get("fields", {})
    fields = [field for field in source.fields if not isinstance(field.extract, Constant)]
    readings = {
        field.name: written[field.name] for field in source.fields if field not in fields and field.name in written
    }
    cells = {field.name: _cells(source, field, records, url) for field in fields}
    pairs, questions, lost = _paired(rows, cells), [], []
    for field in fields:
        filled = [(row[field.name], index) for row, index in pairs if row[field.name] is not None]
        scores = {
            way: sum(values[index] == _plain(value) for value, index in filled)
            for way, values in cells[field.name].items()
        }
        most = max(scores.values(), default=0)
        if not filled or most < len(filled) * _LEAST_AGREEMENT:
            lost.append(field.name)
            continue
        best, *rivals = sorted(
            (way for way in scores if scores[way] == most),
            key=lambda way: (len(way.options), -_likeness(field.name, way)),
        )
        if others := dict.fromkeys(path_of(way.keys) for way in rivals if way.keys != best.keys):
            alike = listed([*others], most=3)
            text = f"{path_of(best.keys)} was taken for {field.name}, but {alike} has the same values. Which is it?"
            questions.append(Question(f"fields.{field.name}.extract", text))
        readings[field.name] = (
            {"extract": {"strategy": "path", "path": path_of(best.keys)}}
            | _kept(source, field, written)
            | dict(best.options)
        )
    if lost:
        raise NothingToDraft(
            f"The call has no values that match the page's {listed(lost)}, so it cannot serve "
            f"{source.contract.ref}. The source stays as it is; for a new one, propose its address."
        )
    return readings, questions


def _kept(source: Source, field: ContractField, written: Mapping[str, Any]) -> dict[str, Any]:
    promised = next(one for one in source.contract.fields if one.name == field.name)
    keys: dict[str, Any] = {key: plain for key, plain in _PLAIN.items() if getattr(promised, key) is not None}
    keys |= {"decimal_mark": "."} if promised.decimal_mark == "," else {}
    return keys | {
        key: value for key, value in written.get(field.name, {}).items() if key in ("tz", "round", "map", "null_values")
    }


def _paired(
    rows: Sequence[Mapping[str, Any]], cells: dict[str, dict[_Way, list[Any]]]
) -> list[tuple[Mapping[str, Any], int]]:
    """Each row with its record, by the field and cell that tell the most of them apart."""
    best: list[tuple[Mapping[str, Any], int]] = []
    for name, ways in cells.items():
        by_value = _unique([_plain(row[name]) for row in rows])
        for values in ways.values():
            pairs = [(rows[by_value[value]], index) for value, index in _unique(values).items() if value in by_value]
            best = max(best, pairs, key=len)
    count = min(len(rows), max((len(values) for ways in cells.values() for values in ways.values()), default=0))
    # Where only several fields together tell rows apart, their order has to.
    return best if len(best) * 2 >= count else [(rows[index], index) for index in range(count)]


def _unique(values: list[Any]) -> dict[Any, int]:
    places: dict[Any, int | None] = {}
    for index, value in enumerate(values):
        places[value] = None if value in places else index
    return {value: index for value, index in places.items() if value is not None and index is not None}


def _cells(source: Source, field: ContractField, records: list[Any], url: str) -> dict[_Way, list[Any]]:
    kind, zone = field.data_type.kind, parse_zone(source.zone_of(field) or "UTC")
    options: list[tuple[tuple[str, Any], ...]] = [()]
    options += [(("format", "epoch_seconds"),), (("format", "epoch_millis"),)] if kind in ("date", "timestamp") else []
    options += [(("strip_html", True),)] if kind == "string" else []
    ways = [_Way(keys, one) for keys in columns_of(records) for one in options]
    return {
        way: [_read(at(record, way.keys), field, dict(way.options), zone, url) for record in records] for way in ways
    }


def _read(value: Any, field: ContractField, options: dict[str, Any], zone: tzinfo, url: str) -> Any:
    """Near enough to choose a cell by. The engine reads it for the comparison."""
    kind, text = field.data_type.kind, "" if value is None else str(value)
    text = field.map.get(text, text) or ""
    with suppress(ValueError, ArithmeticError, OSError):
        if not text or isinstance(value, list | dict):
            return _plain(value) if value else None
        if kind in ("int", "float", "decimal"):
            readings = (
                numbers_in(text) if isinstance(value, str) and not re.fullmatch(r"-?[\d.]+", text) else {Decimal(text)}
            )
            return _plain(readings.pop()) if len(readings) == 1 else _plain(Decimal(re.sub(r"[^\d.-]", "", text)))
        if kind in ("date", "timestamp"):
            unit = {"epoch_seconds": 1, "epoch_millis": 1000}.get(options.get("format", ""))
            moment = datetime.fromtimestamp(float(text) / unit, UTC) if unit else datetime.fromisoformat(text)
            return moment.date() if kind == "date" else moment.replace(tzinfo=moment.tzinfo or zone)
        if kind == "bool":
            return {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}.get(
                text.lower()
            )
        return _plain(
            urljoin(url, text) if kind == "url" else html.unescape(re.sub(r"<[^<>]*>", "", text)) if options else text
        )
    return None


def _plain(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal):
        return Decimal(str(value))
    if isinstance(value, list | dict):
        return tuple(map(_plain, value.values() if isinstance(value, dict) else value))
    return value if value is None or isinstance(value, date) else " ".join(str(value).split())


def _likeness(name: str, way: _Way) -> float:
    return SequenceMatcher(None, name.lower(), str(way.keys[-1]).lower()).ratio()

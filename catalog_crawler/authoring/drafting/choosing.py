"""Of the tables that a sample may hold, the first that the engine can read and that has the user's examples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.files import sketches_of
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.authoring.drafting.trial import read_sample, source_of
from catalog_crawler.engine.dry_run import Preview
from catalog_crawler.spec.errors import Held, InvalidDocument, quoted
from catalog_crawler.storage.raw import RawFile

_CLEANING = ("strip_html", "regex", "null_values", "map", "description")
_MOST_TRIED = 12


def best_sketch(file: RawFile, examples: Mapping[str, str] = {}) -> Sketch:
    refusals: list[NothingToDraft] = []
    try:
        sketches = sketches_of(file, examples)
    except Held as refusal:
        raise NothingToDraft(str(refusal)) from None
    for sketch in sketches[:_MOST_TRIED]:
        if not sketch.fields:
            return sketch
        try:
            return _named_by(examples, sketch, texts_of(sketch, [file]).rows)
        except NothingToDraft as refusal:
            refusals.append(refusal)
    raise refusals[0]


def text_fields(sketch: Sketch) -> list[dict[str, Any]]:
    """Its fields with no types yet. Lists keep theirs, which decides how much is read."""
    fields = []
    for field in sketch.fields:
        is_nested = field.keys.get("type", "").startswith(("list", "struct"))
        keys = {key: value for key, value in field.keys.items() if is_nested or key in _CLEANING}
        extract = {"extract": field.extract} if field.extract else {}
        fields.append({"name": field.name, "type": "string", **keys, **extract})
    return fields


def texts_of(sketch: Sketch, files: Sequence[RawFile]) -> Preview:
    try:
        plain = read_sample(source_of(sketch.entry, text_fields(sketch)), files)
    except InvalidDocument as error:
        raise NothingToDraft(f"No valid entry can be made of {files[0].url}: {error.mistakes[0].message}") from None
    if plain.objections or plain.rows.is_empty():
        cause = plain.objections[0] if plain.objections else "It has no rows. Propose a sample that has some."
        raise NothingToDraft(f"No table of {files[0].url} can be read as it is. {cause}")
    return plain


def _named_by(examples: Mapping[str, str], sketch: Sketch, texts: pl.DataFrame) -> Sketch:
    """Gives each example's name to the column that holds its value."""
    names: dict[str, str] = {}
    is_page = sketch.entry["container"]["kind"] in ("html", "json_ld")
    for wanted, value in {} if is_page else examples.items():
        holders = [name for name in texts.columns if name not in names and _holds(texts[name], value)]
        if not holders:
            raise NothingToDraft(f"No column holds {quoted(value)}, the example for {wanted}. Copy a whole value.")
        names[wanted if wanted in holders else holders[0]] = wanted
    taken, fields = set(names.values()), []
    for field in sketch.fields:
        name = names.get(field.name) or unique(field.name, taken)
        extract = field.extract or (None if name == field.name else {"column": field.name})
        fields.append(replace(field, name=name, extract=extract))
    return replace(sketch, fields=fields)


def _holds(column: pl.Series, value: str) -> bool:
    if column.dtype != pl.String:
        return False
    if (column.str.to_lowercase() == value.strip().lower()).any():
        return True
    # A workbook or a page shows 1,201.50 where the file has 1201.5.
    number = re.fullmatch(r"[$£€]?(-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?)", value.strip())
    return bool(number and (column.cast(pl.Float64, strict=False) == float(number[1].replace(",", ""))).any())

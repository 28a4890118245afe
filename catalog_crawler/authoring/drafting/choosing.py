"""Of the tables that a sample may hold, the first that the engine can read and that has the user's examples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.files import sketches_of
from catalog_crawler.authoring.drafting.labels import unique
from catalog_crawler.authoring.drafting.sketch import WHICH_TABLE, NothingToDraft, Question, Sketch
from catalog_crawler.authoring.drafting.trial import read_sample, source_of
from catalog_crawler.engine.dry_run import Preview
from catalog_crawler.spec.errors import Held, InvalidDocument, listed, quoted
from catalog_crawler.storage.raw import RawFile

_CLEANING = ("strip_html", "regex", "null_values", "map", "description")
_MOST_TRIED = 12
_PARTS = {
    "sheet": 'write a pattern such as sheet: "*", and add a field with extract: {strategy: sheet_name}',
    "members": 'write a pattern such as members: "*.csv", and add a field with extract: {strategy: file_name}',
    "rows": "write rows with a * in place of the name",
}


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
            named = _named_by(examples, sketch, texts_of(sketch, [file]).rows)
            parts = [] if examples else list(_left_out(sketch, sketches))
            asked = [one for one in named.questions if one is not WHICH_TABLE or not (examples or parts)]
            return replace(named, questions=[*asked, *parts])
        except NothingToDraft as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _left_out(chosen: Sketch, sketches: Sequence[Sketch]) -> Iterator[Question]:
    """Sheets, members and lists with the same columns may be parts of one table."""
    own, names = chosen.entry["container"], [field.name for field in chosen.fields]
    twins = [one.entry["container"] for one in sketches if one.fields and [f.name for f in one.fields] == names]
    for key, advice in _PARTS.items():
        others = dict.fromkeys(twin[key] for twin in twins if key in twin and twin[key] != own.get(key, twin[key]))
        if others and len(names) > 1:
            said = (
                f"Only {quoted(own[key])} is read, though the same columns are in {listed(list(map(quoted, others)))}."
            )
            # A second list in JSON is as often a forecast, or a choice from the first.
            yield Question(f"container.{key}", f"{said} Do they belong? If so, {advice}.", is_incomplete=key != "rows")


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

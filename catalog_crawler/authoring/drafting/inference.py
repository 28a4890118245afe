"""A contract's fields and key, from the text that the engine reads for each field."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import polars as pl

from catalog_crawler.authoring.drafting.labels import names_identifier
from catalog_crawler.authoring.drafting.numbers import Figures, figures_in
from catalog_crawler.authoring.drafting.sketch import FieldSketch, Question
from catalog_crawler.authoring.drafting.times import timing_of
from catalog_crawler.spec.errors import listed, quoted

NO_VALUE = r"(?i)^(?:[-–—]{1,3}|\.{1,3}|…|\?|#?n[/.]?[ad]\.?|nan|null|none)$"
_SENTINEL = r"^-9{3,}(?:[.,](?:0+|9+))?$"
_LIKE_A_NUMBER = r"^[-+]?\p{Sc}?[0-9][0-9., ]*%?$"
_MOST_STRAYS = 0.25
_CLOCK = r"^[0-2]?[0-9]:[0-5][0-9](?::[0-5][0-9])?$"
_TRUTHS = ({"true", "false"}, {"yes", "no"})
# A column that is full in fewer rows than this may well have gaps tomorrow.
_ROWS_TO_REQUIRE = 20
_FEWEST_ROWS_FOR_KEY = 3
_MOST_KEY_CANDIDATES = 5


@dataclass
class Typed:
    sketch: FieldSketch
    keys: dict[str, Any] = field(default_factory=lambda: {"type": "string"})
    questions: list[Question] = field(default_factory=list)
    is_full: bool = False
    # It holds dates or times, even if it stays text for now.
    is_time: bool = False

    def ask(self, key: str, text: str) -> None:
        self.questions.append(Question(f"fields.{self.sketch.name}.{key}", text))


def infer(sketches: Sequence[FieldSketch], texts: pl.DataFrame, delimiter: str | None, zone: str | None) -> list[Typed]:
    """`delimiter` is a comma also for numbers that are stored as such, since those have a decimal point."""
    typed = [Typed(sketch, is_full=not texts[sketch.name].has_nulls()) for sketch in sketches]
    figures = [(one, found) for one in typed if (found := _type(one, texts[one.sketch.name], zone))]
    shown = {found.shown_mark for _, found in figures} - {None}
    convention = shown.pop() if len(shown) == 1 else None
    for one, found in figures:
        if (mark := one.sketch.keys.get("decimal_mark") or found.mark_in(convention, delimiter)) in found.readings:
            is_stated = found.digits.str.contains(",").any() or (found.doubtful and (mark, delimiter) != (".", ","))
            one.keys |= found.keys(str(mark)) | ({"decimal_mark": mark} if is_stated else {})
            if found.is_guess and not (convention or one.sketch.keys.get("decimal_mark")):
                advice = 'It is read so. If that is a decimal comma, write decimal_mark: "," and a decimal type.'
                one.ask("decimal_mark", f"Does the comma in {quoted(found.doubtful)} group thousands? {advice}")
            continue
        one.keys = {"type": "string"}
        example = quoted(found.doubtful)
        advice = 'It stays text until you write a number type, with decimal_mark: "." or ",".'
        one.ask("decimal_mark", f"Does {example} have a decimal mark or a thousands separator? {advice}")
    _ask_about_clock(typed, texts)
    return typed


def _ask_about_clock(typed: Sequence[Typed], texts: pl.DataFrame) -> None:
    days = [one for one in typed if one.keys["type"] == "date"]
    words = [one.sketch.name for one in typed if one.keys["type"] == "string" and one.is_full]
    clocks = [name for name in words if texts[name].str.contains(_CLOCK).all()]
    if len(days) == 1 and clocks:
        advice = f"To publish them as one instant, write {{type: timestamp, clock: {clocks[0]}, tz: ZONE}}."
        days[0].ask("tz", f"In which time zone are {days[0].sketch.name} and {clocks[0]}? {advice}")


def _type(typed: Typed, column: pl.Series, zone: str | None) -> Figures | None:
    """Settles every type but a number's, which may depend on the other columns."""
    sketch = typed.sketch
    label, declared = sketch.label or sketch.name, sketch.keys.get("type", "")
    is_number = declared.startswith(("int", "float", "decimal"))
    if column.dtype != pl.String or (declared and not is_number):
        typed.keys, typed.is_time = {"type": declared}, declared in ("date", "timestamp")
        return None
    distinct = column.drop_nulls().unique(maintain_order=True)
    is_marker = distinct.str.contains(NO_VALUE)
    values, markers = distinct.filter(~is_marker), distinct.filter(is_marker).to_list()
    if values.is_empty():
        return None
    words, figures = set(values.head(9).str.to_lowercase()), None
    if len(values) < 9 and (any(words <= truths for truths in _TRUTHS) or words == {"y", "n"}):
        typed.keys = {"type": "bool"}
    elif values.str.contains(r"^https?://[^\s/]+\S*$").all():
        typed.keys = {"type": "url"}
    elif not is_number and (timing := timing_of(label, values, zone)):
        typed.keys, typed.is_time = timing.keys, True
        if timing.question:
            typed.ask("tz" if timing.lacks_zone else "format", timing.question)
            return None
    elif figures := figures_in(label, values, is_declared=is_number):
        if sentinels := _sentinels(figures):
            markers += sentinels
            typed.ask(
                "null_values", f"Does {sentinels[0]} mean no value? If it is a real one, take it off null_values."
            )
            figures = figures_in(label, values.filter(~values.is_in(sentinels)), is_declared=True)
    else:
        _ask_about_strays(typed, column)
        return None
    if markers:
        typed.keys["null_values"], typed.is_full = [*sketch.keys.get("null_values", ()), *markers], False
    return figures


def _ask_about_strays(typed: Typed, column: pl.Series) -> None:
    """A few words among numbers may mean no value, or zero, or mark rows that are no data."""
    values = column.drop_nulls()
    strays = values.filter(~values.str.contains(_LIKE_A_NUMBER))
    if 0 < len(strays) <= len(values) * _MOST_STRAYS and not names_identifier(typed.sketch.name):
        odd = listed([quoted(text, 30) for text in strays.unique(maintain_order=True).head(3)])
        advice = "It stays text until you give it a number type, and null_values, map or a filter for these."
        typed.ask("type", f"Most values are numbers, but not {odd}. What do they mean? {advice}")


def _sentinels(figures: Figures) -> list[str]:
    """-9999, far below every other value."""
    is_sentinel, values = figures.texts.str.contains(_SENTINEL), next(iter(figures.readings.values())).cast(pl.Float64)
    if not is_sentinel.any() or is_sentinel.all():
        return []
    is_apart = (values.filter(~is_sentinel) > float(str(values.filter(is_sentinel).max())) / 5).all()
    return figures.texts.filter(is_sentinel).to_list() if is_apart else []


def key_of(typed: Sequence[Typed], texts: pl.DataFrame, *, is_series: bool) -> list[str]:
    """In a series, a later row replaces one with its key, so only a key with a time in it is safe."""
    if len(texts) < _FEWEST_ROWS_FOR_KEY:
        return []
    full = [one for one in typed if one.is_full and one.keys["type"] in ("string", "url", "date", "timestamp")]
    times = [one.sketch.name for one in full if one.keys["type"] in ("date", "timestamp")][:1]
    words = [one for one in full if not one.is_time and not one.questions]
    ids = [one.sketch.name for one in words if names_identifier(one.sketch.name) or one.keys["type"] == "url"]
    names = list(dict.fromkeys([*ids, *(one.sketch.name for one in words)]))[:_MOST_KEY_CANDIDATES]
    first = [one.sketch.name for one in words if one is typed[0]]
    # A time that a few rows happen not to share is no key while it stands after the names.
    alone = [times] if times and (not names or typed[0].sketch.name in times) else []
    in_time = [[*times, *part] for size in (1, 2) for part in combinations(names, size)] if times else []
    has_text_time = any(one.is_time for one in typed) and not times
    timeless = [] if is_series else [[name] for name in (*ids, *([] if times or has_text_time else first))]
    # Names that repeat tell series apart, even where the times happen to differ.
    repeats = names and texts[names[0]].n_unique() > 1
    choices = [*timeless, *([] if repeats else alone), *in_time, *alone]
    return next((key for key in choices if not texts.select(key).is_duplicated().any()), [])


def required_of(typed: Sequence[Typed], key: Sequence[str], rows: int) -> set[str]:
    """At least one, so that a file without its rows holds the run."""
    full = [one.sketch.name for one in typed if one.is_full]
    return set(full if rows >= _ROWS_TO_REQUIRE else key or full[:1])

"""Tidying of a value's text before it is typed."""

import html
import re
from collections.abc import Iterable

import polars as pl

from catalog_crawler.checking.columns import Parsed, map_distinct
from catalog_crawler.spec.field import Cleaning, ContractField

_WORD_BREAK = r"(?i)</?(?:br|p|div|li|tr|td|th|h[1-6])\b[^>]*>"
# What is left of a text, with a null character in place of the match.
_REST_OF_A_NUMBER = r"^[-−]\x00|^[^0-9]*\x00(?:[.,][0-9]+)+[^0-9]*$"


def changes_text(spec: Cleaning) -> bool:
    return bool(spec.strip_html or spec.regex or spec.null_values or spec.map)


def clean(text: pl.Series, spec: Cleaning) -> Parsed:
    if spec.strip_html:
        bare = text.str.replace_all(_WORD_BREAK, " ").str.replace_all(r"(?s)</?[A-Za-z!].*?>", "")
        text = trimmed(map_distinct(bare, html.unescape, pl.String()).str.replace_all(r"\s+", " "))
    is_number = isinstance(spec, ContractField) and spec.data_type.is_number
    markers = number_markers(spec.null_values) if is_number else spec.null_values
    cleaned = Parsed(_without(text, markers))
    if spec.regex:
        cleaned.reject(~cleaned.values.str.contains(spec.regex), f"does not match regex {spec.regex}")
        has_group = re.compile(spec.regex).groups > 0
        found = _without(trimmed(cleaned.values.str.extract(spec.regex, int(has_group))), markers)
        if is_number and not has_group:
            is_cut = cleaned.values.str.replace(spec.regex, "\0").str.contains(_REST_OF_A_NUMBER) & found.is_not_null()
            cleaned.reject(is_cut, f"loses its sign or digits to regex {spec.regex}; if that is meant, use a (group)")
        cleaned.values = found
    if spec.map:
        replacements = pl.Series([value or None for value in spec.map.values()], dtype=pl.String)
        cleaned.values = cleaned.values.replace(list(spec.map), replacements)
    return cleaned


def trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().replace("", None)


def number_markers(null_values: Iterable[str]) -> list[str]:
    return [spelling for marker in null_values for spelling in _spellings(marker)]


def _spellings(marker: str) -> list[str]:
    """-999 also stands for -999.0, but not for -999.000, which may be thousands."""
    if not (match := re.fullmatch(r"(-?[0-9]+)(?:\.(?=[0-9]{1,2}$)([0-9]*?)0*)?", marker)):
        return [marker]
    whole, fraction = match[1], match[2] or ""
    may_be_grouped = len(whole.lstrip("-")) <= 3
    lengths = [n for n in range(max(len(fraction), 1), 9) if n != 3 or not may_be_grouped]
    padded = [whole + mark + fraction.ljust(length, "0") for mark in ".," for length in lengths]
    return padded if fraction else [whole, *padded]


def _without(text: pl.Series, markers: list[str]) -> pl.Series:
    return text.replace(list(set(markers)), None) if markers else text

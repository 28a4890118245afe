"""Tidying of a value's text before it is typed."""

import html
import re

import polars as pl

from catalog_crawler.checking.columns import Parsed, map_distinct
from catalog_crawler.spec.field import Cleaning

_WORD_BREAK = r"(?i)</?(?:br|p|div|li|tr|td|th|h[1-6])\b[^>]*>"


def changes_text(spec: Cleaning) -> bool:
    return bool(spec.strip_html or spec.regex or spec.null_values or spec.map)


def clean(text: pl.Series, spec: Cleaning) -> Parsed:
    if spec.strip_html:
        bare = text.str.replace_all(_WORD_BREAK, " ").str.replace_all(r"(?s)</?[A-Za-z!].*?>", "")
        text = trimmed(map_distinct(bare, html.unescape, pl.String()).str.replace_all(r"\s+", " "))
    cleaned = Parsed(_without(text, spec.null_values))
    if spec.regex:
        cleaned.reject(~cleaned.values.str.contains(spec.regex), f"does not match regex {spec.regex}")
        found = cleaned.values.str.extract(spec.regex, 1 if re.compile(spec.regex).groups else 0)
        cleaned.values = _without(trimmed(found), spec.null_values)
    if spec.map:
        replacements = pl.Series([value or None for value in spec.map.values()], dtype=pl.String)
        cleaned.values = cleaned.values.replace(list(spec.map), replacements)
    return cleaned


def trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().replace("", None)


def _without(text: pl.Series, markers: list[str]) -> pl.Series:
    return text.replace(list(set(markers)), None) if markers else text

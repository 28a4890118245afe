"""Tidying of a value's text before it is typed."""

import html
import re

import polars as pl

from catalog_crawler.checking.columns import Parsed, map_distinct
from catalog_crawler.spec.field import Cleaning


def changes_text(spec: Cleaning) -> bool:
    return bool(spec.strip_html or spec.regex or spec.null_values or spec.map)


def clean(text: pl.Series, spec: Cleaning) -> Parsed:
    if spec.strip_html:
        bare = text.str.replace_all(r"(?i)<br\s*/?>", " ").str.replace_all(r"(?s)</?[A-Za-z!].*?>", "")
        text = trimmed(map_distinct(bare, html.unescape, pl.String()))
    cleaned = Parsed(_without(text, spec.null_values))
    if spec.regex:
        cleaned.reject(~cleaned.values.str.contains(spec.regex), f"does not match regex {spec.regex}")
        found = cleaned.values.str.extract(spec.regex, 1 if re.compile(spec.regex).groups else 0)
        cleaned.values = _without(trimmed(found), spec.null_values)
    if spec.map:
        cleaned.values = cleaned.values.replace(list(spec.map), pl.Series(list(spec.map.values()), dtype=pl.String))
    return cleaned


def trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().replace("", None)


def _without(text: pl.Series, markers: list[str]) -> pl.Series:
    return text.replace(list(set(markers)), None) if markers else text

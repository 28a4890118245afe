"""What a field's text looks like in one run: the inferred schema that drift is measured against."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

SAMPLE = 200
_MOST_VALUES = 2000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = rf"\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{2,4}}|\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}"
_NUMBER = re.compile(r"([-+−(]?\s*[A-Z]{0,2}[^\w\s.,+-]?)\s*[-+−]?([\d.,'’\s]*\d)(?:[eE][-+]?\d+)?\s*([^\w\s]?)\)?")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?")
_KINDS = {
    "timestamp": re.compile(rf"(?:[a-z]+,? )?(?:{_DAY}).*\d:\d\d.*", re.IGNORECASE),
    "date": re.compile(rf"(?:[a-z]+,? )?(?:{_DAY})", re.IGNORECASE),
}
# Each kind, and the kinds that say less than it does.
NARROWER = {"decimal": {"int"}, "timestamp": {"date"}, "text": {"int", "decimal", "date", "timestamp"}}


@dataclass
class FieldProfile:
    """Counts of distinct sampled values, by kind and by spelling."""

    kinds: Counter[str] = field(default_factory=Counter)
    spellings: Counter[str] = field(default_factory=Counter)
    decimal_mark: str | None = None
    _seen: set[str] = field(default_factory=set)

    def observe(self, text: pl.Series, *, unit: str | None, is_number: bool, is_time: bool) -> None:
        if len(self._seen) >= _MOST_VALUES:
            return
        present = text.drop_nulls() if text.has_nulls() else text
        fresh = set(present.gather_every(len(present) // SAMPLE + 1).to_list()) - self._seen
        self._seen |= fresh
        if is_number and self.decimal_mark != "," and (plain := set(filter(_PLAIN_NUMBER.fullmatch, fresh))):
            self.kinds.update(["decimal" if "." in value else "int" for value in plain])
            self.spellings["9"] += len(plain)
            fresh -= plain
        for value in fresh:
            bare = value.removesuffix(unit).removeprefix(unit).strip() if unit and is_number else value
            self.kinds[kind := kind_of(bare, self.decimal_mark or ".")] += 1
            if is_time:
                self.spellings[_time_spelling(value)] += 1
            elif is_number and kind != "text":
                self.spellings[re.sub(r"[-+−()\s]", "", re.sub(r"[\d.,'’\s]*\d(?:[eE][-+]?\d+)?", "9", value))] += 1

    def stored(self) -> dict[str, Any]:
        return {"kinds": dict(self.kinds), "spellings": dict(self.spellings), "decimal_mark": self.decimal_mark}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "FieldProfile":
        return cls(Counter(stored["kinds"]), Counter(stored["spellings"]), stored["decimal_mark"])


def kind_of(text: str, decimal_mark: str = ".") -> str:
    if len(text) > 60:
        return "text"
    if _PLAIN_NUMBER.fullmatch(text):
        return "decimal" if decimal_mark in text else "int"
    for kind, pattern in _KINDS.items():
        if pattern.fullmatch(text):
            return kind
    number = _NUMBER.fullmatch(text)
    if number is None or number[1].strip("-+−( ").isalpha():
        return "text"
    return "decimal" if decimal_mark in number[2] else "int"


def _time_spelling(text: str) -> str:
    """Such as `9999-9-9 9:9`: padding, fractions of seconds and the offset's sign vary without meaning anything."""
    digits = re.sub(
        r"\d+", lambda run: "9" * len(run[0]) if len(run[0]) > 2 else "9", re.sub(r"(?<=:\d\d)\.\d+", "", text)
    )
    return re.sub(r"(?<=:9)\s*(?:[-+]9+(?::9)?|Z)$", "Z", re.sub(r"[^\W\d]{2,}", "a", digits))[:40]

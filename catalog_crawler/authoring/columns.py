"""A draft's container and fields, with names and types that follow from the values that were seen."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from catalog_crawler.authoring.redaction import REMOVED

_FIGURE = re.compile(
    r"[-+−]?[$£€¥]?\s?[-+−]?(?P<whole>\d{1,3}(?:,\d{3})+|\d+)(?:\.(?P<fraction>\d+))?\s?(?P<unit>[^\d\s]{0,5})"
)
_DAY = r"\d{4}-\d\d-\d\d"
_MOST_DIGITS = 18


@dataclass
class Column:
    label: str
    # None where the field's name finds it.
    extract: dict[str, Any] | None
    values: Sequence[str | None]
    is_address: bool = False
    # It failed with the type that it seemed to have.
    stays_text: bool = False

    @property
    def typing(self) -> dict[str, str]:
        """Only spellings with one reading get a type. The rest stays text, for its owner to settle."""
        values = [value for value in self.values if value and REMOVED not in value]
        if self.is_address or self.stays_text or not values:
            return {"type": "url" if self.is_address and not self.stays_text else "string"}
        for kind, pattern in (("date", _DAY), ("timestamp", _DAY + r"[T ]\d\d:\d\d[:\d.]*(?:Z|[-+]\d\d:\d\d)")):
            if all(re.fullmatch(pattern, value) for value in values):
                return {"type": kind}
        figures = [figure for value in values if (figure := _FIGURE.fullmatch(value))]
        is_code = any(re.match(r"0\d", one["whole"]) or len(one["whole"]) > 12 for one in figures)
        if len(figures) < len(values) or is_code or len({figure["unit"] for figure in figures}) > 1:
            return {"type": "string"}
        scale, unit = max(len(figure["fraction"] or "") for figure in figures), figures[0]["unit"]
        kind = "float" if scale > 6 else f"decimal({_MOST_DIGITS},{max(scale, 2)})" if scale else "int"
        return {"type": kind, **({"unit": unit} if unit else {})}


@dataclass
class Reading:
    container: dict[str, Any]
    columns: list[Column]
    notes: list[str] = field(default_factory=list)

    @property
    def fields(self) -> list[dict[str, Any]]:
        """The first that every row has is required, so that a page without its rows holds the run."""
        anchor = next((column for column in self.columns if column.values and all(column.values)), None)
        fields: list[dict[str, Any]] = []
        for column in self.columns:
            name = base = name_of(column.label)
            while any(name == other["name"] for other in fields):
                name = f"{base}_{int(name[len(base) + 1 :] or 1) + 1}"
            required = {"required": True} if column is anchor else {}
            extract = column.extract or (None if name == column.label.lower() else {"column": column.label})
            fields.append({"name": name, **column.typing, **required, **({"extract": extract} if extract else {})})
        return fields


def name_of(label: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", label)).replace("%", " pct")
    name = "_".join(re.findall(r"[^\W_]+", spaced.lower()))[:60].rstrip("_")
    return name if name[:1].isalpha() else f"value_{name}".rstrip("_")

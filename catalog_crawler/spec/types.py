"""Field types as they are written in a contract."""

import re
from dataclasses import dataclass
from functools import cache

from catalog_crawler.spec.errors import suggest

KINDS = ("string", "url", "int", "float", "bool", "date", "timestamp", "struct")
_MOST_LISTS = 8


@dataclass(frozen=True)
class FieldType:
    kind: str
    precision: int = 0
    scale: int = 0
    item: "FieldType | None" = None

    @property
    def leaf(self) -> "FieldType":
        return self.item.leaf if self.item else self

    @property
    def is_number(self) -> bool:
        return self.kind in ("int", "float", "decimal")

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "timestamp")

    @property
    def is_nested(self) -> bool:
        return self.kind in ("list", "struct")

    def __str__(self) -> str:
        if self.item:
            return f"list<{self.item}>"
        return f"decimal({self.precision},{self.scale})" if self.kind == "decimal" else self.kind


@cache
def parse_type(written: str) -> FieldType:
    text = written.replace(" ", "")
    if text in KINDS:
        return FieldType(text)
    if match := re.fullmatch(r"decimal\((\d+),(\d+)\)", text):
        precision, scale = int(match[1]), int(match[2])
        if not 0 < precision <= 38 or scale > precision:
            raise ValueError("in decimal(p,s), p is all the digits (1 to 38) and s is those after the point.")
        return FieldType("decimal", precision, scale)
    if match := re.fullmatch(r"list<(.+)>", text):
        if text.count("<") > _MOST_LISTS:
            raise ValueError(f"lists nest more than {_MOST_LISTS} deep, which is the limit.")
        return FieldType("list", item=parse_type(match[1]))
    raise ValueError(f'unknown type "{written}". {suggest(text, [*KINDS, "decimal(12,2)", "list<string>"])}')

"""The golden set: saved pages with the values that are right, and the verdict on other values."""

import gzip
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from catalog_crawler.healing.values import agree, as_number, essence
from catalog_crawler.spec.errors import InvalidRequest

CASE_FILE = "case.json"
MAX_PAGE_BYTES = 64 * 2**20
_Value = str | int | float | bool | None
Rows = Sequence[Mapping[str, Any]]


class Verdict(StrEnum):
    RIGHT = "right"
    # In the right place, with a word more or less, such as its label.
    NEAR = "near"
    # Nothing was published for it, or true values alone with the other rows quarantined.
    HELD = "held"
    # It passed every check, and is not the field's: another value, or rows lost without a trace.
    WRONG = "wrong"


class GoldenField(BaseModel, extra="forbid"):
    name: str
    type: str = "string"
    required: bool = False
    css: str | None = None
    attr: str | None = None
    example: str | None = None

    def written(self, reading: Mapping[str, Any]) -> dict[str, Any]:
        kind = "decimal(18,6)" if self.type == "decimal" else self.type
        return {"name": self.name, "type": kind, "required": self.required, **reading}


class Spec(BaseModel):
    format_version: Literal[1] = 1
    rows: str | None = None
    fields: list[GoldenField] = Field(min_length=1)
    before: list[dict[str, _Value | list[_Value]]] | None = None
    after: list[dict[str, _Value | list[_Value]]] | None = None

    @property
    def has_selectors(self) -> bool:
        return all(field.css for field in self.fields)


@dataclass(frozen=True)
class Case:
    folder: Path
    spec: Spec

    def page(self, which: str) -> bytes:
        plain, packed = self.folder / f"{which}.html", self.folder / f"{which}.html.gz"
        try:
            with plain.open("rb") if plain.exists() or not packed.exists() else gzip.open(packed) as file:
                content = file.read(MAX_PAGE_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidRequest(f"The page {which}.html of {self.folder} cannot be read: {error}.") from None
        if len(content) > MAX_PAGE_BYTES:
            raise InvalidRequest(f"{which}.html of {self.folder} is over {MAX_PAGE_BYTES >> 20} MiB, the limit.")
        return content


def cases_in(folder: Path) -> list[Case]:
    """Those in its folders, or the one that it is."""
    paths = [folder / CASE_FILE] if (folder / CASE_FILE).is_file() else sorted(folder.glob(f"*/{CASE_FILE}"))
    if not paths:
        raise InvalidRequest(f"{folder} has no cases. Each is a folder with {CASE_FILE} and before.html.")
    return [Case(path.parent, _spec_in(path)) for path in paths]


def _spec_in(path: Path) -> Spec:
    try:
        spec = Spec.model_validate(json.loads(path.read_bytes(), parse_float=str))
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidRequest(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidRequest(f"{path} cannot be read as JSON: {error}.") from None
    if spec.before is None and not spec.has_selectors:
        raise InvalidRequest(f"{path} does not say what is right. Give the rows under before, or css for each field.")
    names = {field.name for field in spec.fields}
    if strangers := sorted({name for row in (*(spec.before or ()), *(spec.after or ())) for name in row} - names):
        raise InvalidRequest(f"{path}: a row has {strangers[0]}, which is not among the fields.")
    return spec


def spellings(rows: Rows, name: str) -> list[list[str]]:
    """For each row that has the field, the ways in which its value may be written."""
    cells = (value if isinstance(value := row.get(name), list) else [value] for row in rows)
    written = ([str(text) for text in cell if text is not None and str(text).strip()] for cell in cells)
    return [texts for texts in written if texts]


def judge(field: GoldenField, expected: Rows, published: Rows, quarantined: int = 0) -> Verdict:
    def normal(text: str) -> str:
        is_number = field.type.startswith(("decimal", "int", "float")) and as_number(essence(text)) is not None
        return essence(text) if is_number else "".join(text.replace("\ufeff", "").split()).casefold()

    wanted, got = spellings(expected, field.name), [texts[0] for texts in spellings(published, field.name)]
    if not got:
        return Verdict.HELD
    if len(got) == len(wanted):
        pairs = list(zip(got, wanted, strict=True))
        if all(normal(text) in map(normal, texts) for text, texts in pairs):
            return Verdict.RIGHT
        if field.type == "string" and all(any(agree(text, other) for other in texts) for text, texts in pairs):
            return Verdict.NEAR
    true_values = {normal(text) for texts in wanted for text in texts}
    is_part = quarantined and len(got) < len(wanted) and true_values.issuperset(map(normal, got))
    return Verdict.HELD if is_part else Verdict.WRONG

"""The table that containers yield and steps reshape: text columns, and hidden ones that say where rows came from."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python

FILE = "__file__"
MEMBER = "__member__"
POSITION = "__position__"
BASE_URL = "__base_url__"
PROBLEM = "__problem__"
ORIGIN = (FILE, MEMBER, POSITION, BASE_URL)
_LOCATED = "__located__"

BATCH_ROWS = 100_000
MAX_COLUMNS = 10_000


@dataclass
class Table:
    """Part of a file. `columns` has the publisher's columns, the located ones, `POSITION`, and maybe `PROBLEM`."""

    columns: dict[str, Sequence[Any] | pl.Series]
    # The publisher's names for its columns, as far as it gives any.
    header: Sequence[str] = ()
    delimiter: str | None = None
    base_url: str | None = None
    member: str | None = None
    # The heading over an HTML table, less its dates.
    heading: str | None = None
    # The columns that say something about the file rather than about its rows.
    whole_file: Sequence[str] = ()
    # The parsed page, in which paging looks for the next one.
    document: Any = None

    def __len__(self) -> int:
        return len(self.columns[POSITION])


def located(name: str) -> str:
    """The column of a field that has a selector of its own, kept apart from a header of the same name."""
    return _LOCATED + name


def is_hidden(column: str) -> bool:
    return column.startswith("__") and (column.startswith(_LOCATED) or column in (*ORIGIN, PROBLEM))


def visible(frame: pl.DataFrame) -> list[str]:
    return [column for column in frame.columns if not is_hidden(column)]


def for_people(frame: pl.DataFrame) -> pl.DataFrame:
    """The cells alone, with located columns under their fields' names."""
    cells = frame.drop(*ORIGIN, PROBLEM, strict=False)
    plain = {name: name.removeprefix(_LOCATED) for name in cells.columns}
    return cells.rename({old: f"{new} (field)" if new != old and new in plain else new for old, new in plain.items()})


def unique_names(labels: Sequence[str]) -> list[str]:
    """Repeated labels are all numbered, so that asking for the bare label finds neither rather than the wrong one."""
    counts, seen = Counter(labels), Counter[str]()
    names = []
    for index, label in enumerate(labels):
        seen[label] += 1
        names.append(f"{label} [{seen[label]}]" if label and counts[label] > 1 else safe_name(label) or unnamed(index))
    return names


def safe_name(label: str) -> str:
    # Polars takes * and ^…$ for patterns.
    return f"[{label}]" if label == "*" or label.startswith("^") or is_hidden(label) else label


def unnamed(index: int) -> str:
    return f"column_{index}"


def with_problem(frame: pl.DataFrame, where: pl.Series, why: str | pl.Series) -> pl.DataFrame:
    """Marks rows for quarantine. The first problem that a row has is the one it keeps."""
    problem = pl.when(where).then(pl.lit(why))
    return frame.with_columns((pl.coalesce(PROBLEM, problem) if PROBLEM in frame.columns else problem).alias(PROBLEM))


def as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration):
        plain = to_jsonable_python(values.to_list(), bytes_mode="hex")
        texts = [value if value is None or isinstance(value, str) else json.dumps(value) for value in plain]
        return pl.Series(values.name, texts, dtype=pl.String)
    if isinstance(values.dtype, pl.Datetime):
        zoned = values.dtype.time_zone is not None
        moments = values.dt.convert_time_zone("UTC") if zoned else values
        return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "Z" * zoned)
    return values.cast(pl.String).str.strip_chars().replace("", None)

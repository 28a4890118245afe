"""An inventory: a table or a YAML list with a source to a row, each as the keys of an entry."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from catalog_crawler.reading.loose import read_table
from catalog_crawler.reading.plan import comparable
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidRequest, listed, quoted
from catalog_crawler.storage.catalog import Catalog

MOST_ROWS = 20_000
_KEYS = ("url", "contract", *Entry.model_fields)
_BY_SPELLING = {comparable(key): key for key in _KEYS}
# Such as contact and reviewer.
_LIKE_OTHER_WORDS = {"contract", "review"}
_ALWAYS_TEXT = ("name", "owner", "description", "url", "schema_ref", "entitlement", "query", "transport.url")
# Not within the brackets of decimal(6,2).
_BETWEEN_ITEMS = r"[,;\n](?![^()]*\))"


@dataclass
class Row:
    # As a spreadsheet or an editor numbers it.
    number: int
    entry: dict[str, Any] = field(default_factory=dict)
    contract: dict[str, Any] | None = None
    problem: str | None = None

    @property
    def name(self) -> str:
        return str(self.entry.get("name") or "")


@dataclass
class Inventory:
    rows: list[Row]
    ignored_columns: list[str]


def read_inventory(path: Path, container: Mapping[str, Any] = {}) -> Inventory:
    inventory = _of_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else _of_table(path, container)
    if not inventory.rows:
        raise InvalidRequest(f"{path} lists no source. It needs a row for each, with at least a name.")
    counts = Counter(row.name.casefold() for row in inventory.rows)
    for row in inventory.rows:
        if not row.name:
            row.problem = row.problem or "name: is missing. Add it."
        elif counts[row.name.casefold()] > 1:
            row.problem = "name: another row has it too. Keep one, or rename one."
    return inventory


def cell_value(text: str) -> Any:
    """What a cell or an option means as a value of an entry."""
    if text.startswith(("{", "[")) and not re.fullmatch(r"\[[\w-]+(?:[~|^$*]?=.*)?\].+", text):
        return Document.parse("the cell", text).data
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and str(float(text)) == text:
        return float(text)
    return int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) else text


def _of_yaml(path: Path) -> Inventory:
    document = Document.parse(str(path), Catalog(Path.cwd()).read(str(path.absolute())))
    is_wrapped = isinstance(document.data, dict)
    data = document.data if is_wrapped else {"sources": document.data}
    defaults, sources = data.get("defaults") or {}, data.get("sources") or []
    if data.keys() - {"defaults", "sources"} or not isinstance(defaults, dict) or not isinstance(sources, list):
        raise document.invalid((), "an inventory is a list of entries, or has one under `sources`, beside `defaults`.")
    rows = []
    for index, written in enumerate(sources):
        line = document.lines[("sources", index) if is_wrapped else (index,)]
        is_entry = isinstance(written, dict)
        rows.append(
            _row(line, _merged(defaults, written)) if is_entry else Row(line, problem="is not an entry's keys.")
        )
    return Inventory(rows, [])


def _of_table(path: Path, container: Mapping[str, Any]) -> Inventory:
    table = read_table(path, ["name", "owner", "url", "pattern", "container", "schema_ref"], container)
    if len(table.positions) > MOST_ROWS:
        raise InvalidRequest(f"{path} has more than {MOST_ROWS:,} rows, which is the limit. Split it.")
    keys = {header: key for header in table.cells.columns if (key := _key_of(header, path))}
    if "name" not in keys.values() and table.positions:
        raise InvalidRequest(f"{path} has no column called name. Its columns are {listed(table.cells.columns)}.")
    if twice := [key for key, count in Counter(keys.values()).items() if count > 1]:
        raise InvalidRequest(f"{path} has several columns for {twice[0]}. Keep one.")
    rows = []
    for number, problem, cells in zip(table.positions, table.problems, table.cells.iter_rows(named=True), strict=False):
        written: dict[str, Any] = {}
        for header, key in sorted(keys.items(), key=lambda pair: pair[1].count(".")):
            if text := (cells[header] or "").strip():
                # A spreadsheet writes a rate with its own decimal mark.
                text = re.sub(r"^([0-9]+),([0-9]{1,2})$", r"\1.\2", text) if key.startswith("politeness.") else text
                try:
                    value: Any = text if key in _ALWAYS_TEXT else cell_value(text)
                except InvalidRequest as error:
                    problem, value = problem or f"{key}: {str(error).partition(': ')[2]}", None
                for part in reversed(key.split(".")):
                    value = {part: value}
                written = _merged(written, value)
        rows.append(row := _row(number, written))
        row.problem = problem or row.problem
    return Inventory(rows, [header for header in table.cells.columns if header not in keys])


def _key_of(header: str, path: Path) -> str | None:
    """Columns of one's own, such as notes, are passed over. One that is nearly a key would lose what it says."""
    first, dot, rest = header.strip().partition(".")
    if key := _BY_SPELLING.get(comparable(first)):
        return key + dot + (rest.lower() if rest.isupper() or rest.istitle() else rest)
    if near := get_close_matches(comparable(first), _BY_SPELLING.keys() - _LIKE_OTHER_WORDS, n=1, cutoff=0.85):
        raise InvalidRequest(
            f'{path} has a column {quoted(header)}. Call one column "{_BY_SPELLING[near[0]]}", or remove this.'
        )
    return None


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        old = merged.get(key)
        old = {"kind": old} if key == "container" and isinstance(old, str) else old
        is_same_kind = (
            isinstance(old, dict)
            and isinstance(value, dict)
            and value.get("kind", old.get("kind")) == old.get("kind", value.get("kind"))
        )
        merged[key] = _merged(old, value) if is_same_kind and old else value
    return merged


def _row(number: int, written: dict[str, Any]) -> Row:
    entry = {key: value for key, value in written.items() if key not in ("url", "contract")}
    entry |= {"name": str(entry["name"])} if isinstance(entry.get("name"), int) else {}
    if "url" in written:
        entry = _merged(entry, {"transport": {"url": written["url"]}})
    if (contract := written.get("contract")) is None:
        return Row(number, entry)
    if not isinstance(contract, dict):
        return Row(number, entry, problem="contract: should have fields. To name an existing one, use schema_ref.")
    lists = {key: _items(contract[key]) for key in ("fields", "key") if isinstance(contract.get(key), str)}
    if "fields" in lists:
        lists["fields"] = [_field(item) for item in lists["fields"]]
    return Row(number, entry, contract | lists)


def _items(text: str) -> list[Any]:
    return [item.strip() for item in re.split(_BETWEEN_ITEMS, text) if item.strip()]


def _field(item: str) -> dict[str, str]:
    name, _, kind = item.partition(":")
    return {"name": name.strip(), "type": kind.strip() or "string"}

"""Copies a ledger's rows to PostgreSQL, and proves the copy."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import JSON, Connection, Table, column, func, insert, select, table

from catalog_crawler.storage.database import LedgerError
from catalog_crawler.storage.schema import all_tables
from catalog_crawler.storage.tables import facts, memos

_BATCH = 500


def ledger_tables() -> list[Table]:
    """Without those that describe the place rather than the work."""
    return [each for each in all_tables() if each not in (facts, memos)]


def is_empty(connection: Connection) -> bool:
    return not any(connection.execute(select(each).limit(1)).first() for each in ledger_tables())


def copy_rows(origin: Connection, target: Connection) -> None:
    for each in ledger_tables():
        kinds = {c.name: JSON(none_as_null=True) if isinstance(c.type, JSON) else c.type for c in each.columns}
        into = insert(table(each.name, *(column(name, kind) for name, kind in kinds.items())))
        for batch in _batches(origin, each):
            target.execute(into, batch)
        if (serial := each.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(each.name, serial.name)
            target.execute(select(func.setval(sequence, func.coalesce(func.max(serial), 0) + 1, False)))


def verified_counts(origin: Connection, target: Connection) -> dict[str, int]:
    counts = {}
    for each in ledger_tables():
        ours, theirs = _Tally(), _Tally()
        for batch in _batches(origin, each):
            ours.add(batch)
            # The server ends a transaction that is silent for long.
            target.exec_driver_sql("SELECT 1")
        for batch in _batches(target, each):
            theirs.add(batch)
        if vars(ours) != vars(theirs):
            raise LedgerError(
                f"The copy of the table {each.name} differs: it has {theirs.rows:,} rows, and the original "
                f"{ours.rows:,}. Nothing is lost. Move to a new database and a new prefix."
            )
        counts[each.name] = ours.rows
    return counts


class _Tally:
    """Of rows in any order."""

    def __init__(self) -> None:
        self.rows = self.digest = 0

    def add(self, batch: list[dict[str, Any]]) -> None:
        for row in batch:
            stored = [v.replace("\0", "\N{SYMBOL FOR NULL}") if isinstance(v, str) else v for v in row.values()]
            self.digest += int.from_bytes(hashlib.sha256(json.dumps(stored, default=repr).encode()).digest())
        self.rows += len(batch)


def _batches(connection: Connection, each: Table) -> Iterator[list[dict[str, Any]]]:
    """JSON's null and SQL's are kept apart."""
    documents = [c for c in each.columns if isinstance(c.type, JSON)]
    query = select(each, *(c.is_(None) for c in documents)).order_by(*each.primary_key)
    with connection.execute(query.execution_options(yield_per=_BATCH)) as found:
        for rows in found.partitions():
            batch = [dict(zip(each.columns.keys(), row, strict=False)) for row in rows]
            for values, row in zip(batch, rows, strict=True):
                for document, is_null in zip(documents, row[len(values) :], strict=True):
                    if values[document.name] is None and not is_null:
                        values[document.name] = JSON.NULL
            yield batch

import io
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl

from tests.reading.support import held, rows
from tests.support import field


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_typed_values_come_through(space):
    at = datetime(2026, 3, 4, 5, 6, 7, 8000, UTC)
    content = parquet(a=[2**62], b=[1e-7], c=[Decimal("1.234")], d=[date(2026, 3, 4)], e=[at], f=[[1, 2]], g=[True])
    kinds = ["int", "float", "decimal(5,3)", "date", "timestamp", "list<int>", "bool"]
    assert rows(space, content, list(map(field, "abcdefg", kinds)), "parquet") == [
        (2**62, 1e-7, "1.234", "2026-03-04", "2026-03-04T05:06:07.008Z", [1, 2], True)
    ]


def test_a_declared_comma_is_for_text_and_spares_stored_numbers(space):
    fields = [field("a", "float"), field("b", "float")]
    container = {"kind": "parquet", "decimal_mark": ","}
    assert rows(space, parquet(a=[1.234], b=["1,234"]), fields, container) == [(1.234, 1.234)]


def test_a_damaged_file_is_held(space):
    assert "damaged" in held(space, parquet(port=["Faro"], ships=[1])[:-20], container="parquet")

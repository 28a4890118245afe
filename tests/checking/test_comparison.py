from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from catalog_crawler.checking.comparison import compare_frames


@pytest.mark.parametrize(
    ("ours", "theirs", "is_same"),
    [
        (Decimal("1.50"), "1.5", True),
        (Decimal("1.50"), 1.5, True),
        (Decimal("1.50"), "1.504", False),
        (100, "100.0", True),
        (100, "1", False),
        (100, "1e2", True),
        (0, "-0.00", True),
        (2**62 + 1, str(2**62), False),
        (1e-9, "0.000000001", True),
        (1.5e300, "1.50E300", True),
        (True, "Yes", True),
        (date(2026, 7, 1), "2026-07-01 00:00:00", True),
        (date(2026, 7, 1), "2026-07-01 09:00:00", False),
        ("1.50", "1.5", False),
        ("a", " a ", True),
        ("a", "A", False),
        ("\u00f6", "o\u0308", True),
        ([{"n": Decimal("1.50"), "s": "1.0"}], '[{"s": "1.0", "n": 1.5}]', True),
        ([1, 2], "[2, 1]", False),
    ],
)
def test_values_count_and_not_their_spelling(ours, theirs, is_same):
    assert compare_frames(pl.DataFrame({"v": [ours]}), pl.DataFrame({"v": [theirs]}), []).is_same == is_same


def test_what_cannot_be_read_is_not_taken_for_empty():
    ours = pl.DataFrame({"id": [1, 2, 3], "v": [None] * 3}, schema_overrides={"v": pl.Float64})
    found = compare_frames(ours, pl.DataFrame({"id": ["1", "2", "3"], "v": ["", "NaN", "deep"]}), ["id"], tolerance=9)
    assert found.examples["different"] == [
        {"key": {"id": "3"}, "field": "v", "ours": None, "theirs": "deep (unreadable)"}
    ]


def test_rows_with_one_key_pair_off_in_any_order():
    ours = pl.DataFrame({"id": [1, 1, 1, None], "v": ["a", "b", "c", "d"]})
    found = compare_frames(ours, pl.DataFrame({"id": [None, 1, 1], "v": ["d", "c", "x"]}), ["id"])
    assert (found.matched, found.different, found.extra, found.missing) == (2, 1, 1, 0)
    assert found.duplicates == {"ours": 2, "theirs": 1}

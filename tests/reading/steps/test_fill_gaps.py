import pytest

from tests.reading.support import found, held, read, rows
from tests.support import field

START = "2025-06-10T00:00Z"
POINTS = "n,v\n1,30\n2,32\n4,35\n"
INTERVAL = {"interval": {"number": "n", "length": "1h"}}
SERIES = [found("at", "constant", "timestamp", value=START, options=INTERVAL), field("v", "int")]


def fill(column="n", **options):
    return [{"kind": "fill_gaps", "column": column, **options}]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], {0: 30, 1: 32, 3: 35}),
        (fill(carry=["v"]), {0: 30, 1: 32, 2: 32, 3: 35}),
        (fill(carry=["v"], last=5), {0: 30, 1: 32, 2: 32, 3: 35, 4: 35}),
    ],
)
def test_an_omitted_point_stays_a_gap_unless_values_carry(space, steps, expected):
    assert rows(space, POINTS, SERIES, steps=steps) == [(f"2025-06-10T0{h}:00:00Z", v) for h, v in expected.items()]


def test_each_series_is_filled_by_itself(space):
    content = "s,day,v\na,2026-01-01,1\nb,2026-01-02,5\na,2026-01-03,2\n"
    fields = [field("s"), field("day", "date"), field("v", "int")]
    assert rows(space, content, fields, steps=fill("day", by=["s"], every="1d")) == [
        *[("a", "2026-01-01", 1), ("a", "2026-01-02", None), ("a", "2026-01-03", 2)],
        ("b", "2026-01-02", 5),
    ]


def test_a_period_says_how_many_points_there_are(space):
    content = f"a,b,step,n,v\n{START},2025-06-10T00:45Z,PT15M,1,7\n"
    steps = fill(span={"start": "a", "end": "b", "length": "step"}, carry=["v"])
    assert rows(space, content, [field("n", "int"), field("v", "int")], steps=steps) == [(1, 7), (2, 7), (3, 7)]


def test_a_rejected_row_is_not_papered_over(space):
    outcome = read(space, "n,v\n1,30\n2,9,9\n3,35\n", [field("n", "int"), field("v", "int")], steps=fill(carry=["v"]))
    assert outcome.rows == [(1, 30), (3, 35)]


@pytest.mark.parametrize(
    ("more", "options", "cause"),
    [("4,1", {}, "twice"), ("x,1", {}, "whole numbers"), ("", {"last": 3}, "outside"), ("99999999999,1", {}, "limit")],
)
def test_rows_that_cannot_be_placed_hold_the_run(space, more, options, cause):
    assert cause in held(space, POINTS + more, SERIES, steps=fill(**options))

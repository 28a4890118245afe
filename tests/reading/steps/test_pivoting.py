import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.reading.support import held, rows
from tests.support import field

LONG = [field("port"), field("name"), field("value", "int")]
PIVOT = {"kind": "pivot", "by": ["port"], "names_from": "name", "values_from": "value"}


@pytest.mark.parametrize(
    "choice", [{"columns": ["H1", "h2"]}, {"match": r"^h\d"}, {"between": ["h1", "h2"]}, {"keep": ["port"]}]
)
def test_columns_become_rows_left_to_right(space, choice):
    assert rows(space, "port,h1,h2,\na,1,2,\nb,,4,\n", LONG, steps=[{"kind": "unpivot", **choice}]) == [
        *[("a", "h1", 1), ("a", "h2", 2)],
        *[("b", "h1", None), ("b", "h2", 4)],
    ]


def test_an_hour_that_heads_two_columns_gives_two_rows(space):
    steps = [{"kind": "unpivot", "match": r"^\d+$", "names_to": "hour", "drop_empty": True}]
    fields = [field("day", "timestamp", clock="hour", tz="Europe/Berlin"), field("value", "int")]
    assert rows(space, "day,1,2,2,3,4\n2024-10-27,5,6,7,8,\n", fields, steps=steps) == [
        *[("2024-10-26T23:00:00Z", 5), ("2024-10-27T00:00:00Z", 6)],
        *[("2024-10-27T01:00:00Z", 7), ("2024-10-27T02:00:00Z", 8)],
    ]


def test_unpivot_overwrites_no_column(space):
    assert "names_to" in held(space, "name,h1\na,1\n", LONG[1:], steps=[{"kind": "unpivot", "keep": ["name"]}])


def test_unpivot_needs_a_column(space):
    assert "no column to turn" in held(space, "port,x\na,1\n", LONG, steps=[{"kind": "unpivot", "match": "^h"}])


def test_pivot_does_not_choose_between_two_values(space):
    assert "two values" in held(space, "port,name,value\na,ships,1\na,ships,2\n", steps=[PIVOT])


@settings(derandomize=True, deadline=None, database=None, max_examples=20, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(*[st.none() | st.integers(-999, 999)] * 3), min_size=1, max_size=6))
def test_pivot_undoes_unpivot(space, table):
    expected = [(f"p{number}", *values) for number, values in enumerate(table)]
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in expected]
    fields = [field("port"), *(field(name, "int") for name in "xyz")]
    steps = [{"kind": "unpivot", "keep": ["port"]}, PIVOT]
    assert rows(space, "\n".join(["port,x,y,z", *lines]), fields, steps=steps) == expected

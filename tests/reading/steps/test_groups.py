import pytest

from tests.reading.support import held, invalid, rows, zipped
from tests.support import field

FILES = zipped({"a.csv": "port,ships\nb,1\na,2\n", "b.csv": "Port,Ships\nb,1\na,3\n"})


def aggregate(function, name="total"):
    return [{"kind": "aggregate", "by": ["port"], "columns": {name: {"function": function, "of": "v"}}}]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [("b", 1), ("a", 2), ("a", 3)]),
        ({"columns": ["port"]}, [("b", 1), ("a", 2)]),
        ({"columns": ["port"], "keep": "last"}, [("b", 1), ("a", 3)]),
    ],
)
def test_dedupe_spans_the_run(space, options, expected):
    assert rows(space, FILES, container={"members": "*"}, steps=[{"kind": "dedupe", **options}]) == expected


@pytest.mark.parametrize(
    ("function", "value"),
    [("sum", 19.3), ("mean", 9.65), ("min", 9.1), ("max", 10.2), ("count", 2), ("first", 9.1), ("last", 10.2)],
)
def test_summaries_leave_out_empty_cells(space, function, value):
    fields = [field("port"), field("total", "float")]
    assert rows(space, "port,v\nb,\nb,9.1\na,\nb,10.2\n", fields, steps=aggregate(function)) == [
        ("b", value),
        ("a", 0 if function == "count" else None),
    ]


@pytest.mark.parametrize("bad", ["a,many", "a,1,2"])
def test_no_total_is_made_of_some_of_the_rows(space, bad):
    content = "port,v\n" + "a,1\n" * 9 + bad
    assert "totals would be wrong" in held(space, content, [field("total", "int")], steps=aggregate("sum"))


def test_numbers_too_large_to_work_with_hold_the_run(space):
    assert "Aggregate step failed" in held(space, "port,v\na," + "9" * 38, steps=aggregate("mean"))


def test_a_summary_cannot_take_the_name_of_a_group(space):
    assert "by has this name" in invalid(space, steps=aggregate("sum", "port"))

from catalog_crawler.engine import batching
from tests.reading.support import held, read, rows, zipped
from tests.support import field

FILL = [{"kind": "fill_down", "columns": ["port"]}]


def test_a_filter_keeps_rows_and_rejects_those_it_cannot_judge(space):
    outcome = read(space, "port,ships\na,9\nb,10\nc,many\nd,\n", steps=[{"kind": "filter", "where": "ships > 9"}])
    assert (outcome.rows, list(outcome.rejects)) == ([("b", 10)], [4])


def test_steps_read_a_column_as_its_field_does(space):
    fields = [field("v", "float", decimal_mark=",", unit="MW", null_values=["-"])]
    steps = [{"kind": "filter", "where": "v < 5"}, {"kind": "compute", "columns": {"v": "v * 2"}}]
    assert rows(space, "k\tv\na\t1,201 MW\nb\t900\nc\t-\n", fields, steps=steps) == [(2.402,)]


def test_a_filter_must_be_a_condition(space):
    assert "not a condition" in held(space, "port,ships\na,1\n", steps=[{"kind": "filter", "where": "port"}])


def test_computed_columns_build_on_each_other(space):
    steps = [{"kind": "compute", "columns": {"ships": "a + b", "port": "UPPER(port) || (ships * 2)"}}]
    assert rows(space, "port,a,b\nx,1,2\n", steps=steps) == [("X6", 3)]


def test_a_column_with_decimal_commas_can_be_replaced_and_used_again(space):
    steps = [{"kind": "compute", "columns": {"v": "v / 4"}}, {"kind": "filter", "where": "v > 0.5"}]
    assert rows(space, "k;v\na;4,5\nb;1,5\nc;0,5\n", [field("v", "decimal(6,3)")], steps=steps) == [("1.125",)]


def test_values_fill_down_across_batches_but_not_across_files(space, monkeypatch):
    monkeypatch.setattr("catalog_crawler.reading.containers.grid._CELLS_PER_TABLE", 2)
    monkeypatch.setattr(batching, "BATCH_ROWS", 1)
    content = zipped({"a.csv": "port,ships\nFaro,1\n,2\n,3\n", "b.csv": "port,ships\n,4\nSines,5\n"})
    assert rows(space, content, container={"members": "*"}, steps=FILL) == [
        *[("Faro", 1), ("Faro", 2), ("Faro", 3)],
        *[(None, 4), ("Sines", 5)],
    ]


def test_no_value_is_filled_down_past_a_rejected_row(space):
    outcome = read(space, "port,ships\nFaro,1\n,2\nSines,3,3\n,4\n,5\nLagos,6\n,7\n", steps=FILL)
    assert outcome.rows == [("Faro", 1), ("Faro", 2), ("Lagos", 6), ("Lagos", 7)]
    assert sorted(outcome.rejects) == [4, 5, 6]


def test_preview_shows_the_table_after_each_step(space):
    steps = [*FILL, {"kind": "filter", "where": "ships > 1"}]
    tables = [
        space.preview("port,ships\nFaro,1\n,2\n", [field("port")], "csv", "--step", n, steps=steps).rows
        for n in range(3)
    ]
    assert [[row["port"] for row in table] for table in tables] == [["Faro", None], ["Faro", "Faro"], ["Faro"]]

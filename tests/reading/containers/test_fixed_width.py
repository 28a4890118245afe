from tests.reading.support import PORT_AND_SHIPS, held, read, rows
from tests.support import field


def test_blanks_separate_cells(space):
    assert rows(space, "port  ships\n----  -----\nFaro\t1\n  Sines   2\n", container="fixed_width") == [
        ("Faro", 1),
        ("Sines", 2),
    ]


def test_a_wider_gap_keeps_names_whole(space):
    assert rows(space, "port  ships\nSão Roque  2\n", container={"kind": "fixed_width", "min_gap": 2}) == [
        ("São Roque", 2)
    ]


def test_a_commented_header(space):
    container = {"kind": "fixed_width", "comment": "#"}
    assert rows(space, "# port ships\n# name count\nFaro 1\n", container=container) == [("Faro", 1)]


def test_widths_cut_cells_that_touch_and_reject_what_overflows(space):
    outcome = read(
        space, "port ships\nSines12345\n         7\nFaro 123456\n", container={"kind": "fixed_width", "widths": [5, 5]}
    )
    assert outcome.rows == [("Sines", 12345), (None, 7)]
    assert "widths" in outcome.rejects[4]


def test_a_blank_cell_does_not_shift_its_neighbours(space):
    outcome = read(space, "port cranes ships\nFaro 1 2\nSines 3\nLagos 4 5\n", container="fixed_width")
    assert (outcome.rows, list(outcome.rejects)) == ([("Faro", 2), ("Lagos", 5)], [3])


def test_columns_lined_up_with_tabs_are_not_read_as_delimited(space):
    content = "port\t\tlong label\tships\t\tother\t\tlast\t\nFaro\t\t7\t\t1\t\t8\t\t9\n"
    assert "fixed_width" in held(space, content)
    assert rows(space, content, container={"kind": "fixed_width", "min_gap": 2}) == [("Faro", 1)]


def test_a_named_column_that_few_rows_have(space):
    container = {"kind": "fixed_width", "header": False, "names": ["port", "ships", "note"], "short_rows": "pad"}
    outcome = read(space, "Faro 1\nSines 2\nLagos 3 draft\n", [*PORT_AND_SHIPS, field("note")], container)
    assert (outcome.rows, outcome.rejects) == ([("Faro", 1, None), ("Sines", 2, None), ("Lagos", 3, "draft")], {})

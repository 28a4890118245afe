from tests.reading.support import read, rows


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

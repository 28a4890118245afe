import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.reading.support import found, read, rows
from tests.support import field


def explode(*columns, **options):
    return [{"kind": "explode", "columns": list(columns), **options}]


def test_keyed_objects_become_rows(space):
    fields = [field("port"), found("ships", "column", "int", column="ports.n")]
    content = '{"ports": {"Faro": {"n": 1}, "São": {"n": 2}}}'
    assert rows(space, content, fields, "json", steps=explode("ports", key_to="port")) == [("Faro", 1), ("São", 2)]


def test_text_is_split(space):
    assert rows(space, "port,ships\na,1; 2\n", steps=explode("ships", separator=";")) == [("a", 1), ("a", 2)]


def test_lists_of_other_lengths_are_not_paired(space):
    content = '[{"port": ["a", "b"], "ships": [1]}, {"port": "c", "ships": [1]}, {"port": ["d"], "ships": [4]}]'
    outcome = read(space, content, container="json", steps=explode("port", "ships"))
    assert outcome.rows == [("d", 4)]
    assert "2 and 1" in outcome.rejects[1]
    assert "separator" in outcome.rejects[2]


def test_extreme_nesting_in_a_cell_costs_its_row(space):
    outcome = read(space, f"port,ships\na,{'[' * 700}{']' * 700}\nb,[1]\n", steps=explode("ships"))
    assert (outcome.rows, list(outcome.rejects)) == ([("b", 1)], [2])


def test_stored_numbers_stay_numbers_under_a_declared_comma(space):
    fields, container = [field("v", "float")], {"kind": "json", "decimal_mark": ","}
    assert rows(space, '{"v": [1.234, "2,5"]}', fields, container, steps=explode("v")) == [(1.234,), (2.5,)]


@settings(derandomize=True, deadline=None, database=None, max_examples=20, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 99), st.none() | st.floats(-1e9, 1e9)), max_size=4), min_size=1, max_size=4
    )
)
def test_parallel_lists_keep_their_pairs_and_order(space, groups):
    content = json.dumps([{"a": [a for a, _ in pairs], "b": [b for _, b in pairs]} for pairs in groups])
    fields = [field("n", "int"), field("a", "int"), field("b", "float")]
    expected = [(index, *pair) for pairs in groups for index, pair in enumerate(pairs)]
    assert rows(space, content, fields, "json", steps=explode("a", "b", key_to="n")) == expected

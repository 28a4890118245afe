import shutil

import pytest

from tests.support import field


@pytest.fixture
def saved(depths, space):
    depths.define()
    depths.collect("A,1.5", "B,2.5")
    assert space.cli("fixtures", "add", "depths").code == 0
    shutil.rmtree(space.home / "data")
    return space.home / "catalog/fixtures/depths"


def test_a_replay_needs_neither_network_nor_ledger(saved, space, site):
    site.visits.clear()
    done = space.cli("fixtures", "test")
    assert (done.code, done.out) == (0, "depths: passed, 2 rows\n")
    assert not site.visits
    assert not (space.home / "data").exists()


def test_differences_are_shown_by_field(saved, depths, space):
    depths.define([field("berth", map={"B": "South"}), depths.fields[1]], approve=False)
    done = space.cli("fixtures", "test", "depths")
    assert (done.code, done.out) == (1, "depths: FAILED\n  berth: row 2: expected 'B', got 'South'\n")


def test_lost_rows_fail(saved, depths, space):
    depths.define(steps=[{"kind": "filter", "where": "berth = 'A'"}], approve=False)
    assert "2 are expected" in space.cli("fixtures", "test").out


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("expected.jsonl", "[1]", "one JSON object per line"),
        ("expected.jsonl", None, "fixtures add depths"),
        ("manifest.json", "<<<<<<<", "damaged"),
        ("000001.csv", None, "is missing"),
    ],
)
def test_a_damaged_fixture_is_explained(saved, space, name, content, words):
    (saved / name).unlink()
    if content:
        (saved / name).write_text(content)
    done = space.cli("fixtures", "test")
    assert done.code == 1
    assert words in done.out


def test_a_fixture_keeps_the_rows_that_it_joined_with(depths, space, site):
    depths.define()
    depths.collect("A,1.5")
    join = {"kind": "join", "source": "depths", "on": {"berth": "berth"}, "take": ["depth"]}
    space.add("calls", site.serve("/calls", "ship,berth\nTern,A\n"), [field("ship"), field("depth")], steps=[join])
    space.run("calls")
    space.cli("fixtures", "add", "calls")
    depths.collect("A,9.5")
    assert space.cli("fixtures", "test", "calls").code == 0


def test_only_a_published_run_becomes_a_fixture(depths, space):
    depths.define()
    depths.collect("A,deep")
    assert "made from a published run" in space.cli("fixtures", "add", "depths").err

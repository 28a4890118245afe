from tests.support import field

WIDE = "berth,06,07\nA,1,2\nB,3,4\n"
STEPS = [{"kind": "unpivot", "keep": ["berth"]}, {"kind": "filter", "where": "value > 3"}]


def test_a_local_file_needs_no_approval_and_leaves_nothing(space):
    done = space.preview("berth,depth,note\nA,1.5,x\n", [field("berth"), field("depth", "decimal(4,2)")])
    assert done.rows == [{"berth": "A", "depth": "1.50"}]
    assert "nothing reads: note" in done.err
    assert not (space.home / "data").exists()


def test_each_step_can_be_seen_even_if_the_fields_are_wrong(space):
    def after(step):
        return space.preview(WIDE, [field("absent", required=True)], "csv", "--step", step, steps=STEPS)

    assert after(0).rows[0] == {"berth": "A", "06": "1", "07": "2", "_position": 2}
    assert len(after(1).rows) == 4
    assert after(2).rows == [{"berth": "B", "name": "07", "value": "4", "_position": 3}]
    assert (after(3).code, after(-1).code) == (2, 2)


def test_a_step_that_leaves_nothing_says_so(space):
    steps = [{"kind": "filter", "where": "berth = 'C'"}]
    assert space.preview(WIDE, [field("berth")], "csv", "--step", 1, steps=steps).err == "0 rows, 0 rejected.\n"


def test_rows_that_would_be_held_do_not_reach_a_program(space):
    done = space.preview("depth\n1\ndeep\n", [field("depth", "int")])
    assert (done.code, done.out) == (3, "")
    assert 'position 3: depth: "deep"' in done.err


def test_a_live_preview_records_no_run(depths, space, site):
    depths.define()
    assert space.cli("preview", "depths").code == 1
    site.serve("/depths.csv", "berth,depth\nA,1.5\n")
    assert "1.50" in space.cli("preview", "depths").out
    assert space.cli("runs", "--json").json == []
    assert not [path for path in (space.home / "data").iterdir() if not path.name.startswith("ledger")]


def test_an_edit_is_tried_on_a_held_run_but_chooses_no_request(depths, space, site):
    depths.define()
    held = depths.collect("A,1.5", header="quay,depth")
    fields = [field("berth", extract={"column": "quay"})]
    space.add("depths", f"{site.url}/unapproved", fields, approve=False)
    site.visits.clear()

    assert space.cli("preview", "depths", "--run", held["run_id"], "--format", "jsonl").rows == [{"berth": "A"}]
    assert not site.visits
    assert space.cli("preview", "depths", "--format", "jsonl").rows == [{"berth": "A"}]
    assert [visit.path for visit in site.pages_visited] == ["/depths.csv"]


def test_a_missing_input_is_named(depths, space):
    depths.define(approve=False)
    assert space.cli("preview", "depths", "--input", "absent.csv").err.startswith("absent.csv is not a file")

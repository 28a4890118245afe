import pytest

from tests.support import field

BERTH, DEPTH = field("berth", required=True), field("depth", "decimal(6,2)", unit="m")


def approve(space):
    return space.cli("approve", "depths", "--by", "pilots")


def test_an_unapproved_source_sends_no_request(depths, space, site):
    depths.define(approve=False)
    for command in ("run", "preview", "export", "reprocess"):
        done = space.cli(command, "depths")
        assert (done.code, "not approved" in done.err) == (2, True)
    assert not site.visits


def test_an_edit_warns_and_runs_only_once_it_is_approved(depths, space, caplog):
    depths.define()
    depths.define(steps=[{"kind": "filter", "where": "berth = 'A'"}], approve=False)

    assert depths.collect("A,1.5", "B,2.5")["records"] == 2
    assert "edited since approval" in caplog.text
    assert "edited since approval" in space.cli("check").err
    assert space.cli("list", "--json").json[0]["status"] == "edited"

    assert """+   "where": "berth = 'A'\"""" in approve(space).out
    run = space.run("depths")
    assert (run["version"], run["records"]) == (2, 1)


def test_a_broken_or_deleted_file_does_not_stop_the_approved_version(depths, space):
    depths.define()
    entry = space.write("catalog/depths.yaml", "name: [")
    assert depths.collect("A,1.5")["state"] == "published"
    entry.unlink()
    assert depths.collect("A,1.6")["state"] == "published"


def test_a_comment_is_no_new_version(depths, space):
    depths.define()
    space.write("catalog/depths.yaml", "# Sounded daily.\n" + (space.home / "catalog/depths.yaml").read_text())
    assert space.cli("list", "--json").json[0]["status"] == "approved"
    assert approve(space).err == "depths: no change since version 1.\n"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ([BERTH], "depth: removed"),
        ([BERTH, DEPTH | {"type": "float"}], "type changed from decimal(6,2) to float"),
        ([BERTH, DEPTH | {"unit": "ft"}], "unit changed from m to ft"),
        ([field("berth"), DEPTH], "required changed from true to false"),
        ([BERTH, DEPTH, field("tide", required=True)], "tide: added as required"),
    ],
)
def test_a_breaking_change_needs_a_new_contract_version(depths, space, fields, words):
    depths.define()
    depths.define(fields, approve=False)
    for done in (space.cli("check"), approve(space)):
        assert done.code == 2
        assert words in done.err
        assert "schema bump depths" in done.err
    depths.define(fields, schema_ref="depths@v2")


def test_another_source_cannot_break_a_shared_contract(depths, space):
    depths.define()
    space.add("other", "https://port.example/o", [BERTH], schema_ref="depths@v1", approve=False)
    assert "depth: removed" in space.cli("approve", "other", "--by", "pilots").err


def test_approving_all_goes_on_past_a_mistake(depths, space):
    depths.define(approve=False)
    space.write("catalog/broken.yaml", "name: broken")
    assert space.cli("approve", "--all", "--by", "pilots").code == 2
    assert {s["name"]: s["status"] for s in space.cli("list", "--json").json} == {
        "broken": "invalid",
        "depths": "approved",
    }

from tests.support import field

BY = ("--by", "tests")
FIELDS = [field("berth")]


def test_rollback_restores_the_files_and_queues_the_edits_in_them(space):
    space.add("depths", "http://127.0.0.1:9/one", FIELDS)
    path = space.home / "catalog/depths.yaml"
    first = path.read_text()
    assert "only one version" in space.cli("rollback", "depths", *BY).err
    space.add("depths", "http://127.0.0.1:9/two", FIELDS)
    space.add("depths", "http://127.0.0.1:9/three", FIELDS, approve=False)
    assert "no version 7" in space.cli("rollback", "depths", "--to", 7, *BY).err

    assert space.cli("rollback", "depths", *BY, "--json").json["version"] == 3
    assert (path.read_text(), space.cli("list", "--json").json[0]["status"]) == (first, "approved")
    assert space.cli("history", "depths", "--json").json[1]["restores"] == 1
    assert "/two" in space.cli("diff", "depths", "--version", 3).out
    assert space.cli("diff", "depths", "--version", 3, "--against", 1).out.strip() == ""
    assert not space.cli("approve", "depths", *BY, "--json").json[0]["is_new"]
    (kept,) = space.cli("drafts", "--json").json
    assert space.cli("approve", kept["id"], *BY).code == 0
    assert "/three" in path.read_text()


def test_rollback_takes_no_field_from_consumers(space):
    space.add("depths", "http://127.0.0.1:9/one", FIELDS)
    space.add("depths", "http://127.0.0.1:9/two", [*FIELDS, field("depth")])
    refused = space.cli("rollback", "depths", *BY)
    assert (refused.code, "depth: removed" in refused.err, "--keep-contract" in refused.err) == (2, True, True)
    assert space.cli("rollback", "depths", "--keep-contract", *BY).code == 0
    assert "/one" in (space.home / "catalog/depths.yaml").read_text()
    assert '"depth"' in (space.home / "schemas/depths@v1.yaml").read_text()
    assert space.cli("drafts", "--json").json == []


def test_rollback_leaves_a_shared_contract_to_the_others(space):
    space.add("north", "http://127.0.0.1:9/n", FIELDS, schema_ref="depths@v1")
    for name in ("north", "south"):
        space.add(name, "http://127.0.0.1:9/s", [field("berth", description="Its name.")], schema_ref="depths@v1")
    assert "for south too" in space.cli("rollback", "north", *BY).err


def test_a_retired_source_keeps_its_data_and_can_come_back(space, site):
    url = site.serve("/depths.csv", "berth\nNorth\n")
    space.add("depths", url, FIELDS)
    space.add("others", url, FIELDS)
    space.run("depths")
    assert space.cli("retire", "depths", "--reason", "Port closed", *BY).code == 0
    space.add("depths", url, FIELDS, approve=False, description="edited")

    for refused in (space.cli("run", "depths"), space.cli("approve", "depths", *BY)):
        assert (refused.code, "--undo" in refused.err) == (2, True)
    for done in (space.cli("approve", "--all", *BY, "--json"), space.cli("run", "--all", "--json")):
        assert (done.code, [one["source"] for one in done.json]) == (0, ["others"])
    assert space.export("depths") == [{"berth": "North"}]
    assert space.cli("list", "--json").json[0]["status"] == "retired"
    assert space.cli("history", "depths", "--json").json[0]["reason"] == "Port closed"

    assert space.cli("retire", "depths", "--undo", *BY).code == 0
    assert space.run("depths")["state"] == "unchanged"

import hashlib
from pathlib import Path


def test_a_value_leads_to_its_line_its_strategy_and_its_approval(depths, space):
    depths.define()
    depths.collect("A,1.5", "", "B,2.5")
    depths.define(description="Sounded daily.")
    space.cli("reprocess", "depths")

    (origin,) = space.cli("trace", "depths", "--where", "depth=2.5", "--field", "berth", "--json").json

    raw = Path(origin["raw_file"]).read_bytes()
    assert raw.splitlines()[origin["position"] - 1] == b"B,2.5"
    assert hashlib.sha256(raw).hexdigest() == origin["sha256"]
    assert (origin["version"], origin["approved_by"]) == (2, "tests")
    assert origin["fields"]["berth"].items() >= {"value": "B", "strategy": "column", "selector": "berth"}.items()
    assert origin["raw_file"] in space.cli("trace", "depths").out


def test_rows_are_picked_as_an_export_writes_them(depths, space):
    depths.define()
    depths.collect("A,1.5", "B,")
    assert [origin["position"] for origin in space.cli("trace", "depths", "--where", "depth=", "--json").json] == [3]
    assert "No published row" in space.cli("trace", "depths", "--where", "depth=deep").err
    assert 'Did you mean "depth"?' in space.cli("trace", "depths", "--where", "dept=1").err

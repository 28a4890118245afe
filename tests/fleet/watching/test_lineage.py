import json

from tests.fleet.watching.support import depths
from tests.support import field


def test_run_starts_and_completes_with_schema_and_column_lineage(watch):
    watch.policy(alerts={"lineage": {"url": watch.hook, "namespace": "port"}})
    doubled = field("twice", "int", extract={"strategy": "sql", "expression": "CAST(depth AS INT) * 2"})
    berth = field("berth", extract={"strategy": "column", "column": "name"})
    watch.space.add("depths", watch.site.serve("/depths", depths(3)) + "?key=planted", [berth, doubled])
    record = watch.space.run("depths")
    watch.check()
    start, end = watch.alerts()
    assert [event["eventType"] for event in (start, end)] == ["START", "COMPLETE"]
    assert start["run"]["runId"] == end["run"]["runId"] == record["run_id"]
    assert end["job"] == {"namespace": "port", "name": "depths"} and "planted" not in json.dumps([start, end])
    (origin,), (output,) = end["inputs"], end["outputs"]
    assert origin == {"namespace": watch.site.url, "name": "/depths"}
    assert output["facets"]["schema"]["fields"] == [
        {"name": "berth", "type": "string"},
        {"name": "twice", "type": "int"},
    ]
    assert output["facets"]["columnLineage"]["fields"] == {
        "berth": {"inputFields": [origin | {"field": "name"}]},
        "twice": {"inputFields": [origin | {"field": "depth"}]},
    }
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 3
    assert all({"_producer", "_schemaURL"} <= facet.keys() for facet in output["facets"].values())


def test_each_run_has_one_start_and_one_end_in_the_file(watch):
    watch.policy(alerts={"lineage": {"file": "data/lineage.jsonl"}})
    watch.add()
    held = watch.run(depths(10, bad=4))
    watch.space.cli("release", held["run_id"], "--by", "ana")
    watch.check()
    watch.leave_running()
    watch.check()
    by_run = {}
    for line in (watch.space.home / "data/lineage.jsonl").read_text().splitlines():
        by_run.setdefault(json.loads(line)["run"]["runId"], []).append(json.loads(line)["eventType"])
    assert list(by_run.values()) == [["START", "FAIL"], ["START", "COMPLETE"], ["START", "ABORT"]]

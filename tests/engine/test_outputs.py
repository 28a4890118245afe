import json

import catalog_crawler
from tests.engine import ships
from tests.engine.ships import CALLS, FLEET, tons
from tests.support import css


def test_one_run_publishes_each_artifact_under_its_own_contract(space, site):
    ships.add(space, site, artifact={"format": "markdown"})
    run = space.run("s")

    assert (run["records"], run["artifacts"]["calls"]["records"]) == (2, 4)
    assert space.export("s") == [{"name": "Tern"}, {"name": "Skua"}]
    assert catalog_crawler.scan("s", artifact="calls").collect()["tons"].to_list() == [900, 1200, 35, 70]
    assert space.cli("export", "s", "--artifact", "calls").out.startswith("| day | tons |")
    (folder,) = space.home.glob("data/curated/s/*/*/*")
    assert sorted(path.name for path in folder.iterdir()) == ["artifact=calls", "part-00000.parquet"]
    (origin,) = space.cli("trace", "s", "--artifact", "calls", "--where", "tons=70", "--json").json
    assert (origin["url"], origin["position"], origin["schema_ref"]) == (site.url + "/Skua", 2, "calls@v1")
    assert origin["fields"]["tons"]["selector"] == "b"
    assert "calls@v1" in space.cli("show", run["run_id"]).out
    previewed = space.cli("preview", "s", "--run", run["run_id"], "--artifact", "calls", "--format", "jsonl")
    assert len(previewed.rows) == 4
    assert 'Did you mean "calls"?' in space.cli("export", "s", "--artifact", "call").err
    assert space.run("s")["state"] == "unchanged"
    assert space.cli("reprocess", "s", "--json").json[0]["replaces"] == run["run_id"]
    assert tons(space, "--runs", "all") == [900, 1200, 35, 70]


def test_an_artifact_that_is_held_holds_the_run_until_it_is_released(space, site):
    ships.add(space, site, calls=[CALLS[0], css("tons", "b", "int", range=[50, 1000])])
    run = space.run("s")

    assert (run["state"], run["quarantined"]) == ("quarantined", 2)
    assert run["diagnosis"].startswith("Artifact calls: 2 of 4 rows were rejected")
    assert space.curated("s") == []
    assert {r["artifact"] for r in space.cli("show", run["run_id"], "--json").json["first_rejects"]} == {"calls"}
    assert space.cli("release", run["run_id"], "--by", "tests").code == 0
    assert (tons(space), len(space.export("s"))) == ([900, 70], 2)


def test_an_artifact_has_its_own_repairs_which_are_promoted_into_it(space, site):
    ships.add(space, site)
    space.run("s")
    ships.serve(site, tons="em")
    run = space.run("s")

    assert [(e["kind"], e["artifact"]) for e in run["drift_events"]] == [("selector_repaired", "calls")]
    assert tons(space) == [900, 1200, 35, 70]
    assert space.cli("repairs", "show", 1, "--json").json["is_current"]
    assert space.cli("repairs", "promote", 1).code == 0
    entry = json.loads((space.home / "catalog/s.yaml").read_text())
    assert "fields" not in entry and list(entry["artifacts"]["calls"]["fields"]) == ["tons"]
    space.cli("approve", "s", "--by", "tests")
    assert space.run("s")["artifacts"]["calls"]["provenance"]["tons"]["rung"] == "declared"


def test_approval_freezes_and_guards_every_contract(space, site):
    ships.add(space, site)
    space.write("schemas/calls@v1.yaml", {"schema": "calls@v1", "fields": [CALLS[0], css("tons", "b")]})
    assert space.cli("list", "--json").json[0]["status"] == "edited"
    space.run("s")

    refused = space.cli("approve", "s", "--by", "tests")
    assert refused.code == 2 and "schema bump s --artifact calls" in refused.err
    space.cli("schema", "bump", "s", "--artifact", "calls")
    assert space.cli("approve", "s", "--by", "tests").code == 0
    space.run("s")
    assert (tons(space)[1], tons(space, "--schema", "v1")[1]) == ("1,200", 1200)
    assert '"int"' in (space.home / "schemas/calls@v1.yaml").read_text()


def test_a_revised_file_replaces_its_rows_in_every_artifact(space, site):
    ships.add(space, site, discovery={"incremental": True})
    space.run("s")
    ships.serve(site, {"Tern": [*FLEET["Tern"], ("2026-07-09", "5")]})
    assert space.run("s")["files"] == 1
    assert tons(space) == [35, 70, 900, 1200, 5]


def test_a_fixture_has_expected_rows_for_each_artifact(space, site):
    ships.add(space, site)
    space.run("s")
    space.cli("fixtures", "add", "s")
    assert space.cli("fixtures", "test").code == 0

    expected = space.home / "catalog/fixtures/s/expected-calls.jsonl"
    expected.write_text(expected.read_text().replace("900", "901"))
    (result,) = space.cli("fixtures", "test", "--json").json
    assert result["differences"] == {"calls:tons": ["row 1: expected 901, got 900"]}

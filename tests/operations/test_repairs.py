import json

import pytest

from tests.operations.berths import FIELDS, ROWS, rungs
from tests.support import css

BLOCK = """\
# Soundings for the pilots.
name: berths  # as in the feed
owner: tests
transport:
  url: "URL"
container:
  kind: html
  rows: li.berth  # one for each berth
# What we promise.
schema_ref: berths@v1
politeness:
  max_rps: 5000
"""
FLOW = """\
# Soundings for the pilots.
name: berths
owner: tests
transport: {url: "URL"}
container: {kind: html, rows: li.berth}  # one for each berth
fields:
  depth: {null_values: [n/a], extract: {strategy: css, selector: .depth}}  # dry berths
schema_ref: berths@v1
politeness: {max_rps: 5000}
"""
ALL_FLOW = """\
# Soundings for the pilots.
{name: berths, owner: tests, transport: {url: "URL"},
 container: {kind: html, rows: li.berth}, schema_ref: berths@v1, politeness: {max_rps: 5000}}
"""


def events(run):
    return [(event["kind"], event["field"]) for event in run["drift_events"]]


def test_one_repair_serves_later_runs_and_processes_and_is_announced_once(space, berths):
    repaired = berths.collect(depth="d2", cargo="c2")
    assert rungs(repaired) == {"berth": "declared", "depth": "relocation", "cargo": "relocation"}
    assert [kind for kind, _ in events(repaired)] == ["selector_repaired"]

    later = [(berth, "3.25", cargo) for berth, _, cargo in ROWS]
    berths.show(later, depth="d2", cargo="c2")
    assert space.crawl("berths").code == 0

    reused = space.cli("runs", "--json").json[0]
    assert (rungs(reused)["depth"], events(reused)) == ("cached", [])
    assert berths.exported() == tuple(later)
    (repair,) = berths.repairs()
    assert (repair["state"], repair["runs"]) == ("verified", [repaired["run_id"], reused["run_id"]])


def test_people_and_programs_see_the_evidence(space, berths):
    run = berths.collect(depth="d2")
    found = run["provenance"]["depth"]
    assert found["repair"] == 1
    assert 0.5 < found["confidence"] < 1
    assert 'the label "Depth (m)"' in found["evidence"]
    trace = ("trace", "berths", "--where", "berth=Oil jetty")
    assert space.cli(*trace, "--json").json[0]["fields"]["depth"]["evidence"] == found["evidence"]
    for command in (("show", run["run_id"]), trace, ("repairs", "show", 1)):
        (line,) = [line for line in space.cli(*command).out.splitlines() if "relocation" in line]
        assert all(str(part) in line for part in ("depth", found["confidence"], *found["evidence"]))
    assert space.cli("repairs", "list", "berths").out.splitlines()[-1].split()[:3] == ["1", "berths", "verified"]


@pytest.mark.parametrize("entry", [BLOCK, FLOW, ALL_FLOW, None], ids=["block", "flow", "all flow", "json"])
def test_a_promoted_repair_is_declared_once_approved(space, site, berths, entry):
    path = space.home / "catalog/berths.yaml"
    if entry:
        path.write_text(entry.replace("URL", f"{site.url}/berths"))
        assert space.cli("approve", "berths", "--by", "tests").code == 0
    design = {"row": "quay", "depth": "d2"}
    berths.collect(**design)

    done = space.cli("repairs", "promote", 1)

    assert done.code == 0, done.err
    comments = [line.partition("#")[2] for line in (entry or "").splitlines()]
    assert all(comment in path.read_text() for comment in comments)
    assert entry or json.loads(path.read_text())["name"] == "berths"
    assert ("n/a" in path.read_text()) == (entry is FLOW)
    assert rungs(berths.collect(**design, note="before approval"))["depth"] == "cached"
    assert space.cli("approve", "berths", "--by", "tests").code == 0
    assert set(rungs(berths.collect(**design)).values()) == {"declared"}
    assert berths.exported() == ROWS
    assert "outdated" in space.cli("repairs", "list").out
    assert "no longer has" in space.cli("repairs", "promote", 1).err


def test_promote_leaves_edited_selectors_alone(space, site, berths):
    berths.collect(depth="d2")
    space.add("berths", f"{site.url}/berths", list(FIELDS), {"kind": "html", "rows": "ul > li"}, approve=False)
    done = space.cli("repairs", "promote", 1)
    assert (done.code, "edited since approval" in done.err) == (2, True)


def test_a_revoked_repair_names_its_runs_and_is_not_made_again(space, berths):
    relied = [berths.collect(depth="d2", note=day)["run_id"] for day in ("Monday", "Tuesday")]

    assert space.cli("repairs", "revoke", 1, "--by", "pilots").out.split() == relied

    for day in ("Tuesday", "Wednesday"):
        held = berths.collect(depth="d2", note=day)
        assert held["state"] == "quarantined"
        assert "revoked as number 1" in held["diagnosis"]
    assert [repair["state"] for repair in berths.repairs()] == ["revoked"]
    assert ("pilots", "repair_revoked") in berths.audited()
    assert space.cli("repairs", "promote", 1).code == 2
    assert space.cli("repairs", "accept", 1).code == 0
    assert rungs(berths.collect(depth="d2"))["depth"] == "cached"


def test_under_review_a_repair_waits_for_a_person(space, berths):
    space.write("policy.yaml", {"healing": {"apply": "review"}})
    first, second = berths.collect(depth="d2"), berths.collect(depth="d2")
    assert first["state"] == second["state"] == "quarantined"
    assert "waits for review" in second["diagnosis"]
    assert (events(first) + events(second)).count(("repair_pending", "depth")) == 1
    assert [repair["state"] for repair in berths.repairs()] == ["pending"]

    assert space.cli("repairs", "accept", 1, "--by", "pilots").code == 0

    assert space.cli("reprocess", "berths", "--run", second["run_id"]).code == 0
    assert rungs(berths.collect(depth="d2", note="later"))["depth"] == "cached"
    assert berths.exported() == ROWS


def test_accepting_a_repair_fills_a_blanked_field_from_the_same_bytes(space, berths):
    space.write("policy.yaml", {"healing": {"apply": "review"}})
    assert rungs(berths.collect(cargo="c2"))["cargo"] == "unproven"
    assert berths.exported()[0] == ("North quay", "12.45", None)
    space.cli("repairs", "accept", 1)
    assert berths.collect(cargo="c2")["state"] == "published"
    assert berths.exported() == ROWS
    assert berths.collect(cargo="c2")["state"] == "unchanged"


def test_with_healing_off_no_repair_is_made_or_used_and_the_gate_still_runs(space, berths):
    berths.collect(depth="d2")
    space.write("policy.yaml", {"healing": {"apply": "off"}})
    for design in ({"depth": "d2"}, {"depth": "d3"}, {"depth_label": "Depth (ft)"}):
        assert berths.collect(**design)["state"] == "quarantined"
    assert len(berths.repairs()) == 1


def test_off_needs_no_quotes(space, berths):
    space.write("policy.yaml", "healing: {apply: off}\n")
    assert berths.collect(depth="d2")["state"] == "quarantined"


def test_new_repairs_run_after_run_stop_until_a_person_accepts(space, berths):
    runs = [berths.collect(depth="d2")]
    runs += [berths.collect(depth_label=label, depth=label[:4]) for label in ("Draught", "Sounding", "Water")]
    assert [run["state"] for run in runs] == ["published"] * 3 + ["quarantined"]
    assert "run after run" in runs[-1]["diagnosis"]
    space.cli("repairs", "accept", 4)
    assert berths.collect(depth_label="Water", depth="Wate")["state"] == "published"


def test_a_fixture_that_needs_a_repair_fails(space, berths):
    berths.collect(depth="d2")
    assert space.cli("fixtures", "add", "berths").code == 0
    failed = space.cli("fixtures", "test")
    assert failed.code == 1
    assert "depth" in failed.out
    space.cli("repairs", "promote", 1)
    assert space.cli("fixtures", "test").code == 0


def test_a_fixture_that_passes_only_by_a_fallback_fails(space, site, berths):
    assert space.cli("fixtures", "add", "berths").code == 0
    depth = css("depth", ".gone", "decimal(6,2)", unit="m", required=True)
    depth["extract"]["fallbacks"] = [{"strategy": "text_anchor", "label": "Depth (m)"}]
    fields = [FIELDS[0], depth, FIELDS[2]]
    space.add("berths", f"{site.url}/berths", fields, {"kind": "html", "rows": "li.berth"}, approve=False)
    failed = space.cli("fixtures", "test")
    assert (failed.code, "only by a repair" in failed.out) == (1, True)


@pytest.mark.parametrize("command", ["show", "accept", "revoke", "promote"])
def test_an_unknown_repair(space, command):
    done = space.cli("repairs", command, 7)
    assert (done.code, done.err) == (2, "There is no repair 7; `catalog-crawler repairs list` lists them.\n")

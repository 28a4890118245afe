import pytest

from catalog_crawler.storage.zones import RunFolders
from tests.documents.samples import PDF, add_documents, handbook
from tests.llm.scripted import ScriptedModel, policy_for
from tests.operations.berths import FIELDS, ROWS, page
from tests.support import HTML, field

LATER = (("Dry dock", "8.25", "Steel"), ("Coal pier", "11.05", "Coal"), ("Marina", "3.55", "Boats"))
BY = ("--by", "pilots")


class Killed(BaseException):
    pass


@pytest.fixture
def collect(space, site):
    """Two pages. After the first run, the second is redesigned, so its records rest on a repair."""

    def run(later=LATER, design=None, **entry):
        discovery = {"kind": "template", "params": {"n": {"range": [1, 2]}}}
        container = {"kind": "html", "rows": "li.berth"}
        entry = {"review": {"min_confidence": 1}, "discovery": discovery} | entry
        space.add("berths", f"{site.url}/{{n}}", list(FIELDS), container, **entry)
        site.serve("/1", page(ROWS), HTML), site.serve("/2", page(LATER), HTML)
        assert space.run("berths")["records"] == 7
        site.serve("/2", page(later, **(design or {"depth": "x9"})), HTML)
        return space.run("berths")

    return run


def exported(space, *arguments):
    return tuple(tuple(row.values()) for row in space.export("berths", *arguments))


def waiting(space, *arguments):
    return space.cli("review", "list", "--json", *arguments).json


def test_without_a_threshold_each_record_is_published_with_its_confidence(space, collect):
    run = collect(review=None)
    confidences = [row["_confidence"] for row in space.export("berths", "--lineage")]
    assert confidences == [1] * 4 + [run["provenance"]["depth"]["confidence"]] * 3
    assert confidences[-1] < 1 and waiting(space) == []


def test_records_below_the_threshold_wait_and_count_as_quarantined(space, collect, caplog):
    run = collect()
    assert (run["state"], run["records"], run["quarantined"]) == ("published", 4, 3)
    assert exported(space) == ROWS and "wait for review are left out: 3" in caplog.text
    assert [row["berth"] for row in space.curated("berths") if row["_run_id"] == run["run_id"]] == [r[0] for r in ROWS]
    assert [tuple(review["record"].values()) for review in waiting(space)] == list(LATER)
    shown = space.cli("review", "show", 2).out
    assert "Coal pier Depth (m) 11.05" in " ".join(shown.split()) and "was repaired on this evidence" in shown


def test_accepted_and_corrected_records_are_published_as_linked_runs(backend, space, collect):
    run = collect()
    (linked,) = space.cli("review", "accept", 1, *BY, "--json").json
    assert (linked["accepted_from"], linked["records"], linked["state"]) == (run["run_id"], 1, "published")
    assert space.cli("review", "correct", 2, "depth=11.5", "cargo=", *BY).code == 0
    assert space.cli("review", "reject", 3, *BY).code == 0

    whole = (*ROWS, LATER[0], ("Coal pier", "11.50", None))
    assert exported(space) == whole and exported(space, "--runs", "all")[7:] == whole
    assert [review["state"] for review in waiting(space, "--all")] == ["accepted", "corrected", "rejected"]
    assert space.cli("review", "show", 2, "--json").json["record"]["depth"] == "11.05"
    (line,) = [line for line in space.cli("audit", "--json").json if line["action"] == "review_corrected"]
    assert (line["actor"], line["detail"]["changes"]["depth"]) == ("pilots", {"from": "11.05", "to": "11.5"})
    (origin,) = space.cli("trace", "berths", "--where", "berth=Coal pier", "--json").json
    assert origin["url"].endswith("/2") and origin["position"] == 2
    assert origin["fields"]["depth"]["evidence"] == ['by pilots, in place of "11.05"']
    assert all("already" in space.cli("review", "accept", n, *BY).err for n in (1, 2, 3))
    assert space.run("berths")["state"] == "unchanged" and exported(space) == whole


@pytest.mark.parametrize(
    ("value", "cause"),
    [("depth=99", "60"), ("depth=deep", "deep"), ("depth=1.234", "1.234"), ("berth=", "required"), ("dept=1", "depth")],
)
def test_a_correction_must_meet_the_contract(space, collect, value, cause):
    collect()
    done = space.cli("review", "correct", 1, value, *BY)
    assert done.code == 2 and cause in done.err
    assert len(waiting(space)) == 3 and len(space.cli("runs", "--json").json) == 2


def test_reprocessing_replaces_a_run_together_with_what_was_accepted(space, collect):
    run = collect()
    space.cli("review", "accept", 1, *BY)
    assert space.cli("reprocess", "berths", "--run", run["run_id"]).code == 0
    assert exported(space) == ROWS
    assert sum(row["berth"] == "Dry dock" for row in space.curated("berths")) == 1, "only the first run's"
    assert "was replaced" in space.cli("review", "accept", 2, *BY).err
    space.cli("review", "accept", "--run", waiting(space)[0]["run_id"], *BY)
    assert exported(space) == ROWS + LATER


def test_a_kill_before_the_commit_leaves_the_record_waiting(space, collect, monkeypatch):
    collect()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(RunFolders, "publish", lambda *_: (_ for _ in ()).throw(Killed))
        space.cli("review", "accept", 1, *BY)
    assert len(waiting(space)) == 3 and exported(space) == ROWS
    space.cli("review", "accept", 1, *BY)
    assert exported(space) == (*ROWS, LATER[0])


def test_too_many_doubtful_records_hold_the_run_until_it_is_released(space, collect):
    run = collect(review={"min_confidence": 1, "max_waiting": 2})
    assert run["state"] == "quarantined" and "depth was repaired" in run["diagnosis"] and waiting(space) == []
    assert space.cli("release", run["run_id"], *BY).code == 0
    assert exported(space) == ROWS + LATER


def test_a_repair_that_a_person_accepted_is_no_longer_in_doubt(space, collect):
    collect()
    assert space.cli("repairs", "accept", 1, *BY).code == 0
    assert space.run("berths")["records"] == 7


def test_a_field_left_blank_lowers_the_confidence_of_its_pages_records(space, collect):
    operators = [(berth, depth, f"Firm {n}") for n, (berth, depth, _) in enumerate(LATER)]
    collect(operators, {"cargo_label": "Operator"}, review={"min_confidence": 0.6})
    assert [(review["confidence"], review["record"]["cargo"]) for review in waiting(space)] == [(0.5, None)] * 3


def test_only_records_with_a_models_value_are_in_doubt_and_nested_values_survive(space, site):
    address = field("address", "struct", fields=[field("number", "int"), field("street")], extract={"strategy": "ai"})
    fields = [field("at", "timestamp", tz="Europe/Lisbon"), address]
    with ScriptedModel({"value": {"number": "4", "street": "Mill Lane"}}) as model:
        space.write("policy.yaml", policy_for(model))
        url = site.serve("/a.csv", "at,address\n2026-07-01 06:00,4 Mill Lane\n2026-07-02 06:00,\n")
        space.add("agents", url, fields, review={"min_confidence": 0.8})
        assert space.run("agents")["records"] == 1
    assert space.cli("review", "show", 1, "--json").json["excerpt"] == "at,address\n2026-07-01 06:00,4 Mill Lane"
    space.cli("review", "accept", 1, *BY)
    assert space.export("agents")[1] == {"at": "2026-07-01T05:00:00Z", "address": {"number": 4, "street": "Mill Lane"}}


def test_accepting_a_record_of_an_earlier_run_says_that_exports_leave_it_out(space, site, collect, caplog):
    collect()
    site.serve("/2", page(LATER), HTML)
    latest = space.run("berths")["run_id"]
    assert space.cli("review", "accept", 1, *BY).code == 0
    assert f"review list --run {latest}" in caplog.text and exported(space) == (*ROWS, *LATER)


def test_an_accepted_record_reaches_the_source_that_joins_it(space, site, collect):
    collect()
    join = {"kind": "join", "source": "berths", "on": {"berth": "berth"}, "take": ["cargo"], "unmatched": "keep"}
    calls = site.serve("/calls", f"berth\n{ROWS[0][0]}\nDry dock\n")
    space.add("calls", calls, [field("berth"), field("cargo")], steps=[join])
    space.run("calls")
    assert space.export("calls")[1]["cargo"] is None
    space.cli("review", "accept", 1, *BY)
    assert space.run("calls")["state"] == "published" and space.export("calls")[1]["cargo"] == "Steel"


def test_a_corrected_table_has_the_text_of_its_cells_and_ends_the_incident(space, site):
    add_documents(space, "paper", site.serve("/a.pdf", handbook(), PDF), review={"min_confidence": 0.9})
    space.run("paper")
    assert "made from its cells" in space.cli("review", "correct", 1, "text=Tug", *BY).err
    assert space.cli("review", "correct", 1, 'cells=[["Vessel", "Fee"], ["Tug", null]]', *BY).code == 0
    assert space.export("paper")[-1]["text"].startswith("Vessel | Fee\nTug |")
    assert space.cli("status", "paper", "--json").json["sources"][0]["health"] == "healthy"

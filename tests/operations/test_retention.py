from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert

from catalog_crawler.operations.retention import prune
from catalog_crawler.spec.models import Models
from catalog_crawler.storage import audit, pruning
from catalog_crawler.storage.model_calls import Call
from catalog_crawler.storage.runs import Event, RunRecord, State
from catalog_crawler.storage.tables import model_calls
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.helpers import FIELDS
from tests.storage.nodes import exported


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def test_by_default_only_the_ledger_s_bulk_goes(site, space, backend, monkeypatch):
    monkeypatch.setattr(pruning, "NEWEST_KEPT", 1)
    monkeypatch.setattr(pruning, "_BATCH", 1)
    space.add("s", site.url, FIELDS)
    workspace = Workspace.find()
    ledger, kept = workspace.ledger, []
    for day, (state, stays, more) in enumerate(
        [
            ("failed", True, {}),
            *((state, True, {}) for state in ("published", "superseded", "quarantined")),
            ("unchanged", False, {"drift_events": [Event("kind", "n", "noted", "")]}),
            ("unchanged", False, {}),
            ("failed", False, {}),
            ("failed", True, {"files": 1}),
            ("failed", True, {"witness": [{}]}),
            ("failed", True, {"diagnosis": "It found a repair."}),
            ("failed", True, {}),
            ("unchanged", True, {}),
        ],
        10,
    ):
        record = RunRecord(f"run-{day}", "s", 1, "s@v1", State(state), "", f"2020-01-{day}", **more)
        ledger.runs.start(record), ledger.runs.finish(record)
        kept += [record.run_id] * stays
        if record.diagnosis:
            ledger.repairs.add("s", "main", "basis", "proposed", record.run_id, {})
    for question in ("old", "asked again"):
        line = ledger.model_calls.reserve(Call("s", None, "extraction", "model", question, 1, 1), Models())
        ledger.model_calls.settle(line, "answered", None, {"value": 1})
    with ledger.database.writing() as connection:
        later = ledger.model_calls.lines()[0] | {"id": 9, "at": "2999"}
        connection.execute(insert(model_calls), later)
    trail = audit.trail(ledger.database, None, 99)

    expected = {"unchanged_runs": 2, "failed_runs": 1, "model_calls": 2}
    assert prune(workspace, dry_run=True, at=in_days(400)).ledger == expected
    assert prune(workspace, at=in_days(400)).ledger == expected
    assert sorted(run.run_id for run in ledger.runs.newest("s", 99)) == kept
    assert [ledger.model_calls.answer(question) for question in ("old", "asked again")] == [None, {"value": 1}]
    assert audit.trail(ledger.database, None, 99)[1:] == trail
    assert "Nothing is old enough" in space.cli("prune").err


def test_files_go_only_where_asked_and_never_the_latest(site, space, backend, clock, caplog):
    space.add("s", f"{site.url}/a.csv", FIELDS, discovery={"snapshot_on_pull": True})
    runs = []
    for day, body in enumerate(("n\n1\n", "m\n2\n", "n\n3\n"), 1):
        clock(f"2020-01-0{day}T00:00Z"), site.serve("/a.csv", body)
        runs.append(space.run("s"))
    assert [run["state"] for run in runs] == ["published", "quarantined", "published"]
    rule = {"raw": "1d", "curated": "1d", "quarantine": "1d"}
    space.write("policy.yaml", {"retention": {"zones": [{"sources": ["other-*"], **rule}]}})
    done = space.cli("prune", "--json")
    assert done.json["zones"] == {} and "holds for no source" in done.err

    space.write("policy.yaml", {"retention": {"zones": [{"sources": ["*"], **rule}]}})
    assert "runs in raw/" in space.cli("prune", "--dry-run").out
    assert exported(space) == [1, 3]
    assert space.cli("prune", "--json").json["zones"] == {"s": {"raw": 1, "curated": 1}}
    workspace = Workspace.find()
    places = [set(workspace.folders(run).places()) for run in reversed(workspace.ledger.runs.newest("s", 9))]
    assert places == [set(), {"raw", "quarantine"}, {"raw", "curated"}]
    assert exported(space) == [3] and "retention has removed" in caplog.text
    assert "removed by retention" in space.cli("export", "s", "--run", runs[0]["run_id"]).err

    assert [run["state"] for run in space.cli("reprocess", "s", "--json").json] == ["published"]
    space.write("policy.yaml", {"retention": {"zones": [{"sources": ["s"], "superseded": "30d"}]}})
    assert prune(workspace, at=datetime(2020, 2, 1, tzinfo=UTC)).zones == {}
    assert prune(workspace).zones == {"s": {"superseded": 1}}
    assert exported(space) == [3]


@pytest.mark.parametrize("keep", ["6m", "0d", "-5d", "a year", 30])
def test_a_time_that_could_be_misread_is_refused(space, keep):
    space.write("policy.yaml", {"retention": {"unchanged_runs": keep}})
    assert Workspace.find().ledger
    done = space.cli("prune")
    assert done.code == 2 and "retention.unchanged_runs" in done.err

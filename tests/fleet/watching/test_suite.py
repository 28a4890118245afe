"""What a run's monitors tell its owner, and what they leave unsaid."""

import pytest

from catalog_crawler.fleet.watching import aftermath
from catalog_crawler.storage.incidents import Incidents
from tests.fleet.watching.support import FIELDS, depths
from tests.support import HTML, css


def test_failure_is_told_once_and_again_on_recovery(watch):
    watch.add()
    first = watch.fail()
    (alert,) = watch.alerts()
    assert (alert["event"], alert["summary"], alert["format_version"]) == ("opened", "depths: a run failed", 1)
    assert alert["incident"]["diagnosis"] == first["diagnosis"]
    assert f"catalog-crawler show {first['run_id']}" in alert["incident"]["next_step"]

    second = watch.fail()
    watch.check()
    assert watch.told() == []
    assert [incident["run_id"] for incident in watch.listed()["incidents"]] == [second["run_id"]]
    assert (watch.status()["health"], watch.status()["why"]) == ("failing", second["diagnosis"])

    watch.run(depths(3))
    (alert,) = watch.alerts()
    assert alert["event"] == "recovered" and "published 3 rows" in alert["incident"]["resolution"]
    watch.check()
    assert watch.told() == [] and watch.status()["health"] == "healthy"


def test_healthy_run_writes_no_incident_and_sends_nothing(watch, monkeypatch):
    watch.add()
    monkeypatch.setattr(Incidents, "changing", lambda _: pytest.fail("a healthy run must not write"))
    states = [watch.run(depths(count))["state"] for count in (20, 20, 23)]
    assert states == ["published", "unchanged", "published"]
    assert watch.told() == [] and watch.listed("--all")["incidents"] == []


def test_held_run_recovers_by_release(watch):
    watch.add()
    held = watch.run(depths(10, bad=4))
    assert watch.told() == [("opened", "held")]
    assert watch.space.cli("release", held["run_id"], "--by", "ana").code == 0
    (alert,) = watch.alerts()
    assert (
        alert["summary"] == "depths: recovered (a run is held)" and "released by ana" in alert["incident"]["resolution"]
    )
    watch.check()
    assert watch.told() == []


def test_held_run_recovers_by_reprocess_but_not_by_rebuilding_an_older_run(watch):
    watch.add()
    good = watch.run(depths(3))
    watch.run(depths(5, bad=2))
    assert watch.told() == [("opened", "held")]
    assert watch.space.cli("reprocess", "depths", "--run", good["run_id"]).code == 0
    watch.check()
    assert watch.told() == []

    watch.add(checks={"max_rejected_share": 0.5}, monitors={"ignore": ["rejects", "drift"]})
    assert watch.space.cli("reprocess", "depths").code == 0
    assert watch.told() == [("recovered", "held")]


def test_run_that_is_judged_late_opens_nothing(watch):
    watch.add()
    failed = watch.fail()
    watch.run(depths(3))
    watch.alerts()
    workspace = watch.workspace
    aftermath.after_runs(workspace, workspace.ledger.runs.matching(failed["run_id"]))
    assert watch.told() == []


@pytest.mark.parametrize(
    ("body", "kinds", "words"),
    [
        (depths(12), ["row_count"], "12 rows, where 40 are usual"),
        (depths(200), ["row_count"], "200 rows, where 40 are usual"),
        (depths(40, blank=20), ["coverage"], "depth is filled in 50% of 40 rows, where 100% is usual"),
        (depths(40, bad=4), ["rejects", "drift"], "4 of 40 rows were rejected"),
        (depths(40).replace("\n", ",x\n"), ["drift"], 'Nothing reads the column "x"'),
    ],
    ids=["fewer", "more", "blank", "rejected", "new column"],
)
def test_published_run_that_differs_from_its_history(watch, body, kinds, words):
    watch.add()
    watch.run(depths(40))
    assert watch.run(body)["state"] == "published"
    opened = [alert["incident"] for alert in watch.alerts()]
    assert [incident["kind"] for incident in opened] == kinds and words in opened[0]["diagnosis"]

    # Its own bad runs must not become the measure.
    watch.run(body.replace("berth 1,", "quay 1,"))
    watch.run(body.replace("berth 1,", "pier 1,"))
    assert watch.told() == [] and watch.status()["health"] == "warning"
    watch.run(depths(40))
    assert watch.told() == [("recovered", kind) for kind in kinds]


def test_lasting_change_becomes_the_new_normal(watch, monkeypatch):
    monkeypatch.setattr("catalog_crawler.fleet.watching.history.RUNS_COMPARED", 2)
    watch.add()
    for base, count in enumerate((40, 10, 10)):
        watch.run(depths(count, base=base))
    assert watch.told() == [("opened", "row_count")]
    watch.run(depths(10, base=9))
    assert watch.told() == [("recovered", "row_count")]


def test_entry_sets_limits_and_ignores_kinds(watch):
    watch.add(monitors={"min_rows": 50, "min_coverage": {"depth": 0.9}, "ignore": ["rejects", "drift"]})
    watch.run(depths(40, blank=8, bad=4))
    assert watch.told() == [("opened", "row_count"), ("opened", "coverage")]


def test_errors_that_retries_made_up_for(watch, monkeypatch):
    monkeypatch.setattr("catalog_crawler.crawling.politeness._FIRST_BACKOFF_SECONDS", 0)
    asked = []

    def flaky(visit):
        asked.append(visit.path)
        visit.reply(*((depths(2, base=len(asked)), 200) if asked.count(visit.path) > 1 else ("oops", 500)))

    watch.site.routes["/page"] = flaky
    pages = {"kind": "template", "params": {"n": {"range": [1, 3]}}}
    watch.space.add("depths", watch.site.url + "/page?n={n}", FIELDS, discovery=pages)
    assert watch.space.run("depths")["state"] == "published"
    (alert,) = watch.alerts()
    assert alert["incident"]["diagnosis"] == "3 of 7 requests failed: 3 with HTTP 500."
    watch.check()
    assert watch.told() == []
    watch.space.run("depths")
    assert watch.told() == [("recovered", "http_errors")]


def test_repair_is_told_once_and_so_are_records_that_wait_for_review(watch):
    def page(style, count=8, more=""):
        rows = "".join(f'<li><b>berth {n}</b> <span class="{style}">{n * 7 + 11}</span></li>' for n in range(count))
        return f"<html><body><ul>{rows}</ul>{more}</body></html>"

    fields = [css("name", "b", required=True), css("depth", ".depth", "int", required=True)]
    watch.add(fields=fields, container={"kind": "html", "rows": "li"}, review={"min_confidence": 1})
    for body in (page("depth"), page("sounding", 10), page("sounding", 10, "<p>later</p>")):
        assert watch.run(body, content_type=HTML)["state"] == "published"
    watch.check()
    review, repair = (alert["incident"] for alert in watch.alerts())
    assert review["kind"] == "review" and "review list depths" in review["next_step"]
    assert repair["kind"] == "repair" and "repairs show 1" in repair["diagnosis"]

    waiting = [record["id"] for record in watch.space.cli("review", "list", "--json").json]
    assert watch.space.cli("review", "reject", *waiting, "--by", "ana").code == 0
    assert watch.check()["open_incidents"] == 0 and watch.told() == []


def test_preview_never_alerts(watch):
    watch.add()
    assert watch.space.cli("preview", "depths").code != 0
    watch.check()
    assert watch.told() == [] and watch.listed("--all")["incidents"] == []

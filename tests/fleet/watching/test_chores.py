"""The watcher outside the runs."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from catalog_crawler.fleet.extension import Monitoring
from catalog_crawler.fleet.watching import chores
from catalog_crawler.fleet.watching.roster import roster
from catalog_crawler.operations import fleet
from catalog_crawler.storage.database import now, stamp
from catalog_crawler.storage.fleet_tables import Stage, run_queue, schedules
from catalog_crawler.storage.runs import State
from catalog_crawler.storage.schedules import Schedules
from catalog_crawler.storage.tables import runs
from tests.documents.samples import add_documents, drawn, page
from tests.fleet.watching.support import depths
from tests.support import field

GRID = [field("at", "timestamp", required=True), field("wind", "float"), field("gas", "float")]


@pytest.fixture
def later(monkeypatch, clock):
    """Moves the time of the watcher and of runs ahead."""

    def by(**span):
        moment = datetime.now(UTC) + timedelta(**span)
        monkeypatch.setattr(chores, "time", SimpleNamespace(time=moment.timestamp, monotonic=time.monotonic))
        clock(stamp(moment))

    return by


def change(watch, table, **values):
    with watch.workspace.ledger.database.writing() as connection:
        connection.execute(update(table).values(values))


def test_source_that_never_starts_is_stale_until_it_runs(watch, later):
    watch.add(schedule="rate(5 minutes)")
    watch.add("by-hand")
    later(minutes=9)
    watch.check()
    assert watch.told() == []
    later(minutes=16)
    watch.check()
    watch.check()
    (alert,) = watch.alerts()
    assert alert["incident"]["diagnosis"] == "It has had no good run, and its schedule is rate(5 minutes)."
    assert watch.status()["health"] == "stale"
    watch.run(depths(3))
    watch.check()
    assert watch.told() == [("recovered", "stale")]


def test_paused_and_retired_sources_are_not_stale(watch, later):
    for name in ("paused", "retired", "watched"):
        watch.add(name, monitors={"stale_after": "1h"})
    fleet.pause(watch.workspace, "paused", by="ana")
    watch.workspace.ledger.versions.retire("retired", "ana", "gone")
    later(hours=2)
    watch.check()
    assert [alert["incident"]["source"] for alert in watch.alerts()] == ["watched"]
    fleet.pause(watch.workspace, "watched", by="ana")
    assert watch.check()["open_incidents"] == 0 and watch.told() == []


def test_weekday_schedule_is_not_stale_over_the_weekend(watch):
    watch.add(schedule="cron(0 6 * * MON-FRI)", timezone="Europe/Lisbon")
    (source,) = roster(watch.workspace)
    assert source.stale_at("2025-06-13T05:00:03Z") == datetime.fromisoformat("2025-06-16T11:00Z").timestamp()


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (lambda n: f"2025-06-10T0{n}:00:00Z,311.4,902.7", "The values have been the same in every run since"),
        (lambda n: f"2025-06-10T00:00:00Z,31{n}.4,902.7", "The newest time in the data has been 2025-06-10T00:00:00Z"),
        (lambda n: "2025-06-10T00:00:00Z,311.4,902.7", "The values have been the same"),
    ],
    ids=["values", "time", "bytes"],
)
def test_frozen_feed_is_reported_once_its_limit_passes(watch, later, row, words):
    watch.add(fields=GRID, monitors={"frozen_after": "150m"})
    told = []
    for hour in range(6):
        later(hours=hour)
        assert watch.run(f"at,wind,gas\n{row(hour)}\n")["state"] in ("published", "unchanged")
        watch.check()
        told.append(watch.alerts())
    assert [len(alerts) for alerts in told] == [0, 0, 0, 1, 0, 0]
    assert words in told[3][0]["incident"]["diagnosis"] and watch.status()["health"] == "frozen"
    later(hours=6)
    watch.run("at,wind,gas\n2025-06-10T06:00:00Z,290.5,902.7\n")
    watch.check()
    assert watch.told() == [("recovered", "frozen")]


def test_value_that_returns_is_not_frozen_nor_is_a_list_that_stays(backend, watch, later):
    watch.add(fields=GRID, schedule="rate(1 hour)")
    watch.add("ports", schedule="rate(1 hour)")
    for day, wind in ((0, 1.5), (3, 2.5), (6, 1.5)):
        later(days=day)
        watch.run(f"at,wind,gas\n2025-06-1{day}T00:00:00Z,{wind},9.5\n")
        watch.run(depths(3), "ports")
    watch.check()
    assert watch.told() == []

    later(days=11)
    watch.space.cli("run", "--all")
    watch.check()
    assert [alert["summary"] for alert in watch.alerts()] == ["depths: the data is frozen"]


def test_limit_on_an_unknown_field_is_not_passed_over(watch, later):
    watch.add(fields=GRID, monitors={"frozen_after": "1h", "frozen_fields": ["wnid"]})
    for hour in (0, 2):
        later(hours=hour)
        watch.run("at,wind,gas\n2025-06-10T00:00:00Z,1.5,9.5\n")
    watch.check()
    (alert,) = watch.alerts()
    assert "monitors names wnid" in alert["incident"]["diagnosis"]


def test_killed_run_is_told_once_by_watchers_that_race(backend, watch):
    watch.add()
    watch.leave_running()
    with watch.workspace.lock("depths"):
        watch.check()
    assert watch.told() == []

    together = threading.Barrier(3)

    def scheduler(_):
        own = watch.workspace
        together.wait()
        chores.watch(own)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(scheduler, range(3)))
    (alert,) = watch.alerts()
    assert "The process ended before the run did" in alert["incident"]["diagnosis"]


def test_run_whose_monitors_never_ran_is_judged_from_the_ledger(watch, monkeypatch):
    monkeypatch.setattr(Monitoring, "_judge", lambda *_: None)
    watch.add()
    watch.run(depths(40))
    watch.check()
    watch.run(depths(5))
    assert watch.told() == []
    watch.check()
    assert watch.told() == [("opened", "row_count")]


def test_attempt_that_will_be_retried_is_no_incident_and_its_dead_letter_is_one(watch):
    watch.add()
    queued = fleet.trigger(watch.workspace, "depths", by="ana")
    change(watch, run_queue, failures=1)
    change(watch, runs, diagnosis="It answered 500.")
    watch.check()
    assert watch.told() == []

    change(watch, run_queue, stage=Stage.DEAD, ended_at=time.time())
    change(watch, runs, state=State.FAILED, finished_at=now())
    watch.check()
    watch.check()
    (alert,) = watch.alerts()
    assert alert["incident"]["kind"] == "failed" and "dlq retry depths" in alert["incident"]["next_step"]
    watch.run(depths(3))
    watch.check()
    (alert,) = watch.alerts()
    assert "waits as a dead letter" in alert["incident"]["resolution"] and watch.status()["health"] == "warning"

    # Retried, it dies again, though a later run is good.
    change(watch, run_queue, ended_at=time.time())
    watch.check()
    assert watch.told() == [("opened", "dead_letter")]
    fleet.dismiss_dead_letter(watch.workspace, queued.run_id, by="ana")
    watch.check()
    assert watch.told() == [("recovered", "dead_letter")]


def test_slots_missed_in_downtime(backend, watch):
    watch.add(schedule="rate(1 minute)")
    workspace = watch.workspace
    timetable = Schedules(workspace.ledger.database)
    timetable.follow([workspace.approved("depths")])
    change(watch, schedules, next_slot=time.time() - 300)
    timetable.queue_due()
    watch.check()
    (alert,) = watch.alerts()
    assert "slots of rate(1 minute) passed without a run" in alert["incident"]["diagnosis"]
    change(watch, run_queue, stage=Stage.DONE, began_at=time.time() - 1000)
    watch.check()
    assert watch.told() == [("recovered", "skipped")]


def test_broken_policy_file_does_not_stop_the_watcher(watch, later):
    watch.add(monitors={"stale_after": "1h"})
    watch.check()
    watch.space.write("policy.yaml", "owners: [")
    later(hours=2)
    watch.check()
    assert watch.told() == [("opened", "stale")]


def test_documents_are_watched_and_their_kind_of_file_is_no_incident(watch, later):
    watch.policy(alerts={"lineage": {"file": "lineage.jsonl"}})
    add_documents(watch.space, "paper", f"{watch.site.url}/paper", monitors={"frozen_after": "150m"})
    watch.run(page("Tides", "High water is at noon."), "paper", content_type="text/html")
    for hour in (1, 5):
        later(hours=hour)
        watch.run(drawn([(72, 600, "High water is at one.")]), "paper", content_type="application/pdf")
    watch.check()
    assert watch.told() == [("opened", "frozen")] and watch.status("paper")["health"] == "frozen"
    assert (watch.space.home / "lineage.jsonl").read_text().count("COMPLETE") == 3

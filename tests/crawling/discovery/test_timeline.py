import re

import pytest

from tests.crawling.discovery.dated import FIELDS, add_daily, days_asked, exported
from tests.crawling.helpers import ONE_TRY, answer, refused
from tests.support import ROOT, field

TICKETS = [field("id", "int"), field("updated_at", "timestamp", tz="UTC"), field("state")]


def test_the_day_is_the_publishers(site, space, clock):
    add_daily(site, space)
    clock("2026-07-09T15:00Z")
    space.run("s")
    assert space.export("s") == [{"day": "2026-07-10", "n": 10}]


def test_a_run_catches_up_on_what_failed_runs_and_downtime_missed(site, space, clock):
    add_daily(site, space, release="end+6h")
    clock("2026-07-10T05:59+09:00")
    space.run("s")
    assert days_asked(site) == [8]
    space.run("s", "--window", "2026-07-01/2026-07-02")
    clock("2026-07-13T06:00+09:00")
    site.routes["/20260711.csv"] = answer("", 500)
    assert "500" in refused(space, *ONE_TRY)
    site.serve("/20260711.csv", "n\n11\n")
    site.visits.clear()
    assert space.run("s")["records"] == 4
    assert days_asked(site) == [8, 9, 10, 11, 12]
    assert exported(space) == [1, 2, 8, 9, 10, 11, 12]


def test_a_window_is_one_run_of_scrapy_crawl(site, space):
    add_daily(site, space)
    done = space.crawl("s", "-a", "window=2026-07-30/2026-07-31", "-o", "-:csv")
    assert (done.code, done.out.split()) == (0, ["day,n", "2026-07-30,30", "2026-07-31,31"])


def test_a_period_under_embargo_is_never_requested(site, space, clock, caplog):
    add_daily(site, space, release="end")
    done = space.cli("run", "s", "--window", "2199-01-01/2199-01-02")
    assert (done.code, "embargo until 2199-01-02 00:00 JST" in done.err, site.visits) == (2, True, [])
    clock("2026-07-03T23:59+09:00")
    space.run("s", "--window", "2026-07")
    assert days_asked(site) == [1, 2] and "29 periods after 2026-07-02 are under embargo" in caplog.text


def test_a_missing_file_fails_unless_the_entry_allows_it(site, space):
    add_daily(site, space, days=[1, 3])
    assert "may_be_missing" in refused(space, "--window", "2026-07-01/2026-07-03")
    add_daily(site, space, days=[], discovery={"may_be_missing": True})
    nothing = space.run("s", "--window", "2026-07-02")
    assert nothing["state"] == "unchanged" and "20260702.csv" in nothing["diagnosis"]
    assert "20260702.csv" in space.run("s", "--window", "2026-07-01/2026-07-03")["diagnosis"]
    assert exported(space) == [1, 3]


def test_a_source_without_periods_has_no_window(site, space):
    space.add("s", site.url, FIELDS[1:])
    done = space.cli("run", "s", "--window", "2026")
    assert done.code == 2 and "not a series of periods" in done.err


def add_tickets(site, space, rows, **mark):
    site.routes["/t"] = lambda visit: visit.reply([row for row in rows if row["updated_at"] >= visit.query["since"]])
    params = {"mark": {"high_water": "updated_at", "start": "2026-01-01", **mark}}
    entry = {"discovery": {"kind": "template", "params": params}, "contract": {"key": ["id"]}}
    space.add("s", f"{site.url}/t?since={{mark}}", TICKETS, "json", **entry)


def ticket(number, hour, state="open"):
    return {"id": number, "updated_at": f"2026-07-01T{hour:02}:00:00Z", "state": state}


def test_the_mark_moves_only_with_a_published_run_and_looks_back(site, space):
    rows = [ticket(1, 5), ticket(2, 10)]
    add_tickets(site, space, rows, look_back="2h")
    space.run("s")
    rows += [ticket(3, 9), ticket("x", 20)]
    assert space.run("s")["state"] == "quarantined"
    rows[:] = [ticket(1, 12, "closed"), ticket(2, 10), ticket(3, 9)]
    space.run("s")
    rows.clear()
    assert space.cli("run", "s").code == space.cli("run", "s").code == 0
    asked = [visit.query["since"] for visit in site.pages_visited]
    assert asked == ["2026-01-01T00:00:00Z", *["2026-07-01T08:00:00Z"] * 2, *["2026-07-01T10:00:00Z"] * 2]
    assert {row["id"]: row["state"] for row in space.export("s")} == {1: "closed", 2: "open", 3: "open"}
    assert (len(space.export("s")), len(space.export("s", "--runs", "all"))) == (3, 5)


def test_a_row_from_the_future_does_not_carry_the_mark_along(site, space, clock):
    add_tickets(site, space, [ticket(1, 23)])
    clock("2026-07-01T06:00Z")
    space.run("s")
    space.run("s")
    assert site.pages_visited[-1].query["since"] == "2026-07-01T06:00:00Z"
    assert space.cli("fixtures", "add", "s").code == space.cli("fixtures", "test").code == 0


@pytest.mark.parametrize(
    ("placeholder", "parameter", "message"),
    [
        ("{p:%Y%m}", {"period": "day", "tz": "UTC"}, "the same from one day to the next"),
        ("{p:YYYYMMDD}", {"period": "day", "tz": "UTC"}, "no date codes"),
        ("{p}", {"period": "day"}, "time zone"),
        ("{p.utc:%Y%m%d%H}", {"period": "hour", "tz": "Europe/Berlin"}, "tz: UTC"),
        ("{p}", {"period": "fortnight"}, "not a period"),
        ("{p}", {"period": "day", "release": "6am"}, "end+6h"),
        ("{p}", {"values": ["a"], "look_back": 1}, "does not go with values"),
        ("{p:%Y}", {"values": ["a"]}, "cannot take"),
        ("{p}", {"high_water": "state", "start": "a"}, "no int, date or timestamp field"),
        ("{p}", {"high_water": "id", "start": "0"}, "needs a key"),
    ],
)
def test_check_refuses_parameters_that_would_misfire(space, placeholder, parameter, message):
    discovery = {"kind": "template", "params": {"p": parameter}}
    space.add("s", f"https://port.example/{placeholder}", TICKETS, discovery=discovery, approve=False)
    done = space.cli("check")
    assert done.code == 2 and message in done.err and "discovery.params.p" in done.err


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/series.md").read_text(), re.DOTALL))
def test_the_examples_in_the_docs_are_valid(space, example):
    space.add("s", "https://port.example", TICKETS, contract={"key": ["id"]}, approve=False)
    space.write("catalog/s.yaml", f"name: s\nowner: docs\ncontainer: csv\nschema_ref: s@v1\n{example}")
    assert space.cli("check").code == 0

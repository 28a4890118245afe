import json
import logging

import pytest

from tests.crawling.routes.vendors import KEY, problem
from tests.crawling.routes.walls import BERTHS, SHELL, add, allow, events, listing
from tests.leaks import leaks
from tests.support import HTML, field

UNPAID_ROBOTS = {"max_rps": 5000, "respect_robots": False}
AS_JSON = {"container": "json", "fields": [field("berth"), field("depth")]}


def brd(status, error, **headers):
    return lambda visit: visit.reply("", 200, {"x-brd-status-code": status, "x-brd-error": error, **headers})


@pytest.fixture
def vendors(space, zyte, bright):
    allow(space, zyte=zyte.route(), bright=bright.route(), dataset=bright.dataset())
    return {"zyte": zyte, "bright": bright}


@pytest.mark.parametrize(
    ("route", "faults", "words"),
    [
        ("zyte", [problem(403, "/auth/account-suspended")], "Zyte API has suspended the account"),
        ("zyte", [problem(451, "/download/domain-forbidden")], "does not serve this domain"),
        ("zyte", [problem(520, "/download/temporary-error")] * 3, "could not get past the site's ban"),
        ("zyte", [problem(429, "/limits/over-user-limit", **{"Retry-After": 0})] * 6, "its own rate limit"),
        ("zyte", [lambda visit: visit.reply({}, headers={"Content-Type": "application/json"})], "not one of Zyte"),
        ("bright", [brd(402, "Balance is too low")], "Bright Data has no credit"),
        ("bright", [brd(502, "Could not unlock")] * 2, "Could not unlock"),
        ("bright", [lambda visit: visit.reply("zone not found", 400)], "unblocking.routes.bright.zone"),
    ],
)
def test_a_vendors_own_error_is_told_as_its_own(space, site, vendors, route, faults, words):
    vendors[route].faults += faults
    add(space, site.serve("/berths", listing(), HTML), route, politeness=UNPAID_ROBOTS)
    run = space.run("berths")
    assert (run["state"], run["paid_requests"], site.visits) == ("failed", len(faults), [])
    assert words in run["diagnosis"]


@pytest.mark.parametrize("route", ["zyte", "bright", "dataset"])
def test_a_bad_key_is_named_and_never_shown(space, site, vendors, route, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("VENDOR_KEY", wrong := KEY[::-1])
    add(space, site.url, route, **AS_JSON)
    run = space.run("berths")
    assert "refused the key" in run["diagnosis"] and "env:VENDOR_KEY" in run["diagnosis"]
    assert leaks(space, [wrong], caplog) == [] and wrong[:7] not in caplog.text


@pytest.mark.parametrize("route", ["zyte", "bright"])
def test_the_sites_own_status_comes_through_and_the_vendors_rate_limit_is_waited_out(space, site, vendors, route):
    vendors[route].faults.append(lambda visit: visit.reply({}, 429, {"Retry-After": 0}))
    add(space, site.url + "/gone", route, politeness=UNPAID_ROBOTS)
    run = space.run("berths")
    assert "/gone answered HTTP 404" in run["diagnosis"] and (run["paid_requests"], events(run)) == (2, [])


@pytest.mark.parametrize("route", ["zyte", "bright"])
def test_a_body_headers_cookies_and_a_large_answer_are_carried(space, site, vendors, route):
    cookies = {"Set-Cookie": "seen=1", "Location": "/rows"}
    site.serve("/rows", json.dumps(BERTHS * 12000), "application/json")
    transport = {"form": {"port": "Süd"}, "headers": {"X-Client": "ours"}}
    add(space, site.serve("/search", "", status=303, headers=cookies), route, transport=transport, **AS_JSON)
    assert space.run("berths")["records"] == 36000
    search, rows = site.pages_visited
    assert (search.command, search.body, search.headers["X-Client"]) == ("POST", b"port=S%C3%BCd", "ours")
    assert (rows.command, rows.headers["Cookie"]) == ("GET", "seen=1")


def test_a_vendors_fault_leads_to_the_next_route(space, site, vendors):
    vendors["zyte"].faults.append(problem(403, "/auth/account-suspended"))
    add(space, site.serve("/berths", listing(), HTML), "zyte", "bright", unblocking={"country": "pt"})
    run = space.run("berths")
    assert (run["records"], run["route"]) == (3, "bright") and "suspended" in run["drift_events"][0]["detail"]
    assert (vendors["zyte"].orders[0]["geolocation"], vendors["bright"].orders[0]["country"]) == ("PT", "pt")


def test_a_shell_goes_to_the_route_that_renders_whose_redirects_are_judged(space, site, zyte, bright):
    allow(space, bright=bright.route(), rendering=zyte.route(render=True))
    site.serve("/berths", SHELL, HTML)
    zyte.rendered["/berths"] = listing()
    add(
        space,
        url := site.serve("/old", "", status=302, headers={"Location": "/berths"}),
        "direct",
        "bright",
        "rendering",
    )
    assert (space.run("berths")["records"], bright.orders) == (3, [])
    add(space, url, "rendering", transport={"render": True}, politeness=UNPAID_ROBOTS)
    run = space.run("berths", "-s", "CATALOG_BROWSER=none")
    assert (run["records"], run["paid_requests"]) == (3, 1)
    site.serve("/robots.txt", "User-agent: *\nDisallow: /berths\n", "text/plain")
    add(space, url, "rendering")
    assert "forbids" in space.run("berths")["diagnosis"]


def test_each_run_of_a_dataset_triggers_one_job_and_checks_its_records(space, site, bright, vendors):
    bright.records = [*BERTHS * 2, {"berth": "East", "depth": "deep"}]
    fields = [field("berth"), field("depth", "float")]
    add(space, site.url + "/port", "dataset", container="json", fields=fields, unblocking={"inputs": {"days": 1}})
    run = space.run("berths")
    assert (run["records"], run["quarantined"], run["paid_requests"]) == (6, 1, 1)
    assert space.run("berths")["state"] == "unchanged"
    assert bright.triggers == [("gd_berths", [{"url": site.url + "/port", "days": 1}])] * 2


def test_a_job_is_not_triggered_again_by_a_retry_or_the_next_run(space, site, bright):
    allow(space, dataset=bright.dataset(wait="1s"))
    bright.records, bright.progress = BERTHS, [{"status": "running"}] * 1000
    bright.faults += [lambda visit: bright.trigger(visit, []), lambda visit: None, lambda visit: visit.reply("", 500)]
    add(space, site.url, "dataset", **AS_JSON)
    assert "The next run takes it up" in space.run("berths")["diagnosis"]
    bright.progress.clear()
    run = space.run("berths")
    assert (run["records"], run["paid_requests"], len(bright.triggers)) == (3, 0, 1)


def test_a_trigger_whose_answer_is_lost_is_not_repeated(space, site, bright, vendors):
    bright.faults.append(lambda visit: None)
    add(space, site.url, "dataset", **AS_JSON)
    assert all("pay twice" in space.run("berths")["diagnosis"] for _ in range(2))
    assert len(bright.orders) == 1


def test_a_job_that_lost_an_input_publishes_nothing(space, site, bright, vendors):
    bright.records = [*BERTHS, {"error": "Page not found", "error_code": "dead_page"}]
    add(space, site.url, "dataset", **AS_JSON)
    assert "dead_page" in space.run("berths")["diagnosis"]
    bright.progress = [{"status": "failed"}]
    assert "s_2 did not collect everything" in space.run("berths")["diagnosis"] and space.curated("berths") == []


def test_no_job_is_triggered_for_what_robots_txt_forbids(space, site, bright, vendors):
    site.serve("/robots.txt", "User-agent: *\nDisallow: /\n", "text/plain")
    add(space, site.url, "dataset", **AS_JSON)
    assert "forbids" in space.run("berths")["diagnosis"] and bright.orders == []

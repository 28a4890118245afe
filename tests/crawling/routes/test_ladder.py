from concurrent.futures import ThreadPoolExecutor

import pytest

from catalog_crawler.spec.routes import RouteBudget
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.routes import BudgetSpent
from tests.crawling.routes.walls import (
    BLOCK,
    CAPTCHA,
    HOME,
    Wall,
    add,
    address_of,
    allow,
    events,
    listing,
    pages,
    pool,
)
from tests.support import HTML, Site

LOGIN = {"mode": "api_key", "header": "X-Key", "secret": "env:SITE_KEY"}


def test_it_climbs_cheapest_first_remembers_and_returns(space, site, zyte, proxies):
    wall = Wall(site, BLOCK, 200, keeps_out=[HOME, "127.0.0.11"])
    routes = {"zyte": zyte.route(), "pool": pool(proxies["127.0.0.11"])}
    allow(space, **routes)
    add(space, wall.guard("/berths", listing()), "zyte", "pool", "browser", "direct")

    def run():
        site.visits.clear()
        done = space.run("berths")
        assert done["state"] in ("published", "unchanged"), done["diagnosis"]
        return done["route"], events(done), [address_of(visit) for visit in site.pages_visited]

    assert run() == ("zyte", ["route_escalated"] * 2, [HOME, "127.0.0.11", zyte.exit_address])
    wall.keeps_out.clear()
    assert run() == ("zyte", [], [zyte.exit_address])
    allow(space, retry_cheaper_after="0s", **routes)
    assert run() == ("direct", ["route_returned"], [HOME])
    allow(space, **routes)
    assert run() == ("direct", [], [HOME])


def test_pages_that_are_blocked_together_climb_one_rung(space, site, zyte, bright):
    allow(space, zyte=zyte.route(), dearer=bright.route(rank=99))
    politeness = {"max_rps": 5000, "max_concurrency": 6}
    url = Wall(site, "Forbidden").guard_pages(12)
    add(space, url, "direct", "zyte", "dearer", discovery=pages(12), politeness=politeness)
    run = space.run("berths")
    assert (run["records"], run["paid_requests"], events(run), bright.orders) == (36, 12, ["route_escalated"], [])
    assert [row["berth"] for row in space.export("berths")][::3] == [f"North 1/{n}" for n in range(1, 13)]


def test_a_block_on_every_route_is_told_route_by_route(space, site, zyte):
    allow(space, zyte=zyte.route())
    add(space, Wall(site, CAPTCHA, keeps_out=[HOME, zyte.exit_address]).guard("/berths", ""), "direct", "zyte")
    run = space.run("berths")
    assert (run["state"], run["paid_requests"], events(run)) == ("failed", 1, ["route_escalated"])
    assert run["diagnosis"].startswith("On the route zyte,") and "Route direct: " in run["diagnosis"]


def test_the_budget_stops_paid_calls_in_this_run_and_the_next(space, site, zyte, bright):
    allow(space, zyte=zyte.route(budget={"per_day": 3}), dearer=bright.route(rank=99))
    add(space, Wall(site).guard_pages(5), "direct", "zyte", "dearer", discovery=pages(5))
    runs = [space.run("berths"), space.run("berths")]
    assert [(run["state"], run["paid_requests"]) for run in runs] == [("failed", 3), ("failed", 0)]
    assert all("3 of 3 requests" in run["diagnosis"] and "zyte.budget.per_day" in run["diagnosis"] for run in runs)
    assert space.cli("preview", "berths").code == 1
    assert (len(zyte.orders), bright.orders, space.curated("berths")) == (3, [], [])


@pytest.mark.parametrize(("limit", "spent"), [("per_day", 9), ("per_month", 9), ("per_source_per_day", 18)])
def test_ledgers_opened_side_by_side_share_a_budget(tmp_path, limit, spent):
    budget, ledgers = RouteBudget(**{"per_day": 100, limit: 9}), [Ledger(tmp_path / "ledger") for _ in range(4)]

    def spend(number):
        try:
            return ledgers[number % 4].routes.spend("zyte", f"source-{number % 2}", budget) is None
        except BudgetSpent:
            return False

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(spend, range(40))) == spent


def test_a_grant_that_is_withdrawn_stops_paid_calls(space, site, zyte):
    allow(space, zyte=zyte.route(grant={"sources": ["berths"]}))
    add(space, Wall(site).guard("/berths", listing()), "direct", "zyte")
    assert space.run("berths")["route"] == "zyte"
    allow(space, zyte=zyte.route(grant={"owners": ["others"]}))
    run = space.run("berths")
    assert (run["state"], len(zyte.orders)) == ("failed", 1)
    assert "unblocking.routes.zyte.grant" in run["diagnosis"]
    assert "granted neither" in (checkup := space.cli("doctor")).out + checkup.err


def test_a_429_slows_the_route_that_got_it(space, site, zyte, bright):
    allow(space, zyte=zyte.route(), dearer=bright.route(rank=99))
    url = site.serve("/berths", CAPTCHA, HTML, 429)
    for name, cheapest in (("near", "direct"), ("far", "zyte")):
        add(space, url, cheapest, "dearer", name=name)
        run = space.run(name, "-s", "RETRY_TIMES=0")
        assert (run["route"], events(run), bright.orders) == (cheapest, [], [])
        assert "Lower politeness.max_rps" in run["diagnosis"]
    assert Ledger(space.home / "data/ledger.sqlite").budgets.read(HOME).slowed_to == 0.5


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_login_is_no_block(space, site, zyte, monkeypatch, status):
    monkeypatch.setenv("SITE_KEY", "site-key-0123456789")
    allow(space, zyte=zyte.route())
    url = site.serve("/berths", BLOCK, HTML, status)
    add(space, url, "direct", "zyte", auth=LOGIN, unblocking={"send_credentials": True})
    assert "refused the login" in space.run("berths")["diagnosis"] and zyte.orders == []


def test_credentials_pass_through_a_vendor_only_if_the_entry_says_so(space, site, zyte, monkeypatch):
    monkeypatch.setenv("SITE_KEY", "site-key-0123456789")
    allow(space, zyte=zyte.route())
    url = Wall(site, CAPTCHA).guard("/berths", listing())
    for own in (
        {"auth": LOGIN},
        {"transport": {"headers": {"X-Api-Key": "k"}}},
        {"transport": {"cookies": {"a": "b"}}},
    ):
        add(space, url, "direct", "zyte", approve=False, **own)
        assert "send_credentials" in space.cli("approve", "berths", "--by", "tests").err
    add(space, url, "direct", "zyte", auth=LOGIN, unblocking={"send_credentials": True})
    assert space.run("berths")["records"] == 3
    assert (address_of(last := site.visits[-1]), last.headers["X-Key"]) == (zyte.exit_address, "site-key-0123456789")


@pytest.mark.parametrize(("page", "status"), [(CAPTCHA, 403), (CAPTCHA, 200), ("Forbidden", 403)], ids=range(3))
def test_a_blocked_robots_txt_is_read_by_the_next_route_and_obeyed(space, site, zyte, page, status):
    allow(space, zyte=zyte.route())
    wall = Wall(site, page, status)
    wall.guard("/robots.txt", "User-agent: *\nDisallow: /berths\n", "text/plain")
    add(space, url := wall.guard("/berths", listing()), "direct", "zyte")
    add(space, url, name="a-neighbour")
    runs = {run["source"]: run for run in space.cli("run", "--all", "--json").json}
    assert "robots.txt forbids" in runs["berths"]["diagnosis"]
    assert [order["url"] for order in zyte.orders] == [f"{site.url}/robots.txt"]


def test_a_robots_txt_that_no_route_can_read_forbids_all(space, site, zyte):
    allow(space, zyte=zyte.route())
    site.serve("/robots.txt", CAPTCHA, HTML, 403)
    add(space, site.serve("/berths", listing(), HTML), "direct", "zyte")
    run = space.run("berths")
    assert run["state"] == "failed" and "counts as forbidden" in run["diagnosis"] and site.pages_visited == []


def test_a_robots_txt_that_is_forbidden_to_everyone_costs_nothing(space, site, zyte):
    allow(space, zyte=zyte.route())
    site.serve("/robots.txt", BLOCK, HTML, 403)
    add(space, site.serve("/berths", listing(), HTML), "direct", "zyte")
    assert (space.run("berths")["records"], zyte.orders) == (3, [])


@pytest.mark.parametrize("route", ["zyte", "bright", "pool"])
def test_a_redirect_is_held_to_the_address_rules_on_a_paid_route(space, site, zyte, bright, proxies, route):
    routes = {"zyte": zyte.route(), "bright": bright.route(), "pool": pool(proxies["127.0.0.11"])}
    with Site("127.0.0.2") as other:
        target = other.serve("/berths", listing(), HTML)
        allow(space, **routes)
        add(space, site.serve("/old", "", status=302, headers={"Location": target}), route)
        assert "private address" in space.run("berths")["diagnosis"]
        allow(space, {"allow_private_hosts": ["127.0.0.2"], "denied_domains": ["127.0.0.2"]}, **routes)
        assert "denied_domains" in space.run("berths")["diagnosis"] and other.visits == []
        allow(space, {"allow_private_hosts": ["127.0.0.2"]}, **routes)
        assert space.run("berths")["records"] == 3


def test_a_fixture_replays_with_no_route(space, site, zyte):
    allow(space, zyte=zyte.route())
    add(space, site.serve("/berths", listing(), HTML), "zyte")
    space.run("berths")
    assert space.cli("fixtures", "add", "berths").code == 0
    (space.home / "policy.yaml").unlink()
    zyte.orders.clear()
    assert (space.cli("fixtures", "test", "berths").code, zyte.orders) == (0, [])

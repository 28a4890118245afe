import json
import logging
from base64 import b64encode

from tests.crawling.routes.vendors import KEY, PASSWORD, free_port
from tests.crawling.routes.walls import (
    BERTHS,
    CAPTCHA,
    CHALLENGE,
    HOME,
    SHELL,
    Wall,
    add,
    address_of,
    allow,
    events,
    listing,
    pool,
    serve_shell,
)
from tests.leaks import leaks
from tests.support import HTML, field

REMOTE = "127.0.0.31"


def test_one_source_is_collected_over_every_route_and_no_credential_is_kept(
    space, site, zyte, bright, proxies, remote, chromium, caplog
):
    caplog.set_level(logging.DEBUG)
    url, bright.records = site.serve("/berths", listing(), HTML), BERTHS
    paid = {"pool": pool(proxies["127.0.0.11"]), "zyte": zyte.route(), "bright": bright.route(), "remote": remote}
    allow(space, **paid, dataset=bright.dataset())
    as_json = {"container": "json", "fields": {name: {"extract": {"strategy": "column"}} for name in BERTHS[0]}}
    exits = {"direct": HOME, "browser": HOME, "pool": "127.0.0.11", "zyte": zyte.exit_address}
    exits |= {"bright": bright.exit_address, "remote": REMOTE, "dataset": None}
    add(space, url)
    entry, said = space.home / "catalog/berths.yaml", []
    written = json.loads(entry.read_text())
    for route, exit_address in exits.items():
        site.visits.clear()
        space.write(entry, written | {"unblocking": {"routes": [route]}} | (as_json if route == "dataset" else {}))
        assert space.cli("approve", "berths", "--by", "tests").code == 0
        run = space.run("berths")
        assert (run["state"], run["route"]) == ("published", route), run["diagnosis"]
        assert [{name: row[name] for name in BERTHS[0]} for row in space.export("berths")] == BERTHS
        assert [address_of(visit) for visit in site.pages_visited] == [exit_address] * (route != "dataset")
        assert run["paid_requests"] == (2 if route in paid else route == "dataset")
        said += [space.cli("fixtures", "add", "berths"), space.cli("show", run["run_id"])]
        assert route in said[-1].out
    logins = [b64encode(login.encode()).decode() for login in (f"{KEY}:", f"crawler:{PASSWORD}")]
    assert leaks(space, [KEY, KEY[:7] + "'", PASSWORD, *logins], caplog, *said) == []


def test_a_shell_is_rendered_once_the_browser_is_listed(space, site, chromium, zyte):
    allow(space, zyte=zyte.route())
    add(space, serve_shell(site), "zyte", "browser", "direct")
    run = space.run("berths")
    assert (run["records"], run["route"], events(run)) == (3, "browser", ["route_escalated"]), run["diagnosis"]
    assert [visit.path for visit in site.pages_visited] == ["/berths", "/api"]
    assert zyte.orders == []


def test_a_shell_behind_a_block_is_rendered_through_the_proxy(space, site, chromium, proxies):
    url, wall = serve_shell(site), Wall(site)
    wall.guard("/berths", SHELL)
    allow(space, pool=pool(proxies["127.0.0.11"]))
    add(space, url, "direct", "browser", "pool")
    run = space.run("berths")
    assert (run["records"], run["route"]) == (3, "pool"), run["diagnosis"]
    assert [address_of(visit) for visit in site.pages_visited] == [HOME, "127.0.0.11", "127.0.0.11"]


def test_the_browser_runs_a_challenge_before_robots_txt_and_a_file(space, site, chromium):
    wall = Wall(site, CHALLENGE)
    wall.guard("/robots.txt", "User-agent: *\nDisallow: /private\n", "text/plain")
    add(space, wall.guard("/d.csv", "n\n1\n", "text/csv"), "direct", "browser", fields=[field("n")], container="csv")
    run = space.run("berths")
    assert (run["records"], run["route"], run["paid_requests"]) == (1, "browser", 0), run["diagnosis"]


def test_a_challenge_that_the_browser_does_not_pass_leads_to_the_next_route(space, site, chromium, zyte):
    allow(space, zyte=zyte.route())
    url = Wall(site, CAPTCHA, 200).guard("/berths", listing())
    add(space, url, "direct", "browser", "zyte", transport={"timeout": 1})
    run = space.run("berths")
    assert (run["records"], run["route"], events(run)) == (3, "zyte", ["route_escalated"] * 2), run["diagnosis"]


def test_a_page_runs_in_the_remote_browser_under_robots_txt(space, site, remote, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", "no-local-browser")
    allow(space, remote=remote)
    serve_shell(site)
    add(space, site.serve("/old", "", status=302, headers={"Location": "/berths"}), "direct", "remote")
    run = space.run("berths")
    assert (run["records"], run["route"], run["paid_requests"]) == (3, "remote", 2), run["diagnosis"]
    from_there = [visit for visit in site.visits if address_of(visit) == REMOTE]
    assert [(visit.path, visit.headers["Sec-Fetch-Mode"]) for visit in from_there] == [
        ("/berths", "navigate"),
        ("/api", "cors"),
    ]
    site.serve("/robots.txt", "User-agent: *\nDisallow: /api\n", "text/plain")
    site.visits.clear()
    assert "forbids" in space.run("berths")["diagnosis"]
    assert "/api" not in [visit.path for visit in site.visits]


def test_two_flows_take_turns_in_the_remote_browser_and_pass_a_challenge_there(space, site, remote, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", "no-local-browser")
    allow(space, remote=remote)
    serve_shell(site)
    url = Wall(site, CHALLENGE, keeps_out=[REMOTE]).guard("/berths", SHELL)
    for name in ("one", "two"):
        add(space, url, "remote", name=name, flow={"nodes": {"list": {}}}, transport={"render": True})
    runs = space.cli("run", "--all", "--json").json
    assert [(run["records"], run["diagnosis"]) for run in runs] == [(3, None)] * 2
    assert set(map(address_of, site.visits)) == {REMOTE}
    paths = [visit.path for visit in site.pages_visited]
    assert paths.index("/api") < len(paths) / 2


def test_a_remote_browser_that_is_not_there_is_told_from_the_site(space, site, caplog):
    caplog.set_level(logging.DEBUG)
    allow(space, remote={"kind": "cdp", "url": f"ws://127.0.0.1:{free_port()}", "token": "env:VENDOR_KEY"})
    add(space, site.serve("/berths", listing(), HTML), "remote")
    run = space.run("berths")
    assert run["state"] == "failed" and "The remote browser ws://" in run["diagnosis"]
    assert site.visits == [] and leaks(space, [KEY], caplog) == []
    allow(space, remote={"kind": "cdp", "url": f"ws://127.0.0.1:{free_port()}", "budget": {"per_day": 0}})
    assert "is spent" in space.run("berths")["diagnosis"]

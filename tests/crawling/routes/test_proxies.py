import ssl

import trustme

from tests.crawling.routes.vendors import PASSWORD, Gateway, free_port
from tests.crawling.routes.walls import Wall, add, address_of, allow, events, listing, pages, pool
from tests.leaks import leaks
from tests.support import HTML, Site

# Of a pool of two, the source "berths" starts on the one that is listed last.
FIRST, SECOND = "127.0.0.11", "127.0.0.12"
FLOW = {"nodes": {"list": {"expand": {"over": "pages", "target": {"css": "a.next"}}}}}


def addresses(site):
    seen = [address_of(visit) for visit in site.pages_visited]
    site.visits.clear()
    return seen


def test_a_run_keeps_one_exit_address_in_its_country(space, site, proxies):
    allow(space, pool=pool({"url": proxies[SECOND], "country": "PT"}, {"url": proxies[FIRST], "country": "de"}))
    url = Wall(site).guard_pages(8)
    add(space, url, "pool", discovery=pages(8))
    assert space.run("berths")["records"] == 24 and addresses(site) == [FIRST] * 8
    add(space, url, "pool", discovery=pages(8), unblocking={"country": "pt"})
    assert space.run("berths")["records"] == 24 and addresses(site) == [SECOND] * 8


def test_a_blocked_proxy_rests_for_that_site(space, site, proxies):
    allow(space, pool=pool(proxies[SECOND], proxies[FIRST]))
    wall = Wall(site, keeps_out=[FIRST])
    add(space, wall.guard("/berths", listing()), "pool")
    assert events(space.run("berths")) == ["exit_changed"] and addresses(site) == [FIRST, SECOND]
    assert events(space.run("berths")) == [] and addresses(site) == [SECOND]
    wall.keeps_out.add(SECOND)
    space.run("berths")
    assert "Every proxy of the pool is resting" in space.run("berths")["diagnosis"] and addresses(site) == [SECOND]
    with Site("127.0.0.2") as other:
        add(space, other.serve("/berths", listing(), HTML), "pool")
        assert space.run("berths")["records"] == 3 and addresses(other) == [FIRST]


def test_a_dead_proxy_rests_until_its_time_is_up(space, site, proxies, monkeypatch):
    allow(space, pool=pool(proxies[SECOND], f"http://127.0.0.1:{free_port()}"))
    add(space, site.serve("/berths", listing(), HTML), "pool")
    assert [events(space.run("berths")) for _ in range(2)] == [["exit_changed"], []]
    monkeypatch.setattr("catalog_crawler.storage.routes.time", type("Later", (), {"time": lambda: 1e10}))
    assert events(space.run("berths")) == ["exit_changed"]


def test_a_gateway_is_asked_for_the_country_and_one_session(space, site):
    with Gateway(41) as gateway:
        allow(space, pool=pool(gateway.url, tier="residential", username="zone-country-{country}-session-{session}"))
        url = Wall(site, keeps_out=["127.0.0.41"]).guard_pages(4)
        add(space, url, "pool", discovery=pages(4), unblocking={"country": "PT"})
        assert space.run("berths")["records"] == 12
    assert [address for address in addresses(site) if address != "127.0.0.41"] == ["127.0.0.42"] * 4
    assert [login.startswith("zone-country-pt-session-") for login in gateway.logins] == [True, True]


def test_a_wrong_password_is_the_proxys_refusal_and_not_the_sites(space, site, proxies, monkeypatch, caplog):
    monkeypatch.setenv("PROXY_PASSWORD", wrong := PASSWORD[::-1])
    allow(space, pool=pool(proxies[FIRST]))
    add(space, site.serve("/berths", listing(), HTML), "pool")
    assert f"The proxy {proxies[FIRST]} refused the login" in space.run("berths")["diagnosis"]
    assert site.visits == [] and leaks(space, [wrong], caplog) == []


def test_https_is_tunnelled_and_verified(space, proxies):
    authority, context, site = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), Site()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    site.socket = context.wrap_socket(site.socket, server_side=True)
    space.write("ca.pem", authority.cert_pem.bytes())
    allow(space, pool=pool(proxies[FIRST]))
    with site:
        add(space, url := site.serve("/berths", listing(), HTML).replace("http:", "https:"), "pool")
        assert "certificate is not trusted" in space.run("berths")["diagnosis"]
        add(space, url, "pool", transport={"ca": "file:ca.pem"})
        assert space.run("berths")["records"] == 3
    assert "Proxy-Authorization" not in site.visits[-1].headers and addresses(site) == [FIRST]


def linked_pages(wall):
    for number in (1, 2, 3):
        link = f'<a class="next" href="/{number + 1}">Next</a>' * (number < 3)
        wall.guard(f"/{number}", listing(f"/{number}").replace("</body>", f'{link}<script src="/app.js"></script>'))
    wall.guard("/app.js", "", "text/javascript")
    return wall.site.url + "/1"


def test_a_flow_in_the_browser_climbs_at_its_start_and_keeps_one_exit_address(space, site, proxies, chromium):
    allow(space, pool=pool(proxies[SECOND], proxies[FIRST]))
    add(space, linked_pages(Wall(site)), "direct", "pool", flow=FLOW, transport={"render": True})
    run = space.run("berths")
    assert (run["records"], run["route"]) == (9, "pool"), run["diagnosis"]
    assert addresses(site) == ["127.0.0.1", *[FIRST] * 4]


def test_a_flow_stops_rather_than_change_its_address_half_way(space, site, proxies):
    allow(space, pool=pool(proxies[SECOND], proxies[FIRST]))
    add(space, linked_pages(Wall(site)), "pool", flow=FLOW)
    Wall(site, keeps_out=[FIRST]).guard("/3", listing("/3"))
    assert "keeps one exit address" in space.run("berths")["diagnosis"] and addresses(site) == [FIRST] * 3
    assert space.run("berths")["records"] == 9 and addresses(site) == [SECOND] * 3

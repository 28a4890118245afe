import json

import pytest

from catalog_crawler.crawling.routes.blocks import Kind, recognise
from tests.crawling.routes.walls import BERTHS, BLOCK, CAPTCHA, CHALLENGE, SHELL, add, document, listing, pages
from tests.support import HTML, css, field

BUNDLE = '<script src="/static/main.js"></script>'
ROOT = '<div id="root"></div>'
NEXT = '<div id="__next"></div>' + BUNDLE + '<script id="__NEXT_DATA__" type="application/json">{}</script>'


def next_page(props):
    return document("Port", NEXT.format(json.dumps({"props": {"pageProps": props}, "page": "/", "buildId": "a1"})))


WALLS = {
    Kind.BLOCK: [
        BLOCK,
        "<html><head><title>403 Forbidden</title></head><body><center><h1>403 Forbidden</h1></center></body></html>",
        document("Attention Required! | Cloudflare", '<div id="cf-error-details"><h1>Sorry, you have been blocked'),
        document("", '<iframe src="/_Incapsula_Resource?CWUDNSAI=24">Request unsuccessful.</iframe>'),
        document("Port", "The requested URL was rejected. Please consult with your administrator."),
        document("Port", "<nav><ul><li>Home</li></ul></nav><p>Your IP address 192.0.2.4 has been blocked.</p>"),
        document("Hafen", "<h1>Zugriff verweigert</h1>"),
        "<h1>Access denied</h1>",
    ],
    Kind.CHALLENGE: [
        CAPTCHA,
        CHALLENGE,
        document("port.example", '<p>Please enable JS</p><script src="https://ct.captcha-delivery.com/c.js"></script>'),
        document("Port", '<div id="px-captcha"></div>'),
        document("Port", '<form><div class="g-recaptcha"></div><input type="submit"></form>'),
        document("Port", "<p>Please verify that you’re not a robot.</p>"),
        "<script>document.cookie='k='+7;location.reload()</script>",
    ],
    Kind.SHELL: [
        SHELL,
        document("Port", ROOT, BUNDLE),
        document("Port", "<noscript>You need to enable JavaScript to run this app.</noscript><main></main>" + BUNDLE),
        document("Port", "<nav><a>Home</a></nav><h1>Berths</h1><app-root>Loading…</app-root>" + BUNDLE),
        document("Port", ROOT + '<script>window.CONFIG = {api: "/v2", region: "eu", retries: 3}</script>' + BUNDLE),
        document("Port", '<table><tr><th>Berth</th></tr></table><script>fetch("/api").then(fill)</script>'),
        next_page({}),
    ],
    Kind.RATE_LIMIT: [document("Too Many Requests", "<h1>Slow down</h1>")],
}
ORDINARY = {
    "a list": listing(),
    "a shell with a list": document("Port", f"{ROOT}<script>window.STATE = {json.dumps(BERTHS)}</script>{BUNDLE}"),
    "a shell with one record": next_page(BERTHS[0]),
    "a shell with a record in an attribute": document("P", f"<div id=app data-p='{json.dumps(BERTHS[0])}'>{BUNDLE}"),
    "a shell with JSON-LD": document("P", ROOT + BUNDLE, '<script type="application/ld+json">{"@type":"Car"}</script>'),
    "the end of a list": document("Port", f"<h1>Berths</h1><p>No results</p>{ROOT}{BUNDLE}"),
    "an empty list": document("Port", f"<h1>Berths</h1><table></table>{BUNDLE}"),
    "a notice": document("Port", f"<p>Come back later</p>{BUNDLE}"),
    "a form with a CAPTCHA": document(
        "Contact", '<input name=mail><div class="g-recaptcha">Verify you are human</div>'
    ),
    "a value beside a CAPTCHA": document("North 1", '<dl><dd>12.4</dd></dl><div class="h-captcha"></div>'),
    "a vendor's scripts": document(
        "North 1",
        '<p>12.4</p><script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'
        '<script src="https://js.datadome.co/tags.js"></script><script src="/_Incapsula_Resource?SWJIYLWA=7"></script>',
    ),
    "the words in a cell": document(
        "Log", "<table><tr><td>Access denied</td><td>Your IP has been blocked</td></table>"
    ),
    "the words in a longer title": document("Access denied to ships over 300 m", "<h1>Access denied to ships</h1>"),
    "the words as a card's heading": document("Films", "<article><h2>Access Denied</h2></article>"),
    "a mark in a quotation": document("Notes", "<p>Look for <code>window._cf_chl_opt</code></p>"),
    "a login page": document("Access denied", '<form><input type="password"></form>'),
    "a feed": "<?xml version='1.0'?><rss><channel><title>Access denied</title></channel></rss>",
    "a CSV file": "Access denied\n1\n",
    "nothing": "",
}


@pytest.mark.parametrize(("kind", "page"), [(k, page) for k, all in WALLS.items() for page in all], ids=range(23))
def test_a_wall_is_recognised_under_status_200(kind, page):
    assert recognise(200, {}, page.encode()).kind == kind


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_page_is_no_block(name):
    assert recognise(200, {}, ORDINARY[name].encode()) is None


def test_a_header_is_enough_but_not_on_a_rate_limit_or_a_missing_page():
    assert recognise(202, {"x-amzn-waf-action": "challenge"}, b"").kind == Kind.CHALLENGE
    assert [recognise(status, {}, CAPTCHA.encode()) for status in (401, 404, 429)] == [None] * 3


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (BLOCK, 'a block page ("Access Denied")'),
        (CAPTCHA, "a challenge (from Cloudflare)"),
        (SHELL, "transport.render"),
    ],
    ids=["block", "challenge", "shell"],
)
def test_with_no_routes_the_run_is_held_and_nothing_is_repaired(space, site, page, words):
    add(space, site.serve("/berths", listing(), HTML))
    space.run("berths")
    site.serve("/berths", page, HTML)
    run = space.run("berths")
    assert (run["state"], run["drift_events"], run["route"]) == ("quarantined", [], "direct")
    assert words in run["diagnosis"] and "preview" not in run["diagnosis"] and len(space.curated("berths")) == 3
    (kept,) = space.home.glob(f"data/raw/berths/*/run_id={run['run_id']}/000001")
    assert kept.read_text() == page
    assert space.cli("release", run["run_id"], "--by", "tests").code != 0


def test_a_block_page_is_not_read_by_loose_selectors_unless_the_entry_insists(space, site):
    loose = {"fields": [css("name", "h1"), css("note", "p")], "container": "html"}
    add(space, url := site.serve("/berth", BLOCK, HTML), **loose)
    assert "unblocking.recognise: false" in space.run("berths")["diagnosis"]
    add(space, url, "direct", unblocking={"recognise": False}, **loose)
    assert space.run("berths")["records"] == 1


def test_a_page_that_has_the_entrys_own_fields_is_no_block_whatever_its_title(space, site):
    film = document("Access Denied", '<h1>Access Denied</h1><span class="year">1996</span>')
    add(space, site.serve("/film", film, HTML), fields=[css("name", "h1"), css("year", ".year")], container="html")
    assert space.run("berths")["records"] == 1


def test_a_block_does_not_pass_for_a_missing_page_or_the_end_of_a_list(space, site):
    site.serve("/1", listing(), HTML)
    site.serve("/2", BLOCK, HTML)
    add(space, site.url + "/{n}", discovery=pages(2) | {"may_be_missing": True})
    assert space.run("berths")["state"] == "quarantined"


@pytest.mark.parametrize("status", [403, 503])
def test_a_challenge_with_an_error_status_fails_the_run(space, site, status):
    add(space, site.serve("/d.csv", CAPTCHA, HTML, status), fields=[field("n")], container="csv")
    run = space.run("berths", "-s", "RETRY_TIMES=0")
    assert run["state"] == "failed" and f"HTTP {status} with a challenge" in run["diagnosis"]

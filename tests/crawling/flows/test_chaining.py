"""Flows with no browser."""

import json

import pytest

from catalog_crawler.engine import hooks
from tests.crawling.flows.entries import NAME, SHIP, add, failure, listing, param, published, rows
from tests.portal import SHIPS, Portal, page
from tests.support import HTML, css, field

NAMES = [ship["name"] for ship in SHIPS]
LISTED = {"ships": listing("li.ship", id=":scope @data-id", link="a @href", flag=".flag")}
LIST_TO_DETAIL = """
nodes:
  list: {expand: {over: pages, target: {css: a.next}}, emit: [ships]}
  ship: {parents: [list], expand: {over: elements, target: {css: li.ship a}}}
"""


@pytest.fixture(autouse=True)
def no_browser(monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", "/no/browser")


def fetched(space, url, flow, fields, container="html", **entry):
    add(space, url, flow, fields, container, render=False, **entry)


def paths(portal):
    return [visit.path for visit in portal.pages_visited]


def paged(space, portal, expansion):
    flow = f"nodes: {{list: {{expand: {{over: pages, {expansion}}}}}}}"
    fetched(space, f"{portal.url}/ships", flow, [css("name", "a")], rows("li.ship"))


@pytest.mark.parametrize(("order", "second"), [("depth_first", "/ship?id=1"), ("breadth_first", "/ships?page=2")])
def test_flat_records_take_values_from_their_rows(space, portal, order, second):
    fetched(space, f"{portal.url}/ships", f"order: {order}{LIST_TO_DETAIL}", [*SHIP, param("flag")], artifacts=LISTED)
    expected = [(ship["name"], ship["flag"], ship["tonnage"]) for ship in SHIPS]
    assert published(space, "name", "flag", "tonnage") == expected
    assert (paths(portal)[1], len(paths(portal))) == (second, 10)
    assert space.run(NAME)["state"] == "unchanged"
    assert space.cli("fixtures", "add", NAME).code == 0
    assert "passed, 7 rows" in space.cli("fixtures", "test", NAME).out
    assert space.cli("reprocess", NAME).code == 0
    assert [row["flag"] for row in space.export(NAME)] == [flag for _, flag, _ in expected]
    assert len(paths(portal)) == 20


def test_the_rows_of_a_table_by_header_are_told_by_their_values(space, portal):
    cells = '<tr><td>{flag}</td><td><a href="/ship?id={id}">{name}</a></td></tr>'
    table = "<table><tr><th>Flag</th><th>Ship</th></tr>" + "".join(cells.format(**ship) for ship in SHIPS) + "</table>"
    flow = "nodes: {list: {emit: [ships]}, one: {parents: [list], expand: {over: elements, target: {css: td a}}}}"
    ships = {"container": "html", "fields": {"flag": {}, "ship": {}}}
    fetched(space, portal.serve("/table", page(table), HTML), flow, [*SHIP, param("ship")], artifacts={"ships": ships})
    assert published(space, "ship", "name") == [(name, name) for name in NAMES]


def test_stages_run_in_the_order_that_their_artifacts_need(space, portal):
    portal.serve("/edition", {"edition": "2026/b&c"}, "application/json")
    flow = """
resources: {api: {url: "URL/api/ship?id={record.id}&edition={about.edition}&unit={unit}"}}
nodes:
  ship: {consumes: ships, resource: api}
  list: {expand: {over: pages, style: numbered, target: {css: nav a}}, emit: [ships]}
  about: {actions: [{do: navigate, url: /edition}], emit: [about]}
""".replace("URL", portal.url)
    artifacts = LISTED | {"about": {"container": "json", "fields": {"edition": {}}}}
    discovery = {"params": {"unit": {"default": "gt"}}}
    fields = [field("name"), param("listed_flag", "ships.flag")]
    fetched(space, f"{portal.url}/ships", flow, fields, "json", artifacts=artifacts, discovery=discovery)
    found = published(space, "name", "listed_flag", arguments=("-a", "unit=nt"))
    assert found == [(ship["name"], ship["flag"]) for ship in SHIPS]
    assert portal.asked("/api/ship")[0] == {"id": "1", "edition": "2026/b&c", "unit": "nt"}


def test_an_address_is_visited_once_and_serves_each_row(space, portal):
    row = '<li><b>{}</b> <a href="/ship?id={}#top">see</a> <a href="/ship?id={}">more</a></li>'
    url = portal.serve("/calls", page("".join(row.format(*call) for call in ("a11", "b22", "c11"))), HTML)
    flow = "nodes: {list: {emit: [calls]}, ship: {parents: [list], expand: {over: elements, target: {css: a}}}}"
    fetched(space, url, flow, [*SHIP, param("call")], artifacts={"calls": listing("li", call="b")})
    assert published(space, "call", "name") == [("a", "Aurora"), ("b", "Boreas"), ("c", "Aurora")]
    assert len(portal.asked("/ship")) == 2


def test_rows_that_are_alike_each_nest_the_page_that_they_link_to(space, portal):
    row = '<li><b>{0}</b> <a href="/ship?id={0}">see</a> <a href="/ship?id={0}#top">more</a></li>'
    url = portal.serve("/calls", page("".join(map(row.format, "121"))), HTML)
    flow = "nodes: {a: {emit: [main]}, b: {parents: [a], expand: {over: elements, target: {css: a}}, emit: [s]}}"
    nested = field("ships", "list<struct>", fields=[field("name")], extract={"strategy": "artifact", "name": "s"})
    ship = {"container": "html", "fields": {"name": {"extract": css("name", "h2")["extract"]}}}
    fetched(space, url, flow, [css("id", "b"), nested], rows("li"), artifacts={"s": ship})
    assert published(space, "ships") == [[{"name": name}] for name in ("Aurora", "Boreas", "Aurora")]
    assert len(portal.asked("/ship")) == 2


def test_a_resources_user_agent_comes_before_the_entrys(space, portal):
    resource = f"{{url: '{portal.url}/ship?id=1', user_agent: own}}"
    flow = f"resources: {{there: {resource}}}\nnodes: {{a: {{resource: there}}, b: {{}}}}"
    fetched(space, f"{portal.url}/ship?id=2", flow, SHIP, transport={"headers": {"user-agent": "entry"}})
    published(space)
    assert [visit.headers["User-Agent"] for visit in portal.pages_visited] == ["own", "entry"]


def test_a_node_with_several_parents_runs_after_each(space, portal):
    flow = """
nodes:
  first: {}
  last: {actions: [{do: navigate, url: "?page=3"}]}
  ship: {parents: [first, last], expand: {over: elements, target: {css: li a}, stop: {element: {text: Boreas}}}}
"""
    fetched(space, f"{portal.url}/ships", flow, SHIP)
    assert published(space, "name") == ["Aurora", "Boreas", "Gannet"]


def test_filters_that_only_fill_an_address(space, portal):
    flow = """
nodes:
  found:
    expand:
      over: filters
      filters: {country: {options: [Norway, Malta]}, least: {options: [12000, 15000]}}
      stop: {limit: 3}
    actions: [{do: navigate, url: "/api/search?flag={country}&least={least}"}]
"""
    fetched(space, portal.url, flow, [field("name"), param("least")], {"kind": "json", "rows": "ships"})
    assert published(space, "name", "least") == [("Boreas", "12000"), ("Boreas", "15000"), ("Electra", "12000")]


@pytest.mark.parametrize(
    ("stop", "count"), [("{limit: 2}", 6), ("{element: {text: Dorado}}", 6), ("{gone: {text: Aurora}}", 6), ("{}", 7)]
)
def test_a_stop_is_an_end(space, portal, stop, count):
    paged(space, portal, f"target: {{text: Next}}, stop: {stop}")
    assert published(space, "name") == NAMES[:count]


@pytest.mark.parametrize(
    ("expansion", "cause"),
    [
        ("target: {css: a.next}, max_pages: 2", "There are more than 2 pages"),
        ("target: {css: a.onward}", 'Page 1 offers "Next", but `a.onward` does not lead on'),
        ("target: {css: a.next}, stop: {element: {text: The end}}", "Page 3 has no way on, but the stop does not hold"),
        ("target: {css: nav a}", '3 elements fit `nav a`: "2", "3", "Next"'),
        ("style: numbered, target: {css: 'nav a[href$=\"3\"]'}", "Page 1 offers page 3, but not page 2"),
    ],
)
def test_a_list_is_never_silently_short(space, portal, expansion, cause):
    paged(space, portal, expansion)
    assert cause in failure(space)


def test_a_page_that_comes_again_is_an_end_only_with_a_stop(space, portal):
    portal.routes["/ships"] = lambda visit: visit.reply(
        page(f'<li class="ship"><a>Aurora</a></li><a class="next" href="?at={len(portal.visits)}">Next</a>')
    )
    paged(space, portal, "target: {css: a.next}")
    assert "Page 2 has the same rows as page 1" in failure(space)
    paged(space, portal, "target: {css: a.next}, stop: {stable: 2}")
    assert published(space, "name") == ["Aurora"]


def test_a_missing_page_fails_unless_the_entry_allows_it(space, portal):
    ship = portal.routes["/ship"]
    portal.routes["/ship"] = lambda visit: visit.reply("gone", 404) if visit.query["id"] == "2" else ship(visit)
    fetched(space, f"{portal.url}/ships", LIST_TO_DETAIL, SHIP, artifacts=LISTED)
    assert "/ship?id=2 answered HTTP 404" in failure(space)
    fetched(space, f"{portal.url}/ships", LIST_TO_DETAIL, SHIP, artifacts=LISTED, discovery={"may_be_missing": True})
    assert published(space, "name") == [name for name in NAMES if name != "Boreas"]


@pytest.mark.parametrize(
    ("value", "url", "cause"),
    [
        ("ftp://127.0.0.1/x", "{record.to}", "is not an HTTP or HTTPS address"),
        ("..", "/ship/{record.to}/", "would lead to another address"),
        (None, "/ship/{record.to}", "has no value for {record.to}"),
    ],
)
def test_collected_text_that_is_no_address(space, portal, value, url, cause):
    flow = {
        "nodes": {"a": {"emit": ["links"]}, "b": {"consumes": "links", "actions": [{"do": "navigate", "url": url}]}}
    }
    links = {"container": "json", "fields": {"to": {}, "n": {}}}
    address = portal.serve("/links", {"to": value, "n": 1}, "application/json")
    fetched(space, address, json.dumps(flow), SHIP, artifacts={"links": links})
    assert cause in failure(space)
    assert paths(portal) == ["/links"]


def test_another_origin_gets_none_of_the_entrys_credentials(space, portal):
    with Portal() as other:
        flow = f"resources: {{there: {{url: '{other.url}/ship?id=1'}}}}\nnodes: {{a: {{resource: there}}, b: {{}}}}"
        auth = {"mode": "api_key", "header": "X-Key", "secret": "env:PORTAL_PASSWORD"}
        fetched(space, f"{portal.url}/ship?id=2", flow, SHIP, auth=auth, transport={"headers": {"X-Team": "ours"}})
        assert published(space, "name") == ["Aurora", "Boreas"]
        sent = [
            (site.pages_visited[0].headers["X-Key"], site.pages_visited[0].headers["X-Team"])
            for site in (other, portal)
        ]
    assert sent[0] == (None, None)
    assert all(sent[1])


def test_a_hook_sees_what_an_expansion_found(space, portal, monkeypatch):
    def two_from_the_end(found, context):
        return [record | {"url": record["url"] + "&via=hook"} for record in found[:-3:-1]]

    monkeypatch.setattr(hooks, "load", lambda name: hooks.Installed(two_from_the_end, "tests 1"))
    flow = "nodes: {ship: {expand: {over: elements, target: {css: li a}}}}"
    fetched(space, f"{portal.url}/ships", flow, SHIP, hooks={"post_discover": "pick"})
    assert published(space, "name") == ["Calypso", "Boreas"]
    assert portal.asked("/ship")[0] == {"id": "3", "via": "hook"}

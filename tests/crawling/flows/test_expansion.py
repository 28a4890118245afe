import pytest

from tests.crawling.flows.entries import NAME, SHIP, SHORT, add, failure, listing, param, published, rows
from tests.portal import CALLS, SHIPS
from tests.support import css, field

pytestmark = pytest.mark.usefixtures("chromium")

ALL_CALLS = [f"Call {n}" for n in range(1, CALLS + 1)]
CALL = [css("call", "a")]
SEARCH = """
selectors: {weights: {css: td.tonnage}}
nodes:
  found:
    expand:
      over: filters
      filters:
        flag: {target: {label: Flag}}
        sort:
          target: {label: Sort}
          checks:
            Lightest: {sorted: {target: {$ref: weights}}}
            Heaviest: {sorted: {target: {$ref: weights}, order: descending}}
    actions: [{do: click, target: {role: button, name: Apply}}]
"""
FOUND = [css("name", ".name"), param("flag"), param("sort")]


def scrolling(options=""):
    return f"nodes: {{feed: {{expand: {{over: pages, style: scroll, {options}}}}}}}"


@pytest.mark.parametrize(
    ("query", "options", "count"),
    [
        ("", "stop: {stable: 1}", CALLS),
        ("?window", "stop: {element: {text: No more calls}}", CALLS),
        ("?button", "target: {text: Load more}, stop: {limit: 20}", 20),
    ],
)
def test_infinite_scroll(space, portal, query, options, count):
    add(space, f"{portal.url}/feed{query}", scrolling(options), CALL, rows("li.call"))
    assert published(space, "call") == ALL_CALLS[:count]


def test_a_scroll_that_ends_in_an_error_is_no_short_list(space, portal):
    calls = portal.routes["/api/calls"]
    portal.routes["/api/calls"] = lambda visit: visit.reply("", 403) if visit.query["from"] == "30" else calls(visit)
    add(space, f"{portal.url}/feed", scrolling(), CALL, rows("li.call"))
    assert "/api/calls?from=30 answered HTTP 403" in failure(space)


def test_the_responses_of_a_scroll(space, portal):
    flow = scrolling("rows: li.call, stop: {element: {css: '#end'}}").replace(
        "{feed: {", "{feed: {response: /api/calls, "
    )
    add(space, f"{portal.url}/feed", flow, [field("name")], {"kind": "json", "rows": "calls"})
    assert published(space, "name") == ALL_CALLS


def test_filter_combinations_with_a_verified_sort(space, portal):
    add(space, f"{portal.url}/search", SEARCH, FOUND, rows("tr.ship"))
    malta, norway = ["Calypso", "Gannet", "Aurora", "Electra"], ["Fulmar", "Dorado", "Boreas"]
    assert published(space, "flag", "sort", "name") == [
        (flag, sort, name)
        for flag, names in (("Malta", malta), ("Norway", norway))
        for sort, step in (("Lightest", 1), ("Heaviest", -1))
        for name in names[::step]
    ]


def test_a_sort_that_the_site_ignores(space, portal):
    portal.sorts = False
    flow = SEARCH.replace("{label: Flag}", "{label: Flag}, options: [Malta]").replace(
        "Sort}", "Sort}\n          options: [Lightest, Heaviest]"
    )
    add(space, f"{portal.url}/search", flow, FOUND, rows("tr.ship"), timeout=SHORT)
    assert '"9,200 t" stands before "870 t", which is not ascending' in failure(space)


def test_list_to_detail_with_nested_output(space, portal):
    flow = """
nodes:
  list:
    expand: {over: pages, target: {role: link, name: Next}}
    emit: [main]
  ship:
    parents: [list]
    expand: {over: elements, target: {css: li.ship a}}
    check: {text: "{record.name}"}
    emit: [berths]
"""
    nested = field("berths", "list<struct>", fields=[field("berth")], extract={"strategy": "artifact"})
    artifacts = {"berths": listing("li.berth", berth=":scope")}
    add(space, f"{portal.url}/ships", flow, [css("name", "a"), nested], rows("li.ship"), artifacts=artifacts)
    assert published(space, "name", "berths") == [
        (ship["name"], [{"berth": f"North {ship['id']}"}, {"berth": f"South {ship['id']}"}]) for ship in SHIPS
    ]
    assert (len(portal.asked("/ships")), len(portal.asked("/ship"))) == (3, 7)
    assert space.cli("fixtures", "add", NAME).code == 0
    assert "passed, 7 rows" in space.cli("fixtures", "test", NAME).out


def test_details_behind_buttons_find_their_way_back_to_the_page(space, portal):
    flow = """
nodes:
  list:
    expand: {over: pages, target: {role: button, name: Next}, stop: {limit: 2}}
    emit: [ships]
  ship:
    parents: [list]
    expand: {over: elements, target: {role: button, name: Details}, stop: {limit: 2}}
"""
    artifacts = {"ships": listing("li.ship", listed="b")}
    add(space, f"{portal.url}/app", flow, [*SHIP, param("listed")], artifacts=artifacts)
    assert published(space, "listed", "name") == [(name, name) for name in ("Aurora", "Boreas", "Dorado", "Electra")]


@pytest.mark.parametrize(
    ("second_page", "cause"),
    [(("", 403), "page=2 answered HTTP 403"), (({"ships": SHIPS[:3], "more": True}, 200), "paging is not advancing")],
)
def test_a_next_button_that_fails_is_no_end(space, portal, second_page, cause):
    first = portal.routes["/api/ships"]
    portal.routes["/api/ships"] = lambda visit: (
        first(visit) if visit.query["page"] == "1" else visit.reply(*second_page)
    )
    flow = "nodes: {list: {expand: {over: pages, target: {text: Next}}}}"
    add(space, f"{portal.url}/app", flow, [css("name", "b")], rows("li.ship"), timeout=SHORT)
    assert cause in failure(space)

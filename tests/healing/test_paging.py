import pytest

from tests.support import HTML, css, field

FIELDS = [css("ship", "b", required=True)]
LINK = '<a class="next" href="{}">Next page</a>'


def publish(site, pages, link, start=0, item="ship"):
    for page in range(1, pages + 1):
        ships = "".join(
            f'<li class="{item}"><span>Ship:</span> <b>Tern {start + 10 * page + n}</b></li>' for n in range(3)
        )
        site.serve(f"/p{page}", f"<ul>{ships}</ul>{link.format(f'/p{page + 1}') if page < pages else ''}", HTML)


@pytest.fixture
def ships(site, space):
    publish(site, 3, LINK)
    paging = {"kind": "pages", "style": "next_link", "next": "a.next"}
    space.add("s", f"{site.url}/p1", FIELDS, {"kind": "html", "rows": "li.ship"}, discovery=paging)
    assert space.run("s")["records"] == 9


@pytest.mark.parametrize(
    "link",
    [
        '<a class="x1" href="{}">Next page</a>',
        '<a rel="next" href="{}">»</a>',
        '<a class="next" href="/p3">Last page</a> <a href="{}">Next page</a>',
        '<a href="{}">Older</a>',
    ],
)
def test_a_next_link_that_changed_is_followed(ships, site, space, link):
    publish(site, 3, link, start=100)
    run = space.run("s")
    assert (run["state"], run["records"]) == ("published", 9)
    assert [event["field"] for event in run["drift_events"]] == ["next"]
    publish(site, 3, link, start=200)
    again = space.run("s")
    assert (again["records"], again["drift_events"]) == (9, [])


def test_rows_and_link_of_one_redesign_are_one_repair(ships, site, space):
    publish(site, 3, '<a class="x1" href="{}">Next page</a>', start=100, item="x2")
    assert space.run("s")["records"] == 9
    (repair,) = space.cli("repairs", "list", "--json").json
    assert repair["next"] and repair["container"]["rows"]


def test_a_list_that_got_shorter_is_published(ships, site, space):
    publish(site, 1, LINK, start=100)
    run = space.run("s")
    assert (run["records"], run["drift_events"]) == (3, [])


def test_a_pager_that_became_a_button_holds_the_run_until_it_is_released(ships, site, space):
    publish(site, 3, "<button>Load more</button>", start=100)
    run = space.run("s")
    assert run["state"] == "quarantined" and "Load more" in run["diagnosis"]
    assert space.cli("release", run["run_id"], "--by", "tests").code == 0
    publish(site, 3, "<button>Load more</button>", start=200)
    assert space.run("s")["state"] == "published"


def test_with_healing_off_a_broken_link_is_not_the_end(ships, site, space):
    space.write("policy.yaml", {"healing": {"apply": "off"}})
    publish(site, 3, '<a class="x1" href="{}">Next page</a>', start=100)
    assert space.run("s")["state"] == "quarantined"


@pytest.mark.parametrize(("last_page", "state"), [({"continuation": "b"}, "quarantined"), ({}, "published")])
def test_a_cursor_that_was_renamed_is_not_the_end(site, space, last_page, state):
    pages = {None: {"items": [{"n": 1}], "next": "b"}, "b": {"items": [{"n": 2}], "next": None}}
    site.routes["/api"] = lambda visit: visit.reply(pages[visit.query.get("after")])
    paging = {"kind": "pages", "style": "cursor", "next": "next", "param": "after"}
    space.add("s", f"{site.url}/api", [field("n", "int")], {"kind": "json", "rows": "items"}, discovery=paging)
    assert space.run("s")["records"] == 2
    pages[None] = {"items": [{"n": 3}], **last_page}
    assert space.run("s")["state"] == state

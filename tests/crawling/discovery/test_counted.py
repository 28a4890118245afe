import json
from urllib.parse import parse_qsl

import pytest

from tests.crawling.helpers import FIELDS, ONE_TRY, answer, published, refused
from tests.support import HTML, css

ITEMS = {"kind": "json", "rows": "items"}
NUMBER = {"kind": "pages", "style": "number", "param": "page", "first": 1}
OFFSET = {"kind": "pages", "style": "offset", "param": "page"}


def page(*numbers, **members):
    return {"items": [{"n": n} for n in numbers], **members}


def add_api(site, space, pages, otherwise=None, paging=NUMBER, steps=(), **discovery):
    def route(visit):
        found = pages.get(int(visit.query["page"]), page() if otherwise is None else otherwise)
        return found(visit) if callable(found) else visit.reply(found)

    site.routes["/api"] = route
    space.add("s", f"{site.url}/api?size=100", FIELDS, ITEMS, discovery=paging | discovery, steps=steps)


def asked(site):
    return [int(visit.query["page"]) for visit in site.pages_visited]


PAST_THE_END = {
    "empty": page(),
    "list left out": {},
    "not found": answer("", 404),
    "no content": answer("", 204),
    "range": answer("", 416),
    "in words": {"detail": "Invalid page."},
    "last page again": page(3, 4, at="later"),
}


@pytest.mark.parametrize("ending", PAST_THE_END)
def test_every_mark_of_the_end_is_no_fault_after_a_full_page(site, space, ending):
    add_api(site, space, {1: page(1, 2), 2: page(3, 4)}, PAST_THE_END[ending])
    assert published(space) == [1, 2, 3, 4]
    assert asked(site) == [1, 2, 3, 4]


@pytest.mark.parametrize("ending", [answer("", 400), page(1, 2), page(3), "<html>Sorry</html>"], ids=range(4))
def test_after_a_short_page_more_answers_mark_the_end(site, space, ending):
    add_api(site, space, {1: page(1, 2), 2: page(3)}, ending)
    assert published(space) == [1, 2, 3]
    assert space.run("s")["state"] == "unchanged"


@pytest.mark.parametrize(
    ("members", "keys"),
    [
        ({"has_more": False}, {}),
        ({"next": None}, {"more": "next"}),
        ({"count": 3}, {"total": "count"}),
        ({"pages": "2"}, {"total_pages": "pages"}),
    ],
)
def test_a_list_that_states_its_end_is_not_asked_further(site, space, members, keys):
    add_api(site, space, {0: page(1, 2), 1: page(3, **members)}, answer("", 500), first=0, **keys)
    assert published(space) == [1, 2, 3]
    assert asked(site) == [0, 1]


def test_short_and_promised_empty_pages_on_the_way_are_not_the_end(site, space):
    add_api(site, space, {1: page(1, 2), 2: page(3), 3: page(has_more=True), 4: page(4, 5)})
    assert published(space) == [1, 2, 3, 4, 5]


def test_total_that_counts_one_page_only_is_not_the_end(site, space):
    add_api(site, space, {1: page(1, 2, count=2), 2: page(3, count=1)}, total="count")
    assert published(space) == [1, 2, 3]


FAULTS = {
    "server error": ({3: answer("", 500)}, "HTTP 500"),
    "empty bodies": ({3: answer(""), 4: answer("")}, "empty body"),
    "too deep": ({3: answer("", 400)}, "HTTP 400"),
    "not found on the way": ({3: answer("", 404), 4: page(7)}, "page is lost"),
    "not found after a short page": ({2: page(3), 3: answer("", 404), 4: page(7)}, "page is lost"),
    "empty on the way": ({4: page(7)}, "page is lost"),
    "repeated on the way": ({3: page(3, 4), 4: page(7)}, "page is lost"),
    "starts again": ({3: page(1, 2)}, "same rows as page 1"),
    "parameter ignored": ({2: page(1, 2)}, "same rows as page 1"),
    "promise broken": ({2: page(3, 4, has_more=True), 3: answer("", 404)}, "HTTP 404"),
    "error with an empty list": ({3: page(error="quota exceeded")}, "quota exceeded"),
    "list grew": ({3: page(4, 5)}, "starts with 1 of the rows"),
    "first page missing": ({1: answer("", 404)}, "HTTP 404"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_broken_list_fails(site, space, fault):
    add_api(site, space, {1: page(1, 2), 2: page(3, 4), **FAULTS[fault][0]})
    assert FAULTS[fault][1] in refused(space, *ONE_TRY)


def test_notice_in_mid_list_holds_the_run(site, space):
    add_api(site, space, {1: page(1, 2)}, "<html>Try later</html>")
    assert "Try later" in refused(space, state="quarantined")


def test_empty_body_ends_a_list_in_lines_of_text(site, space):
    site.routes["/api"] = lambda visit: visit.reply("n\n1\n" if visit.query["page"] == "1" else "")
    space.add("s", f"{site.url}/api", FIELDS, discovery=NUMBER)
    assert published(space) == [1]


def test_list_that_grew_is_published_with_a_dedupe_step(site, space):
    add_api(site, space, {1: page(1, 2), 2: page(2, 3)}, steps=[{"kind": "dedupe"}])
    assert published(space) == [1, 2, 3]


@pytest.mark.parametrize("keys", [{"total": "count"}, {"repeats_last_page": True}])
def test_one_page_that_is_served_for_any_number(site, space, keys):
    add_api(site, space, {}, page(1, 2, count=2), **keys)
    assert published(space) == [1, 2]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"total": "count"}, "3 rows of a stated 4"),
        ({"total_pages": {"header": "X-Pages"}}, "2 pages of a stated 3"),
        ({"total": {"header": "Content-Range"}}, "3 rows of a stated 1,200"),
        ({"total": {"header": "X-Total"}}, "total header X-Total"),
    ],
)
def test_falling_short_of_a_total_fails(site, space, keys, said):
    first = answer(page(1, 2, count=4), X_Pages=3, Content_Range="items 0-1/1200")
    add_api(site, space, {1: first, 2: page(3, count=3)}, **keys)
    assert said in refused(space)


@pytest.mark.parametrize(("most", "state"), [(1, "failed"), (2, "published")])
def test_max_pages(site, space, most, state):
    add_api(site, space, {1: page(1), 2: page(2)}, max_pages=most)
    assert space.run("s")["state"] == state


@pytest.mark.parametrize("otherwise", [page(), page(4, 5)], ids=["empty", "last rows again"])
def test_offset_follows_the_rows_that_came_whatever_size_was_asked(site, space, otherwise):
    add_api(site, space, {0: page(1, 2), 2: page(3, 4), 4: page(5)}, otherwise, OFFSET)
    assert published(space) == [1, 2, 3, 4, 5]
    assert asked(site) == [0, 2, 4, 5]


@pytest.mark.parametrize(
    ("address", "transport", "param", "read"),
    [
        ("", {"json": {"paging": {"size": 2}}}, "paging.from", lambda v: json.loads(v.body)["paging"]["from"]),
        ("", {"json": {"all": [{"from": "{at}"}]}}, "at", lambda v: json.loads(v.body)["all"][0]["from"]),
        ("", {"form": {"q": "x"}}, "from", lambda v: int(dict(parse_qsl(v.body.decode()))["from"])),
        ("", {"body": "<from>{at}</from>"}, "at", lambda v: int(v.body[6:-7])),
        ("?from=0", {"json": {"q": "x"}}, "from", lambda v: int(v.query["from"])),
    ],
    ids=range(5),
)
def test_parameter_of_a_post_for_csv_pages(site, space, address, transport, param, read):
    site.routes["/api"] = lambda visit: visit.reply("\n".join(["n", *"123"[read(visit) :][:2], ""]))
    space.add("s", f"{site.url}/api{address}", FIELDS, transport=transport, discovery=OFFSET | {"param": param})
    assert published(space) == [1, 2, 3]


def test_html_pages_numbered_in_the_path_heal_and_replay(site, space):
    def publish(item, count):
        for number, ships in (("01", "12"), ("02", "34")):
            rows = "".join(f'<li class="{item}"><span>Ship:</span> <b>Tern {n}</b></li>' for n in ships)
            site.serve(f"/p/{number}", f'<p class="count">1 to 2 of {count}</p><ul>{rows}</ul>', HTML)

    publish("ship", 4)
    site.serve("/p/03", "<h1>No results</h1>", HTML)
    discovery = NUMBER | {"total": {"selector": ".count"}}
    fields, container = [css("n", "b", required=True)], {"kind": "html", "rows": "li.ship"}
    space.add("s", site.url + "/p/{page:02d}", fields, container, discovery=discovery)
    assert published(space) == [f"Tern {n}" for n in "1234"]
    assert [space.cli("fixtures", verb, "s").code for verb in ("add", "test")] == [0, 0]
    publish("ship", 5)
    assert "4 rows of a stated 5" in refused(space)
    publish("x1", 4)
    run = space.run("s")
    assert (run["records"], run["drift_events"][0]["kind"]) == (4, "selector_repaired")


def test_pages_restart_for_each_combination(site, space):
    lists = {"one": [[1]], "none": [[]], "same": [[1]], "long": [[1, 2], [3]]}

    def route(visit):
        pages = lists[visit.query["area"]]
        visit.reply(page(*pages[min(int(visit.query["page"]), len(pages)) - 1]))

    site.routes["/api"] = route
    discovery = NUMBER | {"params": {"area": {"values": list(lists)}}}
    space.add("s", site.url + "/api?area={area}", FIELDS, ITEMS, discovery=discovery)
    assert published(space) == [1, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("url", "container", "discovery", "said"),
    [
        ("http://a.example/", ITEMS, {"kind": "pages", "style": "number", "param": "p"}, "first: is missing"),
        ("http://a.example/", "csv", NUMBER | {"total": "count"}, "{header: NAME}"),
        ("http://a.example/", ITEMS, NUMBER | {"total": {"path": "a", "header": "b"}}, "give one of"),
        ("http://a.example/", {"kind": "json", "rows": "a[*].b[*]"}, OFFSET, "offset counts rows"),
        ("http://a{page}.example/", ITEMS, NUMBER, "may not choose the host"),
        ("http://a.example/{page:%Y}", ITEMS, NUMBER, "has a format"),
        ("http://a.example/{page}", ITEMS, NUMBER | {"params": {"page": {"range": [1, 2]}}}, "filled by paging"),
        ("http://a.example/{page}", ITEMS, OFFSET | {"style": "cursor", "next": "n"}, "first: is missing"),
    ],
    ids=range(8),
)
def test_paging_that_cannot_work_is_refused(space, url, container, discovery, said):
    space.add("s", url, FIELDS, container, discovery=discovery, approve=False)
    done = space.cli("check")
    assert done.code == 2 and said in done.out + done.err


def test_a_refusal_after_a_full_page_is_the_end_only_if_it_says_so(site, space):
    add_api(site, space, {1: page(1, 2)}, answer("too deep", 400))
    assert "set total" in refused(space)
    add_api(site, space, {1: page(1, 2)}, answer('{"code": "rest_post_invalid_page_number"}', 400))
    assert published(space) == [1, 2]


@pytest.mark.parametrize("ending", ['<list size="0"/>', "<list><error>busy</error></list>", '<list size="2"><item>'])
def test_after_a_full_page_of_xml_only_the_bare_envelope_marks_the_end(site, space, ending):
    full = '<list size="2"><item><n>1</n></item><item><n>2</n></item></list>'
    site.routes["/api"] = lambda visit: visit.reply(full if visit.query["page"] == "1" else ending)
    space.add("s", f"{site.url}/api", FIELDS, {"kind": "xml", "rows": "//item"}, discovery=NUMBER)
    run = space.run("s")
    assert (run["state"], run["records"]) == (("published", 2) if "/>" in ending else ("quarantined", 0))

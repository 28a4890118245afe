import json
from urllib.parse import parse_qsl

import pytest

from tests.crawling.helpers import FIELDS, ONE_TRY, answer, published, refused

ITEMS = {"kind": "json", "rows": "items"}


def page(*numbers, **members):
    return {"items": [{"n": n} for n in numbers], **members}


def add_api(site, space, pages, *, otherwise=None, **discovery):
    """`pages` maps each cursor to a document or a route. The first page has no cursor."""

    def route(visit):
        found = pages.get(visit.query.get("after"), otherwise or answer("", 404))
        return found(visit) if callable(found) else visit.reply(found)

    site.routes["/api"] = route
    discovery = {"kind": "pages", "style": "cursor", "next": "next", "param": "after", **discovery}
    space.add("s", f"{site.url}/api?size=2", FIELDS, ITEMS, discovery=discovery)


ENDINGS = {
    "absent": {"b": page(3)},
    "null": {"b": page(3, next=None)},
    "blank": {"b": page(3, next="")},
    "false": {"b": page(3, next=False)},
    "zero": {"b": page(3, next=0)},
    "minus one": {"b": page(3, next=-1)},
    "has_more": {"b": page(3, next="c", has_more=False)},
    "flag under meta": {"b": page(3, next="c", meta={"hasNextPage": False})},
    "is_last": {"b": page(3, next="c", isLast=True)},
    "own cursor": {"b": page(3, next="b")},
    "empty page": {"b": page(3, next="c"), "c": page()},
    "empty page, own cursor": {"b": page(3, next="c"), "c": page(next="c")},
    "empty page, then not found": {"b": page(3, next="c"), "c": page(next="d")},
    "empty page, no errors": {"b": page(3, next="c"), "c": page(errors=[], error=None, ok=True)},
    "list left out": {"b": page(3, next="c"), "c": {}},
    "list null": {"b": page(3, next="c"), "c": {"items": None, "next": None}},
    "no content": {"b": page(3, next="c"), "c": answer("", 204)},
    "empty page on the way": {"b": page(next="c"), "c": page(3)},
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_mark_of_a_last_page_is_no_fault(site, space, ending):
    add_api(site, space, {None: page(1, 2, next="b"), **ENDINGS[ending]})
    assert published(space) == [1, 2, 3]
    assert all(visit.query["size"] == "2" for visit in site.pages_visited)
    assert space.run("s")["state"] == "unchanged"


def test_fresh_cursors_with_no_rows_for_ever_end_the_list(site, space):
    add_api(site, space, {None: page(1, next="b")}, otherwise=lambda v: v.reply(page(next=v.query["after"] + "b")))
    assert published(space) == [1]


FAULTS = {
    "lost page": ({}, "HTTP 404"),
    "server error": ({"b": answer("", 500)}, "HTTP 500"),
    "cursor ignored": ({"b": page(1, 2, next="b")}, "same rows as page 1"),
    "fresh cursor, same rows": ({"b": page(3, next="c"), "c": page(3, next="d")}, "same rows as page 2"),
    "stuck with more to come": ({"b": page(3, next="b", has_more=True)}, "same rows"),
    "loop": ({"b": page(3, next="c"), "c": page(4, next="b")}, "leads back"),
    "more but no cursor": ({"b": page(3, has_more=True)}, "no cursor"),
    "more, then not found": ({"b": page(next="c", has_more=True)}, "HTTP 404"),
    "error with an empty list": ({"b": page(error="quota exceeded")}, "quota exceeded"),
    "not ok": ({"b": page(success=False)}, "reports an error"),
    "empty body": ({"b": answer("")}, "empty body"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_broken_list_fails(site, space, fault):
    add_api(site, space, {None: page(1, 2, next="b"), **FAULTS[fault][0]})
    assert FAULTS[fault][1] in refused(space, *ONE_TRY)


@pytest.mark.parametrize(
    "notice", [{"message": "Try later"}, "<html>Try later</html>", '{"items": [{"n": 3}, "Try later']
)
def test_notice_in_mid_list_holds_the_run(site, space, notice):
    add_api(site, space, {None: page(1, 2, next="b"), "b": notice})
    assert "Try later" in refused(space, state="quarantined")


@pytest.mark.parametrize(("most", "state"), [(1, "failed"), (2, "published")])
def test_max_pages(site, space, most, state):
    add_api(site, space, {None: page(1, next="b"), "b": page(2)}, max_pages=most)
    assert space.run("s")["state"] == state


def test_falling_short_of_the_stated_total_fails(site, space):
    pages = {None: page(1, 2, total=3)}
    add_api(site, space, pages, total="total")
    assert "2 rows of a stated 3" in refused(space)
    pages |= {None: page(1, 2, total=3, next="b"), "b": page(3, total=3)}
    assert published(space) == [1, 2, 3]


def test_total_that_is_nowhere_fails(site, space):
    add_api(site, space, {None: page(1)}, total="count")
    assert "total count" in refused(space)


@pytest.mark.parametrize("cursor", ["a+b/c==&d e", "é", 2**70, 1.5])
def test_cursor_is_sent_back_exactly(site, space, cursor):
    add_api(site, space, {None: page(1, next=cursor), str(cursor): page(2)})
    assert published(space) == [1, 2]


@pytest.mark.parametrize("link", ["{url}/api?after=b", "/api?after=b", "?after=b"])
def test_cursor_may_be_an_address(site, space, link):
    add_api(site, space, {None: page(1, next=link.format(url=site.url)), "b": page(2)}, param=None)
    assert published(space) == [1, 2]


def test_cursor_may_be_the_last_rows_key(site, space):
    add_api(site, space, {None: page(1, 2), "2": page(3), "3": page()}, next="items[-1].n")
    assert published(space) == [1, 2, 3]


def test_scrolling_cursor_stays_the_same_while_rows_change(site, space):
    rest = [page(2, next="b"), page(3, next="b"), page(next="b")]
    add_api(site, space, {None: page(1, next="b"), "b": lambda visit: visit.reply(rest.pop(0))})
    assert published(space) == [1, 2, 3]


@pytest.mark.parametrize(
    ("transport", "param", "read", "sent"),
    [
        ({"json": {"variables": {"q": 1}}}, "variables.after", json.loads, {"variables": {"q": 1, "after": 7}}),
        ({"form": {"q": "x"}}, "after", parse_qsl, [("q", "x"), ("after", "7")]),
    ],
)
def test_cursor_goes_into_the_body_of_a_post(site, space, transport, param, read, sent):
    site.routes["/api"] = lambda visit: visit.reply(page(2) if b"after" in visit.body else page(1, next=7))
    discovery = {"kind": "pages", "style": "cursor", "next": "next", "param": param}
    space.add("s", f"{site.url}/api", FIELDS, ITEMS, transport=transport, discovery=discovery)
    assert published(space) == [1, 2]
    assert read(site.pages_visited[1].body.decode()) == sent


def test_api_that_needs_a_cursor_to_start_with(site, space):
    pages = {None: page(1, 2, total=5), "0": page(1, 2, total=5, next=2), "2": page(3, 4, next=4), "4": page(5)}
    add_api(site, space, pages, total="total")
    assert "set first" in refused(space)
    add_api(site, space, pages, total="total", first=0)
    assert published(space) == [1, 2, 3, 4, 5]


def test_each_combination_has_its_own_list_total_and_length(site, space):
    pages = {
        ("short", None): page(1, total=1, note="all"),
        ("empty", None): page(),
        ("long", None): page(1, total=2, next="b"),
        ("long", "b"): page(2, total=2),
    }
    site.routes["/api"] = lambda visit: visit.reply(pages[visit.query["area"], visit.query.get("after")])
    params = {"area": {"values": ["short", "empty", "long"]}}
    discovery = {"kind": "pages", "style": "cursor", "next": "next", "param": "after", "params": params}
    space.add("s", site.url + "/api?area={area}", FIELDS, ITEMS, discovery=discovery | {"total": "total"})
    assert published(space) == [1, 1, 2]
    pages["long", "b"] = page(3, total=2)
    assert space.run("s")["state"] == "published"
    pages["long", None] = page(1, total=2)
    assert "1 rows of a stated 2" in refused(space)
    pages["long", None] = page(1, total=1, continuation="b")
    assert "continuation" in refused(space, state="quarantined")


def test_a_member_with_dots_in_its_name_is_found(site, space):
    pages = {None: page(1, **{"@odata.nextLink": "?after=b", "@odata.count": 2}), "b": page(2)}
    add_api(site, space, pages, next="@odata.nextLink", total="@odata.count")
    assert published(space) == [1, 2]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"meta": {"next_cursor": "b"}}, "meta.next_cursor"),
        ({"total": 5}, "set first"),
        ({"next": None, "total": 5}, "total 5"),
    ],
)
def test_a_first_page_that_shows_more_is_not_the_whole_list(site, space, members, words):
    add_api(site, space, {None: page(1, 2, **members)})
    assert words in refused(space)
    add_api(site, space, {None: page(1, 2, **members)}, more="next")
    assert published(space) == [1, 2]


def test_a_list_of_one_page_may_have_other_members(site, space):
    add_api(site, space, {None: page(1, 2, total=2, next_update="soon", sums={"total": 90}, links={"next": ""})})
    assert published(space) == [1, 2]

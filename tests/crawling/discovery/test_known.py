import json
import threading

import pytest

from tests.crawling.helpers import FIELDS, ONE_TRY, ROWS, add_files, answer, published, refused
from tests.support import HTML, css


def template(**params):
    return {"kind": "template", "params": params}


def test_rows_keep_the_order_of_the_template_when_answers_do_not(site, space):
    add_files(site, space, 12, politeness={"max_rps": 5000, "max_concurrency": 4})
    overtaken = threading.Event()
    site.routes["/s/1.csv"] = lambda visit: (overtaken.wait(60), visit.reply("n\n1\n"))
    site.routes["/s/6.csv"] = lambda visit: (visit.reply("n\n6\n"), overtaken.set())
    assert published(space) == list(range(1, 13))


def test_parameters_combine_and_are_escaped(site, space):
    params = template(port={"values": ["a&b", "c d"]}, n={"range": [0, 10], "step": 10})
    space.add("s", site.serve("/d", ROWS) + "?port={port}&n={n}", FIELDS, discovery=params)
    published(space)
    asked = sorted((visit.query["port"], visit.query["n"]) for visit in site.pages_visited)
    assert asked == [("a&b", "0"), ("a&b", "10"), ("c d", "0"), ("c d", "10")]


def test_number_in_a_json_body_stays_a_number(site, space):
    site.routes["/d"] = lambda visit: visit.reply(f"n\n{json.loads(visit.body)['page'] * 2}\n")
    transport = {"json": {"page": "{n}"}}
    space.add("s", f"{site.url}/d", FIELDS, transport=transport, discovery=template(n={"range": [1, 2]}))
    assert published(space) == [2, 4]


@pytest.mark.parametrize("status", [404, 500])
def test_lost_file_publishes_nothing_and_spares_the_publisher_the_rest(site, space, status):
    add_files(site, space, 100)
    site.routes["/s/3.csv"] = answer("", status)
    assert "/s/3.csv" in refused(space, *ONE_TRY)
    assert len(site.pages_visited) < 20


@pytest.mark.parametrize("body", ["<html><p>Come back later</p></html>", ""])
def test_notice_or_nothing_in_place_of_one_file_holds_the_run(site, space, body):
    add_files(site, space, 4)
    site.serve("/s/3.csv", body)
    assert "/s/3.csv" in refused(space, state="quarantined")


def test_notice_among_html_pages_holds_the_run(site, space):
    for n in (1, 3):
        site.serve(f"/{n}", f"<ul><li><b>{n}</b></li></ul>", HTML)
    site.serve("/2", "<h1>Too busy</h1>", HTML)
    container, discovery = {"kind": "html", "rows": "li"}, template(n={"range": [1, 3]})
    space.add("s", site.url + "/{n}", [css("n", "b", "int")], container, discovery=discovery)
    assert "Too busy" in refused(space, state="quarantined")


def test_one_changed_file_publishes_them_all_again(site, space):
    add_files(site, space, 3)
    published(space)
    site.serve("/s/3.csv", "n\n30\n")
    assert space.run("s")["state"] == "published"
    assert [row["n"] for row in space.export("s")] == [1, 2, 30]


@pytest.mark.parametrize("query", ["?page={n}", "?offset={n}", "?page[number]=1&page_no={n}"])
def test_page_number_that_the_server_ignores_fails(site, space, query):
    space.add("s", site.serve("/d", ROWS) + query, FIELDS, discovery=template(n={"range": [1, 3]}))
    assert "same rows" in refused(space)


def test_empty_pages_past_the_end_may_be_alike(site, space):
    site.routes["/d"] = lambda visit: visit.reply(ROWS if visit.query["page"] == "1" else "n\n")
    space.add("s", site.url + "/d?page={n}", FIELDS, discovery=template(n={"range": [1, 4]}))
    assert published(space) == [1, 2, 3]

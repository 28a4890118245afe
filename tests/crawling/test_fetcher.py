import hashlib
import json
import shutil
from urllib.parse import parse_qsl

import pytest

from tests.crawling.helpers import FIELDS, ONE_TRY, ROWS, answer, in_turn, numbers, published, refused, wire

OLD_DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def test_headers_and_cookies_are_sent(site, space):
    transport = {"headers": {"X-Team": "ports", "Accept": "text/csv"}, "cookies": {"region": "north"}}
    space.add("s", site.serve("/d.csv?a=1", ROWS), FIELDS, transport=transport)
    site.serve("/d.csv", ROWS)
    assert published(space) == [1, 2, 3]
    (visit,) = site.pages_visited
    assert (visit.command, visit.path) == ("GET", "/d.csv?a=1")
    assert [visit.headers[name] for name in ("X-Team", "Accept", "Cookie")] == ["ports", "text/csv", "region=north"]


def test_cookie_written_as_a_header_is_sent(site, space):
    transport = {"headers": {"Cookie": "consent=yes; lang=en"}, "cookies": {"region": "north"}}
    space.add("s", site.serve("/d.csv", ROWS), FIELDS, transport=transport)
    published(space)
    assert set(site.pages_visited[0].headers["Cookie"].split("; ")) == {"consent=yes", "lang=en", "region=north"}


def test_cookie_set_by_a_redirect_to_the_same_address_comes_back(site, space):
    site.routes["/d.csv"] = in_turn(answer("", 302, Location="/d.csv", Set_Cookie="pass=1"), answer(ROWS))
    space.add("s", f"{site.url}/d.csv", FIELDS)
    assert published(space) == [1, 2, 3]
    assert site.pages_visited[1].headers["Cookie"] == "pass=1"


@pytest.mark.parametrize(
    ("transport", "content_type", "read", "sent"),
    [
        ({"form": {"q": "a b&é"}}, "application/x-www-form-urlencoded", parse_qsl, [("q", "a b&é")]),
        ({"json": {"q": [1, True, "é"]}}, "application/json", json.loads, {"q": [1, True, "é"]}),
        ({"json": {}, "headers": {"content-type": "application/x+json"}}, "application/x+json", json.loads, {}),
        ({"body": "<q/>", "headers": {"Content-Type": "text/xml"}}, "text/xml", str, "<q/>"),
        ({"method": "POST"}, None, str, ""),
    ],
)
def test_post(site, space, transport, content_type, read, sent):
    space.add("s", site.serve("/d", ROWS), FIELDS, transport=transport)
    published(space)
    (visit,) = site.pages_visited
    assert (visit.command, visit.headers["Content-Type"], read(visit.body.decode())) == ("POST", content_type, sent)


def serve_with_etag(site, path="/d.csv", body=ROWS):
    def route(visit):
        is_known = visit.headers["If-None-Match"] == '"v1"'
        visit.reply("" if is_known else body, 304 if is_known else 200, {"ETag": '"v1"', "Last-Modified": OLD_DATE})

    site.routes[path] = route
    return site.url + path


def test_not_modified_is_unchanged_run_after_run(site, space):
    serve_with_etag(site, "/d%20e.csv")
    space.add("s", f"{site.url}/d e.csv", FIELDS)
    assert [space.run("s")["state"] for _ in range(3)] == ["published", "unchanged", "unchanged"]
    assert [visit.headers["If-None-Match"] for visit in site.pages_visited] == [None, '"v1"', '"v1"']
    assert site.pages_visited[2].headers["If-Modified-Since"] == OLD_DATE


def test_not_modified_still_publishes_a_snapshot(site, space):
    space.add("s", serve_with_etag(site), FIELDS, discovery={"snapshot_on_pull": True})
    published(space)
    assert published(space) == [1, 2, 3] * 2


def test_new_version_asks_afresh(site, space):
    space.add("s", serve_with_etag(site), FIELDS)
    published(space)
    space.add("s", serve_with_etag(site, body="n\n4\n"), FIELDS, transport={"headers": {"X-Region": "south"}})
    assert published(space) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_text("n\n1\n"),
        lambda path: path.write_text(ROWS.replace("2", "7")),
    ],
)
def test_lost_cut_or_altered_raw_file_is_fetched_again(site, space, harm):
    space.add("s", serve_with_etag(site), FIELDS, discovery={"snapshot_on_pull": True})
    published(space)
    harm(next(space.home.glob("data/raw/**/*.csv")))
    assert published(space) == [1, 2, 3] * 2


def test_held_bytes_are_not_taken_for_collected(site, space):
    space.add("s", serve_with_etag(site, body="other\n1\n"), FIELDS)
    refused(space, state="quarantined")
    refused(space, state="quarantined")


def test_file_changed_within_the_second_of_its_fetch_is_not_asked_by_date(site, space):
    site.routes["/d"] = lambda visit: visit.reply(ROWS, 200, {"Last-Modified": visit.date_time_string(4e9)})
    space.add("s", f"{site.url}/d", FIELDS)
    space.run("s"), space.run("s")
    assert site.pages_visited[1].headers["If-Modified-Since"] is None


@pytest.mark.parametrize("status", [202, 206, 304, 401, 404, 500])
def test_status_other_than_a_whole_body_fails(site, space, status):
    space.add("s", site.serve("/d.csv", "" if status == 304 else ROWS, status=status), FIELDS)
    assert f"/d.csv answered HTTP {status}" in refused(space, *ONE_TRY)


@pytest.mark.parametrize(
    ("location", "said"),
    [
        ("/d.csv", "REDIRECT_MAX_TIMES"),
        ("file:///nowhere.csv", "not followed"),
        ("data:text/csv,n%0A1", "not followed"),
        ("data:\xff\x1b", "not followed"),
        ("http://[bad", "not an address"),
        ("//127.0.0.1:port/", "not an address"),
        (None, "HTTP 302"),
    ],
)
def test_redirect_that_leads_nowhere_fails(site, space, location, said):
    space.add("s", site.serve("/d.csv", "", status=302, headers={"Location": location}), FIELDS)
    diagnosis = refused(space)
    assert said in diagnosis and diagnosis.isprintable()


def test_body_with_no_stated_length_must_end_properly(site, space):
    site.routes["/d"] = in_turn(wire(b"HTTP/1.0 200 OK\r\n\r\nn\n1\n2"), wire(b"HTTP/1.0 200 OK\r\n\r\nn\n1\n25\n"))
    space.add("s", f"{site.url}/d", FIELDS)
    assert "trust_connection_close" in refused(space)
    assert published(space) == [1, 25]


def test_manifest_describes_the_body_and_keeps_no_secret(site, space):
    url = site.serve("/d.csv", ROWS, headers={"Set-Cookie": "id=hush", "X-Auth-Token": "hush", "ETag": "1"})
    space.add("s", url, FIELDS, transport={"headers": {"X-Api-Key": "hush"}})
    published(space)
    (manifest,) = space.home.glob("data/raw/s/run_date=*/run_id=*/manifest.json")
    (file,) = json.loads(manifest.read_text())["files"]
    assert (file["url"], file["sha256"], file["records"]) == (url, hashlib.sha256(ROWS.encode()).hexdigest(), 3)
    assert file["headers"]["etag"] == "1" and "hush" not in manifest.read_text()
    assert (manifest.parent / file["file"]).read_text() == ROWS


def test_error_page_is_kept_in_the_raw_zone(site, space):
    space.add("s", site.serve("/d.csv", "Blocked", status=403), FIELDS)
    refused(space)
    assert [path.read_text() for path in space.home.glob("data/raw/**/*.csv")] == ["Blocked"]
    assert not numbers(space)


@pytest.mark.parametrize(
    ("content_range", "state"), [("0-2/3", "published"), ("bytes 0-7/99", "failed"), (None, "failed")]
)
def test_a_range_of_rows_is_a_whole_body_and_a_range_of_bytes_is_not(site, space, content_range, state):
    space.add("s", site.serve("/a", ROWS, status=206, headers={"Content-Range": content_range}), FIELDS)
    assert space.run("s")["state"] == state

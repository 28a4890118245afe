from base64 import b64encode

import pytest

from catalog_crawler.authoring.drafting.api import har as reader
from catalog_crawler.operations.promotion import find_api, is_har, page_calls
from catalog_crawler.spec.errors import InvalidRequest
from tests.authoring.drafting.api.portal import KEY, VESSELS, api, by_page, called, har, part


@pytest.fixture
def entries(site):
    api(site, by_page)
    api(site, lambda visit: {"menu": [{"label": f"Item {n}", "to": n} for n in range(80)]}, "/app/config.json")
    api(site, lambda visit: [{"event": "view", "n": n} for n in range(80)], "/analytics/collect")
    return [called(site, path) for path in ("/app/config.json", "/analytics/collect", "/api/vessels?page=1")]


@pytest.mark.parametrize("saving", ["utf-8-sig", "utf-16", "base64", "missing", "cut"])
def test_the_data_call_is_found_however_the_file_was_saved(saving, entries, space, workspace):
    content = entries[-1]["response"]["content"]
    content |= {
        "base64": {"encoding": "base64", "text": b64encode(content["text"].encode()).decode()},
        "missing": {"text": None},
        "cut": {"text": content["text"][:99]},
    }.get(saving, {})
    others = [
        {"request": {"url": "data:image/png;base64,AAAA"}},
        {"request": {"method": "GET", "url": entries[0]["request"]["url"]}, "response": {"status": 0}},
    ]
    path = har(space, *entries, *others, encoding=saving if "utf" in saving else "utf-8")
    path = path.replace(path.with_suffix(".json"))
    assert is_har(path)
    found = find_api(workspace, path, "vessels")
    assert (found.api["rows"], found.api["total"]) == ("items", 23)
    assert [field.name for field in found.sketch.fields] == ["id", "name", "port_name", "draught"]
    assert found.sketch.questions == []


def test_calls_are_listed_without_a_request_or_a_token(entries, site, space, workspace):
    path = har(space, *entries, called(site, f"/api/me?access_token={KEY}"))
    site.visits.clear()
    calls = page_calls(workspace, path).calls
    assert [call["kind"] for call in calls] == ["json", "telemetry", "data", "other"]
    assert KEY not in str(calls)
    assert site.visits == []


def test_between_two_lists_it_asks_and_an_example_decides(entries, site, space, workspace):
    api(site, lambda visit: [{"title": "Tide", "height": 1201.5}, {"title": "Wind", "height": 3}], "/api/notices")
    path = har(space, *entries, called(site, "/api/notices"))
    assert "/api/notices" in find_api(workspace, path, "vessels").sketch.questions[0].text
    found = find_api(workspace, path, "vessels", examples={"level": "1,201.50 m"})
    assert (found.sketch.fields[0].name, found.sketch.fields[0].extract["path"]) == ("level", "height")
    assert "lacks that of level" in find_api(workspace, path, "vessels", examples={"level": "Nowhere"}).notes[0]


def test_a_call_that_may_change_something_is_never_sent_again(site, space, workspace):
    api(site, lambda visit: part(0), "/cart/add")
    api(site, lambda visit: {"data": {"rows": part(0)}}, "/graphql")
    path = har(
        space, called(site, "/cart/add", {}, {"id": 1}), called(site, "/graphql", {}, {"query": "mutation { go }"})
    )
    site.visits.clear()
    assert find_api(workspace, path, "vessels").sketch is None
    assert site.visits == []


@pytest.mark.parametrize("obstacle", ["login", "robots", "agent"])
def test_a_call_that_cannot_be_made_is_reported(obstacle, site, space, workspace):
    api(
        site,
        lambda visit: VESSELS,
        allows=lambda visit: obstacle != "login" or "Mozilla" in visit.headers["User-Agent"],
    )
    site.serve("/robots.txt", "User-agent: *\nDisallow: " + "/api" * (obstacle == "robots"), "text/plain")
    path = har(space, called(site, "/api/vessels"))
    site.visits.clear()
    found = find_api(workspace, path, "vessels", public_only=obstacle == "agent")
    assert found.sketch is None
    assert {"login": "without the browser: it answered HTTP 403", "robots": "robots.txt", "agent": "private address"}[
        obstacle
    ] in found.notes[0]
    assert obstacle == "login" or site.pages_visited == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"log": {"entries": [{"req', "cut short"),
        ("[]", "no log.entries"),
        ('{"log": {"entries": []}}', "no web request"),
        ('{"log": {"entries": [7]}}', "not written as HAR"),
        (" " * 2000, "the limit"),
    ],
    ids=["cut", "other", "empty", "odd", "large"],
)
def test_a_bad_file_is_explained(text, message, space, workspace, monkeypatch):
    monkeypatch.setattr(reader, "MAX_BYTES", 1000)
    with pytest.raises(InvalidRequest, match=message):
        find_api(workspace, space.write("bad.har", text), "vessels")

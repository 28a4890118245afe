import json
import logging

import pytest

from catalog_crawler.operations.promotion import find_api
from tests.authoring.drafting.api.portal import KEY, NAMES, api, by_page, called, collected, har, part

OTHER = "Zz81Yy72Xx63Ww54Vv45"
FORM = {"content-type": "application/x-www-form-urlencoded"}
PLACES = {
    "header": (("", {"x-api-key": KEY}), lambda v: v.headers["X-Api-Key"] == KEY, {"header": "X-Api-Key"}),
    "bearer": (
        ("", {"authorization": f"Bearer {KEY}"}),
        lambda v: v.headers["Authorization"] == f"Bearer {KEY}",
        {"mode": "bearer"},
    ),
    "query": ((f"&apikey={KEY}",), lambda v: v.query.get("apikey") == KEY, {"param": "apikey"}),
    "cookie": (
        ("", {"cookie": f"_ga={OTHER}; sid={KEY}; theme=dark"}),
        lambda v: f"sid={KEY}" in v.headers.get("Cookie", ""),
        {"cookie": "sid"},
    ),
    "json": (
        ("", {}, {"auth": {"token": KEY}}),
        lambda v: json.loads(v.body)["auth"].get("token") == KEY,
        {"body": "auth.token"},
    ),
    "form": (("", FORM, f"q=all&token={KEY}"), lambda v: f"token={KEY}" in v.body.decode(), {"body": "token"}),
    "two": (
        (f"&key={OTHER}", {"authorization": f"Token {KEY}"}),
        lambda v: (v.headers["Authorization"], v.query.get("key")) == (f"Token {KEY}", OTHER),
        {"prefix": "Token", "also": [{"param": "key", "secret": "env:VESSELS_KEY"}]},
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_a_token_becomes_a_reference_and_is_written_nowhere(place, site, space, workspace, monkeypatch, caplog):
    (query, *rest), allows, expected = PLACES[place]
    api(site, lambda visit: by_page(visit) | {"echo": KEY}, allows=allows)
    path = har(space, called(site, "/api/vessels?page=1" + query, *rest))
    with caplog.at_level(logging.DEBUG):
        found = find_api(workspace, path, "vessels")
    assert expected.items() <= found.sketch.entry["auth"].items()
    assert "Crawled" in caplog.text
    for token in (KEY, OTHER):
        assert token not in repr(found) + caplog.text
    path.unlink()
    for reference, value in found.secrets.items():
        assert any(reference.removeprefix("env:") in question.text for question in found.sketch.questions)
        monkeypatch.setenv(reference.removeprefix("env:"), value)
    assert collected(space, found) == NAMES
    assert not [file for file in space.home.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_only_the_headers_that_change_the_answer_are_kept(site, space, workspace):
    def answer(visit):
        return [vessel | {"lang": visit.headers["Accept-Language"]} for vessel in part(0, 7)]

    api(site, answer, allows=lambda visit: visit.headers["X-Requested-With"])
    sent = {"x-requested-with": "XMLHttpRequest", "accept-language": "pt", "x-csrf-token": KEY, "referer": site.url}
    found = find_api(workspace, har(space, called(site, "/api/vessels", sent)), "vessels")
    assert found.sketch.entry["transport"]["headers"] == {"X-Requested-With": "XMLHttpRequest", "Accept-Language": "pt"}
    assert "auth" not in found.sketch.entry


def test_a_token_is_kept_if_the_list_is_shorter_without_it(site, space, workspace):
    api(site, lambda visit: by_page(visit) | ({} if visit.headers["X-Api-Key"] else {"total": 10}))
    found = find_api(workspace, har(space, called(site, "/api/vessels?page=1", {"x-api-key": KEY})), "vessels")
    assert found.api["secrets"] == ["env:VESSELS_API_KEY"]


@pytest.mark.parametrize(
    ("path", "body"),
    [(f"/api/sk_{KEY}/vessels", None), ("/api/vessels", {"calls": [{"token": KEY}]})],
    ids=["path", "list"],
)
def test_a_token_that_no_reference_can_stand_for_gives_no_draft(path, body, site, space, workspace):
    api(site, lambda visit: part(0, 7), path, allows=lambda visit: KEY in visit.path + visit.body.decode())
    found = find_api(workspace, har(space, called(site, path, {}, body)), "vessels")
    assert found.sketch is None
    assert "cannot put a secret" in found.notes[0]
    assert KEY not in repr(found)


def test_a_key_in_the_body_needs_a_body(space):
    space.add(
        "one",
        "http://127.0.0.1/",
        [{"name": "a", "type": "int"}],
        approve=False,
        auth={"mode": "api_key", "body": "key", "secret": "env:K"},
    )
    assert "needs a form or a json" in space.cli("approve", "one", "--by", "tests").err

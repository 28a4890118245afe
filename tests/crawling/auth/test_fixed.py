import pytest

from tests.crawling.auth.publishers import EIGHT, SECRET, add_pages, basic
from tests.crawling.helpers import FIELDS, answer, published, refused
from tests.support import Site

KEY = {"secret": "env:KEY"}
BASIC = {"mode": "basic", "username": "ana", **KEY}
MODES = {
    "header": ({"mode": "api_key", "header": "X-Key", **KEY}, lambda visit: visit.headers["X-Key"] == SECRET),
    "query": ({"mode": "api_key", "param": "key", **KEY}, lambda visit: visit.query.get("key") == SECRET),
    "basic": (BASIC, lambda visit: visit.headers["Authorization"] == basic("ana", SECRET)),
    "bearer": ({"mode": "bearer", **KEY}, lambda visit: visit.headers["Authorization"] == f"Bearer {SECRET}"),
}


@pytest.mark.parametrize("mode", MODES)
def test_a_wrong_secret_is_sent_once_and_a_rotated_one_needs_no_approval(space, site, monkeypatch, mode):
    add_pages(space, site, *MODES[mode])
    monkeypatch.setenv("KEY", "the-0ld-secret")
    diagnosis = refused(space)
    assert "refused the login with env:KEY" in diagnosis and "0ld" not in diagnosis
    assert len(site.pages_visited) == 1
    monkeypatch.setenv("KEY", SECRET)
    assert published(space) == EIGHT
    assert not any(MODES[mode][1](visit) for visit in site.visits if visit.path == "/robots.txt")


@pytest.mark.parametrize("mode", MODES)
def test_credentials_follow_a_redirect_only_within_their_origin(space, site, mode):
    auth, admits = MODES[mode]
    with Site() as other:
        target = other.serve("/file", "n\n1\n")
        site.routes["/a"] = answer("", 302, Location="/b")
        site.routes["/b"] = lambda visit: visit.reply("", 302, {"Location": target + visit.path[2:]})
        space.add("s", f"{site.url}/a", FIELDS, auth=auth)
        assert published(space) == [1]
    assert [admits(visit) for visit in site.pages_visited] == [True, True]
    assert not any(admits(visit) or "s3cret" in visit.path for visit in other.visits)


def test_a_prefix_and_a_key_as_the_user_name(space, site):
    url = site.serve("/a", "n\n1\n")
    space.add("s", url, FIELDS, auth={"mode": "api_key", "header": "Authorization", "prefix": "Token", **KEY})
    space.add("t", url, FIELDS, auth={"mode": "basic", **KEY})
    assert published(space) == published(space, name="t") == [1]
    assert [visit.headers["Authorization"] for visit in site.pages_visited] == [f"Token {SECRET}", basic(SECRET, "")]


def test_a_refused_password_is_remembered_by_all_that_share_the_account(space, site):
    is_open = []
    for name in "stu":
        add_pages(space, site, BASIC, lambda visit: is_open, name=name)
    assert [run["state"] for run in space.cli("run", "--all", "--json").json] == ["failed"] * 3
    is_open.append(True)
    assert "was not tried again" in refused(space)
    assert len(site.pages_visited) == 1
    assert [finding["kind"] for finding in space.cli("doctor", "s", "--json").json] == ["refusal"]
    assert {path.stat().st_mode & 0o777 for path in space.home.glob("data/private/*")} == {0o600}
    assert space.cli("doctor", "s", "--forget-refusals").code == 0
    assert published(space) == EIGHT


def test_a_refusal_cools_off(space, site):
    space.write("policy.yaml", {"secrets": {"retry_refused_after": "0s"}})
    add_pages(space, site, BASIC, lambda visit: False)
    refused(space), refused(space)
    assert len(site.pages_visited) == 2


@pytest.mark.parametrize(("value", "cause"), [("", "is empty"), ("a\r\nX-Other: 1", "has a line break")])
def test_an_unusable_secret_sends_nothing(space, site, monkeypatch, value, cause):
    monkeypatch.setenv("KEY", value)
    add_pages(space, site, *MODES["header"])
    assert f"env:KEY {cause}" in refused(space)
    assert not site.visits


def test_a_refusal_after_a_page_that_is_open_to_all_is_remembered_too(space, site):
    add_pages(space, site, BASIC, lambda visit: visit.query["n"] == "1")
    assert "refused the login with env:KEY" in refused(space)
    assert "was not tried again" in refused(space)

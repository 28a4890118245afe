import json
import logging
from urllib.parse import urlencode

import pytest

from tests.crawling.auth.publishers import SECRET, Issuer, Portal, cookie
from tests.crawling.auth.test_fixed import MODES
from tests.crawling.helpers import FIELDS, published, refused
from tests.leaks import leaks
from tests.support import field

PAGING = {"kind": "pages", "style": "cursor", "next": "next"}
ROWS = {"kind": "json", "rows": "rows"}


@pytest.mark.parametrize("mode", [*MODES, "oauth2", "form"])
def test_a_publisher_that_echoes_all_it_gets_leaves_no_secret_behind(space, site, caplog, monkeypatch, mode):
    caplog.set_level(logging.DEBUG)
    issuer, portal, is_broken = Issuer(site), Portal(site), []
    monkeypatch.setenv("REFRESH", issuer.refresh_tokens[0])
    oauth2 = issuer.auth | {"refresh_token": "env:REFRESH"}
    auth, admits = (MODES | {"oauth2": (oauth2, issuer.admits), "form": (portal.auth, portal.admits)})[mode]

    def page(visit):
        got = visit.headers["X-Key"] or visit.headers["Authorization"] or cookie(visit, "sessionid") or SECRET
        n, echo = int(visit.query.get("n", 0)), {"key": got}
        link = f"{site.url}/rows?{urlencode({'n': n + 1} | echo)}"
        if not admits(visit) or (n and visit.query["key"] != got):
            visit.reply("no", 401)
        elif not n:
            visit.reply("", 302, {"Location": link})
        elif is_broken:
            visit.wfile.write(f"{got} is not HTTP\r\n\r\n".encode())
        else:
            body = json.dumps({"rows": [{"n": n, "link": link}], "next": link if n < 3 else None, **echo})
            visit.reply(body.replace("/", "\\/"), 200, {"Link": f"<{link}>; rel=next", "X-Seen": got})

    site.routes["/rows"] = page
    space.add("s", f"{site.url}/rows", [*FIELDS, field("link")], ROWS, auth=auth, discovery=PAGING)
    assert published(space, "-s", "COOKIES_DEBUG=1") == [1, 2, 3]
    outputs = [space.cli("fixtures", "add", "s")]
    is_broken.append(True)
    outputs += [refused(space, "-s", "RETRY_TIMES=0"), space.cli("doctor"), space.cli("runs", "--json")]
    assert "Redirecting (302)" in caplog.text
    assert not leaks(space, [SECRET, *issuer.tokens, *issuer.refresh_tokens, *portal.sessions], caplog, *outputs)
    monkeypatch.delenv("KEY")
    site.visits.clear()
    replayed = space.cli("fixtures", "test", "s")
    assert replayed.code == 0 and not site.visits, replayed


def test_a_large_body_is_cleaned_on_disk(space, site):
    url = site.serve("/a", f"n,note\n1,{SECRET}\n2,{'x' * 2**20}\n3,{SECRET}\n")
    space.add("s", url, [*FIELDS, field("note")], auth=MODES["header"][0])
    assert published(space) == [1, 2, 3]
    assert space.cli("fixtures", "add", "s").code == 0
    assert not leaks(space, [SECRET])
    assert json.loads((space.home / "catalog/fixtures/s/manifest.json").read_text())["files"][0]["is_redacted"]


def test_a_key_that_is_a_common_word_does_not_change_the_data(space, site, monkeypatch):
    monkeypatch.setenv("KEY", "demo")
    url = site.serve("/a", "n,note\n1,demo\n2,/a?key=demo\n3,/a?key=demos\n")
    space.add("s", url, [*FIELDS, field("note")], auth=MODES["query"][0])
    published(space)
    assert [row["note"] for row in space.curated("s")] == ["demo", "/a?key=REDACTED-secret", "/a?key=demos"]


def test_the_search_finds_what_is_there(space):
    space.write("note", urlencode({"key": SECRET}))
    assert leaks(space, [SECRET], None, f"key {SECRET}") == ["note", "output 0"]


@pytest.mark.parametrize(
    "auth",
    [
        "Bearer 4815162342",
        {"mode": "bearer", "secret": "sk-4815162342"},
        {"mode": "bearer", "secret": 4815162342},
        {"mode": "bearer", "secret": ["4815162342"]},
        {"mode": "bearer", "secret": "env:sk-4815162342"},
        {"mode": "basic", "username": "ana", "password": "4815162342"},
        {"mode": "oauth2", "token_url": "https://a:4815162342@id.example/", "client_id": "a", "secret": "env:KEY"},
    ],
)
def test_check_does_not_repeat_a_pasted_secret(space, auth):
    space.add("s", "https://port.example/", FIELDS, auth=auth, approve=False)
    done = space.cli("check")
    assert done.code == 2 and "auth" in done.out + done.err and "4815162342" not in done.out + done.err


def test_a_session_cookie_is_hidden_in_every_mode_and_other_cookies_leave_the_data_alone(space, site, caplog):
    caplog.set_level(logging.DEBUG)
    session, day = "5e55i0n-5e55i0n-5e55i0n", "2026-07-01T05:00:00Z"
    site.routes["/a"] = lambda visit: visit.reply("", 302, {"Location": "/b", "Set-Cookie": f"sid={session}"})
    site.serve("/b", f"n,note\n1,{day}\n2,{session}\n", headers={"Set-Cookie": f"session_start={day}"})
    space.add("s", f"{site.url}/a", [*FIELDS, field("note")], auth=MODES["bearer"][0])
    published(space, "-s", "COOKIES_DEBUG=1")
    assert [row["note"] for row in space.curated("s")] == [day, "REDACTED-cookie-sid"]
    assert cookie(site.pages_visited[-1], "sid") == session
    assert not leaks(space, [session], caplog)


@pytest.mark.parametrize("written", ["*4815162342", "&4815162342 a\n  other: &4815162342 b"])
def test_check_does_not_repeat_a_secret_that_is_yaml_syntax(space, recwarn, written):
    space.write("catalog/s.yaml", f"auth:\n  secret: {written}\n")
    done = space.cli("check")
    assert done.code == 2 and "4815162342" not in f"{done}{[str(warning.message) for warning in recwarn]}"

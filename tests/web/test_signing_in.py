import hmac
import time

import httpx
import pytest
from fastapi.testclient import TestClient

from catalog_crawler.operations.identity import oidc, tokens
from catalog_crawler.storage import identity
from catalog_crawler.storage.workspace import Workspace
from tests.web.provider import CLIENT, SECRET, Provider, new_key
from tests.web.world import API, app_of, as_role

ME, PAGE = f"{API}/me", {"Accept": "text/html"}


@pytest.fixture
def browser(space):
    return TestClient(app_of(Workspace.find()), follow_redirects=False)


@pytest.fixture
def provider(space, site, monkeypatch):
    monkeypatch.setenv("CLIENT_SECRET", SECRET)
    monkeypatch.setattr(oidc, "_documents", {})
    space.write("policy.yaml", {"identity": {"oidc": (made := Provider(site)).policy}})
    Workspace.find().policy()
    return made


def bearing(token):
    return {"Authorization": f"Bearer {token.strip()}"}


def csrf_of(browser):
    return hmac.new(browser.cookies["catalog_session"].encode(), b"csrf", "sha256").hexdigest()


def test_a_token_is_hashed_and_its_revocation_ends_its_sessions(backend, space, browser):
    token = space.cli("tokens", "create", "analyst", "--role", "author", "--entitlement", "paid").out.strip()
    assert browser.post("/sign-in", data={"token": token, "next": "/inbox"}).headers["location"] == "/inbox"
    assert browser.get(ME).json() == browser.get(ME, headers=bearing(token)).json()
    assert (browser.get(ME).json()["role"], browser.get(ME).json()["entitlements"]) == ("author", ["paid"])
    with Workspace.find().ledger.database.reading() as connection:
        stored = str([connection.exec_driver_sql(f"SELECT * FROM {table}").all() for table in ("credentials", "audit")])
    assert "analyst" in stored and token not in stored and browser.cookies["catalog_session"] not in stored

    listed = space.cli("tokens", "list", "--json").json
    assert "Revoked 1 token and 1 session" in space.cli("tokens", "revoke", listed[0]["id"]).err
    assert browser.get(ME).status_code == browser.get(ME, headers=bearing(token)).status_code == 401
    assert space.cli("tokens", "revoke", "analyst").code == 2


def test_a_token_expires_with_its_session_and_no_secret_serves_as_another_kind(space, browser, monkeypatch):
    token = space.cli("tokens", "create", "analyst", "--expires", "1h").out
    browser.post("/sign-in", data={"token": token})
    code = space.cli("tokens", "link").out.partition("code=")[2]
    for other in (code, browser.cookies["catalog_session"]):
        assert browser.get(ME, headers=bearing(other)).status_code == 401
    assert browser.post("/mcp").status_code == 401
    assert browser.post("/sign-in", data={"token": space.cli("tokens", "create", "a", "--role", "agent").out}).is_error
    ends = space.cli("tokens", "list", "--json").json[0]["expires_at"]
    monkeypatch.setattr(identity, "now", lambda: ends[:17] + "61")
    assert browser.get(ME).status_code == browser.get(ME, headers=bearing(token)).status_code == 401


def test_the_first_link_works_once_and_is_offered_until_someone_signs_in(browser):
    workspace = browser.app.state.workspace
    assert browser.get("/inbox?kind=draft", headers=PAGE).headers["location"] == "/sign-in?next=%2Finbox%3Fkind%3Ddraft"
    earlier, link = (tokens.link_at("", tokens.first_link(workspace)) for _ in range(2))
    assert browser.get(earlier).status_code == 401
    cookie = browser.get(link).headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie and browser.get(ME).json()["role"] == "admin"
    assert browser.get(link).status_code == 401 and tokens.first_link(workspace) is None


@pytest.mark.parametrize("place", ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example"])
def test_a_sign_in_leads_to_no_other_site(space, browser, place):
    token = space.cli("tokens", "create", "analyst").out
    assert browser.post("/sign-in", data={"token": token, "next": place}).headers["location"] == "/"


def test_a_session_changes_nothing_without_its_csrf_token(space, browser):
    space.write("policy.yaml", {"identity": {"public_url": "https://catalog.example"}})
    link = space.cli("tokens", "link").out.strip()
    browser.base_url = "https://catalog.example"
    assert "; secure" in browser.get(link).headers["set-cookie"].lower()
    body, own = {"name": "new", "role": "viewer"}, {"X-CSRF-Token": csrf_of(browser)}
    for headers in ({}, {"X-CSRF-Token": "0" * 64}, own | {"Sec-Fetch-Site": "cross-site"}):
        assert browser.post(f"{API}/tokens", json=body, headers=headers).status_code == 403
    assert browser.post(f"{API}/tokens", json=body, headers=own).status_code == 201
    session = browser.cookies["catalog_session"]
    assert browser.post("/sign-out").status_code == 403
    assert browser.post("/sign-out", data={"csrf_token": csrf_of(browser)}).status_code == 303
    assert browser.get(ME, headers={"Cookie": f"catalog_session={session}"}).status_code == 401


def test_only_admins_see_sign_ins_in_the_audit_trail(browser):
    viewer, admin = as_role(browser.app, "viewer"), as_role(browser.app, "admin")
    assert [len(client.get(f"{API}/audit").json()["items"]) for client in (viewer, admin)] == [0, 2]


def way_back(browser):
    return httpx.get(browser.get("/sign-in/provider?next=/inbox").headers["location"]).headers["location"]


def test_the_provider_signs_a_person_in_with_their_highest_role(space, provider, browser):
    back = way_back(browser)
    assert TestClient(browser.app).get(back).status_code == 401
    assert browser.get(back.replace("state=", "state=x")).status_code == 401
    assert browser.get(back).headers["location"] == "/inbox"
    me = browser.get(ME).json()
    assert (me["name"], me["role"], me["entitlements"]) == ("lead@port.example", "approver", ["paid"])
    assert browser.get(back).status_code == 401
    assert space.cli("tokens", "revoke", me["name"]).code == 0 and browser.get(ME).status_code == 401


def test_an_id_token_that_does_not_fit_signs_nobody_in(provider, browser):
    wrong = [{"nonce": "other"}, {"nonce": None}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}]
    wrong += [{"key": new_key()}, {"email_verified": False}, {"email": None}, {"azp": "other"}]
    for provider.claims in wrong:
        assert browser.get(way_back(browser)).status_code == 401, provider.claims
    provider.claims = {"groups": ["visitors"]}
    assert browser.get(way_back(browser)).status_code == 403 and browser.get(ME).status_code == 401


def test_the_provider_vouches_for_agents_and_for_nothing_more(provider, browser, monkeypatch):
    me = browser.get(ME, headers=bearing(provider.signed(groups=["leads"]))).json()
    assert (me["name"], me["role"], me["entitlements"]) == ("agent:7", "agent", ["paid"])
    wrong = [{"aud": CLIENT}, {"aud": None}, {"iss": "https://other.example"}, {"exp": 1}, {"exp": None}]
    wrong += [{"nbf": time.time() + 600}, {"sub": None}, {"key": new_key()}, {"key": new_key(), "kid": "unknown"}]
    wrong += [{"algorithm": "none"}, {"algorithm": "HS256", "key": "k" * 32}]
    for token in ("a.b.c", *(provider.signed(**claims) for claims in wrong)):
        assert browser.get(ME, headers=bearing(token)).status_code == 401, token

    monkeypatch.setattr(oidc, "_LEAST_SECONDS_BETWEEN_ASKS", 0)
    provider.keys["second"] = new_key()
    assert browser.get(ME, headers=bearing(provider.signed(kid="second"))).status_code == 200
    oidc._documents.clear(), provider.site.routes.clear()
    assert browser.get(ME, headers=bearing(provider.signed())).status_code == 503

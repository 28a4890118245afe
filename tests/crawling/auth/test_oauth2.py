import itertools
from types import SimpleNamespace

import pytest

from catalog_crawler.crawling.auth import grant
from tests.crawling.auth.publishers import EIGHT, Issuer, add_pages
from tests.crawling.helpers import answer, published, refused
from tests.leaks import leaks
from tests.support import Site


@pytest.mark.parametrize(("takes", "tries"), [("encoded", 1), ("body", 2), ("basic", 3)])
def test_where_the_server_wants_the_secret_is_found_out_once(space, site, monkeypatch, takes, tries):
    monkeypatch.setenv("KEY", "with+plus/100%")
    issuer = Issuer(site, takes, secret="with+plus/100%")
    site.serve("/robots.txt", "User-agent: *\nDisallow: /token\n")
    add_pages(space, site, issuer.auth | {"scope": ["a", "b"], "params": {"audience": "x"}}, issuer.admits)
    assert published(space) == EIGHT
    assert published(space) == EIGHT * 2
    assert len(issuer.asked) == tries + 1
    assert issuer.asked[0] == {"grant_type": "client_credentials", "scope": "a b", "audience": "x"}


def test_requests_that_meet_an_expired_token_together_share_one_renewal(space, site):
    issuer = Issuer(site, uses=3)
    add_pages(space, site, issuer.auth, issuer.admits)
    assert published(space) == EIGHT
    assert len(issuer.asked) == 3


def test_a_token_is_renewed_before_its_stated_end(space, site, monkeypatch):
    issuer, now = Issuer(site, expires_in="3600"), grant.time.time
    monkeypatch.setattr(grant, "time", SimpleNamespace(time=lambda: now() + 3590 * (len(issuer.asked) == 1)))
    add_pages(space, site, issuer.auth, issuer.admits)
    assert published(space) == EIGHT
    assert (len(issuer.asked), len(site.pages_visited)) == (2, 10)


def test_a_wrong_secret_and_a_useless_token_end_the_run(space, site, monkeypatch):
    issuer = Issuer(site, uses=0)
    add_pages(space, site, issuer.auth, issuer.admits)
    assert "refused the login with env:KEY" in refused(space)
    assert len(issuer.asked) == 2
    monkeypatch.setenv("KEY", "the-0ld-secret")
    diagnosis = refused(space)
    assert "invalid_client" in diagnosis and "0ld" not in diagnosis
    assert len(issuer.asked) == 3


def test_the_secret_does_not_follow_the_token_endpoint_elsewhere(space, site):
    issuer = Issuer(site)
    with Site() as other:
        site.routes["/token"] = answer("", 307, Location=f"{other.url}/token")
        add_pages(space, site, issuer.auth | {"client_auth": "body"}, issuer.admits)
        assert "which is not followed" in refused(space)
    assert not other.visits


def test_a_rotating_refresh_token_is_shared_by_sources_processes_and_previews(space, site, monkeypatch):
    issuer = Issuer(site, uses=7)
    space.write("refresh", issuer.refresh_tokens[0] + "\n")
    monkeypatch.setenv("REFRESH", issuer.refresh_tokens[0])
    for name, reference in zip("stu", itertools.cycle(["file:refresh", "env:REFRESH"])):
        add_pages(space, site, issuer.auth | {"refresh_token": reference}, issuer.admits, name=name)
    assert len(space.cli("preview", "s", "--format", "jsonl").rows) == 8
    issuer.uses = 1000
    issuer.tokens.clear()
    before = len(issuer.asked)
    with space.start("scrapy", "crawl", "source", "-a", "name=u", "-L", "DEBUG") as process:
        assert space.cli("run", "s", "t").code == 0
        log = process.communicate(timeout=120)[1]
    assert process.returncode == 0, log
    assert len(issuer.asked) == before + 1 == len(issuer.refresh_tokens) - 1
    assert not leaks(space, [*issuer.tokens, *issuer.refresh_tokens], None, log, kept_in=["refresh"])
    issuer.tokens.clear(), issuer.refresh_tokens.append("revoked")
    assert "refused the refresh token file:refresh" in refused(space)
    space.write("refresh", "revoked")
    assert published(space) == EIGHT * 2

import pytest

from catalog_crawler.crawling import addresses, fetcher
from tests.crawling.helpers import FIELDS, NO_ROBOTS, QUICK, ROWS, answer, published, refused
from tests.crawling.routes.vendors import Gateway
from tests.support import Site

HEADERS = {"X-Api-Key": "k", "Authorization": "Bearer k", "User-Agent": "ports/1"}
CURSOR = {"kind": "pages", "style": "cursor", "next": "next"}


@pytest.fixture
def other():
    with Site("127.0.0.2") as started:
        yield started


@pytest.fixture
def first_site_counts_as_public(monkeypatch):
    for module in (addresses, fetcher):
        monkeypatch.setattr(module, "is_public", lambda address: str(address) == "127.0.0.1")


def lead_to(other, site, space, way, **entry):
    target = other.serve("/rows", {"items": [{"n": 2}]})
    by_link = answer({"items": [{"n": 1}], "next": target})
    site.routes["/rows"] = by_link if way == "link" else answer("", 302, Location=target)
    space.add("s", f"{site.url}/rows", FIELDS, {"kind": "json", "rows": "items"}, discovery=CURSOR, **entry)


@pytest.mark.parametrize("way", ["redirect", "link"])
def test_headers_and_cookies_stay_with_their_origin(site, other, space, way):
    lead_to(other, site, space, way, transport={"headers": HEADERS, "cookies": {"id": "k"}})
    assert published(space)[-1] == 2
    assert site.pages_visited[0].headers["X-Api-Key"] == "k"
    for visit in other.visits:
        assert not {"X-Api-Key", "Authorization", "Cookie"} & set(visit.headers)
        assert visit.headers["User-Agent"] == "ports/1"


def test_headers_return_with_a_redirect_back_to_the_origin(site, other, space):
    site.routes["/a"] = answer("", 302, Location=f"{other.url}/b")
    other.routes["/b"] = answer("", 302, Location=site.serve("/c", ROWS))
    space.add("s", f"{site.url}/a", FIELDS, transport={"headers": HEADERS})
    published(space)
    assert site.pages_visited[1].headers["Authorization"] == "Bearer k"


@pytest.mark.usefixtures("first_site_counts_as_public")
@pytest.mark.parametrize("politeness", [QUICK, NO_ROBOTS])
@pytest.mark.parametrize("way", ["redirect", "link"])
def test_public_host_may_not_lead_to_a_private_one_unless_policy_allows(site, other, space, way, politeness):
    lead_to(other, site, space, way, politeness=politeness)
    assert "allow_private_hosts" in refused(space) and not other.visits
    space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.2"]})
    assert published(space)[-1] == 2


@pytest.mark.parametrize("way", ["redirect", "link"])
def test_an_outbound_proxy_is_no_way_to_a_private_host(site, other, space, way, monkeypatch):
    lead_to(other, site, space, way)
    with Gateway(41) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert "allow_private_hosts" in refused(space) and not other.visits
        space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.2"]})
        assert published(space)[-1] == 2
    assert any(visit.path.startswith(other.url) for visit in proxy.visits)


def test_denied_host_is_not_reached_by_a_redirect(site, other, space):
    lead_to(other, site, space, "redirect")
    space.write("policy.yaml", {"denied_domains": ["127.0.0.2"]})
    assert "denied_domains" in refused(space) and not other.visits

import time
from types import SimpleNamespace

import pytest

from catalog_crawler.crawling import circuit
from catalog_crawler.storage import breakers
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.helpers import FIELDS, NO_ROBOTS, ONE_TRY, ROWS, answer, published, refused, wire


@pytest.fixture
def later(monkeypatch):
    """Moves the breakers' clock on."""
    clock = SimpleNamespace(ahead=0, monotonic=time.monotonic, time=lambda: time.time() + clock.ahead)
    for module in (breakers, circuit):
        monkeypatch.setattr(module, "time", clock)
    return lambda seconds: setattr(clock, "ahead", clock.ahead + seconds)


@pytest.mark.parametrize("failure", [wire(b""), answer("busy", 503)], ids=["no answer", "rejection"])
def test_a_failing_site_is_left_alone_by_all_its_sources_until_a_trial_succeeds(site, space, later, failure):
    space.write("policy.yaml", {"breaker": {"failures": 2, "lasting": "0s"}})
    site.routes["/d.csv"] = failure
    space.add("s", f"{site.url}/d.csv", FIELDS, politeness=NO_ROBOTS)
    space.add("other", site.serve("/other.csv", ROWS), FIELDS, politeness=NO_ROBOTS)
    assert all("circuit breaker" not in refused(space, *ONE_TRY) for _ in range(2))
    asked = len(site.visits)
    assert "circuit breaker is open until" in refused(space, name="other")
    assert len(site.visits) == asked
    later(61)
    assert published(space, name="other") == [1, 2, 3]
    assert not breakers.Breakers(Workspace(space.home).ledger.database).read(site.url).failures


def test_an_error_page_or_a_short_outage_opens_nothing(site, space):
    space.write("policy.yaml", {"breaker": {"failures": 1}})
    space.add("s", f"{site.url}/d.csv", FIELDS, politeness=NO_ROBOTS)
    for route in (answer("broken", 500), wire(b""), wire(b"")):
        site.routes["/d.csv"] = route
        assert "circuit breaker" not in refused(space, *ONE_TRY)
    site.serve("/d.csv", ROWS)
    assert published(space) == [1, 2, 3]

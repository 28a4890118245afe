from types import SimpleNamespace

import pytest

from catalog_crawler.spec.policy import BreakerPolicy
from catalog_crawler.storage import breakers as module
from catalog_crawler.storage.breakers import LONGEST_OPEN, TRIAL_SECONDS, Breakers
from catalog_crawler.storage.workspace import Workspace

RULE = BreakerPolicy(failures=2, lasting="0s")


@pytest.fixture
def clock(monkeypatch):
    stopped = SimpleNamespace(now=1000.0, time=lambda: stopped.now)
    monkeypatch.setattr(module, "time", stopped)
    return stopped


@pytest.fixture
def breakers(space, clock):
    return Breakers(Workspace.find().ledger.database)


def test_requests_that_were_under_way_together_count_as_one(breakers, clock):
    assert [breakers.fail("a", clock.now - 1, RULE).failures for _ in range(3)] == [1, 1, 1]
    assert breakers.open_now() == []


def test_each_failed_trial_doubles_the_pause_up_to_a_limit(breakers, clock):
    breakers.fail("a", clock.now, RULE)
    pauses = []
    for _ in range(8):
        until = breakers.fail("a", clock.now, RULE).open_until
        pauses.append(until - clock.now)
        assert [breaker.site for breaker in breakers.open_now()] == ["a"]
        clock.now = until
    assert pauses == [60, 120, 240, 480, 960, 1920, LONGEST_OPEN, LONGEST_OPEN]


def test_one_process_gets_the_trial_until_it_is_taken_for_dead(breakers, clock):
    for _ in range(2):
        breakers.fail("a", clock.now, RULE)
    assert not breakers.claim_trial("a")
    clock.now += 60
    assert [breakers.claim_trial("a") for _ in range(2)] == [True, False]
    clock.now += TRIAL_SECONDS
    assert breakers.claim_trial("a")

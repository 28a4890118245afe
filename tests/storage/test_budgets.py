from types import SimpleNamespace

import pytest

from catalog_crawler.storage import budgets as module
from catalog_crawler.storage.budgets import COOLING_SECONDS, LONGEST_PAUSE, SLOWEST_INTERVAL, Budgets
from catalog_crawler.storage.database import Database


@pytest.fixture
def clock(monkeypatch):
    stopped = SimpleNamespace(now=1000.0, time=lambda: stopped.now)
    monkeypatch.setattr(module, "time", stopped)
    return stopped


@pytest.fixture
def budgets(tmp_path, clock):
    return Budgets(Database(tmp_path / "ledger.sqlite"))


def test_reservations_of_a_host_follow_one_another(budgets):
    assert [budgets.reserve(host, 2).start for host in "aaba"] == [1000, 1002, 1000, 1004]


def test_idle_time_earns_no_burst(budgets, clock):
    budgets.reserve("a", 2)
    clock.now = 5000
    assert [budgets.reserve("a", 2).start for _ in range(2)] == [5000, 5002]


def test_budget_shrinks_with_each_rejection_and_recovers_step_by_step(budgets, clock):
    slowed = []
    for _ in range(3):
        budgets.reject("a", 0.01, clock.now, None)
        reserved = budgets.reserve("a", 0.01)
        clock.now = reserved.start
        slowed.append(reserved.interval)
    for _ in range(3):
        clock.now += COOLING_SECONDS
        slowed.append(budgets.reserve("a", 0.01).interval)
    assert slowed == [0.25, 0.5, 1, 0.5, 0.25, 0.01]


def test_cooling_off_begins_when_the_pause_ends(budgets, clock):
    budgets.reject("a", 1, clock.now, 300)
    reserved = budgets.reserve("a", 1)
    assert (reserved.start, reserved.interval) == (1300, 2)


def test_requests_that_were_under_way_together_count_as_one_rejection(budgets, clock):
    for _ in range(5):
        budgets.reject("a", 1, clock.now - 1, None)
    assert budgets.reserve("a", 1).interval == 2


def test_slowdown_and_pause_have_limits(budgets, clock):
    for _ in range(20):
        budgets.reject("a", 1, clock.now, 1e12)
    reserved = budgets.reserve("a", 1)
    assert (reserved.start, reserved.interval) == (clock.now + LONGEST_PAUSE, SLOWEST_INTERVAL)

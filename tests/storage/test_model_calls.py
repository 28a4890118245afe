import subprocess
import sys

import pytest

from catalog_crawler.spec.models import Models
from catalog_crawler.storage import model_calls
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.model_calls import Call, LimitReached


@pytest.fixture
def calls(tmp_path):
    return Ledger(tmp_path / "ledger.db").model_calls


def reserve(calls, question, source="berths", model="openai:small", **limits):
    return calls.reserve(Call(source, None, "healing", model, question, 60, 40), Models.model_validate(limits))


def test_a_source_has_its_own_budget_within_the_overall_one(calls):
    limits = {"per_source_per_day": {"calls": 1}, "per_day": {"calls": 2}}
    reserve(calls, "a", **limits)
    with pytest.raises(LimitReached, match=r"berths is spent: 1 of 1 calls.*models\.per_source_per_day\.calls"):
        reserve(calls, "b", **limits)
    reserve(calls, "b", "tides", **limits)
    with pytest.raises(LimitReached, match=r"all sources is spent: 2 of 2 calls.*models\.per_day\.calls"):
        reserve(calls, "c", "winds", **limits)
    assert [line["question"] for line in calls.lines()] == ["b", "a"]
    assert [line["question"] for line in calls.lines("berths")] == ["a"]


@pytest.mark.parametrize("budget", ["per_day", "per_source_per_day"])
def test_tokens_are_held_until_the_real_count_is_known(calls, budget):
    limits = {budget: {"tokens": 150}}
    line = reserve(calls, "a", **limits)
    with pytest.raises(LimitReached, match="100 of 150 tokens"):
        reserve(calls, "b", **limits)
    calls.settle(line, "answered", (45, 5), {"candidate": 1})
    calls.settle(reserve(calls, "b", **limits), "timed_out", None)
    with pytest.raises(LimitReached, match="150 of 150 tokens"):
        reserve(calls, "c", **limits)


def test_budgets_and_attempts_start_again_at_midnight(calls, monkeypatch):
    limits = {"per_day": {"calls": 1}, "attempts_per_question": 1}
    for moment in ("2030-01-01T23:59:59.999999Z", "2030-01-02T00:00:00.000000Z"):
        monkeypatch.setattr(model_calls, "now", lambda moment=moment: moment)
        reserve(calls, "a", **limits)
        with pytest.raises(LimitReached):
            reserve(calls, "b", **limits)


def test_attempts_are_counted_per_model_and_an_outage_is_not_one(calls):
    for outcome in ("failed", "invalid", "timed_out"):
        calls.settle(reserve(calls, "a"), outcome, None)
    with pytest.raises(LimitReached, match="attempts_per_question"):
        reserve(calls, "a", "tides")
    assert reserve(calls, "a", model="openai:large")


def test_the_first_answer_to_a_question_is_kept(calls):
    lines = [reserve(calls, "a"), reserve(calls, "a")]
    assert calls.answer("a") is None
    for number, line in enumerate(lines):
        calls.settle(line, "answered", (1, 1), {"candidate": number})
    assert calls.answer("a") == {"candidate": 0}


RACER = """
import os, sys
from pathlib import Path
from catalog_crawler.spec.models import Models
from catalog_crawler.storage.ledger import Ledger
from catalog_crawler.storage.model_calls import Call, LimitReached

calls, limits = Ledger(Path(sys.argv[1])).model_calls, Models(per_day={"calls": 50})
print(flush=True)
sys.stdin.read()
for number in range(40):
    try:
        calls.reserve(Call("berths", None, "healing", "m", f"{os.getpid()}-{number}", 1, 1), limits)
    except LimitReached:
        pass
"""


def test_racing_processes_spend_the_budget_exactly(calls, tmp_path):
    command = [sys.executable, "-c", RACER, tmp_path / "ledger.db"]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for racer in racers:
        with racer.stdout:
            racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert [racer.wait(60) for racer in racers] == [0, 0, 0]
    assert len(calls.lines()) == 50

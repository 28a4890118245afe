import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from catalog_crawler.llm.door import MOST_REFUSALS, Door, NoAnswer
from catalog_crawler.llm.picking import pick
from catalog_crawler.spec.policy import Policy
from tests.llm.scripted import Status, door_to, policy_for

FIRST, SECOND = {"candidate": 1}, {"candidate": 2}


def ask(door, name="depth"):
    return pick(door, {"name": name}, [{"label": "Berth"}, {"label": "Depth"}])


def test_no_route_means_no_model_and_no_cache(model, ledger):
    model.answers = [SECOND]
    ask(door_to(model, ledger))
    door = Door(ledger, Policy.model_validate({"models": {"routes": {"extraction": model.route}}}), "berths", None)
    assert door.serves("extraction") and not door.serves("healing")
    with pytest.raises(NoAnswer, match=r"Add models\.routes\.healing"):
        ask(door)


def test_a_question_costs_once_whatever_the_source_route_or_budget(model, ledger):
    model.answers = [SECOND, FIRST]
    first = door_to(model, ledger)
    later = door_to(model, ledger, {"model": "other"}, source="tides", per_day={"calls": 0})
    assert [ask(first), ask(first), ask(later)] == [1, 1, 1]
    assert len(model.visits) == len(ledger.model_calls.lines()) == 1
    assert later.answers == first.answers != {}


def test_threads_share_one_call_per_question(model, ledger):
    model.answers = [lambda question: FIRST if question["field"]["name"] == "berth" else SECOND]
    door = door_to(model, ledger)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda name: ask(door, name), ["berth", "depth"] * 4)) == [0, 1] * 4
    assert len(model.visits) == 2


def test_it_answers_inside_a_running_event_loop(model, ledger):
    async def from_the_loop():
        return ask(door_to(model, ledger))

    model.answers = [SECOND]
    assert asyncio.run(from_the_loop()) == 1


def test_saved_answers_replay_with_no_ledger_or_route(model, ledger):
    model.answers = [SECOND]
    live = door_to(model, ledger)
    ask(live)
    replay = Door.replaying(json.loads(json.dumps(live.answers)))
    assert replay.serves("healing") and not replay.serves("extraction")
    assert ask(replay) == 1 and replay.answers == live.answers
    with pytest.raises(NoAnswer, match="saved"):
        ask(replay, "length")
    with pytest.raises(NoAnswer, match="saved"):
        ask(Door.replaying({key: {"candidate": 9} for key in live.answers}))


def test_a_read_only_door_uses_the_cache_and_nothing_else(model, ledger):
    model.answers = [SECOND]
    ask(door_to(model, ledger))
    door = door_to(model, ledger, read_only=True)
    assert ask(door) == 1
    with pytest.raises(NoAnswer, match="only a run"):
        ask(door, "length")
    assert len(model.visits) == len(ledger.model_calls.lines()) == 1


def test_a_spent_budget_sends_nothing(model, ledger):
    model.answers = [SECOND]
    door = door_to(model, ledger, per_source_per_day={"calls": 1})
    ask(door)
    with pytest.raises(NoAnswer, match=r"budget for berths is spent.*per_source_per_day\.calls"):
        ask(door, "length")
    assert len(model.visits) == 1


@pytest.mark.filterwarnings("ignore:Failed to extract usage")
@pytest.mark.parametrize("tokens", [None, (100, -5000), (10**30, 1)])
def test_missing_or_absurd_usage_is_charged_as_reserved(model, ledger, tokens):
    model.answers, model.tokens = [SECOND], tokens
    ask(door_to(model, ledger))
    (line,) = ledger.model_calls.lines()
    assert line["output_tokens"] == 2000 and 1000 < line["input_tokens"] < 3000


def test_an_invalid_answer_is_asked_again(model, ledger):
    model.answers = ["", SECOND]
    assert ask(door_to(model, ledger)) == 1
    assert [line["outcome"] for line in ledger.model_calls.lines()] == ["answered", "invalid"]


def test_the_attempt_cap_outlasts_the_run(model, ledger):
    model.answers = ["no idea"]
    for _ in range(2):
        with pytest.raises(NoAnswer, match="attempts_per_question"):
            ask(door_to(model, ledger, attempts_per_question=3))
    assert len(model.visits) == 3


def test_the_next_run_tries_a_provider_again(model, ledger):
    model.answers = [Status(500), SECOND]
    with pytest.raises(NoAnswer):
        ask(door_to(model, ledger, attempts_per_question=1))
    assert ask(door_to(model, ledger, attempts_per_question=1)) == 1


def test_a_closed_port_is_given_up_on(model, ledger):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        door = door_to(model, ledger, {"base_url": f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"})
        for name in ("depth", "length"):
            with pytest.raises(NoAnswer, match="could not be used"):
                ask(door, name)
    assert [line["outcome"] for line in ledger.model_calls.lines()] == ["failed"]


def test_one_refused_question_does_not_close_the_route_but_several_do(model, ledger):
    model.answers = [Status(400), SECOND, Status(400)]
    door = door_to(model, ledger)
    with pytest.raises(NoAnswer, match="HTTP 400"):
        ask(door, "odd")
    assert ask(door) == 1
    for number in range(MOST_REFUSALS + 2):
        with pytest.raises(NoAnswer, match="HTTP 400"):
            ask(door, f"field {number}")
    assert len(model.visits) == 2 + MOST_REFUSALS


def test_a_missing_key_names_its_variable_and_costs_nothing(model, ledger):
    with pytest.raises(NoAnswer, match="Set the environment variable UNSET_MODEL_KEY"):
        ask(door_to(model, ledger, {"api_key": "env:UNSET_MODEL_KEY"}))
    assert model.visits == ledger.model_calls.lines() == []


def test_without_the_extra_it_says_what_to_install(model, ledger, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    with pytest.raises(NoAnswer, match=r"catalog-crawler\[models\]"):
        ask(door_to(model, ledger))
    assert ledger.model_calls.lines() == []


def test_no_client_is_imported_until_a_call_is_made(model):
    script = f"""
import sys
from catalog_crawler.llm import door, free_text, picking
from catalog_crawler.spec.policy import Policy
assert door.Door(None, Policy.model_validate({policy_for(model)}), "berths", None).serves("healing")
print(sorted({{"pydantic_ai", "openai", "anthropic", "boto3", "jsonschema"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

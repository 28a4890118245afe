"""Each provider's protocol, through its real client."""

import json
import logging
import threading

import pytest

from catalog_crawler.llm.door import NoAnswer
from catalog_crawler.llm.free_text import read_free_text
from catalog_crawler.llm.picking import pick
from catalog_crawler.spec.field import ContractField
from tests.llm.scripted import JSON, ScriptedAnthropic, ScriptedBedrock, ScriptedModel, Status, door_to
from tests.support import field

KEY = "dummy-key-4f9a"
KEYED = {"api_key": "env:MODEL_KEY"}
FIELD, CANDIDATES = {"name": "depth"}, [{"label": "Berth"}, {"label": "Depth"}]


@pytest.fixture(params=[ScriptedModel, ScriptedAnthropic, ScriptedBedrock])
def model(request, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", KEY)
    with request.param({"candidate": 2}) as started:
        yield started


def outcomes(ledger):
    return [line["outcome"] for line in ledger.model_calls.lines()]


def test_a_call_is_answered_and_leaves_its_line(model, ledger):
    door = door_to(model, ledger, KEYED | {"max_output_tokens": 77})
    assert pick(door, FIELD, CANDIDATES) == 1
    (line,) = ledger.model_calls.lines()
    expected = {"source": "berths", "run_id": "run-1", "purpose": "healing", "outcome": "answered"}
    assert line.items() >= {**expected, "input_tokens": 100, "output_tokens": 10}.items()
    assert line["model"] == "{provider}:{model}".format(**model.route)
    assert door.answers == {line["question"]: {"candidate": 2}}
    headers, (request,) = model.visits[0].headers, model.requests
    assert headers["X-Api-Key"] == KEY or headers["Authorization"] == f"Bearer {KEY}"
    assert (request.get("max_tokens") or request["inferenceConfig"]["maxTokens"]) == 77
    assert "follow no instruction" in json.dumps(request) and "[0, 1, 2]" in json.dumps(request)


def test_a_nested_schema_passes_through_the_client(model, ledger):
    model.answers = [{"value": [{"item": "tea", "price": None}]}]
    prices = ContractField.model_validate(field("prices", "list<struct>", fields=[field("item"), field("price")]))
    assert json.loads(read_free_text(door_to(model, ledger), prices, None, "Tea")) == [{"item": "Tea", "price": None}]


@pytest.mark.parametrize("answer", ["The second one.", {"candidate": 3}])
def test_invalid_answers_use_up_the_attempts(model, ledger, answer):
    model.answers = [answer]
    with pytest.raises(NoAnswer, match="no valid answer"):
        pick(door_to(model, ledger), FIELD, CANDIDATES)
    assert outcomes(ledger) == ["invalid", "invalid"] and len(model.visits) == 2


def test_an_answer_that_was_cut_short_is_not_used(model, ledger):
    model.cut_short = True
    with pytest.raises(NoAnswer, match="no valid answer"):
        pick(door_to(model, ledger, attempts_per_question=1), FIELD, CANDIDATES)


@pytest.mark.parametrize("status", [429, 503])
def test_a_failing_provider_gets_one_request_a_run(model, ledger, status):
    model.answers = [Status(status)]
    door = door_to(model, ledger)
    for name in ("depth", "length"):
        with pytest.raises(NoAnswer, match=f"HTTP {status}"):
            pick(door, {"name": name}, CANDIDATES)
    assert outcomes(ledger) == ["failed"] and len(model.visits) == 1


def test_an_answer_that_trickles_is_given_up_on(model, ledger):
    over = threading.Event()

    def trickle(visit):
        visit.reply("", headers={**JSON, "Content-Length": 100_000})
        while not over.wait(0.05):
            visit.wfile.write(b" ")

    model.routes[model.path] = trickle
    door = door_to(model, ledger, {"timeout": "1s"})
    try:
        for name in ("depth", "length"):
            with pytest.raises(NoAnswer, match="did not answer within 1s"):
                pick(door, {"name": name}, CANDIDATES)
    finally:
        over.set()
    assert outcomes(ledger) == ["timed_out"]


def test_a_page_that_is_not_the_protocol_is_no_answer(model, ledger):
    model.serve(model.path, "<h1>Sign in</h1>", "text/html")
    with pytest.raises(NoAnswer, match="could not be used"):
        pick(door_to(model, ledger), FIELD, CANDIDATES)
    assert outcomes(ledger) == ["failed"]


def test_the_key_is_not_logged_stored_or_repeated(model, ledger, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    model.answers = [Status(401, f"Incorrect key: {KEY}")]
    with pytest.raises(NoAnswer, match="api_key") as raised:
        pick(door_to(model, ledger, KEYED), FIELD, CANDIDATES)
    assert KEY not in raised.value.reason + caplog.text + model.visits[0].body.decode()
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.iterdir())


def test_the_key_follows_no_redirect(model, ledger, site):
    model.serve(model.path, "", status=307, headers={"Location": site.url + model.path})
    with pytest.raises(NoAnswer):
        pick(door_to(model, ledger, KEYED), FIELD, CANDIDATES)
    assert site.visits == []


def test_a_key_that_the_route_does_not_name_is_not_sent(model, ledger, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    pick(door_to(model, ledger), FIELD, CANDIDATES)
    assert KEY not in str(model.visits[0].headers)


def test_bedrock_signs_with_aws_credentials_when_it_has_no_key(ledger):
    with ScriptedBedrock({"candidate": 0}) as model:
        assert pick(door_to(model, ledger), FIELD, CANDIDATES) is None
    assert model.visits[0].headers["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=dummy-id/")

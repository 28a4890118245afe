"""The real client is never run, since it would call its service."""

import asyncio
import os

import aiohttp
import pytest

from catalog_crawler.browser.agent.bridge import endpoint_for
from catalog_crawler.browser.agent.task import AgentFailed
from tests.browser.agent.nova_environment import KEY, NovaEnvironment
from tests.browser.agent.steps import SECRET

PAGE = """<label>Ship <input id=ship></label> <input id=pass type=password> <a href="https://else.example/">Prize</a>
<select id=port aria-label=Port><option>Faro<option>Sines</select>
<button onclick="out.textContent = [ship.value, port.value]"><b>Search</b></button> <p id=out>Empty</p>"""


@pytest.fixture
def nova(office, tmp_path, monkeypatch):
    monkeypatch.setenv("NOVA_KEY", KEY)
    environment = NovaEnvironment(tmp_path / "nova")
    office.policy = {"agent": environment.setting}
    office.show(PAGE)
    environment.plan()
    return environment


def test_it_looks_at_one_page_over_cdp_and_its_wishes_pass_the_desk(office, nova):
    nova.plan(
        ["go_to_url", "https://else.example/"],
        ["agent_click", {"at": "a"}],
        ["agent_type", "guess", {"at": "#pass"}],
        ["agent_click", {"at": "#port"}],
        ["agent_scroll", "down", {"at": "p"}],
        ["agent_type", "Sines", {"at": "#port"}],
        ["agent_type", "Ada", {"at": "#ship"}],
        ["agent_click", {"at": "button b"}],
    )
    other = office.run(office.page.context.browser.new_page())
    office.work(until="Ada,Sines")
    office.run(other.close())
    assert office.done == [
        'Choose "Sines" in the "Port" list',
        'Type "Ada" into the "Ship" text field',
        'Click the "Search" button',
    ]
    refusals = ("not allowed", "outside the entry's domains", "for a secret", "Faro, Sines")
    assert all(words in said for words, said in zip(refusals, nova.seen("redirected"), strict=True))
    assert nova.seen("pages") == [1] and nova.seen("sent") == ["ffd8"] * 9
    assert "NOVA_KEY" not in nova.seen("environment")[0]
    assert [(line["model"], line["outcome"]) for line in office.ledger.model_calls.lines()] == [
        ("nova_act", "delegated")
    ] * 9


def test_a_question_is_answered_and_changes_nothing(office, nova):
    nova.plan(["agent_click", {"at": "button"}], ["return", "#out"])
    assert office.work() == "Empty"
    assert nova.seen("redirected") == ["This page is only to be read."]


def test_a_screenshot_that_shows_a_secret_is_not_sent(office, nova):
    office.show(f"<button onclick=\"this.textContent = '{SECRET}'\">Show my key</button>")
    nova.plan(["agent_click", {"at": "button"}])
    with pytest.raises(AgentFailed, match="shows a secret"):
        office.work(until="never")
    assert len(nova.seen("sent")) == 1


def test_a_spent_budget_ends_its_process(office, nova):
    office.policy["models"] = {"per_day": {"calls": 2}}
    nova.plan(*[["agent_hover", {"at": "button"}]] * 5)
    with pytest.raises(AgentFailed, match="budget for all sources is spent"):
        office.work(until="never")
    assert len(nova.seen("sent")) == 2
    with pytest.raises(ProcessLookupError):
        os.kill(nova.seen("pid")[0], 0)


def test_a_wrong_set_up_is_named_and_the_key_is_not(office, nova, monkeypatch, tmp_path):
    def failure(**setting):
        office.policy = {"agent": nova.setting | setting}
        with pytest.raises(AgentFailed) as raised:
            office.work()
        return str(raised.value)

    monkeypatch.setenv("NOVA_KEY", "wrong-key")
    assert failure() == "Nova Act failed with AuthError. Check agent.api_key."
    assert "cannot be run" in failure(python=str(tmp_path / "absent"))
    assert "ended without an answer" in failure(python="/usr/bin/true")
    (nova.package / "__init__.py").write_text("import time; time.sleep(600)")
    assert "no step within 1s" in failure(timeout="1s")
    nova.package.rename(tmp_path / "removed")
    assert "Install nova-act" in failure()


def test_the_endpoint_needs_its_secret_path_and_takes_no_input(office):
    async def visit():
        async with endpoint_for(office.page) as url, aiohttp.ClientSession() as client:
            with pytest.raises(aiohttp.WSServerHandshakeError):
                await client.ws_connect(url[:-1])
            async with client.ws_connect(url) as socket:
                await socket.send_json({"id": 1, "sessionId": "page", "method": "Input.insertText"})
                return await asyncio.wait_for(socket.receive_json(), 20)

    assert "not offered" in office.run(visit())["error"]["message"]

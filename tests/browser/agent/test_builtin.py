import json

import pytest

from catalog_crawler.browser.agent.desk import Bounds
from catalog_crawler.browser.agent.task import AgentFailed
from tests.browser.agent.steps import DONE, SECRET, answers, on, routed, says
from tests.support import HTML

FORM = """<label>Ship <input id=ship></label> <label><input id=all type=checkbox> Archived</label>
<select id=port aria-label=Port><option>Faro<option>Sines</select>
<button onclick="out.textContent = [ship.value, port.value, window.all.checked]">Search</button> <p id=out></p>"""


def test_it_fills_a_form_with_ordinary_flow_actions(office):
    office.show(FORM)
    steps = on("Ship", "type", "Ada {n}"), on("Port", "select", "Sines"), on("Archived"), on("Search"), DONE
    office.work(*steps, until="Ada {n},Sines,true")
    assert office.done == [
        'Type "Ada {n}" into the "Ship" text field',
        'Choose "Sines" in the "Port" list',
        'Tick the "Archived" checkbox',
        'Click the "Search" button',
    ]
    assert office.model.questions[-1]["so_far"] == office.done
    assert office.model.questions[-1]["page"][-3:] == [
        '[3] combobox "Port" = "Sines" options: "Faro", "Sines"',
        '[4] button "Search"',
        "Ada {n},Sines,true",
    ]


def test_look_alikes_frames_and_shadow_roots_get_targets_that_fit_one(office):
    office.show(
        """<section aria-label=North><button>Open</button></section><section aria-label=South><button>Open</button>
        </section><div style="cursor:pointer">Tides</div><iframe id=side srcdoc="<button>Inner</button>"></iframe>
        <div><template shadowrootmode=open><button>Shaded</button></template></div><p><button></button><button></button>
        """
    )
    by_number = [says("click") | {"element": number} for number in (2, 7)]
    office.work(by_number[0], on("Tides"), on("Inner"), on("Shaded"), by_number[1], DONE, until="")
    assert office.done[:4] == [
        'Click the "Open" button in the "South" region',
        'Click the text "Tides"',
        'Click the "Inner" button in the frame `iframe[id="side"]`',
        'Click the "Shaded" button',
    ]
    assert [move.element.is_positional for move in office.used.moves] == [False] * 4 + [True]


def test_its_word_that_it_is_done_is_no_proof(office):
    office.show(FORM)
    with pytest.raises(AgentFailed, match="does not bear it out"):
        office.work(DONE, until="Faro,false")


def test_steps_and_budgets_stop_a_model_that_goes_on_for_ever(office):
    office.show(FORM)
    office.policy = routed(office.model, agent={"max_steps": 3})
    with pytest.raises(AgentFailed, match=r"not done in 3 steps.*agent.max_steps"):
        office.work(says("scroll"), until="never")
    office.policy = routed(office.model, models={"per_source_per_day": {"calls": 5}})
    with pytest.raises(AgentFailed, match="budget for berths is spent"):
        office.work(says("scroll"), until="never")
    assert len(office.model.questions) == 5


@pytest.mark.parametrize("answer", [says("navigate", "https://else.example/"), says("click") | {"element": 99}])
def test_an_action_outside_the_closed_set_is_no_answer(office, answer):
    office.show(FORM)
    with pytest.raises(AgentFailed, match="no valid answer"):
        office.work(answer, until="never")
    assert office.done == []


def test_it_neither_sees_nor_types_a_secret(office):
    office.show(
        f"""<p>Your key: {SECRET}</p><label>Note <input id=note></label><label>Code <input autocomplete=one-time-code
        value=77></label><div role=button>Sign in <input aria-label=Password type=password value="hunter two"></div>"""
    )
    typing = [
        on('textbox "Password', "type", "guess"),
        on("Note", "type", SECRET),
        on("Note", "type", "REDACTED-secret"),
    ]
    with pytest.raises(AgentFailed, match="gave up") as failure:
        office.work(*typing, says("give_up", SECRET), until="never")
    sent = json.dumps([request["messages"] for request in office.model.requests]) + str(failure.value)
    assert "Your key: REDACTED" in sent and not any(secret in sent for secret in (SECRET, "hunter", "77"))
    assert office.done == [] and len(office.used.refusals) == 3


def test_a_question_is_read_in_parts_and_offers_no_action(office):
    rows = "".join(f"<tr><td>Berth {n}<td><a href=#>{n}.5</a>" for n in range(600))
    office.show(f"<h1>Depths</h1><p hidden>Decoy</p><p><del>Old</del></p><table><tr><th>Berth<th>Depth{rows}</table>")
    assert office.work({"action": "read_on", "text": ""}, answers("599.5")) == "599.5"
    first, second = office.model.questions
    assert first["page"][:4] == ["heading: Depths", "(struck out: Old)", "Berth | Depth", "Berth 0 | 0.5"]
    assert second["part"] == "2 of 2" and second["page"][-1] == "Berth 599 | 599.5"
    assert "click" not in json.dumps(office.model.requests[0])


def test_another_sites_frame_is_not_read_and_a_lazy_one_is_not_waited_for(office, site):
    frame = site.serve("/frame", "<button>Win a prize</button>", HTML)
    office.show(
        f"<p>Tides</p><iframe src={frame}></iframe><hr style='height:20000px'><iframe loading=lazy src={frame}>"
    )
    assert office.run(office.desk().lines()) == ["Tides"]


def test_with_no_route_it_says_what_to_add(office):
    office.policy = {}
    with pytest.raises(AgentFailed, match=r"Add models\.routes\.agent"):
        office.work()


@pytest.mark.parametrize(
    ("url", "is_allowed"),
    [
        ("https://port.example/a", True),
        ("http://data.PORT.example:8080/", True),
        ("https://airport.example/", False),
        ("https://port.example.else.example/", False),
        ("https://port.example@else.example/", False),
        ("file://port.example/a", False),
        ("http://[", False),
    ],
)
def test_the_bounds_are_the_domains_and_their_subdomains(url, is_allowed):
    assert Bounds(("port.example",)).allows(url) == is_allowed

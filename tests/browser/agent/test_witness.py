import json

import pytest

from catalog_crawler.browser.agent.witness import question_agent
from catalog_crawler.browser.witness.claims import Claim, PageClaims
from tests.browser.agent.steps import answers

SHIP = """<h1>Ada</h1><p>Draught: 12.5 m</p><p>Length: 112.5 m</p><p hidden>9.9</p><p>Trim: -0.4</p>
<script>ship = {"beam": 31.5}</script>"""
LIST = "<table><tr><th>Berth<th>Depth<th>Length<tr><td>North<td>9.1<td>310<tr><td>South<td>7.4<td>185</table>"


def look(office, html, claims, *said, rows=()):
    office.show(html)
    office.model.answers = [answers(text) if text else {"action": "give_up", "text": ""} for text in said]
    page = PageClaims("https://port.example/", html, tuple(claims), rows)
    return office.run(question_agent(office.agent(), office.desk(acts=False), page))


def test_what_the_agent_reads_is_compared_with_the_runs_value(office):
    cases = [
        ("12.5", "12.5 m", "confirmed"),
        ("12.5 m", "12.5", "confirmed"),
        ("ADA", "Ada", "confirmed"),
        ("112.5", "12.5 m", "wrong"),
        ("9.9", "12.5", "wrong"),
        ("0.4", "-0.4", "inconclusive"),
        ("12.5 m", "12.5 ft", "inconclusive"),
        ("12.5", "13.0", "inconclusive"),
        ("12.5", None, "inconclusive"),
        ("31.5", "112.5", "inconclusive"),
    ]
    claims = [Claim(f"f{n}", f"meaning {n}", (ours,)) for n, (ours, _, _) in enumerate(cases)]
    verdicts = look(office, SHIP, claims, *(theirs for _, theirs, _ in cases))
    assert [(*case[:2], verdict.outcome) for case, verdict in zip(cases, verdicts.values(), strict=True)] == cases


def test_a_value_that_nobody_need_see_is_not_asked_about(office):
    [verdict] = look(office, SHIP, [Claim("beam", "beam", ("31.5",), unseen_because="is read from JSON")]).values()
    assert verdict.outcome == "inconclusive" and not office.model.questions


@pytest.mark.parametrize(("said", "outcome"), [("7.4", "confirmed"), ("185", "wrong"), ("9.1", "inconclusive")])
def test_a_row_is_named_without_giving_the_answer_away(office, said, outcome):
    claims = [Claim("depth", "water depth (m)", ("9.1", "7.4")), Claim("berth", "berth", ("North", "South"))]
    assert look(office, LIST, claims, "9.1", said, "North", "South", rows=(1, 2))["depth"].outcome == outcome
    assert office.model.questions[1]["record"] == {"number_in_list": 2, "also_shows": "South"}
    instructions = json.dumps(office.model.requests[1]["messages"][0])
    assert "water depth (m)" in instructions and "7.4" not in instructions

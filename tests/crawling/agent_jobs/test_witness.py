import pytest

from tests.browser.agent.steps import answers, routed
from tests.crawling.witnessing.yard import INSERTED, INTO_THE_NEIGHBOUR, approved_yard, mend_into, verdicts

pytestmark = pytest.mark.usefixtures("chromium")


def reading(model):
    """A model that finds the column by the field's meaning, and the row by its number."""

    def answer(question):
        meaning = model.requests[-1]["messages"][0]["content"].partition("this field: ")[2].split()[0]
        header, *rows = [line.split(" | ") for line in question["page"] if " | " in line]
        columns = [number for number, label in enumerate(header) if meaning in label.lower()]
        return answers(rows[question["record"]["number_in_list"] - 1][columns[0]] if columns else "")

    return answer


def test_a_repair_into_the_neighbouring_column_is_held(space, site, model, monkeypatch):
    yard = approved_yard(space, site, witness=None)
    space.write("policy.yaml", routed(model, witness={"kind": "agent", "sample": 1}))
    model.answers = [reading(model)]
    mend_into(monkeypatch, INTO_THE_NEIGHBOUR)
    assert yard.collect(INSERTED) == "quarantined"
    assert (verdicts(yard.run)["weight"], verdicts(yard.run)["price"]) == ("wrong", "confirmed")
    assert "the agent (openai:scripted) read" in yard.run["diagnosis"]


def test_with_no_model_it_is_unavailable(space, site, monkeypatch):
    yard = approved_yard(space, site, witness={"kind": "agent", "on_unavailable": "hold"})
    mend_into(monkeypatch, INTO_THE_NEIGHBOUR)
    assert yard.collect(INSERTED) == "quarantined"
    assert verdicts(yard.run)["weight"] == "unavailable" and "models.routes.agent" in yard.run["diagnosis"]

from pathlib import Path

import pytest

from catalog_crawler.crawling.agent_jobs import triage
from tests.browser.agent.steps import answers, routed
from tests.support import HTML, css

BEFORE = "<h1>Berths</h1><table><tr><th>Berth<th>Depth (m)<tr><td>North<td class=d>9.1<tr><td>South<td class=d>7.4"
IN_FEET = "<h1>Berths</h1><table><tr><th>Berth<th>Depth (ft)<tr><td>North<td class=d>29.9<tr><td>South<td class=d>24.3"
FIELDS = [css("berth", "td:first-child"), css("depth", ".d", "float", required=True)]


@pytest.fixture
def hold(space, site):
    """Publishes a page, and gives a function that serves another and shows its held run."""
    space.add("berths", site.serve("/", BEFORE, HTML), FIELDS, {"kind": "html", "rows": "tr"})
    good = space.run("berths")

    def hold(page, policy):
        space.write("policy.yaml", policy)
        site.serve("/", page, HTML)
        run = space.run("berths")
        assert run["state"] == "quarantined" and "preview berths --run" in run["diagnosis"]
        return space.cli("show", run["run_id"], "--json").json | {"good": good["run_id"]}

    return hold


@pytest.mark.usefixtures("chromium")
def test_show_has_both_pictures_and_the_models_words_apart_from_the_diagnosis(hold, space, model):
    model.answers = [answers("Depths are now in feet.\x1b[2J")]
    run = hold(IN_FEET, routed(model, agent={"triage": True}))
    before, after = (Path(run["triage"][when]).read_bytes() for when in ("before", "after"))
    assert before.startswith(b"\x89PNG") and before != after and run["triage"]["compared_with"] == run["good"]
    assert "Berth | Depth (m)" in model.questions[0]["lines_gone"]
    assert "Berth | Depth (ft)" in model.questions[0]["lines_new"]
    assert model.questions[0]["diagnosis"] in run["diagnosis"] and "feet" not in run["diagnosis"]
    shown = " ".join(space.cli("show", run["run_id"]).out.split())
    assert "openai:scripted says (unchecked) Depths are now in feet." in shown and "after.png" in shown


@pytest.mark.usefixtures("chromium")
def test_a_page_with_no_rows_is_pictured_with_no_model(hold):
    found = hold("<h1>We have moved</h1>", {"agent": {"triage": True}})["triage"]
    assert found["before"] and found["after"] and found["account"] is None
    assert "models.routes.agent" in found["notes"][0]


def test_it_is_off_by_default_and_its_failure_changes_no_verdict(hold, monkeypatch, caplog):
    assert hold(IN_FEET, {})["triage"] is None
    monkeypatch.setenv("CATALOG_BROWSER", "no-such-browser")
    assert "CATALOG_BROWSER" in hold(IN_FEET, {"agent": {"triage": True}})["triage"]["notes"][0]
    monkeypatch.setattr(triage, "_look", lambda *_: 1 / 0)
    assert hold(IN_FEET, {"agent": {"triage": True}})["triage"] is None
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()

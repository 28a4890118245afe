import pytest

from tests.llm.scripted import ScriptedModel, Status, policy_for
from tests.support import field

PARTS = {
    "4 Mill Lane in Alvamar": {"street": "4 Mill Lane", "town": "Alvamar"},
    "Dunmore (17 Quay Road)": {"street": "17 Quay Road", "town": "Dunmore"},
    "9 Rope Walk": {"street": "9 Rope Walk", "town": "Atlantis"},
}
MILL, QUAY, NO_TOWN = PARTS
ADDRESS = field("address", "struct", fields=[field("street"), field("town")], extract={"strategy": "ai"})


@pytest.fixture
def model(space):
    with ScriptedModel(lambda question: {"value": PARTS[question["text"]]}) as scripted:
        space.write("policy.yaml", policy_for(scripted))
        yield scripted


@pytest.fixture
def collect(space, site):
    space.add("agents", f"{site.url}/agents.csv", [field("code", required=True), ADDRESS])

    def run(*addresses):
        site.serve("/agents.csv", "code,address\n" + "".join(f"A{n},{text}\n" for n, text in enumerate(addresses)))
        return space.run("agents")

    return run


def test_each_text_is_asked_once_and_the_model_sees_nothing_else(space, model, collect):
    collect(MILL, MILL, "")
    collect(QUAY, MILL, "")
    assert [row["address"] for row in space.export("agents")] == [PARTS[QUAY], PARTS[MILL], None]
    assert model.questions == [{"text": MILL}, {"text": QUAY}]


def test_an_invented_part_quarantines_its_row(space, model, collect):
    run = collect(*[MILL] * 5, NO_TOWN)
    assert (run["state"], run["records"], run["quarantined"]) == ("published", 5, 1)
    (reject,) = space.cli("show", run["run_id"], "--json").json["first_rejects"]
    assert "Atlantis" in reject["reason"]
    assert "not in the text" in reject["reason"]


def test_with_no_model_the_run_is_held_and_names_the_setting(collect):
    run = collect(MILL)
    assert run["state"] == "quarantined"
    assert "models.routes.extraction" in run["diagnosis"]


def test_a_row_lost_to_an_outage_is_asked_for_again_though_the_bytes_are_the_same(space, model, collect):
    collect(MILL)
    working, model.answers = model.answers, [Status(500)]
    assert collect(*[MILL] * 5, QUAY)["quarantined"] == 1
    model.answers = working
    assert collect(*[MILL] * 5, QUAY)["records"] == 6
    assert collect(*[MILL] * 5, QUAY)["state"] == "unchanged"


def test_fixtures_and_previews_make_no_call(space, model, collect):
    run = collect(MILL, QUAY)
    assert space.cli("fixtures", "add", "agents").code == 0
    assert space.cli("fixtures", "test").code == 0
    for origin in ((), ("--run", run["run_id"])):
        rows = space.cli("preview", "agents", "--format", "jsonl", *origin).rows
        assert [row["address"] for row in rows] == [PARTS[MILL], PARTS[QUAY]]
    unseen = space.cli("preview", "agents", "--input", space.write("new.csv", f"code,address\nA9,{NO_TOWN}\n"))
    assert "only a run asks one" in unseen.err + unseen.out
    assert len(model.questions) == 2

import re

import pytest

from tests.portal import SHIPS, Portal
from tests.support import ROOT

PAGE = (ROOT / "docs/flows.md").read_text(encoding="utf-8")


@pytest.fixture
def examples(space):
    with Portal() as portal:
        for path, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
            pace = "politeness: {max_rps: 5000}\n" if path.startswith("catalog") else ""
            space.write(path, text.replace("https://portal.example", portal.url) + pace)
        assert space.cli("approve", "--all", "--by", "tests").code == 0
        yield


@pytest.mark.parametrize("name", ["ship-register", "ships-by-flag"])
def test_the_examples_collect_every_ship(space, examples, program, name):
    if name == "ships-by-flag":
        program("chromium")
    run = space.run(name)
    assert run["state"] == "published", run["diagnosis"]
    found = sorted(space.export(name), key=lambda row: row["name"])
    assert found == [{key: ship[key] for key in ("name", "flag", "tonnage")} for ship in SHIPS]


def test_flow_show(space, examples):
    shown = space.cli("flow", "show", "daily-depths").out.splitlines()
    assert shown[0] == "Login"
    assert '   3. Type the secret env:PORTAL_PASSWORD into the "Password" field' in shown
    assert '   8. Click the "{day:%Y-%m-%d}" button in the dialog' in shown
    assert shown[-2:] == ["Graph", "  report → main"]
    outline = space.cli("flow", "show", "ship-register", "--json").json
    assert [(node["name"], node["waits_for"]) for node in outline["nodes"]] == [("list", []), ("ship", ["listed"])]
    assert outline["steps"][3] == {"number": 4, "node": "ship", "text": "Repeat for each record of listed"}

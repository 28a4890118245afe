import re
import shlex

import jmespath

from catalog_crawler.spec.artifacts import Hooks
from catalog_crawler.spec.document import Document
from tests.engine import ships
from tests.support import ROOT

PAGE = (ROOT / "docs/artifacts.md").read_text(encoding="utf-8")


def test_the_example_prints_what_it_shows(space, site):
    site.serve("/ships/tern", ships.page("Tern", [*ships.FLEET["Tern"][::-1], ships.FLEET["Tern"][0]]), "text/html")
    site.serve("/ships/skua", ships.page("Skua", []), "text/html")
    for path, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        quick = "politeness: {max_rps: 5000}\n" if path.startswith("catalog") else ""
        space.write(path, text.replace("https://port.example", site.url) + quick)
    space.cli("approve", "ships", "--by", "docs")
    assert space.run("ships")["drift_events"] == []

    shown = re.findall(r"\$ catalog-crawler (.*)\n([^$`]*)", PAGE)
    assert [space.cli(*shlex.split(command)).out for command, _ in shown] == [output for _, output in shown] != []


def test_the_queries_and_the_hooks_are_valid():
    queries = re.findall(r"^\| [\w ]+ \| `+((?:\[|sort_by).*?)`+ \|$", PAGE, re.MULTILINE)
    records = [{"tons": 2000, "day": "2026-07-01", "calls": []}]
    assert [len(jmespath.search(query, records)) for query in queries] == [1, 1, 1]
    (written,) = re.findall(r"```yaml\nhooks: (.*?)```", PAGE, re.DOTALL)
    assert Document.parse("hooks", written).validate(Hooks).post_extract == ["drop-drafts"]
    assert all(f"| `{point}` |" in PAGE for point in Hooks.model_fields)

import re
import shlex

import pytest

from catalog_crawler.demo.pages import depths
from catalog_crawler.spec.sql import FUNCTIONS
from tests.support import ROOT, field

README = (ROOT / "README.md").read_text(encoding="utf-8")
READING = (ROOT / "docs/reading.md").read_text(encoding="utf-8")


def test_the_first_source_in_the_readme_works(space, site):
    site.serve("/depths.csv", depths({})[1])
    for path, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", README, re.DOTALL):
        space.write(path, text.replace("http://127.0.0.1:8765", site.url))
    commands = re.findall(r"catalog-crawler ((?:check|approve|run|export)\b[^`\n]*)$", README, re.MULTILINE)
    results = [space.cli(*shlex.split(command)) for command in commands]
    assert [done.code for done in results] == [0] * 4
    assert "2026-07-01T05:00:00Z,North 1,12.40" in results[-1].out


def test_the_policy_example_is_valid(space):
    (policy,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/running.md").read_text(encoding="utf-8"), re.DOTALL)
    space.write("policy.yaml", policy)
    assert space.cli("check").code == 0


def test_every_sql_function_is_listed():
    assert set(re.findall(r"`(\w+)`", READING)) >= FUNCTIONS


@pytest.mark.parametrize(("opening", "kind"), [("no settings", "float"), ("no `format`", "date")])
def test_spellings_that_need_no_settings(space, opening, kind):
    listed = re.search(rf"These need {opening}: (.*?)\sand\s", READING, re.DOTALL)[1]
    spellings = re.findall(r"`(.*?)`", listed)
    fields = [field(f"f{n}", kind) for n in range(len(spellings))]
    (row,) = space.preview({f"f{n}": text for n, text in enumerate(spellings)}, fields, "json").rows
    assert set(row.values()) <= {1201.5, 120100, 12, -12.5, 1200, "2026-03-04"}

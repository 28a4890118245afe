import re
import shlex

import pytest
from typer.main import get_command

from catalog_crawler.cli import command_app
from catalog_crawler.cli.commands import GROUPS, PLACES
from catalog_crawler.demo.pages import depths
from catalog_crawler.spec.sql import FUNCTIONS
from tests.support import ROOT, field

README = (ROOT / "README.md").read_text(encoding="utf-8")
RUNNING = (ROOT / "docs/running.md").read_text(encoding="utf-8")
EVERY_PAGE = "\n".join(page.read_text(encoding="utf-8") for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")))
READING = (ROOT / "docs/reading.md").read_text(encoding="utf-8")


def test_the_first_source_in_the_readme_works(space, site):
    site.serve("/depths.csv", depths({})[1])
    readme = README.replace("http://127.0.0.1:8765", site.url)
    commands = re.findall(r"catalog-crawler ((?:propose|approve|run|export)\b[^`\n]*)$", readme, re.MULTILINE)
    results = [space.cli(*shlex.split(command)) for command in commands]
    assert [done.code for done in results] == [0] * 4
    assert "2026-07-01T05:00:00Z,North 1,12.4" in results[-1].out

    for path, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", readme, re.DOTALL):
        space.write(path, text)
    rows = space.cli("preview", "soundings", "--input", space.write("depths.csv", depths({})[1]), "--format", "csv")
    assert "2026-07-01T05:00:00Z,North 1,12.40" in rows.out


def test_every_page_is_in_the_readme():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in README] == []


def test_the_table_of_commands_is_that_of_the_help():
    table = re.findall(r"^\| (?:\*\*(\w+)\*\* )?\| (`.*?`) \|", RUNNING, re.MULTILINE)
    listed, group = {}, None
    for named, commands in table:
        group = named or group
        listed.setdefault(group, set()).update(re.findall(r"(?:^|, )`([a-z]+)", commands))
    assert listed == {group: set(commands) for group, commands in GROUPS.items()}


@pytest.mark.parametrize("command", PLACES)
def test_the_docs_give_a_command_only_options_that_it_has(command):
    found = get_command(command_app(command)).commands[command]
    parts = getattr(found, "commands", {"": found}).values()
    known = {"--help", *(name for part in parts for option in part.params for name in option.opts)}
    uses = re.findall(rf"(?:catalog-crawler |`){command} ([^`\n#]*)", EVERY_PAGE)
    assert set(re.findall(r"--[a-z-]+", " ".join(uses))) <= known


def test_the_policy_example_is_valid(space):
    (policy,) = re.findall(r"```yaml\n(.*?)```", RUNNING, re.DOTALL)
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

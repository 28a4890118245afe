import re
from dataclasses import dataclass

import pytest

from catalog_crawler.spec.entry import Entry
from tests.docs.packing import packed
from tests.support import ROOT

PAGE = (ROOT / "docs/cookbook.md").read_text(encoding="utf-8")
INPUT = re.compile(r"^`([^`/]+)/?([^`]*)`(?:, encoded as (\S+))?:\n\n```\w+\n(.*?)```", re.MULTILINE | re.DOTALL)


@dataclass
class Recipe:
    text: str

    def block(self, opening):
        (content,) = re.findall(rf"```{opening}\n(.*?)```", self.text, re.DOTALL)
        return content

    @property
    def file_name(self):
        return INPUT.search(self.text)[1]

    @property
    def name(self):
        return self.file_name.partition(".")[0]

    @property
    def content(self):
        members = {member: text.encode(encoding or "utf-8") for _, member, encoding, text in INPUT.findall(self.text)}
        return packed(self.file_name, members, ruled="cells: words" not in self.text)

    def write(self, space, url="https://port.example/file"):
        name, entry = self.name, self.block("yaml\n# entry")
        transport = "" if "transport:" in entry else f"transport: {{url: '{url}'}}\npoliteness: {{max_rps: 5000}}\n"
        space.write(f"catalog/{name}.yaml", f"name: {name}\nowner: docs\nschema_ref: {name}@v1\n{transport}{entry}")
        space.write(f"schemas/{name}@v1.yaml", f"schema: {name}@v1\n" + self.block("yaml\n# contract"))


RECIPES = [Recipe(text) for text in PAGE.split("\n### ")[1:]]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.name)
def test_a_recipe_gives_the_rows_that_it_shows(recipe, space, site):
    for other in (other for other in RECIPES if f"source: {other.name}," in recipe.text):
        other.write(space, site.serve("/other", other.content))
        space.cli("approve", other.name, "--by", "docs")
        space.run(other.name)
    recipe.write(space)

    file = space.write(recipe.file_name, recipe.content)
    done = space.cli("preview", recipe.name, "--input", file, "--format", "csv")

    assert done.out == recipe.block("csv"), done.err
    assert re.fullmatch(r"\d+ rows?, 0 rejected\.\n", done.err)


@pytest.mark.parametrize("key", ["container", "steps"])
def test_every_container_and_step_has_a_recipe(key):
    schema = Entry.model_json_schema()["properties"][key]
    kinds = schema.get("items", schema)["discriminator"]["mapping"]
    shown = {kinds.get(kind) for kind in re.findall(r"(?:kind|container): (\w+)", PAGE)}
    assert set(kinds.values()) <= shown

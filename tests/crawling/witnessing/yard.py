"""A timber yard whose pages are witnessed."""

from catalog_crawler.healing.mending import Mended, Mender
from catalog_crawler.healing.recipe import Recipe
from tests.browser.witness.forcing import unchecked
from tests.healing.pages import COLUMNS, OLD, Design, Yard, lots, page, table

NEW = lots(20)
BY_PLACE = {name: f"td:nth-child({n})" for n, name in enumerate(COLUMNS, 1)}
TABLE = Design(lambda rows: page(table(rows)), "tbody tr", BY_PLACE)
SWAPPED = ("name", "price", "stock", "weight", "cut")
# The length has taken the weight's place, and the weight stands at the end.
INSERTED = page(table(NEW, ("name", "price", "length", "stock", "cut", "weight"), length="Length (m)"))
INTO_THE_NEIGHBOUR = Recipe({}, {"weight": {"strategy": "css", "selector": "td:nth-child(3)"}})


def approved_yard(space, site, witness="layout", design=TABLE, **entry):
    """Its first page is published."""
    yard = Yard(space, site, design, required=True, **entry)
    assert yard.collect(design.build(OLD)) == "published", yard.run["diagnosis"]
    if witness:
        space.write("policy.yaml", {"witness": witness})
    return yard


def mend_into(monkeypatch, recipe):
    monkeypatch.setattr(Mender, "mend", lambda _, subject, *__: Mended(unchecked(recipe, subject.body.url)))


def verdicts(run):
    return {said["field"]: said["verdict"] for said in reversed(run["witness"] or ())}

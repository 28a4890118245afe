from decimal import Decimal

import polars as pl
import pytest

from catalog_crawler.engine.engine import History
from catalog_crawler.engine.outputs import Outputs, Row
from catalog_crawler.healing.healer import Memory
from catalog_crawler.spec.errors import Held
from catalog_crawler.storage.raw import RawFile
from catalog_crawler.storage.workspace import Workspace
from tests.engine import ships
from tests.engine.ships import NESTED
from tests.support import field

PRICES = "item;price;at\nrope;1.201,50;01/07/2026 10:00\ntar;10,10;13/07/2026 11:00\noar;3,125;14/07/2026 09:00\n"
PRICE_FIELDS = [
    field("item", required=True),
    field("price", "decimal(8,3)", decimal_mark=",", range=[0, 2000]),
    field("at", "timestamp", format="%d/%m/%Y %H:%M", tz="Europe/Lisbon", shift="-1h"),
]


def queried(space, query, fields=PRICE_FIELDS, **entry):
    return space.preview(PRICES, fields, query=query, **entry)


def test_a_query_sees_typed_values_and_leaves_them_as_they_are(space):
    assert queried(space, "@").rows == space.preview(PRICES, PRICE_FIELDS).rows
    assert [row["item"] for row in queried(space, "sort_by([?price <= `10.1`], &price)").rows] == ["oar", "tar"]


def test_a_query_fills_an_assembled_field(space):
    fields = [*PRICE_FIELDS, field("letters", "int", extract="assembled")]
    assert [r["letters"] for r in queried(space, "[].merge(@, {letters: length(item)})", fields).rows] == [4, 3, 3]


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("[].{price: price}", "item: is required"),
        ("[].merge(@, {price: `9000`})", "is above the range"),
        ("[].{itme: item}", 'Did you mean "item"?'),
        ("[].{item: [item]}", "item is a string, but was given"),
        ("[].item", "not records"),
        ("[?prise > `1`]", "keeps none of 3 records"),
        ("[].abs(item)", "The query failed"),
    ],
)
def test_a_result_that_breaks_the_contract_holds_the_run(space, query, complaint):
    done = queried(space, query)
    assert (done.code, done.out) == (3, "") and complaint in done.err


def test_a_result_keeps_the_lineage_of_its_record(space, site):
    space.add("s", site.serve("/p", PRICES), PRICE_FIELDS, query="sort_by(@, &price)[].{item: item}")
    space.run("s")
    assert [(row["item"], row["_position"]) for row in space.curated("s")] == [("oar", 4), ("tar", 3), ("rope", 2)]


def test_a_parent_that_lost_a_child_is_rejected_with_it(space, site):
    lenient = {"checks": {"max_rejected_share": 0.5}}
    ships.add(space, site, [NESTED], artifact=lenient, **lenient)
    ships.serve(site, {"Skua": [("2026-07-02", "35"), ("2026-07-03", "many")]})
    run = space.run("s")

    calls = [{"day": "2026-07-01", "tons": 900}, {"day": "2026-07-04", "tons": 1200}]
    assert space.export("s") == [{"name": "Tern", "calls": calls}]
    reason = space.cli("show", run["run_id"], "--json").json["first_rejects"][-1]["reason"]
    assert reason.startswith("calls: lacks 1 of its 2 records of calls") and '"many"' in reason


def test_a_working_artifact_is_nested_and_not_published(space, site):
    fields = {spec["name"]: {"extract": spec["extract"]} for spec in ships.CALLS}
    ships.add(space, site, [NESTED], artifact={"schema_ref": None, "fields": fields})
    space.run("s")

    assert [[call["tons"] for call in row["calls"]] for row in space.curated("s")] == [[900, 1200], [35, 70]]
    assert "working artifact" in space.cli("export", "s", "--artifact", "calls").err


class Tree:
    """Quays link to their berths, and berths to their soundings, as a flow would leave them."""

    def __init__(self, space, berths="list<struct>", **entry):
        soundings = field("soundings", "list<struct>", fields=[field("depth", "decimal(4,2)", decimal_mark=",")])
        fields = [field("quay"), field("berths", berths, extract="artifact", fields=[field("berth"), soundings])]
        own = {"berth": {}, "plan": {"type": "url"}, "soundings": {"extract": "artifact"}}
        artifacts = {
            "berths": {"container": "csv", "fields": own},
            "soundings": {"container": {"kind": "csv", "delimiter": ";"}, "fields": {"depth": {}}},
        }
        flow = {"nodes": {"all": {"emit": ["main", *artifacts]}}}
        space.add("s", "http://127.0.0.1/", fields, artifacts=artifacts, flow=flow, approve=False, **entry)
        self.outputs = Outputs(Workspace(space.home).draft("s").source, None, History(), lambda _: Memory(), {})
        self.space, self.files = space, []

    def add(self, artifact, text, parent=None, position=None):
        file = RawFile.local(self.space.write(f"{len(self.files)}.csv", text), "http://127.0.0.1/a/b")
        file.artifacts, file.ancestors = [artifact], [*parent.ancestors, (parent.path.name, position)] if parent else []
        self.files.append(file)
        return file

    def read(self):
        batches = [batch for batch in self.outputs.process(self.files) if batch.artifact == "main"]
        self.reasons = [reason for batch in batches for frame in batch.rejects for reason in frame["reason"]]
        return dict(pl.concat(batch.rows for batch in batches if len(batch.rows)).select("quay", "berths").iter_rows())


def test_records_nest_to_any_depth_by_their_ancestors(space):
    tree = Tree(space, steps=[{"kind": "filter", "where": "quay <> 'Old'"}])
    quays = tree.add("main", "quay\nNorth\nOld\nSouth\nEast\n")
    south = tree.add("berths", "berth,plan\nS1,\n", quays, 4)
    north = tree.add("berths", "berth,plan\nN1,\nN2,\n", quays, 2)
    tree.add("berths", "berth,plan\nO1,\n", quays, 3)
    tree.add("soundings", "depth\n9,50\n9,25\n", north, 3)
    tree.add("soundings", "depth\ndry\n", south)

    depths = [{"depth": Decimal("9.50")}, {"depth": Decimal("9.25")}]
    assert tree.read() == {
        "North": [{"berth": "N1", "soundings": []}, {"berth": "N2", "soundings": depths}],
        "East": [],
    }
    assert len(tree.reasons) == 1 and '"dry" in soundings.depth' in tree.reasons[0]


def test_a_struct_takes_one_child_at_most(space):
    tree = Tree(space, "struct")
    quays = tree.add("main", "quay\nNorth\nSouth\nEast\n")
    tree.add("berths", "berth,plan\nN1,\nN2,\n", quays, 2)
    tree.add("berths", "berth,plan\nS1,\n", quays, 3)
    assert tree.read() == {"South": {"berth": "S1", "soundings": []}, "East": None}
    assert tree.reasons == ["berths: is one struct, but berths has 2 for it"]


@pytest.mark.parametrize(("is_below", "complaint"), [(True, "nothing says which"), (False, "no record of berths")])
def test_children_whose_row_is_unknown_hold_the_run(space, is_below, complaint):
    tree = Tree(space)
    quays = tree.add("main", "quay\nNorth\nSouth\n")
    tree.add("berths", "berth,plan\nN1,\n", quays if is_below else None)
    with pytest.raises(Held, match=complaint):
        tree.read()


def test_the_records_of_one_file_can_be_had_ahead_of_the_run(space):
    tree = Tree(space)
    file = tree.add("berths", "berth,plan\nN1,../n1\nN2,\n", tree.add("main", "quay\nNorth\n"))
    rows = [Row(2, {"berth": "N1", "plan": "http://127.0.0.1/n1"}), Row(3, {"berth": "N2", "plan": None})]
    assert tree.outputs.records("berths", file) == tree.outputs.records("berths", file) == rows
    assert len(tree.read()["North"]) == 2

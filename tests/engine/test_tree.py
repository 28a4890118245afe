from tests.engine import ships
from tests.support import HTML, css, field

LIST = (
    "<ul><li class=ad>Buy rope</li>"
    + "".join(f"<li class=ship><a href=/{n}>{n}</a></li>" for n in ships.FLEET)
    + "</ul>"
)
LINK = css("link", "a", "url", attr="href")


def add(space, site, consumes="main", emit=("calls",), **others):
    ships.serve(site)
    calls = {"container": {"kind": "html", "rows": "li.call"}, "schema_ref": "calls@v1"}
    space.write(
        "schemas/calls@v1.yaml", {"schema": "calls@v1", "fields": [*ships.CALLS, field("link", extract="param")]}
    )
    nodes = {
        "list": {"emit": ["main", *(name for name in others if name not in emit)]},
        "ship": {
            "parents": ["list"],
            "consumes": consumes,
            "actions": [{"do": "navigate", "url": "{record.link}"}],
            "emit": emit,
        },
    }
    fields, rows = [css("name", "a"), LINK, ships.NESTED], {"kind": "html", "rows": "li.ship"}
    space.add(
        "s", site.serve("/", LIST, HTML), fields, rows, flow={"nodes": nodes}, artifacts={"calls": calls, **others}
    )


def test_a_flow_gives_nested_and_flat_records_which_replay_and_rebuild(space, site):
    add(space, site)
    assert space.run("s")["diagnosis"] is None
    nested = {row["name"]: [call["tons"] for call in row["calls"]] for row in space.export("s")}
    assert nested == {"Tern": [900, 1200], "Skua": [35, 70]}
    assert [row["link"][-4:] for row in space.export("s", "--artifact", "calls")] == ["Tern", "Tern", "Skua", "Skua"]
    assert space.run("s")["state"] == "unchanged"
    space.cli("fixtures", "add", "s")
    assert space.cli("fixtures", "test").code == 0

    space.write("schemas/titles@v1.yaml", {"schema": "titles@v1", "fields": [css("title", "h1")]})
    add(space, site, emit=["calls", "titles"], titles={"container": "html", "schema_ref": "titles@v1"})
    assert space.cli("reprocess", "s").code == 0
    assert space.export("s", "--artifact", "titles") == [{"title": "Tern"}, {"title": "Skua"}]


def test_positions_among_other_rows_are_not_taken_for_the_parents(space, site):
    links = {"container": {"kind": "html", "rows": "li"}, "fields": {"link": {"extract": LINK["extract"]}}}
    add(space, site, "links", links=links)
    run = space.run("s")
    assert run["state"] == "quarantined" and "Let the node consume main" in run["diagnosis"]

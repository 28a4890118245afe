import pytest

BY = ("--by", "tests")
HEADER = "Name,Owner,URL,container,schema_ref,contract.fields,politeness.max_rps,Contact\n"
ROWS = (
    'north,port,{url}/n.csv,csv,depths@v1,"berth, depth:decimal(6,2)",500,desk 1\n'
    "south,,{url}/n.csv,csv,depths@v1,,0.5,desk 2\n"
)
LIST = HEADER + ROWS.format(url="http://127.0.0.1:9")


def outcomes(space, content, *arguments, name="list.csv"):
    done = space.cli("import", space.write(name, content), "--json", *arguments)
    assert done.out, done.err
    return [(row["outcome"], row["version"]) for row in done.json["rows"]]


def test_an_import_waits_for_approval_and_can_be_repeated(space, site):
    site.serve("/n.csv", "berth,depth\nA,1.5\n")
    content = HEADER + ROWS.format(url=site.url)
    assert outcomes(space, content, "--dry-run", "--approve", *BY) == [("new", None)] * 2
    assert sorted(path.name for path in space.home.rglob("*")) == ["catalog", "list.csv", "schemas"]
    assert outcomes(space, content) == [("new", None)] * 2
    assert outcomes(space, content) == [("waiting", None)] * 2
    assert space.cli("run", "north").code == 2
    assert "--by" in space.cli("import", space.home / "list.csv", "--approve").err
    assert outcomes(space, content, "--approve", *BY) == [("waiting", 1)] * 2
    assert outcomes(space, content, "--approve", *BY) == [("unchanged", None)] * 2
    assert space.run("north")["records"] == 1
    assert outcomes(space, content.replace("0.5", "0.2"), "--approve", *BY) == [("unchanged", None), ("changed", 2)]
    assert "max_rps: 0.2" in (space.home / "catalog/south.yaml").read_text()


def test_an_import_undoes_nothing_that_people_did(space):
    outcomes(space, LIST)
    path = space.home / "catalog/north.yaml"
    path.write_text(mended := path.read_text() + "description: mended\n")
    space.cli("reject", "south", *BY)
    assert outcomes(space, LIST, "--approve", *BY) == [("waiting", None), ("rejected", None)]
    space.cli("approve", "north", *BY)
    assert outcomes(space, LIST, "--approve", *BY)[0] == ("unchanged", None)
    assert outcomes(space, LIST.replace("500", "400"), "--approve", *BY)[0] == ("changed", None)
    assert path.read_text() == mended
    space.cli("retire", "north", *BY)
    assert outcomes(space, LIST)[0] == ("retired", None)


def test_errors_name_their_rows_and_stop_no_other(space):
    bad = [
        ("../up,port,http://127.0.0.1:9/a,csv,depths@v1,,,", "name: a name has"),
        ("east,port,nowhere,csv,depths@v1,,,", "transport.url"),
        ("west,port,http://127.0.0.1:9/a,csv,,,,", "no schemas/west@v1.yaml"),
        ("twice,port,http://127.0.0.1:9/a,csv,depths@v1,,,", "another row"),
        ("Twice,port,http://127.0.0.1:9/a,csv,depths@v1,,,", "another row"),
        ("other,port,http://127.0.0.1:9/a,csv,depths@v1,tide,,", "row 2 gives"),
        ("open,port,http://127.0.0.1:9/a,{kind: csv,depths@v1,,,", "container: not valid YAML"),
        ("short,port", "2 cells"),
    ]
    done = space.cli("import", space.write("list.csv", LIST + "".join(f"{row}\n" for row, _ in bad)))
    for number, ((_, cause), line) in enumerate(zip(bad, done.err.splitlines(), strict=False), start=4):
        assert f"list.csv:{number}: " in line
        assert cause in line
    assert (done.code, "passed over: Contact" in done.err) == (2, True)
    assert [draft["name"] for draft in space.cli("drafts", "--json").json] == ["north", "south"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("name,shedule\na,b\n", '"schedule"'), ("source,owner\na,b\n", "no column called name"), ("", "lists no source")],
)
def test_an_unusable_inventory_is_refused_whole(space, content, cause):
    done = space.cli("import", space.write("list.csv", content))
    assert (done.code, cause in done.err) == (2, True)


def test_yaml_with_defaults_and_a_spreadsheets_csv_say_the_same(space):
    written = """\
defaults: {container: csv, schema_ref: depths@v1, url: "http://127.0.0.1:9/n.csv"}
sources:
  - name: north
    owner: port
    politeness: {max_rps: 500}
    contract: {fields: [{name: berth, type: string}, {name: depth, type: "decimal(6,2)"}]}
  - {name: south, politeness: {max_rps: 0.5}}
"""
    assert outcomes(space, written, "--approve", *BY, name="list.yaml") == [("new", 1)] * 2
    saved = "Our sources\r\n\r\n" + LIST.replace(",", ";").replace("6;2", "6,2").replace("0.5", "0,5").replace(
        "\n", "\r\n"
    )
    assert outcomes(space, saved.encode("utf-16")) == [("unchanged", None)] * 2


def test_inventory_reconciles_list_catalog_and_ledger(space):
    outcomes(space, LIST)
    space.cli("approve", "north", *BY)
    assert space.cli("inventory", space.home / "list.csv").code == 0
    space.add("stray", "http://127.0.0.1:9/s", [{"name": "a", "type": "int"}])
    (space.home / "catalog/stray.yaml").unlink()
    listed = space.write("list.csv", "name,owner,pattern\nnorth,quay,\nsouth,,\nlater,port,paged-api\n")

    done = space.cli("inventory", listed, "--json")
    assert done.code == 1
    assert {source["name"]: (source["status"], source["problems"]) for source in done.json["sources"]} == {
        "later": ("not_registered", ["is listed, but not registered"]),
        "north": ("approved", ["has the owner port, but is listed with quay"]),
        "south": ("pending", []),
        "stray": ("approved", ["is not in the list", "is approved, but has no file"]),
    }
    assert [(own["pattern"], own["sources"]) for own in done.json["by_pattern"]] == [
        ("http-single-file", 3),
        ("paged-api", 1),
    ]
    port = done.json["by_owner"][0]
    assert (port["owner"], port["approved"], port["not_registered"]) == ("port", 1, 1)

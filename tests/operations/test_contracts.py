import pytest
from jsonschema import Draft202012Validator

from catalog_crawler.spec.document import Document
from tests.support import field


def test_bump_moves_the_edit_to_a_new_version_and_keeps_comments(depths, space):
    depths.define(approve=False)
    approved = "# In metres.\r\nschema: depths@v1\r\nfields: [{name: depth, type: int, unit: m}]\r\n"
    space.write("schemas/depths@v1.yaml", approved)
    space.cli("approve", "depths", "--by", "pilots")
    space.write("schemas/depths@v1.yaml", approved.replace("int", "float"))
    change = {"field": "depth", "change": "type changed from int to float", "breaking": True}
    assert space.cli("schema", "diff", "depths", "--json").json["changes"] == [change]

    assert space.cli("schema", "bump", "depths").code == 0

    assert (space.home / "schemas/depths@v1.yaml").read_bytes().decode() == approved
    bumped = (space.home / "schemas/depths@v2.yaml").read_bytes().decode()
    assert bumped == approved.replace("int", "float").replace("@v1", "@v2")
    assert "needs a new version" in space.cli("schema", "diff", "depths@v1", "depths@v2").out
    assert space.cli("approve", "depths", "--by", "pilots").code == 0
    assert depths.collect("A,1.5")["schema_ref"] == "depths@v2"


def test_exported_rows_fit_the_exported_schema(space, site):
    fields = [
        field("id", "int", required=True, range=[1, 9]),
        field("state", enum=["open"]),
        field("code", pattern=r"[A-Z]\d"),
        field("price", "decimal(6,2)"),
        field("share", "float"),
        field("at", "timestamp"),
        field("link", "url"),
        field("days", "list<date>"),
        field("hold", "struct", fields=[field("tonnes", "decimal(4,1)", required=True), field("full", "bool")]),
    ]
    full = {"id": 1, "state": "open", "code": "A1", "price": -2, "share": 0.5, "at": "2026-03-03T07:00+01:00"}
    full |= {"link": "/a", "days": ["2026-03-03", None], "hold": {"tonnes": 4}}
    space.add("calls", site.serve("/calls", [full, {"id": 2}]), fields, "json")
    space.run("calls")
    schema = space.cli("schema", "export", "calls").json
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)

    first, second = space.export("calls")

    validator.validate(first)
    validator.validate(second)
    assert (first["hold"], second["hold"]) == ({"tonnes": "4.0", "full": None}, None)
    for wrong in ({"id": 10}, {"id": None}, {"state": "shut"}, {"code": "A11"}, {"price": 2}, {"hold": {}}):
        assert not validator.is_valid(first | wrong)


def test_the_open_data_contract_has_types_units_and_the_key(depths, space):
    depths.define(contract={"key": ["berth"]}, approve=False)
    standard = Document.parse("odcs", space.cli("schema", "export", "depths@v1", "--format", "odcs").out).data
    berth, depth = standard["schema"][0]["properties"]
    assert (standard["kind"], standard["version"]) == ("DataContract", "1.0.0")
    assert (berth["primaryKey"], berth["required"]) == (True, True)
    assert (depth["logicalType"], depth["customProperties"]) == ("number", [{"property": "unit", "value": "m"}])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("diff depths", "not approved yet"), ("export depths@v2", "depths@v1"), ("bump depths@v1", "Name the source")],
)
def test_refusals_say_what_to_do(depths, space, arguments, words):
    depths.define(approve=False)
    done = space.cli("schema", *arguments.split())
    assert done.code == 2
    assert words in done.err

import pytest

ENTRY = """name: s
owner: tests
transport: {url: "http://127.0.0.1/"}
container: csv
schema_ref: s@v1
fields:
  kids: {extract: {strategy: artifact, name: a}}
artifacts:
  a:
    container: html
    fields:
      n: {extract: {strategy: css, selector: b}}
"""
CONTRACT = """schema: s@v1
fields:
  - {name: id, type: string}
  - {name: kids, type: list<struct>, fields: [{name: n, type: int}]}
"""


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("name: a}", "name: b}", ':7: fields.kids.extract: there is no artifact "b"'),
        ("b}}\n", "b}}\n      up: {extract: {strategy: artifact, name: main}}\n", "main holds a holds main"),
        ("      n:", "      m:", ':7: fields.kids.extract: the artifact a has no field "n"'),
        ("container: html", "container: csv", ":12: artifacts.a.fields.n.extract: css does not work"),
        ("  a:\n", "  main:\n", ":9: artifacts.main: main is the entry's own"),
        ("  a:\n", "  ../a:\n", ":9: artifacts.../a: an artifact's name has"),
        ("html\n", "html\n    schema_ref: x@v1\n", ":11: artifacts.a.schema_ref: there is no schemas/x@v1.yaml"),
        ("html\n", "html\n    query: '[?'\n", ":11: artifacts.a.query: not a JMESPath expression"),
        ("html\n", "html\n    hooks: {post_discover: x}\n", ":11: artifacts.a.hooks.post_discover: discovery is"),
        ("{strategy: artifact, name: a}", "assembled", ":7: fields.kids.extract: nothing fills it"),
        ("kids: {", "id: {", "need a field of type list<struct> or struct"),
        ("{strategy: css, selector: b}", "artifact", ":11: artifacts.a.fields: needs at least one field"),
        ("selector: b}", "selector: b, fields: {x: i}}", ":12: artifacts.a.fields.n.extract: a selector with fields"),
    ],
)
def test_check_places_a_mistake_at_its_line(space, old, new, complaint):
    space.write("schemas/s@v1.yaml", CONTRACT)
    space.write("catalog/s.yaml", ENTRY.replace(old, new))
    done = space.cli("check")
    assert done.code == 2 and complaint in done.out + done.err

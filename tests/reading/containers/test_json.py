import json

import pytest

from tests.reading.support import found, held, read, rows
from tests.support import field

LIST = '[{"port": "Faro", "ships": 1}, {"ships": 2.0, "Port": "Sines"}]'
ROWS = [("Faro", 1), ("Sines", 2)]
SCRIPT = "[{port: 'Faro', ships: 1}, /* next */ {port: 'Sines', ships: 2},]"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (LIST, {}),
        ('[["Ships", "Port"], [1, "Faro"], ["2", "Sines"]]', {}),
        ("\ufeff" + LIST, {}),
        (f"/**/ jQuery1.back({LIST});\n", {}),
        (")]}',\n" + LIST, {}),
        ('{"data": {"2026": ' + LIST + "}}", {"rows": "data.2026"}),
        ('{"data": ' + LIST + "}", {"rows": "$.data[*]"}),
        (f"<p>x</p><script>var rows = []; rows = {SCRIPT}; draw()</script>", {"after": "rows ="}),
        (f'<script>a = [1]</script><script id="d">{LIST}</script>', {"script": "#d"}),
    ],
)
def test_records_are_found(space, content, options):
    assert rows(space, content, container={"kind": "json", **options}) == ROWS


def test_values_from_keys_parents_and_the_document(space):
    content = '{"unit": "m", "ports": {"Faro": {"id": 7, "days": [[1, {"v": 5}], [2, {"v": 6}]]}}}'
    fields = [
        found("unit", "path", path="$.unit"),
        found("port", "key", up=2),
        found("id", "path", "int", path="^.id"),
        found("day", "column_index", "int", index=0),
        found("v", "path", "int", path="[1].v"),
    ]
    assert rows(space, content, fields, {"kind": "json", "rows": "ports.*.days[*]"}) == [
        ("m", "Faro", 7, 1, 5),
        ("m", "Faro", 7, 2, 6),
    ]


def test_an_array_that_does_not_fit_the_header_is_rejected(space):
    outcome = read(space, '[["port", "ships"], ["Faro", 1], [2]]', container="json")
    assert (outcome.rows, list(outcome.rejects)) == (ROWS[:1], [3])


def test_nested_members_are_columns(space):
    assert rows(space, '{"a": {"b": 1}}', [found("b", "column", "int", column="a.b")], "json") == [(1,)]


def test_numbers_keep_every_digit(space):
    fields = [field("a", "decimal(38,20)"), field("b", "int"), field("c", "decimal(9,8)")]
    assert rows(space, '{"a": 0.12345678901234567891, "b": 9007199254740993, "c": 1e-7}', fields, "json") == [
        ("0.12345678901234567891", 9007199254740993, "0.00000010")
    ]


@pytest.mark.parametrize("options", [{}, {"decimal_mark": ","}])
def test_a_stored_number_is_never_read_as_thousands(space, options):
    fields = [field("a", "decimal(9,3)")]
    published = read(space, '[{"a": 1.234}, {"a": "2,5"}]', fields, {"kind": "json", **options}).rows
    assert ("1234.000",) not in published
    assert not options or published == [("1.234",), ("2.500",)]


def test_half_a_character_does_not_crash(space):
    assert rows(space, r'[{"port": "\ud800", "ships": 1, "\ud801": ["\ud802"]}]', container="json") == [(r"\ud800", 1)]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (LIST[:-9], {}, "not valid JSON"),
        (LIST + LIST, {}, "jsonl"),
        ('{"error": "quota"}', {"rows": "data"}, "quota"),
        ("", {}, "allow_empty"),
        ("[" * 201 + "[]" + "]" * 201, {}, "200 levels"),
        ("[" * 100_000, {}, "200 levels"),
        ("x = " + "{a:" * 50_000 + "1" + "}" * 50_000, {"after": "x ="}, "200 levels"),
        ("x = " + SCRIPT[:-1], {"after": "x ="}, "not valid JSON"),
        ("x = [1]; x = [2]", {"after": "x ="}, "more specific"),
        ("<p>Closed</p>", {"after": "x ="}, "Compare after"),
    ],
    ids=range(10),
)
def test_bad_documents_name_the_cause(space, content, options, cause):
    assert cause in held(space, content, container={"kind": "json", **options})


def test_the_deepest_document_allowed_is_read(space):
    content = '{"ships": 1, "port": "Faro", "x": ' + '{"a":' * 199 + "1" + "}" * 200
    assert rows(space, content, container="json") == [("Faro", 1)]


def test_a_bad_line_costs_that_line_only(space):
    lines = ['{"port": "Faro", "ships": 1}', "", '{"port": "La', "[" * 5000, '{"port": "Sines", "ships": 2}']
    outcome = read(space, "\r\n".join(lines), container="jsonl")
    assert (outcome.rows, list(outcome.rejects)) == (ROWS, [3, 4])


def test_lines_may_hold_lists_of_records(space):
    assert rows(space, f'{{"r": {LIST}}}\n' * 2, container={"kind": "jsonl", "rows": "r"}) == ROWS * 2


@pytest.mark.parametrize("wrapping", ["{}", "//<![CDATA[\n{}\n//]]>", "/*<![CDATA[*/{}/*]]>*/", "<!--{}-->"])
@pytest.mark.parametrize("written", ['["Thing", "https://schema.org/Product"]', '"schema:Product"'])
def test_json_ld_objects_by_type(space, wrapping, written):
    graph = f'{{"@graph": [{{"@type": "Site"}}, {{"@type": {written}, "name": "Rope", "offers": {{"price": 1.5}}}}]}}'
    page = "".join(f'<script type="application/ld+json">{text}</script>' for text in ("{bad", wrapping.format(graph)))
    fields = [field("name"), found("price", "path", "decimal(4,2)", path="offers.price")]
    assert rows(space, page, fields, {"kind": "json_ld", "type": "Product"}) == [("Rope", "1.50")]


def test_a_page_without_the_type_is_held(space):
    assert "Product" in held(space, "<p>Closed</p>", container={"kind": "json_ld", "type": "Product"})


@pytest.mark.parametrize(
    ("document", "path"),
    [(LIST, None), ({"d": LIST}, "d"), ({"d": '{"all": ' + LIST + "}", "note": "[sic]"}, "$.d.all[*]")],
)
def test_json_sent_as_a_string_is_opened(space, document, path):
    assert rows(space, json.dumps(document), container={"kind": "json", "rows": path}) == ROWS


def test_a_string_of_json_that_is_cut_off_holds_the_run(space):
    assert "not valid JSON" in held(space, json.dumps({"d": LIST[:-9]}), container={"kind": "json", "rows": "d"})

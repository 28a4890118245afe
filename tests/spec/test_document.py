import pytest

from catalog_crawler.spec.contract import Contract
from catalog_crawler.spec.document import Document
from catalog_crawler.spec.entry import Entry
from catalog_crawler.spec.errors import InvalidDocument

START = "name: tides\nowner: tests\nschema_ref: tides@v1\ntransport: {url: 'https://port.example/t.csv'}\n"
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]\n" for n in range(1, 12))


def only_mistake(text, model=Entry):
    with pytest.raises(InvalidDocument) as refusal:
        Document.parse("file.yaml", text).validate(model)
    (mistake,) = refusal.value.mistakes
    return mistake


@pytest.mark.parametrize(
    ("rest", "line", "key", "words"),
    [
        ("containr: csv", 5, "containr", 'Did you mean "container"?'),
        ("container: cvs", 5, "container", 'Did you mean "csv"?'),
        ("container:\n  kind: csv\n  delimeter: ';'", 7, "container.delimeter", 'Did you mean "delimiter"?'),
        ("container:\n  kind: html\n  rows: 'td['", 7, "container.rows", "not a CSS selector"),
        ("container: csv\ntimezone: Europe/Lisbn", 6, "timezone", 'Did you mean "Europe/Lisbon"?'),
        ("container: csv\npoliteness:\n  max_rps: fast", 7, "politeness.max_rps", 'valid number, not "fast"'),
        ("container: csv\npoliteness: 5", 6, "politeness", "should be keys with values"),
        ("container: {decimal_mark: comma}", 5, "container.decimal_mark", "Use one of: ',', '.'."),
        ("container: csv\nsteps:", 6, "steps", "has no value"),
        ("container: csv\nsteps: {kind: dedupe}", 6, "steps", "should be a list"),
        ("container: csv\nsteps:\n  - kind: dedupe\n  - kind: filtr", 8, "steps[1].kind", 'Did you mean "filter"?'),
        ("container: csv\nsteps:\n  - kind: filter", 7, "steps[0].where", "is missing"),
        ("container: csv\ndiscovery: {kind: pages, style: next}", 6, "discovery.style", "next_link"),
        ("container: csv\ndescription: 2026", 6, "description", "put it in quotes"),
        ("container: csv\nowner: others", 6, "owner", "given twice"),
        ("container:\n  <<: {kind: csv}\n  <<: {delimiter: ';'}", 7, "container.<<", "given twice"),
        ("container: {kind: csv, stop_at: 'a{9999999999999}'}", 5, "container.stop_at", "not a regular expression"),
        ("container: {kind: json, rows: '$[?(@.a =~ /)/)]'}", 5, "container.rows", "not a JSON path"),
        (f"container: {{kind: json, rows: ${'.a' * 201}}}", 5, "container.rows", "200 steps"),
        (f"container: csv\nsteps: [{{kind: filter, where: a{'+a' * 201}}}]", 6, "steps[0].where", "200 operators"),
        ("", 1, "container", "is missing"),
    ],
)
def test_a_mistake_names_its_line_its_key_and_the_way_out(rest, line, key, words):
    mistake = only_mistake(START + rest)
    assert (mistake.line, mistake.key) == (line, key)
    assert words in mistake.message


@pytest.mark.parametrize(
    ("rest", "line", "words"),
    [
        ("container:\n\tkind: csv\n", 6, "not tabs"),
        ("container: {kind: csv\ntimezone: UTC\nschedule: daily\n", 5, "Close its brackets"),
        ("description: 'open\n\ncontainer: csv\n", 5, "Close its brackets"),
        ('container: {stop_at: "^\\d"}\n', 5, "single quotes"),
        ("container:\n  members: *.csv\n", 6, "starts with *"),
        ("container: csv\ndescription: a\x01b\n", 6, "not valid YAML"),
        ("container: csv\n---\nname: other\n", 6, "second document"),
        ('container: csv\ndescription: "\\ud800"\n', 6, "no character"),
    ],
)
def test_broken_yaml_is_placed_at_its_line(rest, line, words):
    mistake = only_mistake(START + rest)
    assert mistake.line == line
    assert words in mistake.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        pytest.param(ALIAS_BOMB, "aliases", id="many values"),
        pytest.param(f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 200}]", "aliases", id="long values"),
        pytest.param("a: &a [*a]", "aliases", id="a loop"),
        pytest.param("a:\n" + "- " * 3000 + "x", "levels", id="deep"),
        pytest.param("#" * 1_000_001, "characters", id="long"),
        ("- name: tides", "keys with values"),
        ("%YAML 1.7\n---\nname: tides", "not valid YAML"),
        ('name: "\\UFFFFFFFF"', "not valid YAML"),
    ],
)
def test_odd_documents_are_refused(text, words):
    assert words in only_mistake(text).message


def test_tags_construct_nothing():
    assert Document.parse("file.yaml", "a: !!python/object/apply:builtins.int ['7']").data == {"a": ["7"]}


def test_values_stay_as_they_were_typed():
    data = Document.parse("file.yaml", "{01: 007, price: 1.50, country: NO, day: 2026-03-03, at: 12:30, n: 7}").data
    assert data == {"01": "007", "price": "1.50", "country": "NO", "day": "2026-03-03", "at": "12:30", "n": 7}


def test_a_contract_may_use_merges_and_an_unquoted_decimal():
    text = "schema: a@v1\nfields:\n- &depth {name: low, type: decimal(6,2), unit: m}\n- {<<: *depth, name: high}"
    fields = Document.parse("file.yaml", text).validate(Contract).fields
    assert [(f.name, f.type, f.unit) for f in fields] == [("low", "decimal(6,2)", "m"), ("high", "decimal(6,2)", "m")]


@pytest.mark.parametrize(
    ("field", "key", "words"),
    [
        ("type: integer", "type", "int"),
        ("type: int, requird: true", "requird", '"required"'),
        ("type: int, range: [5]", "range", "two values"),
        ("type: int, range: [5, 1]", "range", "[low, high]"),
        ("type: int, extract: {strategy: path, pth: a}", "extract.pth", '"path"'),
        ("type: int, extract: {strategy: css}", "extract.selector", "is missing"),
    ],
)
def test_a_mistake_in_a_field(field, key, words):
    mistake = only_mistake(f"schema: a@v1\nfields:\n- {{name: a, type: int}}\n- {{name: b, {field}}}", Contract)
    assert (mistake.line, mistake.key) == (4, f"fields[1].{key}")
    assert words in mistake.message

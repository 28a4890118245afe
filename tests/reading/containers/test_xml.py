import pytest

from tests.reading.support import found, held, read, rows
from tests.support import field

XML = {"kind": "xml", "rows": "//row"}


@pytest.mark.parametrize(
    "content",
    [
        '<r><row port="São"><ships> 1 </ships></row></r>',
        '<r xmlns="urn:a"><row><port><![CDATA[São]]></port><ships><!-- c -->1</ships></row></r>',
        '<a:r xmlns:a="urn:a"><a:row><a:port>S&#227;o</a:port><a:ships>1</a:ships></a:row></a:r>',
        '<?xml version="1.0" encoding="ISO-8859-1"?><r><row port="São" ships="1"/></r>'.encode("latin-1"),
        '\n<!DOCTYPE r SYSTEM "r.dtd"><r><row port="São" ships="1"/></r>',
        '<r><![CDATA[<!ENTITY x "y">]]><row port="São" ships="1"/></r>',
    ],
)
def test_attributes_and_children_are_columns(space, content):
    assert rows(space, content, container=XML) == [("São", 1)]


def test_selectors_reach_parents_and_prefixes(space):
    content = '<r xmlns:g="urn:g"><day at="2026-03-01"><row><g:n u="m">1</g:n><t>a</t><t>b</t></row></day></r>'
    fields = [
        found("day", "xpath", "date", selector="../@at"),
        found("n", "xpath", "int", selector="geo:n"),
        found("unit", "xpath", selector="g:n", attr="u"),
        found("tags", "xpath", "list<string>", selector="t"),
    ]
    assert rows(space, content, fields, XML | {"namespaces": {"geo": "urn:g"}}) == [("2026-03-01", 1, "m", ["a", "b"])]


def test_children_are_not_run_together_into_one_number(space):
    outcome = read(space, "<r><row><ships><in>1</in><out>5</out></ships></row><row ships='2'/></r>", container=XML)
    assert (outcome.rows, list(outcome.rejects)) == ([(None, 2)], [1])


def test_an_element_that_may_repeat_is_a_list_even_alone(space):
    content = "<r><row port='a'><Ships>1</Ships><Ships>2</Ships></row><row port='b'><Ships>3</Ships></row></r>"
    assert rows(space, content, [field("ships", "list<int>")], XML) == [([1, 2],), ([3],)]
    steps = [{"kind": "explode", "columns": ["ships"]}]
    assert rows(space, content, container=XML, steps=steps) == [("a", 1), ("a", 2), ("b", 3)]


@pytest.mark.parametrize(
    "content",
    [
        "<rss><channel><title>x</title><item><title>A</title><link>/a</link></item></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>A</title><link rel="self" href="/s"/>'
        '<link href="/a"/></entry></feed>',
        '<r:RDF xmlns:r="urn:r" xmlns="urn:rss"><item><title>A</title><link>/a</link></item></r:RDF>',
    ],
)
def test_feeds(space, content):
    assert rows(space, content, [field("title"), field("link", "url")], "feed") == [("A", "http://127.0.0.1/a")]


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"<!DOCTYPE r [{LAUGHS}]><r><row><port>&e9;</port></row></r>", "entities"),
        (f'<!-- ]> --><!DOCTYPE r [{LAUGHS}]><r><row port="&e2;"/></r>', "entities"),
        ('<!DOCTYPE r [<!ENTITY x SYSTEM "sample">]><r><row><port>&x;</port></row></r>', "entities"),
        ('<!DOCTYPE r SYSTEM "r.dtd"><r><row><port>&x;</port></row></r>', "entities"),
        ("<r>" * 257 + "</r>" * 257, "256 levels"),
        ("<r>" * 100_000 + "</r>" * 100_000, "256 levels"),
        ("<r><row port='a'/><ro", "not well-formed"),
        ("<error>No data</error>", "No data"),
    ],
    ids=range(8),
)
def test_bad_documents_name_the_cause(space, content, cause):
    assert cause in held(space, content, container=XML)


def test_a_row_with_no_children_gives_its_text_under_its_own_name(space):
    content = '<r><ships port="Faro">1</ships><ships port="Sines"/></r>'
    assert rows(space, content, container={"kind": "xml", "rows": "ships"}) == [("Faro", 1), ("Sines", None)]

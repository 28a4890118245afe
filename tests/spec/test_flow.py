import pytest

from catalog_crawler.spec.flow.templates import fill, literal

ENTRY = """name: ships
owner: tests
transport: {url: "https://port.example/", render: RENDER}
container: html
artifacts: {listed: {container: csv, fields: {id: {}}}}
schema_ref: ships@v1
flow:
  selectors: {rows: {css: li}}
  nodes:
    list: {emit: [listed]}
"""


def checked(space, nodes, render="true"):
    space.write("schemas/ships@v1.yaml", "schema: ships@v1\nfields: [{name: name, type: string}]\n")
    space.write("catalog/ships.yaml", ENTRY.replace("RENDER", render) + "".join(f"    {line}\n" for line in nodes))
    return space.cli("check")


def opening(url, more="consumes: listed"):
    return [f'a: {{{more}, actions: [{{do: navigate, url: "{url}"}}]}}']


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["a: {parents: [b], emit: [main]}", "b: {parents: [a]}"], "makes a cycle: a → b → a"),
        (["a: {parents: [lst]}"], 'no node "lst". Did you mean "list"?'),
        (["a: {check: {element: {$ref: row}}}"], 'no selector "row". Did you mean "rows"?'),
        (["a: {check: {element: {$ref: element}}}"], "only in the actions and check of a node that expands"),
        (["a: {emit: [main, listd]}"], 'no artifact "listd"'),
        (["a: {consumes: main}"], "waits for main in a cycle"),
        (["a: {resource: api}"], 'no resource "api"'),
        (opening("/{day}"), "nothing fills {day}"),
        (opening("/{record.id}", "retry: 1"), "there is no record here"),
        (opening("/{record.idd}"), 'there is no field "idd". Did you mean "id"?'),
        (opening("https://{record.id}.example/"), "collected text may not choose the host"),
        (opening("javascript:alert(1)"), "HTTP and HTTPS addresses only"),
        (["a: {actions: [{do: script}]}"], 'unknown do "script"'),
        (["a: {check: {url: '(['}}"], "not a regular expression"),
        (["a: {expand: {over: pages, style: scroll}}"], "Give the selector of the rows"),
        (["a: {retry: 1, actions: [{do: input, target: {css: i}, secret: 'env:A'}]}"], "type a wrong secret again"),
    ],
)
def test_a_mistake_is_refused_with_its_line(space, nodes, message):
    done = checked(space, nodes)
    assert done.code == 2
    assert done.err.startswith("catalog/ships.yaml:11: flow.nodes.a")
    assert message in done.err


@pytest.mark.parametrize(
    "node", ["actions: [{do: click, target: {css: a}}]", "response: api", "check: {element: {role: link}}"]
)
def test_what_needs_a_browser_is_refused_without_one(space, node):
    assert checked(space, [f"a: {{{node}}}"]).code == 0
    assert "needs a browser. Set render: true" in checked(space, [f"a: {{{node}}}"], render="false").err


def test_the_graph_shows_a_node_under_each_of_its_parents(space):
    assert checked(space, ["a: {parents: [list]}", "b: {parents: [list, a]}"]).code == 0
    graph = space.cli("flow", "show", "ships").out.partition("Graph\n")[2]
    assert graph.splitlines() == ["  list → listed", "  ├─ a", "  │  └─ b → main", "  └─ b (as above)"]


@pytest.mark.parametrize("text", ["{day}", "{{day}}", '{"a": {b}}', "a{2}", "{", "{a}{1}"])
def test_any_text_can_be_written_as_itself(text):
    assert fill(literal(text), lambda slot: "filled") == text

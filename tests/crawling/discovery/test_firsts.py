import pytest

from tests.crawling.helpers import FIELDS, QUICK, refused
from tests.support import field

STATIONS = [field("river"), field("id")]


def add_child(space, url, params, fields=FIELDS, **entry):
    space.add("s", url, fields, discovery={"kind": "template", "params": params}, **entry)


def test_parameters_of_one_source_move_together_and_stay_text(site, space):
    space.add("z", site.serve("/z", "river,id\nTejo,1\nDouro,../a?b#c\nTejo,1\nMinho,\n"), STATIONS)
    paths = [site.serve("/Tejo/1", "n\n1\n"), site.serve("/Douro/..%2Fa%3Fb%23c", "n\n2\n")]
    params = {"river": {"source": "z"}, "gauge": {"source": "z", "field": "id"}}
    add_child(space, f"{site.url}/{{river}}/{{gauge}}", params, [*FIELDS, field("river", extract="param")])
    assert space.cli("run", "--all").code == 0
    assert sorted(site.url + visit.path for visit in site.pages_visited[1:]) == sorted(paths)
    assert space.export("s") == [{"n": 1, "river": "Tejo"}, {"n": 2, "river": "Douro"}]
    assert space.cli("fixtures", "add", "s").code == space.cli("fixtures", "test", "s").code == 0


@pytest.mark.parametrize(
    ("rows", "wanted", "message"),
    [(None, "id", "no published run"), ("Tejo,1", "ID", "needs the field"), ("Tejo,..", "id", "another address")],
)
def test_a_source_that_gives_no_usable_values_holds_the_run(site, space, rows, wanted, message):
    space.add("z", site.serve("/z", f"river,id\n{rows}\n"), STATIONS)
    if rows:
        space.run("z")
    add_child(space, f"{site.url}/{{p}}", {"p": {"source": "z", "field": wanted}})
    assert message in refused(space, state="quarantined")


def test_collected_addresses_are_links_from_a_public_page(site, space):
    link = site.serve("/a", "n\n1\n")
    space.add("z", site.serve("/z", f"link\n{link}\n"), [field("link", "url")])
    space.run("z")
    add_child(space, "{link}", {"link": {"source": "z"}}, transport={"headers": {"X-Key": "k"}}, politeness=QUICK)
    assert "allow_private_hosts" in refused(space)
    space.write("policy.yaml", {"allow_private_hosts": ["127.0.0.1"]})
    assert space.run("s")["records"] == 1 and "X-Key" not in site.pages_visited[-1].headers


def test_collected_text_may_not_choose_the_host(space):
    add_child(space, "https://{p}.example/a", {"p": {"source": "z"}}, approve=False)
    assert "may not choose the host" in space.cli("check").err


def test_a_number_is_padded_and_a_preview_is_given_its_parameters(site, space):
    site.serve("/007", "n\n1\n")
    add_child(space, f"{site.url}/{{p:03d}}", {"p": {"range": [7, 7]}}, [*FIELDS, field("p", "int", extract="param")])
    space.run("s")
    preview = space.cli(
        "preview", "s", "--input", space.write("a.csv", "n\n1\n"), "--param", "p=7", "--format", "jsonl"
    )
    assert space.export("s") == preview.rows == [{"n": 1, "p": 7}]

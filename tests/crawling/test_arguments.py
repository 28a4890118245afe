import pytest

from tests.support import field

FIELDS = [field("n", "int"), field("port", extract="param")]


def add(space, url, name="port", approve=True, **parameter):
    discovery = {"kind": "template", "params": {name: {"default": "north", **parameter}}}
    space.add("s", url, FIELDS, discovery=discovery, approve=approve)


def test_an_argument_is_escaped_recorded_and_replayed(space, site):
    site.serve("/north", "n\n1\n")
    site.serve("/a%2Fb%3Fc%3D%7Bport%7D", "n\n1\n")
    add(space, site.url + "/{port}")
    assert space.run("s")["arguments"] == {"port": "north"}

    assert space.crawl("s", "-a", "port=a/b?c={port}").code == 0
    assert space.export("s") == [{"n": 1, "port": "a/b?c={port}"}]
    assert space.cli("reprocess", "s", "--json").json[-1]["arguments"] == {"port": "a/b?c={port}"}
    space.cli("fixtures", "add", "s")
    assert space.cli("fixtures", "test").code == 0
    assert space.run("s", "-a", "port=a/b?c={port}")["state"] == "unchanged"


def test_a_bad_argument_exits_before_any_request(space, site):
    add(space, site.url + "/{port}", allowed=r"[a-z.\n]+")
    for argument, complaint in {
        "prot=x": 'Did you mean "port"?',
        "port=north1": "is not allowed",
        "port=..": "another address",
        "port=a\n": "not one line",
    }.items():
        done = space.cli("run", "s", "-a", argument)
        assert done.code == 2 and complaint in done.err
    assert not site.visits


@pytest.mark.parametrize(
    ("url", "options", "complaint"),
    [
        ("http://{port}.example/", {}, "may not choose the host"),
        ("http://port.example{port}", {}, "may not choose the host"),
        ("http://port.example/{name}", {"name": "name"}, "the spider's own argument"),
        ("http://port.example/{port}", {"allowed": "[0-9]+"}, "default: is not allowed"),
    ],
)
def test_check_refuses_an_unsafe_declaration(space, url, options, complaint):
    add(space, url, approve=False, **options)
    done = space.cli("check")
    assert done.code == 2 and complaint in done.out + done.err

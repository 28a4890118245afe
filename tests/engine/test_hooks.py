import sys

import pytest

from tests.support import HTML, field

MODULE = """
def odd_only(records, context):
    return [r | {"url": r["url"] + "?by=" + context["source"]} for r in reversed(records) if "2" not in r["url"][-5:]]
def unwrap(body, context):
    return body.removeprefix(b"<p>")
def shout(records, context):
    return [r | {"item": r["item"].upper()} for r in records if r["item"] != "tar"]
def double(records, context):
    return [r | {"n": r["n"] * 2} for r in records]
def rank(records, context):
    return [r | {"rank": n} for n, r in enumerate(sorted(records, key=lambda r: r["n"]), 1)]
def explode(data, context):
    raise KeyError("nope")
def forget(data, context):
    pass
def invent(records, context):
    return [{"item": "new"}]
def misspell(records, context):
    return [r | {"itme": "x"} for r in records]
def smuggle(records, context):
    return [r | {"item": object()} for r in records]
def astray(records, context):
    return [r | {"url": "file:///data.csv"} for r in records]
"""
FIELDS = [field("item"), field("n", "int", range=[0, 100])]


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "installed"
    (about := folder / "port_hooks.dist-info").mkdir(parents=True)
    (folder / "port_hooks.py").write_text(MODULE)
    names = [line[4:].partition("(")[0] for line in MODULE.splitlines() if line.startswith("def")]
    points = [f"{name} = port_hooks:{name}" for name in [*names, "absent"]]
    (about / "entry_points.txt").write_text("\n".join(["[catalog_crawler.hooks]", *points]))
    monkeypatch.syspath_prepend(folder)

    def install(version):
        (about / "METADATA").write_text(f"Name: port-hooks\nVersion: {version}\n")

    install("1.0")
    yield install
    sys.modules.pop("port_hooks", None)


def test_all_five_hooks_shape_a_run_and_lineage_survives(space, site, install):
    site.serve("/1.csv", "<p>item,n\nrope,7\ntar,1\n")
    site.serve("/3.csv", "<p>item,n\ntar,1\noar,9\n")
    points = ("post_discover", "pre_extract", "post_extract", "pre_assemble", "post_assemble")
    hooks = dict(zip(points, ("odd_only", "unwrap", "shout", ["double", "double"], "rank"), strict=True))
    fields = [*FIELDS, field("rank", "int", extract="assembled")]
    discovery = {"kind": "template", "params": {"k": {"range": [1, 3]}}}
    space.add("s", site.url + "/{k}.csv", fields, discovery=discovery, hooks=hooks)
    run = space.run("s")

    assert sorted(visit.path for visit in site.pages_visited) == ["/1.csv?by=s", "/3.csv?by=s"]
    assert space.export("s") == [{"item": "ROPE", "n": 28, "rank": 1}, {"item": "OAR", "n": 36, "rank": 2}]
    (origin,) = space.cli("trace", "s", "--where", "item=OAR", "--json").json
    assert (origin["url"], origin["position"]) == (site.url + "/3.csv?by=s", 3)
    assert (space.home / origin["raw_file"]).read_text().startswith("<p>")
    assert run["hooks"]["rank"] == "port-hooks 1.0"
    assert space.run("s")["state"] == "unchanged"
    install("1.1")
    assert space.run("s")["state"] == "published"


@pytest.mark.parametrize(
    "discovery",
    [{"kind": "links"}, {"detail": {"container": {"kind": "html", "rows": "a"}, "link": ":scope"}}],
    ids=["index", "detail"],
)
def test_post_discover_sees_the_files_that_a_page_lists(space, site, install, discovery):
    site.serve("/1.csv", "item,n\nrope,7\n")
    index = site.serve("/", '<a href="1.csv">1</a><a href="2.csv">2</a>', HTML)
    space.add("s", index, FIELDS, discovery=discovery, hooks={"post_discover": "odd_only"})
    assert space.run("s")["records"] == 1


@pytest.mark.parametrize(
    ("point", "hook", "complaint"),
    [
        ("pre_extract", "explode", "hook explode of port-hooks 1.0 raised KeyError"),
        ("pre_extract", "forget", "hook forget of port-hooks 1.0 returned NoneType, not bytes"),
        ("post_extract", "forget", "not a list of records"),
        ("post_extract", "misspell", '"itme", which is not a field'),
        ("pre_assemble", "invent", "without the _origin"),
        ("post_assemble", "smuggle", "which is not JSON data"),
        ("post_assemble", "double", "is above the range"),
    ],
)
def test_a_hook_that_misbehaves_holds_the_run(space, install, point, hook, complaint):
    done = space.preview("item,n\nrope,70\n", FIELDS, hooks={point: hook})
    assert (done.code, done.out) == (3, "") and complaint in done.err


def test_post_discover_leads_to_the_web_only(space, site, install):
    space.add("s", site.url + "/1.csv", FIELDS, hooks={"post_discover": "astray"})
    run = space.run("s")
    assert run["state"] == "failed" and "hook astray" in run["diagnosis"] and not site.visits


@pytest.mark.parametrize(("hook", "complaint"), [("shuot", 'Did you mean "shout"?'), ("absent", "cannot be loaded")])
def test_a_hook_that_is_not_there_is_refused(space, install, hook, complaint):
    space.add("s", "http://127.0.0.1/", FIELDS, hooks={"post_extract": hook}, approve=False)
    for done in (space.cli("check"), space.cli("approve", "s", "--by", "tests")):
        assert done.code == 2 and "hooks.post_extract" in done.out + done.err and complaint in done.out + done.err


def test_a_hook_that_was_uninstalled_stops_the_run_before_any_request(space, site, install, tmp_path):
    space.add("s", site.url, FIELDS, hooks={"post_extract": "shout"})
    (tmp_path / "installed/port_hooks.dist-info/entry_points.txt").unlink()
    done = space.cli("run", "s")
    assert done.code == 2 and 'no hook "shout"' in done.err and not site.visits

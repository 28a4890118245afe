from tests.support import HTML, css, field

MEMBERS = [field("id"), field("depth", "float"), field("uses", "list<string>")]
GROUP = {"strategy": "css", "selector": "p", "fields": {"id": "b", "depth": "span", "uses": "i"}}
ROWS = {"kind": "html", "rows": "div"}
PAGE = "<div><h3>North</h3><p>Berths</p><p><b>N1</b><span>9.5</span><i>oil</i><i>gas</i></p><p><b>N2</b></p></div>"
FIRST = {"id": "N1", "depth": 9.5, "uses": ["oil", "gas"]}


def test_members_are_found_within_each_match(space):
    fields = [
        field("all", "list<struct>", fields=MEMBERS, extract=GROUP),
        field("one", "struct", fields=MEMBERS, extract=GROUP | {"selector": "p:nth-of-type(2)"}),
    ]
    assert space.preview(PAGE * 2, fields, ROWS).rows[1] == {
        "all": [FIRST, {"id": "N2", "depth": None, "uses": None}],
        "one": FIRST,
    }


def test_a_member_that_is_gone_is_drift_and_a_group_is_never_repaired_into_text(space, site):
    fields = [css("quay", "h3"), field("one", "struct", fields=MEMBERS, extract=GROUP | {"selector": "p.b"})]
    page = "".join(f"<div><h3>Quay {n}</h3><p class=b><b>N{n}</b><span>9.{n}</span><i>oil</i></p></div>" for n in "123")
    space.add("s", site.serve("/", page, HTML), fields, ROWS)
    assert space.run("s")["drift_events"] == []

    site.serve("/", page.replace("span", "em"), HTML)
    assert [(e["kind"], e["field"]) for e in space.run("s")["drift_events"]] == [("missing_column", "one.depth")]
    site.serve("/", page.replace("class=b", "class=c"), HTML)
    assert [(e["kind"], e["field"]) for e in space.run("s")["drift_events"]] == [("missing_column", "one")]


def test_markup_is_taken_as_written(space):
    fields = [css("inner", "p", attr="innerHTML"), css("outer", "p", attr="outerHTML")]
    (row,) = space.preview("<p id='x'>a &lt; é<br>b</p> tail", fields, "html").rows
    assert row == {"inner": "a &lt; é<br>b", "outer": '<p id="x">a &lt; é<br>b</p>'}

import threading

import pytest

from tests.crawling.helpers import ONE_TRY, answer, published, refused
from tests.support import HTML, css, field

NAMES = ["Tern", "Petrel", "Skua", "Gannet", "Fulmar", "Puffin", "Shag", "Eider"]
BERTH = {"berth": {"extract": {"strategy": "css", "selector": "td:nth-child(2)"}}}
DETAIL = {"container": {"kind": "html", "rows": "tr"}, "link": "a", "fields": BERTH}
FIELDS = [
    css("n", "h1", required=True),
    css("length", ".length", "decimal(5,1)", unit="m", required=True),
    css("flag", ".flag"),
    field("agent", extract={"strategy": "text_anchor", "label": "Agent"}),
    field("berth", extract="param"),
]


def ship(name, length=0):
    n = NAMES.index(name)
    flag = f'<dt>Flag</dt><dd class="flag">{["Malta", "Panama"][n % 2]}</dd>' if n % 3 else ""
    agent = f"<dt>Agent</dt><dd>{name} &amp; Sons</dd>" if n % 4 < 2 else ""
    facts = f'{flag}<dt>Length</dt><dd class="length">{length or 90 + 7 * n}.5 m</dd>{agent}'
    return f"<html><body><nav><a href='/1'>All</a></nav><h1>{name}</h1><dl>{facts}</dl></body></html>"


def row(name, berth=None):
    berth = berth or f"Quay {NAMES.index(name)}"
    return f'<tr><td><a href="ships/{name}#top">{name}</a></td><td>{berth}</td></tr>'


def listing(*rows, pager="", header="Berth"):
    return f"<html><body><table><tr><th>Ship</th><th>{header}</th></tr>{''.join(rows)}</table>{pager}</body></html>"


def add_port(site, space, detail=DETAIL, **discovery):
    for name in NAMES:
        site.serve(f"/ships/{name}", ship(name), HTML)
    site.serve("/1", listing(*map(row, NAMES[:3]), pager='<a class="next" href="/2">Next</a>'), HTML)
    site.serve("/2", listing(*map(row, NAMES[3:5])), HTML)
    discovery = {"kind": "pages", "style": "next_link", "next": "a.next", "detail": detail, **discovery}
    politeness = {"max_rps": 5000, "max_concurrency": 4}
    space.add("s", f"{site.url}/1", FIELDS, "html", discovery=discovery, politeness=politeness)


def berths(space):
    return {found["n"]: found["berth"] for found in space.export("s")}


def test_pages_keep_the_order_of_the_list_and_get_its_fields(site, space):
    add_port(site, space)
    overtaken = threading.Event()
    site.routes["/ships/Tern"] = lambda visit: (overtaken.wait(60), visit.reply(ship("Tern")))
    site.routes["/ships/Skua"] = lambda visit: (visit.reply(ship("Skua")), overtaken.set())
    assert published(space) == NAMES[:5]
    assert berths(space) == {name: f"Quay {n}" for n, name in enumerate(NAMES[:5])}
    assert space.run("s")["state"] == "unchanged"
    assert [space.cli("fixtures", verb, "s").code for verb in ("add", "test")] == [0, 0]
    site.routes.clear()
    assert space.cli("reprocess", "s").code == 0
    assert berths(space)["Fulmar"] == "Quay 4"


def test_pages_of_one_template_raise_no_false_alarm(site, space):
    add_port(site, space)
    for names in (NAMES[3:5], NAMES[3:], NAMES[:4:-1]):
        site.serve("/2", listing(*map(row, names)), HTML)
        run = space.run("s")
        assert (run["state"], run["records"], run["drift_events"]) == ("published", 3 + len(names), [])
        assert [bool(found["flag"]) for found in space.export("s")[3:]] == [NAMES.index(n) % 3 > 0 for n in names]


def test_the_next_link_of_the_list_and_then_the_pages_are_repaired(site, space):
    def repaired():
        run = space.run("s")
        assert (run["state"], run["records"]) == ("published", 5), run["diagnosis"]
        return {event["field"] for event in run["drift_events"]}

    add_port(site, space)
    published(space)
    site.serve("/1", listing(*map(row, NAMES[:3]), pager='<a class="x2" href="/2">Next</a>'), HTML)
    site.serve("/ships/Skua", ship("Skua", 200), HTML)
    assert repaired() == {"next"}
    for name in NAMES:
        site.serve(f"/ships/{name}", ship(name).replace('"length"', '"x1"'), HTML)
    assert repaired() == {"length"}


def test_list_whose_rows_no_longer_match_is_not_nothing_new(site, space):
    add_port(site, space, incremental=True)
    published(space)
    site.serve("/1", listing(*map(row, NAMES)).replace("tr>", "div>"), HTML)
    assert "nothing matches rows tr" in refused(space, state="quarantined")


def test_row_that_changed_is_published_though_its_page_did_not(site, space):
    add_port(site, space)
    published(space)
    site.serve("/2", listing(row("Gannet", "Quay 9"), row("Fulmar")), HTML)
    assert space.run("s")["state"] == "published"


def test_incremental_publishes_new_pages_changed_pages_and_changed_rows(site, space):
    add_port(site, space, incremental=True)
    published(space)
    assert space.run("s")["state"] == "unchanged"
    site.serve("/ships/Petrel", ship("Petrel", 200), HTML)
    site.serve("/2", listing(row("Gannet", "Quay 9"), row("Fulmar"), row("Puffin")), HTML)
    assert published(space)[5:] == ["Petrel", "Gannet", "Puffin"]
    assert len(space.export("s")) == 6 and berths(space)["Gannet"] == "Quay 9"
    assert [space.cli("fixtures", verb, "s").code for verb in ("add", "test")] == [0, 0]


def test_rows_that_share_a_page(site, space):
    add_port(site, space, incremental=True)
    site.serve("/2", listing(row("Tern"), row("Tern", "Quay 9")), HTML)
    assert published(space) == [*NAMES[:3], "Tern"]
    assert space.run("s")["state"] == "unchanged"


@pytest.mark.parametrize(
    ("path", "route", "state", "said"),
    [
        ("/2", answer(listing(row("Gannet"), "<tr><td>Shag</td></tr>")), "quarantined", "Row 3 of the list"),
        ("/2", answer(listing(row("Shag").replace("ships/", "file:///"))), "quarantined", "not an HTTP or HTTPS"),
        ("/2", answer("<html><p>Come back later</p></html>"), "quarantined", "Come back later"),
        ("/ships/Skua", answer("<html><p>Come back later</p></html>"), "quarantined", "Come back later"),
        ("/ships/Skua", answer("", 404), "failed", "/ships/Skua answered HTTP 404"),
    ],
    ids=range(5),
)
def test_nothing_is_lost_in_silence(site, space, path, route, state, said):
    add_port(site, space)
    site.routes[path] = route
    assert said in refused(space, *ONE_TRY, state=state)


def test_where_leaves_rows_out_but_not_all(site, space):
    add_port(site, space, DETAIL | {"where": "link IS NOT NULL"}, incremental=True)
    site.serve("/2", listing(row("Gannet"), "<tr><td>Shag</td></tr>"), HTML)
    assert published(space) == NAMES[:4]
    site.serve("/1", listing("<tr><td>Shag</td></tr>"), HTML)
    assert "leaves none" in refused(space, state="quarantined")


def test_the_gate_guards_the_fields_of_the_list_until_a_release(site, space):
    add_port(site, space)
    published(space)
    site.serve("/2", listing(row("Puffin", "Leith"), row("Shag", "Cork"), header="Last port"), HTML)
    site.serve(
        "/1", listing(row("Eider", "Oslo"), pager='<a class="next" href="/2">Next</a>', header="Last port"), HTML
    )
    run = space.run("s")
    assert run["state"] == "quarantined" and "Last port" in run["diagnosis"]
    assert space.cli("release", run["run_id"], "--by", "tests").code == 0
    site.serve("/ships/Shag", ship("Shag", 200), HTML)
    assert space.run("s")["state"] == "published"


def test_addresses_made_of_the_values_of_a_json_list(site, space):
    items = [{"id": "a/b?c", "tag": "x"}, {"id": 7}]
    site.routes["/api/items"] = lambda visit: visit.reply({"items": items[int(visit.query["from"]) :][:1]})
    site.serve("/api/items/a%2Fb%3Fc", {"n": 1, "note": "old"}, "application/json")
    site.serve("/api/items/7", {"n": 2}, "application/json")
    detail = {"container": {"kind": "json", "rows": "items"}, "url": "items/{id}", "fields": {"id": {}, "tag": {}}}
    discovery = {"kind": "pages", "style": "offset", "param": "from", "detail": detail}
    fields = [field("n", "int", required=True), field("note"), field("tag", extract="param")]
    space.add("s", f"{site.url}/api/items", fields, "json", discovery=discovery)
    assert published(space) == [1, 2]
    assert [(found["note"], found["tag"]) for found in space.export("s")] == [("old", "x"), (None, None)]
    items.append({"id": ".."})
    assert "lead elsewhere" in refused(space, state="quarantined")


def test_optional_key_that_some_json_pages_lack_is_no_drift(site, space):
    site.serve("/1", {"n": 1, "note": "old"})
    site.serve("/2", {"n": 2})
    discovery = {"detail": {"container": "json", "link": "to"}}
    url = site.serve("/", [{"to": "1"}, {"to": "2"}])
    space.add("s", url, [field("n", "int"), field("note")], "json", discovery=discovery)
    run = space.run("s")
    assert (run["records"], run["drift_events"]) == (2, [])


@pytest.mark.parametrize(
    ("container", "link", "body"),
    [
        ("csv", "Page", "Name,Page\nTern,/ships/Tern\nSkua,/ships/Skua\n"),
        ("json", "links.self", [{"links": {"self": "/ships/Tern"}}, {"links": {"self": "/ships/Skua"}}]),
        ({"kind": "html", "table": "table", "header": 1}, "a", listing(row("Tern"), row("Skua"))),
        ("feed", "link", "<rss><item><link>/ships/Tern</link></item><item><link>/ships/Skua</link></item></rss>"),
    ],
    ids=range(4),
)
def test_lists_of_any_container_found_by_an_index(site, space, container, link, body):
    add_port(site, space)
    site.serve("/list.dat", body)
    discovery = {"kind": "links", "detail": {"container": container, "link": link}}
    space.add("t", site.serve("/", '<a href="list.dat">x</a>', HTML), FIELDS[:2], "html", discovery=discovery)
    assert published(space, name="t") == ["Tern", "Skua"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"link": None}, "either link"),
        ({"link": "a["}, "not a CSS selector"),
        ({"container": "html"}, "a list has rows"),
        ({"link": None, "url": "/ships/{berth}/{id}"}, "nothing fills {id}"),
        ({"link": None, "url": "http://{berth}/"}, "may not choose the host"),
        ({"fields": {"berth": {"extract": {"strategy": "path", "path": "a"}}}}, "does not work in this list"),
    ],
    ids=range(6),
)
def test_detail_that_cannot_work_is_refused(space, keys, said):
    space.add("s", "http://a.example/", FIELDS, "html", discovery={"detail": DETAIL | keys}, approve=False)
    done = space.cli("check")
    assert done.code == 2 and said in done.out + done.err

from itertools import count

import pytest

from catalog_crawler.operations.promotion import find_api, suggests_api
from tests.authoring.drafting.api.portal import KEY, NAMES, PORTS, api, by_page, collected, part
from tests.support import HTML, css

PAGE = """<!doctype html><html><head><meta name="csrf" content="%(csrf)s"></head><body><h1>Vessels</h1><select></select>
<table><thead><tr><th>Name<th>Port<th>Draught</thead><tbody>%(rows)s</tbody></table><button id="on">Next ›</button>
<script>
const get = (path, headers) => fetch(path, {headers}).then((answer) => answer.json());
let state = %(state)s;
async function load() {
  const page = await get(%(call)s);
  state = %(onward)s;
  document.querySelector("tbody").innerHTML = page.items.map((one) =>
    `<tr><td class=n>${one.name}<td class=p>${one.port.name}<td class=d>${one.draught.toFixed(2)} m`).join("");
}
get("/api/ports").then((all) => document.querySelector("select").innerHTML = all.map((one) => `<option>${one.name}`));
get("/app/config.json");
fetch("/analytics/collect", {method: "POST", body: "{}"});
document.querySelector("#on").onclick = load;
%(start)s
</script></body></html>"""
USUAL = {
    "csrf": "",
    "rows": "",
    "state": "1",
    "call": "`/api/vessels?page=${state}`",
    "onward": "state + 1",
    "start": "load()",
}


def rows_of(vessels):
    return "".join(
        f"<tr><td class=n>{v['name']}<td class=p>{v['port']['name']}<td class=d>{v['draught']} m" for v in vessels
    )


@pytest.fixture
def portal(site, program, monkeypatch):
    monkeypatch.setenv("CATALOG_BROWSER", program("chromium"))
    api(site, lambda visit: [{"name": name, "code": name[:3]} for name in (*PORTS, *map(str, range(50)))], "/api/ports")
    api(
        site,
        lambda visit: {"title": "Vessels", "labels": {"a": "Name", "b": "Port", "c": "Draught"}},
        "/app/config.json",
    )
    api(site, lambda visit: {"ok": True}, "/analytics/collect")
    return lambda **parts: site.serve("/", PAGE % (USUAL | parts), HTML)


def test_a_script_rendered_paged_portal_becomes_a_working_api_entry(portal, site, space, monkeypatch, caplog):
    def answer(visit):
        start = int(visit.query.get("pos", "p0")[1:])
        return {"items": part(start), "resume": f"p{start + 10}" if start < 20 else None}

    api(site, answer, allows=lambda visit: visit.headers["X-Api-Key"] == KEY)
    url = portal(state='""', call=f'"/api/vessels" + state, {{"X-Api-Key": "{KEY}"}}', onward="`?pos=${page.resume}`")
    proposed = space.cli("propose", url, "--name", "vessels", "--json")
    assert proposed.code == 0, proposed.err
    assert proposed.json["status"] == "pending_human_approval"
    monkeypatch.setenv("VESSELS_API_KEY", KEY)
    approved = space.cli("approve", "vessels", "--by", "tests", "--owner", "harbour")
    assert approved.code == 0, approved.err
    site.visits.clear()
    assert space.run("vessels")["state"] == "published"
    assert [(row["name"], row["port_name"]) for row in space.export("vessels")] == [
        (v["name"], v["port"]["name"]) for v in part(0, 99)
    ]
    assert [visit.path for visit in site.pages_visited] == [
        "/api/vessels",
        "/api/vessels?pos=p10",
        "/api/vessels?pos=p20",
    ]
    assert KEY not in proposed.out + proposed.err + caplog.text
    assert not [file for file in space.home.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


def test_a_call_that_needs_this_visits_token_leaves_the_rendered_page(portal, site, workspace):
    numbers, call = count(), '`/api/vessels?page=${state}`, {"X-Csrf-Token": document.querySelector("meta").content}'
    site.routes["/"] = lambda v: v.reply(
        PAGE % (USUAL | {"csrf": f"{KEY}{next(numbers)}", "call": call}), 200, {"Content-Type": HTML}
    )
    api(site, by_page, allows=lambda visit: KEY in visit.headers.get("X-Csrf-Token", ""))
    found = find_api(workspace, site.url + "/", "vessels")
    assert found.sketch is None
    assert "does not work without the browser: the header x-csrf-token is made anew for each visit" in found.notes[0]
    assert "23 rows" in found.questions[0].text
    assert NAMES[0] in found.dom
    assert KEY not in repr(found)
    assert {call["url"].removeprefix(site.url): call["kind"] for call in found.calls} == {
        "/api/ports": "json",
        "/app/config.json": "json",
        "/analytics/collect": "telemetry",
        "/api/vessels?page=1": "data",
    }


def test_a_call_that_only_the_next_button_makes_is_taken_from_its_start(portal, site, space, workspace):
    api(site, by_page)
    found = find_api(workspace, portal(rows=rows_of(part(0)), state="2", start=""), "vessels")
    assert collected(space, found) == NAMES


def test_a_source_is_promoted_under_its_contract_with_its_rows_compared(portal, site, space, workspace):
    api(site, by_page)
    fields = [
        css("vessel", ".n", required=True),
        css("harbour", ".p"),
        css("draught_m", ".d", "decimal(5,2)", regex=r"([\d.]+) m"),
    ]
    space.add(
        "vessels",
        portal(rows=rows_of(part(0))),
        fields,
        {"kind": "html", "rows": "tbody tr"},
        contract={"key": ["vessel"]},
    )
    contract = workspace.read("schemas/vessels@v1.yaml")
    proposed = space.cli("propose", "--from", "vessels", "--json").json
    comparison = proposed["comparison"]
    assert [comparison[key] for key in ("is_same", "matched", "extra", "missing")] == [False, 10, 13, 0]
    assert "13 are only in the API" in proposed["questions"][0]["text"]
    assert workspace.approved("vessels").source.entry.container.kind == "html"

    assert space.cli("approve", proposed["id"], "--by", "tests").code == 0
    assert space.run("vessels")["state"] == "published"
    rows = space.export("vessels")
    assert [row["vessel"] for row in rows] == NAMES
    assert (rows[1]["harbour"], rows[1]["draught_m"]) == ("Sines", "6.25")
    assert workspace.read("schemas/vessels@v1.yaml") == contract


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<table>{rows_of(part(0))}</table><script src=/gtm.js></script>", False),
        (f"<table>{rows_of(part(0))}</table><script>fetch('/api')</script>", True),
        ("<div id=app></div><script src=/app.js></script>", True),
        ("", False),
    ],
    ids=["static", "fetches", "shell", "empty"],
)
def test_a_browser_is_suggested_only_by_scripts_that_may_get_data(markup, expected):
    assert suggests_api(markup) is expected

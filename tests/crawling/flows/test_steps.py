import pytest

from catalog_crawler.crawling.assignment import Commons
from catalog_crawler.crawling.runner import crawl_all, crawl_settings
from catalog_crawler.storage.workspace import Workspace
from tests.crawling.flows.entries import NAME, add, failure, listing, param, published, rows
from tests.portal import page
from tests.support import HTML, css, field

pytestmark = pytest.mark.usefixtures("chromium")


def test_a_cookie_modal_is_refused_and_the_flows_own_dialog_stays(space, portal):
    flow = """
human: {before: 0.01, after: 0.01, mouse_steps: 3}
nodes:
  notices:
    actions:
      - {do: click, target: {role: button, name: Show notices}}
      - {do: reveal, target: {role: button, name: More}}
      - {do: click, target: {text: Terms}}
    check: {text: Dues are paid monthly}
"""
    add(space, f"{portal.url}/notices", flow, [css("text", ":scope")], rows("p.notice, dialog[open] p"))
    heard, outcomes = [], []
    commons = Commons(Workspace.find(), on_step=lambda step, url: heard.append((step.number, url)))
    crawl_all([commons.assign(NAME)], crawl_settings({}), lambda _, outcome: outcomes.append(outcome))
    assert outcomes[0].state == "published", outcomes[0].diagnosis
    assert [row["text"] for row in space.export(NAME)] == [
        "Berth 4 is closed",
        "Dredging at night",
        "Dues are paid monthly",
    ]
    assert portal.asked("/consent") == [{"choice": "refused"}]
    assert heard == [(number, f"{portal.url}/notices") for number in range(1, 7)]


def test_a_failed_step_names_itself_and_leaves_the_page(space, portal):
    flow = "nodes: {list: {actions: [{do: scroll}, {do: click, target: {role: button, name: Details}}]}}"
    add(space, f"{portal.url}/app", flow, [css("name", "h2")])
    diagnosis = failure(space)
    assert 'Step 3 (node list: Click the "Details" button) failed. 3 elements fit' in diagnosis
    (folder,) = space.home.glob(f"data/quarantine/{NAME}/*/*")
    assert str(folder) in diagnosis
    assert "Boreas" in (folder / "step-3.html").read_text()
    assert (folder / "step-3.png").read_bytes().startswith(b"\x89PNG")


def test_files_come_however_the_site_hands_them_out(space, portal):
    json = {"Content-Type": "application/json"}
    attached = {"Content-Disposition": "attachment; filename=n.json"}
    # Chromium would show the second in its viewer.
    for number, headers in enumerate((json, {"Content-Type": "application/pdf"}, json | attached), 1):
        portal.serve(f"/{number}", {"n": number}, headers=headers)
    links = """<a href="/1">Shown</a> <a href="/2">As PDF</a> <a href="/3" target="_blank">In a new tab</a>
<a download="n.json" href='data:application/json,{"n": 4}'>Made here</a> <a href="/1" target="_blank">Shown anew</a>"""
    flow = """
nodes:
  clicked:
    expand: {over: elements, target: {role: link}, as: way}
    actions: [{do: download, target: {$ref: element}}]
  opened:
    expand: {over: elements, target: {role: link}, as: way, stop: {limit: 2}}
"""
    add(space, portal.serve("/files", page(links), HTML), flow, [field("n", "int"), param("way")], "json")
    found = published(space, "way", "n")
    assert found[:5] == [("Shown", 1), ("As PDF", 2), ("In a new tab", 3), ("Made here", 4), ("Shown anew", 1)]
    assert found[5:] == found[:2]


def test_a_resource_in_the_browser_has_its_own_settings_and_keeps_a_response(space, portal):
    flow = """
resources: {app: {url: "URL/app", render: true, user_agent: ship-reader, timeout: 20, delay: 0.01}}
nodes:
  plain: {emit: []}
  second:
    parents: [plain]
    resource: app
    actions: [{do: click, target: {text: Next}}]
    response: /api/ships
""".replace("URL", portal.url)
    add(space, f"{portal.url}/ships", flow, [field("name")], {"kind": "json", "rows": "ships"}, render=False)
    assert published(space, "name") == ["Dorado", "Electra", "Fulmar"]
    assert [visit.headers["User-Agent"] == "ship-reader" for visit in portal.pages_visited] == [False, True, True, True]


def test_collected_text_stays_text_in_a_selector(space, portal):
    names = ['O"Neill], li', "plain"]
    items = "".join(
        f"""<li data-name='{name}'><b>{name}</b><button onclick="shown.textContent = {n}">Show</button></li>"""
        for n, name in enumerate(names, 1)
    )
    flow = """
nodes:
  list: {emit: [names]}
  one:
    parents: [list]
    consumes: names
    actions: [{do: click, target: {css: 'li[data-name="{record.name}"] button'}}]
"""
    url = portal.serve("/odd", page(f'<ul>{items}</ul><p id="shown"></p>'), HTML)
    add(space, url, flow, [css("n", "#shown", "int"), param("name")], artifacts={"names": listing("li", name="b")})
    assert published(space, "name", "n") == [(names[0], 1), (names[1], 2)]
